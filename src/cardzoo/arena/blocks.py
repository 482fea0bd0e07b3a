"""Plays blocks of deals. A block is a picklable task that needs nothing from the process that made it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba.core import event

from cardzoo.agents.base import Agent, history_for
from cardzoo.arena.seating import Lineup
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.threads import one_numpy_thread


@dataclass(frozen=True)
class Block:
    """Some episodes of `env_seed`, each to be played in every lineup."""

    spec: Spec
    agents: tuple[Agent, ...]
    lineups: tuple[Lineup, ...]
    env_seed: int
    episodes: range
    keep_actions: bool = False

    def split(self, size: int) -> Iterator["Block"]:
        for start in range(0, len(self.episodes), size):
            yield replace(self, episodes=self.episodes[start : start + size])


@dataclass(frozen=True)
class Played:
    totals: Array  # by episode, lineup and seat
    deals: Array  # by episode and lineup: more than one in a match
    cut_short: Array  # likewise: how many of them were blocked or capped
    actions: list[Array]  # if kept: one array for each episode and lineup, in that order
    decisions: Array  # by agent
    seconds: Array  # by agent

    @classmethod
    def joined(cls, parts: Sequence["Played"]) -> "Played":
        return cls(
            np.concatenate([part.totals for part in parts]),
            np.concatenate([part.deals for part in parts]),
            np.concatenate([part.cut_short for part in parts]),
            [actions for part in parts for actions in part.actions],
            np.sum([part.decisions for part in parts], axis=0),
            np.sum([part.seconds for part in parts], axis=0),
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
        )


def play_block(block: Block) -> Played:
    count, players = len(block.episodes), block.spec.players
    shape = (count, len(block.lineups))
    played = Played(
        np.zeros((*shape, players), np.int32),
        np.zeros(shape, np.int16),
        np.zeros(shape, np.int16),
        [],
        np.zeros(len(block.agents), np.int64),
        np.zeros(len(block.agents)),
    )
    games = Engine(block.spec, count, block.env_seed, history=history_for(block.agents))
    logs = []
    # One lineup at a time, so that no batch shows an agent the same deal from two seats.
    for index, lineup in enumerate(block.lineups):
        games.start(games.rows, np.array(block.episodes, np.int64))
        games.tables["owners"][:, :players] = lineup
        log = _ActionLog(count) if block.keep_actions else None
        agents = block.agents if log is None else [_Logged(agent, log) for agent in block.agents]
        with one_numpy_thread():
            _play_out(games, {owner: agents[owner] for owner in lineup}, played)
        played.totals[:, index] = games.tables["totals"][:, :players]
        played.deals[:, index] = games.tables["deals_done"]
        played.cut_short[:, index] = games.tables["deals_cut_short"]
        if log is not None:
            logs.append(log.by_game())
    played.actions.extend(actions for episode in zip(*logs, strict=True) for actions in episode)
    return played


def _play_out(games: Engine, agents: dict[int, Agent], played: Played) -> None:
    rows, to_play = games.rows, games.tables["to_play"]
    compiling = event.TimingListener()

    def clock() -> float:
        return time.perf_counter() - (compiling.duration if compiling.done else 0.0)

    for owner, agent in agents.items():
        agent.play_on(games, rows[:0], owner)  # setting up is no part of a decision's time
    with event.install_listener("numba:compiler_lock", compiling):
        while len(rows := rows[to_play[rows] != NOBODY]):
            for owner, agent in agents.items():
                start = clock()
                moves = agent.play_on(games, rows, owner)
                played.seconds[owner] += clock() - start
                played.decisions[owner] += moves


class _ActionLog:
    def __init__(self, games: int) -> None:
        self._games = games
        self._rows: list[Array] = []
        self._actions: list[Array] = []

    def note(self, rows: Array, actions: Array) -> None:
        self._rows.append(rows)
        self._actions.append(actions.astype(np.int16))

    def by_game(self) -> list[Array]:
        rows, actions = np.concatenate(self._rows), np.concatenate(self._actions)
        ends = np.bincount(rows, minlength=self._games).cumsum()
        return np.split(actions[np.argsort(rows, kind="stable")], ends[:-1])


class _Logged(Agent):
    """Makes another agent's moves one by one, and notes them."""

    def __init__(self, agent: Agent, log: _ActionLog) -> None:
        super().__init__(agent.name, seed=0)
        self._agent, self._log = agent, log

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = self._agent.choose(games, rows, noise)
        self._log.note(rows, actions)
        return actions
