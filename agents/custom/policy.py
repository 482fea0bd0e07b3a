"""`cardzoo.Policy`: a user's agent that decides many games at once, and may remember and look ahead."""

import functools
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from cardzoo.agents.custom.user import as_array, hashed
from cardzoo.envs.adapters.common import GameFacts
from cardzoo.envs.adapters.simulator import Simulator, checked_row, checked_rows
from cardzoo.envs.core.chance import MAX_KEY, keys_under
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_GAMES
from cardzoo.support.settings import checked_value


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
        self._lent = 0  # how often another agent has been asked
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
        worlds = checked_value("worlds", worlds, Annotated[int, Meta(ge=1, le=MAX_GAMES)])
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

    def _lend(self) -> tuple[Engine, Array, Array]:
        """For another agent, with new noise each time."""
        games, rows, noise = self._open()
        self._lent += 1
        return games, rows, keys_under(noise, self._lent)

    def _open(self) -> tuple[Engine, Array, Array]:
        if self._source is None:  # by now the games show other seats' cards
            raise CardzooError("this turn is over: read what you need of it before decide returns")
        return self._source
