"""What one move gains over another in the true deal, with a judge playing on from both."""

import functools
from dataclasses import dataclass

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.envs.adapters.simulator import MAX_TURNS
from cardzoo.envs.core.chance import keys_under
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array

WORLDS_AT_ONCE = 512  # so that the rollouts stay in the processor's cache
TRIAL_DEALS = 32


@dataclass(frozen=True)
class Judge:
    """An agent that plays every seat at one table, each from what that seat sees.

    Its worlds keep every card that anybody has seen, and shuffle the rest. No player's choice can have
    depended on the rest, so a mean over such worlds is unbiased, whoever played and however well.
    """

    agent: Agent
    spec: Spec

    def gains(self, games: Engine, actions: Array, others: Array, keys: Array, worlds: int) -> list[Array]:
        """For each game, by world and seat: the deal's margin after its action, less that after the other.

        Both are played out in the same worlds, which the game's key alone decides. The margins are in points.
        A game in which all worlds would be alike gets only one. `games` are left as they are.
        """
        games = games.take(games.rows, self.agent.history)
        games.respec(games.spec.paying("score"))
        has_chance = games.shuffle_unseen(keys)
        counts = np.where(has_chance, worlds, 1 if has_chance.all() or self._is_deterministic else worlds)
        ends = counts.cumsum()
        rows = games.rows.repeat(counts)
        world_keys = keys_under(keys[rows], np.arange(len(rows)) - (ends - counts)[rows])
        gains = np.empty((len(rows), self.spec.players))
        # Where an agent's move depends on the other games of its batch, each decision is played alone.
        stops = ends[-1:] if self.agent.independent else ends
        for first, stop in zip([0, *stops], stops, strict=False):
            for start in range(first, stop, WORLDS_AT_ONCE):
                some = slice(start, min(start + WORLDS_AT_ONCE, stop))
                sampled = games.take(rows[some])
                sampled.shuffle_unseen(world_keys[some])
                both = sampled.take(np.tile(sampled.rows, 2))
                margins = self._margins(both, np.concatenate([actions[rows[some]], others[rows[some]]]))
                gains[some] = np.subtract(*np.split(margins, 2))
        return np.split(gains, ends)[:-1]

    def _margins(self, games: Engine, actions: Array) -> Array:
        deals = games.tables["deals_done"].copy()
        games.step(games.rows, actions)
        self.agent.play_out(games, np.where(games.tables["deals_done"] == deals, MAX_TURNS, 0))
        points = games.tables["rewards"][:, : self.spec.players] * self.spec.game.rules.REWARD_SCALE
        margins: Array = points.round(9)
        return margins

    @functools.cached_property
    def _is_deterministic(self) -> bool:
        """Whether it plays some deals alike under other noise. A wrong yes would add noise, but no bias."""
        games = Engine(self.spec, 2 * TRIAL_DEALS, seed=0, history=self.agent.history)
        games.start(games.rows, games.rows % TRIAL_DEALS)
        games.tables["bots_key"] = games.rows
        while len(rows := np.flatnonzero(games.tables["deals_done"] == 0)):
            actions = self.agent.choose(games, rows, games.bots_noise(rows))
            if not np.array_equal(actions[: len(rows) // 2], actions[len(rows) // 2 :]):
                return False
            games.step(rows, actions)
        return True
