"""Plays blocks of deals. A block is a picklable task that needs nothing from the process that made it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.core import event

from cardzoo.agents.base import Agent, history_for
from cardzoo.agents.text import COUNTS, TextAgent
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
    pairing: int = 0  # which of its tournament's it belongs to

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


def play_block(block: Block) -> Played:
    count, lineups, agents = len(block.episodes), len(block.lineups), len(block.agents)
    played = Played(
        np.zeros((count, lineups, block.spec.players), np.int32),
        np.zeros((count, lineups), np.int16),
        np.zeros((count, lineups), np.int16),
        [np.empty(0, np.int16)] * (count * lineups * block.keep_actions),
        np.zeros(agents, np.int64),
        np.zeros(agents),
        np.zeros((agents, len(COUNTS)), np.int64),
    )
    # A text agent's time is spent in waiting, which all the lineups' games can do together.
    at_once = lineups if any(isinstance(agent, TextAgent) for agent in block.agents) else 1
    games = Engine(block.spec, count * at_once, block.env_seed, history=history_for(block.agents))
    for first in range(0, lineups, at_once):
        _play_lineups(block, slice(first, first + at_once), games, played)
    for agent, answers in zip(block.agents, played.answers, strict=True):
        if isinstance(agent, TextAgent):
            answers[:] = [agent.counts_in(games)[what] for what in COUNTS]
    return played


def _play_lineups(block: Block, which: slice, games: Engine, played: Played) -> None:
    lineups, tables, players = block.lineups[which], games.tables, block.spec.players
    rows = games.rows.reshape(len(block.episodes), len(lineups))
    games.start(games.rows, np.array(block.episodes, np.int64).repeat(len(lineups)))
    tables["owners"][rows, :players] = lineups
    log = _ActionLog(len(games.rows)) if block.keep_actions else None
    agents = block.agents if log is None else [_Logged(agent, log) for agent in block.agents]
    # One lineup at a time, so that no batch shows an agent the same deal from two seats.
    turns, text_turns = [], {}
    has_text = any(isinstance(agent, TextAgent) for agent in block.agents)
    for lineup, its_rows in zip(lineups, rows.T.copy(), strict=True):
        for owner in dict.fromkeys(lineup):
            if isinstance(block.agents[owner], TextAgent):  # which gets a prompt for each game
                text_turns[owner] = _Turn(partial(_one_move, agents[owner]), owner, games.rows)
            elif has_text and not block.agents[owner].independent:
                # A game at a time, so that the blocks can follow the text agent's concurrency.
                turns += [_Turn(agents[owner].play_on, owner, row) for row in its_rows[:, None]]
            else:
                turns.append(_Turn(agents[owner].play_on, owner, its_rows))
    with one_numpy_thread():
        _play_out(games, turns, list(text_turns.values()), played)
    played.totals[:, which] = tables["totals"][rows, :players]
    played.deals[:, which] = tables["deals_done"][rows]
    played.cut_short[:, which] = tables["deals_cut_short"][rows]
    if log is not None:
        places = np.arange(len(played.actions)).reshape(played.deals.shape)[:, which]
        for place, actions in zip(places.flat, log.by_game(), strict=True):
            played.actions[place] = actions


class _Turn(NamedTuple):
    play: Callable[[Engine, Array, int], int]
    owner: int
    rows: Array


def _play_out(games: Engine, turns: list[_Turn], text_turns: list[_Turn], played: Played) -> None:
    """The text agents move only when no other can, so that each wait serves the most games."""
    to_play, compiling = games.tables["to_play"], event.TimingListener()

    def clock() -> float:
        return time.perf_counter() - (compiling.duration if compiling.done else 0.0)

    def take(turn: _Turn) -> int:
        start = clock()
        moves = turn.play(games, turn.rows[to_play[turn.rows] != NOBODY], turn.owner)
        played.seconds[turn.owner] += clock() - start
        played.decisions[turn.owner] += moves
        return moves

    for play, owner, rows in turns:
        play(games, rows[:0], owner)  # setting up is no part of a decision's time
    with event.install_listener("numba:compiler_lock", compiling):
        while sum(map(take, turns)) or sum(map(take, text_turns)):
            pass


def _one_move(agent: Agent, games: Engine, rows: Array, owner: int) -> int:
    """Unlike `play_on`, it keeps no game waiting while others go through a turn of many moves."""
    if len(rows := games.owners_turn(rows, owner)):
        games.step(rows, agent.choose(games, rows, games.bots_noise(rows)))
    return len(rows)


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
