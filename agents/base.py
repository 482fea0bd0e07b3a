"""What every agent offers."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from cardzoo.envs.core.chance import MAX_KEY, Purpose, key_from, keys_under
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.bots import CompiledBot
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.identity import digest


class Estimates(NamedTuple):
    """By action: the expected margin in points, and the standard error of its lead over the first guess."""

    action: int  # the one that the search plays
    margins: dict[int, float]
    errors: dict[int, float]


class Agent(ABC):
    """A player of any game that it is shown. `cardzoo.make_agent` makes one.

    Attributes:
        name: The agent's name, with its version if it has one.
        label: What reports call it, if it was named as `LABEL=AGENT`.
        history: The rows of the public history that it reads.
        block_deals: The most deals that a tournament should give it at once. A slow agent takes few, so
            that workers share the load and Ctrl-C loses little.
        independent: A move depends on its own game and noise alone, so a tournament may size its blocks
            freely.
        explains: It has probabilities or estimates that say more than its move does.
        sees_forced_moves: It is asked even where one move alone is legal, as an agent with memory always is.
        unfit_for_search: Why `AGENT+search` cannot use it, if so.
        unfit_for_sampling: The same for `sample:AGENT`.
        sha256: The digest of its own file or weights alone, where it has one.
        is_built_in: No user's code runs in it, so its identity says all that there is to know.
        checkable: Playing a deal again shows whether it still plays as it did.
    """

    label: str | None = None
    history = 0
    block_deals = 500
    independent = explains = sees_forced_moves = False
    unfit_for_search = unfit_for_sampling = ""
    sha256: str | None = None
    is_built_in = checkable = True

    def __init__(self, name: str, seed: int | None = None) -> None:
        self.name = name
        self._rng = np.random.default_rng(key_from(seed, Purpose.AGENT))
        self._token = secrets.token_hex(8)  # under which games keep its memory

    @property
    def identity(self) -> str:
        """A digest of all that decides its play and that can be seen. It follows an object's changes."""
        return digest(self.makeup())

    def makeup(self) -> tuple[object, ...]:
        """What `identity` is a digest of."""
        return (self.name,)

    @property
    def least_history(self) -> int:
        """The rows that it cannot play without."""
        return self.history

    def act(self, env: Any) -> int:
        """An action for the player to move in an AEC or Gymnasium env, wrapped or not."""
        games = games_of(env)
        if len(games.rows) != 1:
            raise CardzooError(f"act takes one game, and this holds {len(games.rows):,}: use act_batch")
        if not games.legal_actions(0):
            raise CardzooError("there is no player to move: the episode is over, or needs a reset")
        return int(self.act_batch(env)[0])

    def act_batch(self, batch: Any) -> Array:
        """An action for each game of a batch or a simulator, or for each decision of a policy's turn."""
        return self.choose(*self._asked_about(batch))

    def probabilities(self, batch: Any, seed: int | None = None) -> Array:
        """The chance of each action in each game, of shape `(games, actions)`. A finished game's row is 0.

        These need not be what the agent plays: a network gives its softmax but plays its likeliest move,
        unless it is named `sample:`. `cardzoo.exploit` measures the moves really played.
        A bot that has no such policy puts all on the move that it would make.
        `seed` decides its chance in that.
        """
        games, rows, noise = self._asked_about(batch, seed)
        chances = np.zeros((len(rows), games.spec.game.rules.NUM_ACTIONS))
        if (live := games.tables["num_legal"][rows] > 0).any():
            chances[live] = self.distribution(games, rows[live], noise[live])
        return chances

    def check(self, spec: Spec) -> None:  # noqa: B027
        """Refuses a game or table that the agent cannot play."""

    def check_games(self, games: Engine) -> None:
        self.check(games.spec)
        games.require_history(self.least_history, self.name)

    def check_rollouts(self, spec: Spec) -> None:
        """Refuses also an agent that cannot play every seat of a sampled world."""
        self.check(spec)
        forgets = "it needs its memory, and a sampled world lacks that of the other seats"
        if cause := self.unfit_for_search or forgets * bool(self.memory_size(spec)):
            raise CardzooError(f"{self.name} cannot play a search's rollouts: {cause}")

    def memory_size(self, spec: Spec) -> int:
        """How many numbers it remembers for each game and seat."""
        return 0

    def memory_in(self, games: Engine) -> Array:
        """What it remembers, by game and seat."""
        shape = (len(games.rows), games.spec.players, self.memory_size(games.spec))
        return games.memories.of(self._token, shape) if shape[-1] else np.empty(shape, np.float32)

    def compiled(self, spec: Spec) -> CompiledBot | None:
        """The agent as compiled code, if it is such. That plays on without returning to Python."""
        return None

    def compiled_sampler(self, spec: Spec) -> CompiledBot | None:
        """The same for the moves of `sample`."""
        return None

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        """An int64 action for each of those games. All chance in a decision comes from its `noise`."""
        tables, sees_forced = games.tables, self.sees_forced_moves or self.memory_size(games.spec)
        actions: Array = tables["legal"][rows, 0].astype(np.int64)
        if (asked := tables["num_legal"][rows] > (0 if sees_forced else 1)).any():
            actions[asked] = self.decide(games, rows[asked], noise[asked])
        return actions

    @abstractmethod
    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        """`choose` for the games in which the agent is asked."""

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        """`probabilities` for some unfinished games. It leaves a policy's memory as it is."""
        copies = games.take(rows)
        chances: Array = np.eye(games.spec.game.rules.NUM_ACTIONS)[self.choose(copies, copies.rows, noise)]
        return chances

    def sample(self, games: Engine, rows: Array, noise: Array) -> Array:
        """Actions that are drawn by `distribution`. An agent with a memory must move that on too."""
        if bot := self.compiled_sampler(games.spec):
            return bot.choose(games, rows, noise)
        return draw(self.distribution(games, rows, noise), noise / MAX_KEY)

    def estimate(self, games: Engine, row: int, noise: int) -> Estimates | None:
        """What a search expects of the moves that it compares in one unfinished game."""
        return None

    def play_on(self, games: Engine, rows: Array, owner: int) -> int:
        """Plays each game for as long as one of the owner's seats is to move, and counts the moves."""
        if bot := self.compiled(games.spec):
            return bot.play_on(games, rows, owner)
        moves = 0
        while len(rows := games.owners_turn(rows, owner)):
            games.step(rows, self.choose(games, rows, games.bots_noise(rows)))
            moves += len(rows)
        return moves

    def play_out(self, games: Engine, turns: Array) -> None:
        """Plays every seat, until the deal ends or the move has changed seats as often as `turns` says."""
        if bot := self.compiled(games.spec):
            bot.play_out(games, turns)
            return
        to_play, deals_done = games.tables["to_play"], games.tables["deals_done"]
        rows = np.flatnonzero((to_play != NOBODY) & (turns > 0))
        while len(rows):
            movers, deals = to_play[rows], deals_done[rows]
            games.step(rows, self.choose(games, rows, games.bots_noise(rows)))
            turns[rows] -= to_play[rows] != movers
            rows = rows[(deals_done[rows] == deals) & (turns[rows] > 0)]

    def _asked_about(self, batch: Any, seed: int | None = None) -> tuple[Engine, Array, Array]:
        """The games, the rows and their noise. That of a turn is decided by its tournament's seed."""
        if hasattr(batch, "_lend"):
            games, rows, noise = batch._lend()
        else:
            games = games_of(batch)
            rows = games.rows
            noise = (self._rng.bit_generator.random_raw(len(rows)) >> np.uint64(1)).view(np.int64)
        self.check_games(games)
        return games, rows, noise if seed is None else keys_under(key_from(seed, Purpose.AGENT), rows)

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"


class CompiledAgent(Agent):
    """An agent whose every move is made in compiled code."""

    independent = True

    @abstractmethod
    def compiled(self, spec: Spec) -> CompiledBot: ...

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self.compiled(games.spec).choose(games, rows, noise)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        """The compiled loop is quicker than picking out the forced moves."""
        return self.decide(games, rows, noise)


def draw(odds: Array, uniform: Array) -> Array:
    """A column of each row, drawn in proportion to its odds."""
    cumulative = odds.cumsum(axis=1, dtype=np.float64)
    threshold = np.minimum(uniform, 1 - 1e-12) * cumulative[:, -1]
    columns: Array = (cumulative <= threshold[:, None]).sum(axis=1)
    return columns


def history_for(agents: Iterable[Agent]) -> int:
    """The history that games must keep for these agents."""
    return max((agent.history for agent in agents), default=0)


def games_of(env: Any) -> Engine:
    games = getattr(getattr(env, "unwrapped", env), "_games", None)
    if not isinstance(games, Engine):
        raise TypeError(f"expected a cardzoo env, batch or simulator, not {type(env).__name__}")
    return games
