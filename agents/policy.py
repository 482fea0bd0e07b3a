"""`cardzoo.Policy`: a user's agent that decides many games at once, and may remember and look ahead."""

import functools
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from cardzoo.agents.failure import BotError
from cardzoo.agents.loading import users_traceback
from cardzoo.agents.user import UsersAgent, as_array, hashed
from cardzoo.envs.common import GameFacts
from cardzoo.envs.core.chance import MAX_KEY, keys_under
from cardzoo.envs.core.game import OBSERVATIONS
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.history import WHOLE_DEAL, checked_length
from cardzoo.envs.simulator import Simulator, checked_row, checked_rows
from cardzoo.support.errors import CardzooError, match_name
from cardzoo.support.limits import MAX_GAMES, MAX_MEMORY
from cardzoo.support.settings import checked_value

Memory = Annotated[int, Meta(ge=0, le=MAX_MEMORY)]
Worlds = Annotated[int, Meta(ge=1, le=MAX_GAMES)]


class Policy:
    """The base of a user's agent. Write `decide`, and hand in an object or name the class as `FILE.py:CLASS`.

    Attributes:
        observation: The observation that it reads, "features" or "raw".
        history: How many of the latest public moves it reads.
        memory: How many numbers it remembers for each game and seat. Only with memory is it asked at
            forced moves.
    """

    observation: str = "features"
    history: int = 0
    memory: int = 0

    def decide(self, turn: "Turn") -> ArrayLike:
        """A legal action for each of the turn's decisions."""
        raise NotImplementedError(f"{type(self).__name__} has no method decide(self, turn)")

    def probabilities(self, turn: "Turn") -> ArrayLike:
        """Each action's chance, of shape `(decisions, actions)`. By default all is on what `decide` plays."""
        chances: Array = np.eye(turn.action_masks.shape[1])[as_array(self.decide(turn))]
        return chances


class Turn(GameFacts):
    """One decision in each of `len(turn)` games, with all that the movers may know. It ends with the call.

    Attributes:
        seats: The seat to move in each game.
        memory: float32, of shape `(decisions, policy.memory)`. Write to it: it comes back at that seat's next
            decision in that game, and is zero at an episode's start.
    """

    def __init__(self, games: Engine, rows: Array, noise: Array, observation: str, history: int) -> None:
        self._source: tuple[Engine, Array, Array] | None = games, rows, noise
        self._observed, self._history = games.spec.observed(observation), history
        self._samples = np.zeros(len(rows), np.int64)  # how often each decision has been sampled
        self.seats = games.movers(rows)
        self.memory = np.empty((len(rows), 0), np.float32)

    def __len__(self) -> int:
        return len(self.seats)

    @property
    def observations(self) -> Array:
        """Each mover's observation, of the kind that the policy names."""
        return self._seen[0]

    @functools.cached_property
    def action_masks(self) -> Array:
        """1 for each legal action."""
        games, rows, _ = self._open()
        return self._seen[1] if "_seen" in vars(self) else games.masks(rows)

    @functools.cached_property
    def history(self) -> Array:
        """int16, of shape `(decisions, policy.history, 4)`: the latest moves, with rows of -1 in front."""
        games, rows, _ = self._open()
        return games.history(rows, games.movers(rows), self._history)

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """A generator that a tournament's seed decides."""
        return np.random.default_rng(hashed(self._open()[2]))

    def action_features(self) -> Array:
        """A row for each legal action, in the order of `np.nonzero(turn.action_masks)`."""
        games, rows, _ = self._open()
        return games.action_features(rows)

    def view(self, decision: int) -> dict[str, Any]:
        """That game's position as its mover sees it."""
        games, rows, _ = self._open()
        row = rows[checked_row(decision, len(rows))]
        return games.position(row, int(games.tables["to_play"][row]))

    def sample(
        self, worlds: int, decisions: ArrayLike | slice | None = None, *, reward: str = "score"
    ) -> Simulator:
        """Games that agree with all that the movers have seen. Each call deals new ones.

        Args:
            worlds: How many for each decision. Those of decision i are the rows from `i * worlds` on.
            decisions: Samples only for these, picked as the rows of a simulator are.
            reward: What the simulator pays: "score", "dense" or "win".
        """
        games, rows, noise = self._open()
        chosen = checked_rows(slice(None) if decisions is None else decisions, len(rows))
        rows, noise = rows[chosen], noise[chosen]
        worlds = checked_value("worlds", worlds, Worlds)
        if worlds * len(rows) > MAX_GAMES:
            raise CardzooError(
                f"{worlds:,} worlds for each of {len(rows):,} decisions are more than a simulator's "
                f"{MAX_GAMES:,} games: sample for fewer `decisions` at a time"
            )
        samples = np.empty(len(chosen), np.int64)
        for place, decision in enumerate(chosen.tolist()):  # one that is named twice gets other worlds
            self._samples[decision] += 1
            samples[place] = self._samples[decision]
        seeds = np.array([hashed(each) & MAX_KEY for each in noise[:, None]], np.int64)
        keys = keys_under(keys_under(seeds, samples)[:, None], np.arange(worlds)).reshape(-1)
        copies = games.take(rows, self._history).take(np.arange(len(rows)).repeat(worlds))
        copies.respec(self._observed.paying(reward))
        copies.resample_all(copies.movers(copies.rows), keys)
        return Simulator(copies)

    @functools.cached_property
    def _seen(self) -> tuple[Array, Array]:
        games, rows, _ = self._open()
        return games.observe(rows, games.movers(rows), self._observed.observation)

    @property
    def _spec(self) -> Spec:
        return self._observed

    def _open(self) -> tuple[Engine, Array, Array]:
        if self._source is None:  # by now the games show other seats' cards
            raise CardzooError("this turn is over: read what you need of it before decide returns")
        return self._source


class PolicyAgent(UsersAgent):
    """Plays a `Policy`, given as an object or as a class whose objects need no arguments."""

    def __init__(self, origin: Any, name: str, seed: int | None = None) -> None:
        super().__init__(origin, name, seed)
        policy = self._code
        if type(policy).decide is Policy.decide:
            raise CardzooError(f"the bot {name} has no method decide(self, turn)")
        try:
            self.observation = match_name("observation", policy.observation, OBSERVATIONS)
            self.history = WHOLE_DEAL if policy.history == WHOLE_DEAL else checked_length(policy.history)
            self.memory: int = checked_value("memory", policy.memory, Memory)
        except CardzooError as error:
            raise CardzooError(f"the bot {name}: {error}") from None
        if self.memory:
            self.unfit_for_search = "it needs its memory, and a sampled world lacks that of the other seats"
            self.unfit_for_sampling = "it would lose its memory. Draw with turn.rng in decide"
        self.explains = type(policy).probabilities is not Policy.probabilities

    @functools.cached_property
    def _code(self) -> Any:
        code = self._find()
        try:
            return code() if isinstance(code, type) else code
        except Exception as error:
            raise CardzooError(f"cannot make the bot {self.name}:\n{users_traceback(error)}") from None

    def memory_size(self, spec: Spec) -> int:
        return self.memory

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        tables = games.tables
        actions: Array = tables["legal"][rows, 0].astype(np.int64)
        if (asked := tables["num_legal"][rows] > (0 if self.memory else 1)).any():
            rows = rows[asked]
            answer, memory = self.ask(self._code.decide, games, rows, noise[asked])
            actions[asked] = self._all_legal(games, rows, answer)
            self._remember(games, rows, as_array(memory))
        return actions

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        if not self.explains:
            return super().distribution(games, rows, noise)
        answer, masks = as_array(self.ask(self._code.probabilities, games, rows, noise)[0]), games.masks(rows)
        if answer.shape != masks.shape or answer.dtype.kind not in "fiub":
            cause = (
                f"must give probabilities of shape {masks.shape}, not {answer.shape} of type {answer.dtype}"
            )
            raise self._failure(games, int(rows[0]), cause)
        chances = answer.astype(np.float64)
        sound = (chances >= 0).all(axis=1) & (np.abs((chances * masks).sum(axis=1) - 1) < 1e-2)
        if not (sound := sound & (chances.sum(axis=1) < 1.01)).all():
            cause = (
                "gave probabilities that are NaN or negative, or do not add up to 1 over the legal actions"
            )
            raise self._failure(games, int(rows[sound.argmin()]), cause)
        shares: Array = chances * masks / (chances * masks).sum(axis=1, keepdims=True)
        return shares

    def ask(self, method: Any, games: Engine, rows: Array, noise: Array) -> tuple[Any, Any]:
        """What a method of the policy makes of a turn, and the memory that it leaves."""

        def call(rows: Array, noise: Array) -> tuple[Any, Any]:
            turn = Turn(games, rows, noise, self.observation, self.history)
            turn.memory = self.memory_in(games)[rows, turn.seats]
            try:
                return method(turn), turn.memory
            finally:
                turn._source = None

        found: tuple[Any, Any] = self._ask(games, rows, noise, call)
        return found

    def _remember(self, games: Engine, rows: Array, memory: Array) -> None:
        if memory.shape != (len(rows), self.memory):
            cause = f"must leave turn.memory in the shape {(len(rows), self.memory)}, not {memory.shape}"
            raise self._failure(games, int(rows[0]), cause)
        self._refuse_nan(games, rows, memory, "wrote NaN into its memory")
        self.memory_in(games)[rows, games.movers(rows)] = memory

    def _failure(self, games: Engine, row: int, cause: str) -> BotError:
        recipe = "play the same games with the same seed, since a position does not hold the bot's memory"
        return BotError.of(games, row, self.name, cause, recipe if self.memory else "")


def is_policy(code: object) -> bool:
    return isinstance(code, Policy) or (isinstance(code, type) and issubclass(code, Policy))
