"""Several opponents as one agent."""

from collections.abc import Iterator, Sequence

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.envs.core.chance import MAX_KEY, keys_under
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array

_STREAM = 2**40  # of an episode's key; its deals take the low numbers


class Pool(Agent):
    """Each episode is played by one member, which its key draws in proportion to the weights."""

    def __init__(self, weighted: Sequence[tuple[Agent, float]]) -> None:
        self.weighted = sorted(weighted, key=lambda each: each[0].name)
        self.members = [member for member, _ in self.weighted]
        super().__init__(
            "a pool of " + ", ".join(f"{each.name} ({weight:g})" for each, weight in self.weighted)
        )
        self.history = max(member.history for member in self.members)
        self.is_built_in = all(member.is_built_in for member in self.members)
        totals = np.cumsum([weight for _, weight in self.weighted])
        self._limits = totals[:-1] / totals[-1]

    def makeup(self) -> tuple[object, ...]:
        return tuple((member.identity, weight) for member, weight in self.weighted)

    @property
    def least_history(self) -> int:
        return max(member.least_history for member in self.members)

    def check(self, spec: Spec) -> None:
        for member in self.members:
            member.check(spec)

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        for member, its in self._shares(games, rows):
            actions[its] = member.choose(games, rows[its], noise[its])
        return actions

    choose = decide  # each member knows whether it is asked at forced moves

    def play_on(self, games: Engine, rows: Array, owner: int) -> int:
        return sum(member.play_on(games, rows[its], owner) for member, its in self._shares(games, rows))

    def _shares(self, games: Engine, rows: Array) -> Iterator[tuple[Agent, Array]]:
        drawn = np.searchsorted(
            self._limits, keys_under(games.tables["episode_key"][rows], _STREAM) / MAX_KEY
        )
        return ((self.members[number], drawn == number) for number in np.unique(drawn))
