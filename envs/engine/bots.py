"""Bots that are compiled, and the loops that play them. One loop for each game serves all its bots."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cardzoo.envs.core import flow
from cardzoo.envs.core import history as logged
from cardzoo.envs.core.game import Game, History, Rules
from cardzoo.envs.core.table import NOBODY, is_legal
from cardzoo.envs.engine.engine import Engine
from cardzoo.envs.jit.calls import address_of, call
from cardzoo.envs.jit.compiler import compiled, kernel
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

T = TypeVar("T")

_GAMES_AT_ONCE = 1024  # for each thread: Ctrl-C is heard only between two calls

Running = tuple[int, Array, Array, Array]  # a bot as the loops take it, with room for one thread's work


class CompiledBot(NamedTuple):
    """The address of a kernel `(state, noise, settings, weights, work) -> action`, with what it reads.

    It must never be pickled, since an address holds in one process alone.
    """

    code: int
    settings: Array = np.empty(0, np.int64)
    weights: Array = np.empty(0, np.float32)
    work_shape: tuple[int, int] = (0, 0)

    def running(self) -> Running:
        return self.code, self.settings, self.weights, np.empty(self.work_shape)

    def run(self, games: Engine, loop: Callable[..., T], shared: tuple[Any, ...], *by_row: Array) -> list[T]:
        """As `Engine.run`, with the bot after the states."""
        return games.run(lambda states, *others: loop(states, self.running(), *others), shared, *by_row)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        self.run(games, _choose(games.spec.game.rules), (), rows, noise, actions)
        return actions

    def play_on(self, games: Engine, rows: Array, owner: int) -> int:
        return self._play(games, _play_on, (owner,), rows)

    def play_out(self, games: Engine, turns: Array) -> None:
        at_once = _GAMES_AT_ONCE * games.threads
        for start in range(0, len(turns), at_once):
            piece = slice(start, start + at_once)
            self._play(games, _play_out, (), games.rows[piece], turns[piece])

    def _play(self, games: Engine, build: Any, shared: tuple[int, ...], *by_row: Array) -> int:
        """The loops stop at a full log, which compiled code cannot enlarge, and then go on."""
        loop, moves = build(games.spec.game.rules, games.spec.game.history), 0
        while True:
            shares = self.run(games, loop, (games.logs, games.room, *shared), *by_row)
            moves += sum(made for made, _ in shares)
            if not any(full for _, full in shares):
                return moves
            games.make_room()


NOT_COMPILED = CompiledBot(0)


@functools.cache
def code_of(game: Game, function: Callable[..., int]) -> int:
    """Compiles a bot's kernel for a game."""
    return address_of(function, np.zeros(1, game.rules.State.dtype)[0], 0, *NOT_COMPILED.running()[1:])


@compiled
def ask(rules: Rules, bot: Running, state: Any, noise: int) -> int:
    code, settings, weights, work = bot
    return call(code, (state, noise, settings, weights, work))


@compiled
def seated_move(rules: Rules, bot: Running, state: Any) -> int:
    table = state.table
    action = table.legal[0] if table.num_legal == 1 else ask(rules, bot, state, flow.bots_noise(table))
    if not is_legal(table, action):
        raise CardzooError(
            "the game's `greedy` or `heuristic` chose an illegal action: check_game shows where"
        )
    return action


@kernel
def _choose(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, bot: Running, rows: Array, noise: Array, actions: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            if state.table.to_play != NOBODY:
                actions[index] = ask(rules, bot, state, noise[index])

    return loop


@kernel
def _play_on(rules: Rules, history: History) -> Callable[..., tuple[int, bool]]:
    def loop(
        states: Array, bot: Running, logs: Array, room: int, owner: int, rows: Array
    ) -> tuple[int, bool]:
        moves, full = 0, False
        for index in range(len(rows)):
            state, log = states[rows[index]], logs[rows[index]]
            table = state.table
            while table.to_play != NOBODY and table.owners[table.to_play] == owner and table.logged < room:
                logged.play(rules, history, state, seated_move(rules, bot, state), log)
                moves += 1
            full |= table.logged >= room
        return moves, full

    return loop


@kernel
def _play_out(rules: Rules, history: History) -> Callable[..., tuple[int, bool]]:
    def loop(
        states: Array, bot: Running, logs: Array, room: int, rows: Array, turns: Array
    ) -> tuple[int, bool]:
        moves, full = 0, False
        for index in range(len(rows)):
            state, log = states[rows[index]], logs[rows[index]]
            table = state.table
            while table.to_play != NOBODY and turns[index] > 0 and table.logged < room:
                mover, deals_done = table.to_play, table.deals_done
                logged.play(rules, history, state, seated_move(rules, bot, state), log)
                turns[index] -= table.to_play != mover
                turns[index] *= table.deals_done == deals_done
                moves += 1
            full |= table.logged >= room
        return moves, full

    return loop
