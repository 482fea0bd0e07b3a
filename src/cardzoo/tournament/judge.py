"""What one move gains over another in the true deal, with a judge playing on from both."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from cardzoo import configs
from cardzoo.agents.base import Agent
from cardzoo.envs.adapters.simulator import MAX_TURNS
from cardzoo.envs.core.chance import keys_under
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.records.replaying import Recorded, Replay
from cardzoo.support.settings import checked, read_toml

WORLDS_AT_ONCE = 512  # so that the rollouts stay in the processor's cache
TRIAL_DEALS = 32
DEFAULT_WORLDS = 128

JudgeWorlds = Annotated[int, Meta(ge=1, le=100_000)]


@dataclass(frozen=True)
class _Config:
    worlds: JudgeWorlds = DEFAULT_WORLDS


def worlds_for(game: str) -> int:
    """Those of a tournament's judge."""
    path = Path(configs.__file__).parent / game / "judge.toml"
    return checked(_Config, read_toml(path) if path.exists() else {}, "setting").worlds


@dataclass(frozen=True)
class Judge:
    """An agent that plays every seat at one table, each from what that seat sees.

    Its worlds keep every card that anybody has seen, and shuffle the rest. No player's choice can have
    depended on the rest, so a mean over such worlds is unbiased, whoever played and however well.
    """

    agent: Agent
    spec: Spec
    worlds: int

    def total_gains(self, seed: int, episodes: Sequence[int], actions: Sequence[Array]) -> Array:
        """For each played deal, by seat: what all its moves gained over the judge's moves.

        By the performance-difference lemma, that is the seat's margin, less the judge's own from the fresh
        deal and less luck of mean 0. The judge's own cancels when every side is played in turn.
        """
        deals = zip(episodes, actions, strict=True)
        recorded = [
            Recorded(self.spec, seed, number, (), tuple(moves.tolist()), None) for number, moves in deals
        ]
        replay, totals = (
            Replay(recorded, self.spec, self.agent.history),
            np.zeros((len(recorded), self.spec.players)),
        )
        games = replay.games
        for rows, places in replay.steps():
            noise, played = games.bots_noise(rows), replay.actions[places]
            batches = [slice(None)] if self.agent.independent else np.arange(len(rows))[:, None]
            own = np.concatenate([self.agent.choose(games, rows[some], noise[some]) for some in batches])
            if (left := own != played).any():
                gains = self.gains(
                    games.take(rows[left]), played[left], own[left], keys_under(noise[left], 0)
                )
                totals[rows[left]] += [by_world.mean(axis=0) for by_world in gains]
        return totals.round(6)

    def gains(self, games: Engine, actions: Array, others: Array, keys: Array) -> list[Array]:
        """For each game, by world and seat: the deal's margin after its action, less that after the other.

        Both are played out in the same worlds, which the game's key alone decides. The margins are in points.
        A game in which all worlds would be alike gets only one. `games` are left as they are.
        """
        games = games.take(games.rows, self.agent.history)
        games.respec(games.spec.paying("score"))
        has_chance = games.shuffle_unseen(keys)
        counts = np.where(has_chance | (not has_chance.all() and not self._is_deterministic), self.worlds, 1)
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
