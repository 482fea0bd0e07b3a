"""Plays blocks of deals. A block is a picklable task that needs nothing from the process that made it."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from cardzoo.agents.base import Agent, history_for
from cardzoo.agents.custom.text import COUNTS, TextAgent, Transcript
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.threads import one_numpy_thread
from cardzoo.envs.jit.compiler import clock_without_compiling
from cardzoo.envs.jit.structs import Array
from cardzoo.stats.played import Played, Replies
from cardzoo.stats.seating import Lineup
from cardzoo.support.guards import Guards, StoppedError
from cardzoo.support.streams import prints_to_stderr
from cardzoo.tournament.judge import Judge
from cardzoo.tournament.watching import Watched, failure_of, is_users

R = TypeVar("R")


@dataclass(frozen=True)
class Block:
    """Some episodes of `env_seed`, each to be played in every lineup."""

    spec: Spec
    agents: tuple[Agent, ...]
    lineups: tuple[Lineup, ...]
    env_seed: int
    episodes: range
    places: tuple[int, ...] = ()  # of its agents, among the tournament's
    timeout: float | None = None  # for a decision of a user's agent, if the block runs under a guard
    pairing: int = 0  # which of its tournament's it belongs to
    keep_actions: bool = False
    judge: Judge | None = None
    stored: Played | None = None  # its outcome and actions, if it has been played before

    def watched(self, agents: Sequence[Agent], games: Engine) -> list[Agent]:
        if self.timeout is None:
            return list(agents)
        return [
            Watched(agent, place, self.timeout, games) if is_users(agent) else agent
            for agent, place in zip(agents, self.places, strict=True)
        ]


def guarded(guards: Guards, function: Callable[[Block], R], block: Block) -> R:
    """`function(block)`, under a guard if the block needs one."""
    if block.timeout is None:
        return function(block)
    try:
        return guards.run(function, block)
    except StoppedError as stop:
        raise failure_of(stop, block.spec, block.timeout) from None


def play_block(block: Block) -> Played:
    everybody = [*block.agents, *([block.judge.agent] if block.judge else [])]
    quiet = nullcontext() if all(agent.is_built_in for agent in everybody) else prints_to_stderr()
    with quiet, one_numpy_thread():
        played = _play(block) if block.stored is None else block.stored
        if block.judge is not None:
            start, episodes = time.perf_counter(), np.repeat(block.episodes, len(block.lineups)).tolist()
            gains = block.judge.total_gains(block.env_seed, episodes, played.actions)
            seconds = time.perf_counter() - start
            played = replace(played, gains=gains.reshape(played.totals.shape), seconds_judging=seconds)
    return played if block.keep_actions else played.without_moves()


def _play(block: Block) -> Played:
    count, lineups, agents = len(block.episodes), len(block.lineups), len(block.agents)
    logged = count * lineups * (block.keep_actions or block.judge is not None)
    played = Played(
        totals=np.zeros((count, lineups, block.spec.players), np.int32),
        deals=np.zeros((count, lineups), np.int16),
        cut_short=np.zeros((count, lineups), np.int16),
        gains=np.zeros((count, lineups, 0)),
        actions=[np.empty(0, np.int16)] * logged,
        replies=[{}] * logged,
        decisions=np.zeros(agents, np.int64),
        seconds=np.zeros(agents),
        answers=np.zeros((agents, len(COUNTS)), np.int64),
    )
    transcripts = {at: Transcript() for at, agent in enumerate(block.agents) if isinstance(agent, TextAgent)}
    # A text agent's time is spent in waiting, which all the lineups' games can do together.
    at_once = lineups if transcripts else 1
    games = Engine(block.spec, count * at_once, block.env_seed, history=history_for(block.agents))
    for first in range(0, lineups, at_once):
        _play_lineups(block, slice(first, first + at_once), games, transcripts, played)
    for owner, transcript in transcripts.items():
        played.answers[owner] = [transcript.counts[what] for what in COUNTS]
    return played


def _play_lineups(
    block: Block, which: slice, games: Engine, transcripts: dict[int, Transcript], played: Played
) -> None:
    lineups, tables, players = block.lineups[which], games.tables, block.spec.players
    rows = games.rows.reshape(len(block.episodes), len(lineups))
    games.start(games.rows, np.array(block.episodes, np.int64).repeat(len(lineups)))
    tables["owners"][rows, :players] = lineups
    writing = [
        agent.writing(transcripts[owner]) if isinstance(agent, TextAgent) else agent
        for owner, agent in enumerate(block.agents)
    ]
    agents, log = block.watched(writing, games), _MoveLog(len(games.rows))
    if played.actions:
        agents = [_Logged(agent, log, transcripts.get(owner)) for owner, agent in enumerate(agents)]
    # One lineup at a time, so that no batch shows an agent the same deal from two seats.
    turns, text_turns = [], {}
    for lineup, its_rows in zip(lineups, rows.T.copy(), strict=True):
        for owner in dict.fromkeys(lineup):
            if owner in transcripts:  # which gets a prompt for each game
                text_turns[owner] = _Player(partial(_one_move, agents[owner]), owner, games.rows)
            elif transcripts and not block.agents[owner].independent:
                # A game at a time, so that the blocks can follow the text agent's concurrency.
                turns += [_Player(agents[owner].play_on, owner, row) for row in its_rows[:, None]]
            else:
                turns.append(_Player(agents[owner].play_on, owner, its_rows))
    _play_out(games, turns, list(text_turns.values()), played)
    played.totals[:, which] = tables["totals"][rows, :players]
    played.deals[:, which] = tables["deals_done"][rows]
    played.cut_short[:, which] = tables["deals_cut_short"][rows]
    if played.actions:
        places = np.arange(len(played.actions)).reshape(played.deals.shape)[:, which]
        for place, actions, replies in zip(places.flat, log.by_game(), log.replies, strict=True):
            played.actions[place], played.replies[place] = actions, replies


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


class _MoveLog:
    def __init__(self, games: int) -> None:
        self.replies: list[Replies] = [{} for _ in range(games)]
        self._steps = np.zeros(games, np.int64)
        self._rows: list[Array] = []
        self._actions: list[Array] = []

    def note(self, rows: Array, actions: Array, transcript: Transcript | None) -> None:
        self._rows.append(rows)
        self._actions.append(actions.astype(np.int16))
        for row, replies in transcript.replies.items() if transcript else ():
            self.replies[row][int(self._steps[row])] = replies
        self._steps[rows] += 1

    def by_game(self) -> list[Array]:
        rows, actions = np.concatenate(self._rows), np.concatenate(self._actions)
        return np.split(actions[np.argsort(rows, kind="stable")], self._steps.cumsum()[:-1])


class _Logged(Agent):
    """Makes another agent's moves one by one, and notes them."""

    sees_forced_moves = True

    def __init__(self, agent: Agent, log: _MoveLog, transcript: Transcript | None) -> None:
        super().__init__(agent.name, seed=0)
        self._agent, self._log, self._transcript = agent, log, transcript

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        if self._transcript:
            self._transcript.replies = {}
        actions = self._agent.choose(games, rows, noise)
        self._log.note(rows, actions, self._transcript)
        return actions
