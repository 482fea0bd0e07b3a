"""From a state to a network's move, in one compiled call."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cardzoo.agents.networks.layers import Network, lay_out, write_logits
from cardzoo.agents.networks.weights import Weights
from cardzoo.envs.core import flow
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.game import Game, Observer, Rules
from cardzoo.envs.core.table import MAX_LEGAL, Table
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.bots import CompiledBot, Running, ask, code_of
from cardzoo.envs.jit.compiler import compiled, inlined, kernel
from cardzoo.envs.jit.dense import OVERREAD
from cardzoo.envs.jit.structs import Array, as_struct
from cardzoo.support.errors import CardzooError

INLINE = False

# Rounding differs between processors, and must not decide a move. Logits this close in float32 are worked
# out again in float64, where the first of the tied actions is played.
CLOSE, TIED = 1e-3, 1e-11

# The rows of a bot's work. The layers' values take the last three.
LOGITS, OBSERVATION, FEATURES, VALUES, ROWS = 0, 1, 2, 3, 6


def compile_network(name: str, weights: Weights, game: Game) -> tuple[CompiledBot, CompiledBot]:
    """The bot that plays the likeliest move, and the one that draws its move. They share their weights."""
    networks = np.zeros(2, Network.dtype)
    try:
        numbers = lay_out(weights, game, networks[0])
    except (ValueError, KeyError, TypeError) as error:
        raise CardzooError(f"{name} is damaged: its layers do not fit {game.env_id} ({error})") from None
    if not np.isfinite(numbers).all():
        raise CardzooError(f"{name} has diverged: its weights are not finite")
    networks[1] = networks[0]
    networks[1].draws = True
    feature_size, shape = networks[0].feature_size, (ROWS, max(networks[0].room, MAX_LEGAL) + OVERREAD)
    code = code_of(
        game, _move(game.rules, game.observer(weights.header.observation), describer(game, feature_size))
    )
    best, drawing = (
        CompiledBot(code, each, numbers, shape) for each in networks.view(np.int64).reshape(2, -1)
    )
    return best, drawing


def describer(game: Game, feature_size: int) -> Callable[[Any, Array], None]:
    """What writes the actions' features, for a network that reads so many of them."""
    return game.features.describe_actions if game.features and feature_size else _describe_nothing


def policy_of(drawing: CompiledBot, games: Engine, rows: Array) -> Array:
    """The chance of each action in those unfinished games."""
    rules = games.spec.game.rules
    chances = np.zeros((len(rows), rules.NUM_ACTIONS))
    drawing.run(games, _policy(rules), (), rows, chances)
    return chances


@kernel
def _move(rules: Rules, observer: Observer, describe: Callable[[Any, Array], None]) -> Callable[..., int]:
    number = Layout(observer.Observation).dtype

    def move(state: Any, noise: int, settings: Array, weights: Array, work: Array) -> Any:
        table, network = state.table, as_struct(Network, settings)
        if table.num_legal == 1:
            work[LOGITS, 0] = 1
            return np.int64(table.legal[0])
        seen = work[OBSERVATION].view(number)[: network.observation_size]
        flow.write_row(observer, state, table.to_play, seen)
        numbers = work[FEATURES].view(np.float32)[: table.num_legal * network.feature_size]
        for index in range(len(numbers)):
            numbers[index] = 0
        features = numbers.reshape(table.num_legal, network.feature_size)
        describe(state, features)
        return np.int64(table.legal[_pick(network, weights, table, seen, features, work, noise)])

    return move


@kernel
def _policy(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, drawing: Running, rows: Array, chances: Array) -> None:
        work = drawing[-1]
        for index in range(len(rows)):
            state = states[rows[index]]
            ask(rules, drawing, state, 0)
            for place in range(state.table.num_legal):
                chances[index, state.table.legal[place]] = work[LOGITS, place]

    return loop


@inlined
def _describe_nothing(state: Any, rows: Array) -> None:
    pass


@compiled
def _pick(
    network: Network, weights: Array, table: Table, seen: Array, features: Array, work: Array, noise: int
) -> int:
    """A place among the legal actions."""
    logits, values = work[LOGITS][: table.num_legal], work[VALUES:]
    if not network.draws:
        write_logits(network, weights, table, seen, features, values.view(np.float32), logits)
        first, best = _first_near_the_best(logits, CLOSE)
        if not _has_rival(first, logits, best - CLOSE, features):
            return first
    write_logits(network, weights, table, seen, features, values, logits)
    first, best = _first_near_the_best(logits, TIED)
    return _draw(logits, best, noise) if network.draws else first


@compiled
def _first_near_the_best(logits: Array, gap: float) -> tuple[int, float]:
    """That place, and the best logit."""
    first, best = 0, logits[0]
    for place in range(len(logits)):
        best = max(best, logits[place])
    while logits[first] < best - gap:
        first += 1
    return first, best


@compiled
def _has_rival(first: int, logits: Array, least: float, features: Array) -> bool:
    """A later action with the same features is none: it is tied at any precision."""
    for place in range(first + 1, len(logits)):
        if logits[place] >= least:
            differs = features.shape[1] == 0
            for column in range(features.shape[1]):
                differs |= features[place, column] != features[first, column]
            if differs:
                return True
    return False


@compiled
def _draw(logits: Array, best: float, noise: int) -> int:
    """Draws a place as `base.draw` does, and leaves the chances where the logits were."""
    total = 0.0
    for place in range(len(logits)):
        logits[place] = math.exp(logits[place] - best)
        total += logits[place]
    threshold, reached, drawn = min(noise / MAX_KEY, 1 - 1e-12), 0.0, 0
    for place in range(len(logits)):
        logits[place] /= total
        reached += logits[place]
        drawn += reached <= threshold
    return drawn
