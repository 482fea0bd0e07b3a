"""`random`, `greedy` and `heuristic`: compiled functions `(state, noise) -> action`."""

import functools
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.envs.core import flow
from cardzoo.envs.core import history as logged
from cardzoo.envs.core.chance import below
from cardzoo.envs.core.game import Game, History, Rules
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.compiler import inlined, kernel
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

BASELINES = ("random", "greedy", "heuristic")
BUILT_IN = "cardzoo.agents.baselines.heuristics"

Chooser = Callable[[Any, int], int]


class Baseline(Agent):
    independent = True

    def __init__(self, kind: str, seed: int | None = None) -> None:
        super().__init__(f"{kind}-v0", seed)
        self._kind = kind

    def check(self, spec: Spec) -> None:
        chooser_of(spec.game, self._kind)

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        game = games.spec.game
        games.run(_choose(game.rules, chooser_of(game, self._kind)), (), rows, noise, actions)
        return actions

    choose = decide  # the compiled loop is quicker than picking out the forced moves

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        if self._kind != "random":
            return super().distribution(games, rows, noise)
        masks = games.masks(rows)
        chances: Array = masks / masks.sum(axis=1, keepdims=True)
        return chances

    def play_on(self, games: Engine, rows: Array, owner: int) -> int:
        return self._play(games, _play_on, (owner,), rows)

    def play_out(self, games: Engine, turns: Array) -> None:
        self._play(games, _play_out, (), games.rows, turns)

    def _play(self, games: Engine, build: Any, shared: tuple[int, ...], *by_row: Array) -> int:
        """The loops stop at a full log, which compiled code cannot enlarge, and then go on."""
        game, moves = games.spec.game, 0
        loop = build(game.rules, game.history, chooser_of(game, self._kind))
        while True:
            shares = games.run(loop, (games.logs, games.room, *shared), *by_row)
            moves += sum(made for made, _ in shares)
            if not any(full for _, full in shares):
                return moves
            games.make_room()


def has_heuristics(game: Game) -> bool:
    return game.heuristics is not None or find_spec(f"{BUILT_IN}.{game.name}") is not None


def heuristics_of(game: Game) -> Any:
    """The module with the game's `greedy` and `heuristic`."""
    if not has_heuristics(game):
        raise CardzooError(f"{game.name} has no heuristics: use `random` or `random+search`")
    return game.heuristics or import_module(f"{BUILT_IN}.{game.name}")


@functools.cache
def chooser_of(game: Game, kind: str) -> Chooser:
    policy: Chooser = _random if kind == "random" else getattr(heuristics_of(game), kind)
    return policy


@inlined
def _random(state: Any, noise: int) -> int:
    return int(state.table.legal[below(noise, state.table.num_legal)])


@kernel
def _choose(rules: Rules, policy: Chooser) -> Callable[..., None]:
    def loop(states: Array, rows: Array, noise: Array, actions: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            if state.table.to_play != NOBODY:
                actions[index] = policy(state, noise[index])

    return loop


@kernel
def _play_on(rules: Rules, history: History, policy: Chooser) -> Callable[..., tuple[int, bool]]:
    def loop(states: Array, logs: Array, room: int, owner: int, rows: Array) -> tuple[int, bool]:
        moves, full = 0, False
        for index in range(len(rows)):
            state, log = states[rows[index]], logs[rows[index]]
            table = state.table
            while table.to_play != NOBODY and table.owners[table.to_play] == owner and table.logged < room:
                logged.play(rules, history, state, policy(state, flow.bots_noise(table)), log)
                moves += 1
            full |= table.logged >= room
        return moves, full

    return loop


@kernel
def _play_out(rules: Rules, history: History, policy: Chooser) -> Callable[..., tuple[int, bool]]:
    def loop(states: Array, logs: Array, room: int, rows: Array, turns: Array) -> tuple[int, bool]:
        moves, full = 0, False
        for index in range(len(rows)):
            state, log = states[rows[index]], logs[rows[index]]
            table = state.table
            while table.to_play != NOBODY and turns[index] > 0 and table.logged < room:
                mover, deals_done = table.to_play, table.deals_done
                action = table.legal[0] if table.num_legal == 1 else policy(state, flow.bots_noise(table))
                logged.play(rules, history, state, action, log)
                turns[index] -= table.to_play != mover
                turns[index] *= table.deals_done == deals_done
                moves += 1
            full |= table.logged >= room
        return moves, full

    return loop
