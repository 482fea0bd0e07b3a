"""What every agent offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError


class Agent(ABC):
    """A player of any game that it is shown. `cardzoo.make_agent` makes one.

    Attributes:
        name: The agent's name, with its version if it has one.
        block_deals: The most deals that a tournament should give it at once. A slow agent takes few, so
            that workers share the load and Ctrl-C loses little.
    """

    block_deals = 500

    def __init__(self, name: str, seed: int | None = None) -> None:
        self.name = name
        self._rng = np.random.default_rng(key_from(seed, Purpose.AGENT))

    def act(self, env: Any) -> int:
        """An action for the player to move in an AEC or Gymnasium env, wrapped or not."""
        games = games_of(env)
        if not games.legal_actions(0):
            raise CardzooError("there is no player to move: the episode is over, or needs a reset")
        return int(self.act_batch(env)[0])

    def act_batch(self, batch: Any) -> Array:
        """An action for each game of a batch."""
        games = games_of(batch)
        self.check(games.spec)
        noise = self._rng.bit_generator.random_raw(len(games.rows)) >> np.uint64(1)
        return self.choose(games, games.rows, noise.view(np.int64))

    def check(self, spec: Spec) -> None:  # noqa: B027
        """Refuses a game or table that the agent cannot play."""

    @abstractmethod
    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        """An int64 action for each of those games. All chance in a decision comes from its `noise`."""

    def play_on(self, games: Engine, rows: Array, owner: int) -> int:
        """Plays each game for as long as one of the owner's seats is to move, and counts the moves."""
        moves = 0
        while len(rows := games.owners_turn(rows, owner)):
            games.step(rows, self.choose(games, rows, games.bots_noise(rows)))
            moves += len(rows)
        return moves

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"


def games_of(env: Any) -> Engine:
    games = getattr(getattr(env, "unwrapped", env), "_games", None)
    if not isinstance(games, Engine):
        raise TypeError(f"expected a cardzoo env or batch, not {type(env).__name__}")
    return games
