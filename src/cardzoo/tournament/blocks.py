"""Plays blocks of deals. A block is a picklable task that needs nothing from the process that made it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cardzoo.agents.base import Agent, history_for
from cardzoo.agents.custom.text import COUNTS, TextAgent
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.threads import one_numpy_thread
from cardzoo.envs.jit.compiler import clock_without_compiling
from cardzoo.envs.jit.structs import Array
from cardzoo.stats.played import Played
from cardzoo.stats.seating import Lineup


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
                text_turns[owner] = _Player(partial(_one_move, agents[owner]), owner, games.rows)
            elif has_text and not block.agents[owner].independent:
                # A game at a time, so that the blocks can follow the text agent's concurrency.
                turns += [_Player(agents[owner].play_on, owner, row) for row in its_rows[:, None]]
            else:
                turns.append(_Player(agents[owner].play_on, owner, its_rows))
    with one_numpy_thread():
        _play_out(games, turns, list(text_turns.values()), played)
    played.totals[:, which] = tables["totals"][rows, :players]
    played.deals[:, which] = tables["deals_done"][rows]
    played.cut_short[:, which] = tables["deals_cut_short"][rows]
    if log is not None:
        places = np.arange(len(played.actions)).reshape(played.deals.shape)[:, which]
        for place, actions in zip(places.flat, log.by_game(), strict=True):
            played.actions[place] = actions


class _Player(NamedTuple):
    play: Callable[[Engine, Array, int], int]
    owner: int
    rows: Array


def _play_out(games: Engine, turns: list[_Player], text_turns: list[_Player], played: Played) -> None:
    """The text agents move only when no other can, so that each wait serves the most games."""
    to_play = games.tables["to_play"]

    def take(turn: _Player) -> int:
        start = clock()
        moves = turn.play(games, turn.rows[to_play[turn.rows] != NOBODY], turn.owner)
        played.seconds[turn.owner] += clock() - start
        played.decisions[turn.owner] += moves
        return moves

    for play, owner, rows in turns:
        play(games, rows[:0], owner)  # setting up is no part of a decision's time
    with clock_without_compiling() as clock:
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

    sees_forced_moves = True

    def __init__(self, agent: Agent, log: _ActionLog) -> None:
        super().__init__(agent.name, seed=0)
        self._agent, self._log = agent, log

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = self._agent.choose(games, rows, noise)
        self._log.note(rows, actions)
        return actions
