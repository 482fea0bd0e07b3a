"""The outcomes of some deals, from which every figure is worked out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardzoo.envs.jit.structs import Array


@dataclass(frozen=True)
class Played:
    totals: Array  # by episode, lineup and seat
    deals: Array  # by episode and lineup: more than one in a match
    cut_short: Array  # likewise: how many of them were blocked or capped
    actions: list[Array]  # if kept: one array for each episode and lineup, in that order
    decisions: Array  # by agent
    seconds: Array  # by agent
    answers: Array  # by agent: a text agent's COUNTS

    @classmethod
    def joined(cls, parts: Sequence["Played"]) -> "Played":
        return cls(
            np.concatenate([part.totals for part in parts]),
            np.concatenate([part.deals for part in parts]),
            np.concatenate([part.cut_short for part in parts]),
            [actions for part in parts for actions in part.actions],
            np.sum([part.decisions for part in parts], axis=0),
            np.sum([part.seconds for part in parts], axis=0),
            np.sum([part.answers for part in parts], axis=0),
        )

    def __len__(self) -> int:
        return len(self.totals)

    def __getitem__(self, episodes: slice) -> "Played":
        """Some of the episodes. The figures by agent stay those of all."""
        lineups, kept = self.deals.shape[1], range(len(self))[episodes]
        actions = self.actions[kept.start * lineups : kept.stop * lineups]
        by_episode = self.totals[episodes], self.deals[episodes], self.cut_short[episodes]
        return Played(*by_episode, actions, self.decisions, self.seconds, self.answers)

    def only(self, lineups: list[int], agents: list[int]) -> "Played":
        """Those lineups and agents, in that order."""
        firsts = range(0, len(self.actions), self.deals.shape[1])
        return Played(
            self.totals[:, lineups],
            self.deals[:, lineups],
            self.cut_short[:, lineups],
            [self.actions[first + lineup] for first in firsts for lineup in lineups],
            self.decisions[agents],
            self.seconds[agents],
            self.answers[agents],
        )

    def as_lists(self) -> dict[str, Any]:
        arrays = {name: array.tolist() for name, array in vars(self).items() if name != "actions"}
        return arrays | {"actions": [actions.tolist() for actions in self.actions]}

    @classmethod
    def from_lists(cls, lists: dict[str, Any]) -> "Played":
        return cls(
            np.array(lists["totals"], np.int32),
            np.array(lists["deals"], np.int16),
            np.array(lists["cut_short"], np.int16),
            [np.array(actions, np.int16) for actions in lists["actions"]],
            np.array(lists["decisions"], np.int64),
            np.array(lists["seconds"], np.float64),
            np.array(lists["answers"], np.int64),
        )
