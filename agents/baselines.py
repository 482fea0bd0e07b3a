"""`random`, `greedy` and `heuristic`: compiled functions `(state, noise) -> action`."""

import functools
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.envs.core import flow
from cardzoo.envs.core.chance import below
from cardzoo.envs.core.compiler import inlined, kernel
from cardzoo.envs.core.game import Game, Rules
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError

BASELINES = ("random", "greedy", "heuristic")
BUILT_IN = "cardzoo.agents.heuristics"

Policy = Callable[[Any, int], int]


class Baseline(Agent):
    def __init__(self, kind: str, seed: int | None = None) -> None:
        super().__init__(f"{kind}-v0", seed)
        self._kind = kind

    def check(self, spec: Spec) -> None:
        policy_of(spec.game, self._kind)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        game = games.spec.game
        games.run(_choose(game.rules, policy_of(game, self._kind)), (), rows, noise, actions)
        return actions

    def play_on(self, games: Engine, rows: Array, owner: int) -> int:
        game = games.spec.game
        return sum(games.run(_play_on(game.rules, policy_of(game, self._kind)), (owner,), rows))


def has_heuristics(game: Game) -> bool:
    return game.heuristics is not None or find_spec(f"{BUILT_IN}.{game.name}") is not None


def heuristics_of(game: Game) -> Any:
    """The module with the game's `greedy` and `heuristic`."""
    if not has_heuristics(game):
        raise CardzooError(f"{game.name} was registered without heuristics, so only `random` can play it")
    return game.heuristics or import_module(f"{BUILT_IN}.{game.name}")


@functools.cache
def policy_of(game: Game, kind: str) -> Policy:
    policy: Policy = _random if kind == "random" else getattr(heuristics_of(game), kind)
    return policy


@inlined
def _random(state: Any, noise: int) -> int:
    return int(state.table.legal[below(noise, state.table.num_legal)])


@kernel
def _choose(rules: Rules, policy: Policy) -> Callable[..., None]:
    def loop(states: Array, rows: Array, noise: Array, actions: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            if state.table.to_play != NOBODY:
                actions[index] = policy(state, noise[index])

    return loop


@kernel
def _play_on(rules: Rules, policy: Policy) -> Callable[..., int]:
    def loop(states: Array, owner: int, rows: Array) -> int:
        moves = 0
        for index in range(len(rows)):
            state = states[rows[index]]
            table = state.table
            while table.to_play != NOBODY and table.owners[table.to_play] == owner:
                flow.play(rules, state, policy(state, flow.bots_noise(table)))
                moves += 1
        return moves

    return loop
