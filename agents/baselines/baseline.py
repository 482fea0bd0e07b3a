"""`random`, `greedy` and `heuristic`: compiled functions `(state, noise) -> action`."""

import functools
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from cardzoo.agents.base import CompiledAgent
from cardzoo.envs.core.chance import below
from cardzoo.envs.core.game import Game, Rules
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.bots import CompiledBot, code_of
from cardzoo.envs.jit.compiler import inlined, kernel
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

BASELINES = ("random", "greedy", "heuristic")
BUILT_IN = "cardzoo.agents.baselines.heuristics"

Chooser = Callable[[Any, int], int]


class Baseline(CompiledAgent):
    def __init__(self, kind: str, seed: int | None = None) -> None:
        super().__init__(f"{kind}-v0", seed)
        self._kind = kind

    def check(self, spec: Spec) -> None:
        chooser_of(spec.game, self._kind)

    def compiled(self, spec: Spec) -> CompiledBot:
        return _compiled(spec.game, self._kind)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        if self._kind != "random":
            return super().choose(games, rows, noise)
        actions = np.zeros(len(rows), np.int64)
        games.run(_choose_at_random(games.spec.game.rules), (), rows, noise, actions)
        return actions

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        if self._kind != "random":
            return super().distribution(games, rows, noise)
        masks = games.masks(rows)
        chances: Array = masks / masks.sum(axis=1, keepdims=True)
        return chances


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


@functools.cache
def _compiled(game: Game, kind: str) -> CompiledBot:
    return CompiledBot(code_of(game, _move(game.rules, chooser_of(game, kind))))


@kernel
def _choose_at_random(rules: Rules) -> Callable[..., None]:
    """Calling a bot by its address would cost more than this move itself."""

    def loop(states: Array, rows: Array, noise: Array, actions: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            if state.table.num_legal:
                actions[index] = _random(state, noise[index])

    return loop


@kernel
def _move(rules: Rules, chooser: Chooser) -> Callable[..., int]:
    def move(state: Any, noise: int, settings: Array, weights: Array, work: Array) -> Any:
        return np.int64(chooser(state, noise))

    return move
