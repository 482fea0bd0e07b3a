"""The outcomes of some deals, from which every figure is worked out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardzoo.envs.jit.structs import Array

Replies = dict[int, list[str]]  # the text agents' in one episode, by step

_BY_EPISODE = {"totals": np.int32, "deals": np.int16, "cut_short": np.int16, "gains": np.float64}
_BY_AGENT = {"decisions": np.int64, "seconds": np.float64, "answers": np.int64}


@dataclass(frozen=True, kw_only=True)
class Played:
    totals: Array  # by episode, lineup and seat
    deals: Array  # by episode and lineup: more than one in a match
    cut_short: Array  # likewise: how many of them were blocked or capped
    gains: Array  # by episode, lineup and seat: what all moves gained over a judge's; no seats without one
    actions: list[Array]  # if kept: one array for each episode and lineup, in that order
    replies: list[Replies]  # one beside each of those arrays
    decisions: Array  # by agent
    seconds: Array  # by agent
    answers: Array  # by agent: a text agent's COUNTS
    seconds_judging: float = 0.0  # known only for a block that has just been played

    @classmethod
    def joined(cls, parts: Sequence["Played"]) -> "Played":
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _BY_EPISODE}
        arrays |= {name: np.sum([getattr(part, name) for part in parts], axis=0) for name in _BY_AGENT}
        actions = [each for part in parts for each in part.actions]
        replies = [each for part in parts for each in part.replies]
        return parts[0]._with(arrays, actions, replies)

    def __len__(self) -> int:
        return len(self.totals)

    def __getitem__(self, episodes: slice) -> "Played":
        """Some of the episodes. The figures by agent cannot be split, and stay with the first episode."""
        lineups, kept = self.deals.shape[1], range(len(self))[episodes]
        arrays = {name: getattr(self, name)[episodes] for name in _BY_EPISODE}
        arrays |= {name: getattr(self, name) * (kept.start == 0) for name in _BY_AGENT}
        places = slice(kept.start * lineups, kept.stop * lineups)
        return self._with(arrays, self.actions[places], self.replies[places])

    def only(self, lineups: list[int], agents: list[int]) -> "Played":
        """Those lineups and agents, in that order."""
        arrays = {name: getattr(self, name)[:, lineups] for name in _BY_EPISODE}
        arrays |= {name: getattr(self, name)[agents] for name in _BY_AGENT}
        places = [
            first + each for first in range(0, len(self.actions), self.deals.shape[1]) for each in lineups
        ]
        return self._with(arrays, [self.actions[at] for at in places], [self.replies[at] for at in places])

    def without_moves(self) -> "Played":
        return replace(self, actions=[], replies=[])

    def without_gains(self) -> "Played":
        return replace(self, gains=self.gains[..., :0])

    def as_lists(self) -> dict[str, Any]:
        lists = {
            name: array.tolist() for name in _BY_EPISODE | _BY_AGENT if (array := getattr(self, name)).size
        }
        lists["actions"] = [actions.tolist() for actions in self.actions]
        return lists | ({"replies": self.replies} if any(self.replies) else {})

    @classmethod
    def from_lists(cls, lists: dict[str, Any]) -> "Played":
        lists = {"gains": np.empty((*np.shape(lists["deals"]), 0))} | lists
        arrays: Any = {
            name: np.array(lists[name], dtype) for name, dtype in (_BY_EPISODE | _BY_AGENT).items()
        }
        actions = [np.array(each, np.int16) for each in lists["actions"]]
        stored = lists.get("replies", [{}] * len(actions))
        replies = [{int(step): texts for step, texts in each.items()} for each in stored]
        return cls(**arrays, actions=actions, replies=replies)

    def _with(self, arrays: dict[str, Any], actions: list[Array], replies: list[Replies]) -> "Played":
        return replace(self, **arrays, actions=actions, replies=replies)
