"""A built-in network's forward pass, compiled, and its weights laid out for that."""

import math

import numpy as np

from cardzoo.agents.networks.weights import SCALE, Weights
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.table import MAX_LEGAL, Table
from cardzoo.envs.jit import dense
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.dense import LANES, Dense, apply_dense
from cardzoo.envs.jit.structs import Array, Struct, field
from cardzoo.support.errors import CardzooError

INLINE = False

MAX_LAYERS = 64


class Layer(Struct):
    has_tanh: bool = field()
    dense: Dense = field(Dense.dtype)


class Network(Struct):
    """Its layers are the trunk, then `actions`, or else `context` and the scorer."""

    draws: bool = field(np.bool_)  # its move by its policy, and does not play the likeliest
    observation_size: int = field()  # the weights start with a scale for each of these numbers
    feature_size: int = field()  # of an action; 0 without a scorer
    room: int = field()  # the most numbers that any layer reads or writes
    trunk_depth: int = field()
    depth: int = field()
    layers: Array = field(Layer.dtype, MAX_LAYERS)


def lay_out(weights: Weights, game: Game, network: Network) -> Array:
    """Fills a zeroed network, and returns the numbers that it reads. Misfits raise a ValueError."""
    trunk, scorer = weights.layers("trunk"), weights.layers("scorer")
    (head,) = weights.layers("context" if scorer else "actions")
    layers = [*trunk, head, *scorer]
    if len(layers) > MAX_LAYERS:
        raise ValueError(f"it has more than {MAX_LAYERS} layers")
    network.observation_size = size = game.layout(weights.header.observation).size
    network.feature_size = game.action_feature_layout.size if scorer else 0
    network.trunk_depth, network.depth = len(trunk), len(layers)
    _check_chain(size, [*trunk, head], len(scorer[0][1]) if scorer else game.rules.NUM_ACTIONS)
    if scorer:
        _check_chain(network.feature_size, scorer, 1)

    parts = [np.pad(np.broadcast_to(weights.tensors.get(SCALE, 1), size), (0, -size % LANES))]
    for index, (weight, bias) in enumerate(layers):
        layer, is_last = network.layers[index], index == len(layers) - 1
        is_activated = index != len(trunk) and not is_last
        layer.has_tanh = is_activated and weights.header.activation == "tanh"
        layer.dense.floor = 0 if is_activated and not layer.has_tanh else -np.inf
        layer.dense.start = sum(map(len, parts))
        layer.dense.inputs = network.feature_size if index == len(trunk) + 1 else size
        parts.append(dense.lay_out(weight, bias, layer.dense, is_last))
        size = layer.dense.outputs
        count = MAX_LEGAL if index > len(trunk) else 1
        network.room = max(network.room, count * layer.dense.inputs, count * size)
    return dense.joined(parts)


def _check_chain(inputs: int, layers: list[tuple[Array, Array]], outputs: int) -> None:
    """Compiled code would read past the end of an array that is too short."""
    for weight, bias in layers:
        if not weight.size or weight.shape != (*bias.shape, inputs) or bias.ndim != 1:
            raise ValueError(f"a layer of shape {weight.shape} follows {inputs} numbers")
        inputs = len(bias)
    if inputs != outputs:
        raise ValueError(f"a part gives {inputs} numbers, not {outputs}")


@compiled
def write_logits(
    network: Network, weights: Array, table: Table, seen: Array, features: Array, values: Array, logits: Array
) -> None:
    """One for each legal action, with the precision of `values`, whose three rows it works in."""
    now, later, head = values[0], values[1], values[2]
    for index in range(network.observation_size):
        now[index] = seen[index]
        now[index] *= weights[index]
    for index in range(network.trunk_depth):
        _apply(network.layers[index], weights, 1, now, None, later)
        now, later = later, now
    _apply(network.layers[network.trunk_depth], weights, 1, now, None, head)
    if network.feature_size:
        _apply(network.layers[network.trunk_depth + 1], weights, len(logits), features, head, now)
    for index in range(network.trunk_depth + 2, network.depth):
        _apply(network.layers[index], weights, len(logits), now, None, later)
        now, later = later, now
    width = network.layers[network.depth - 1].dense.outputs
    for place in range(len(logits)):
        logits[place] = now[place * width] if network.feature_size else head[table.legal[place]]
        if not math.isfinite(logits[place]):
            raise CardzooError("a network has diverged: its logits are not finite")


@compiled
def _apply(layer: Layer, weights: Array, count: int, inputs: Array, added: Array | None, out: Array) -> None:
    apply_dense(layer.dense, weights, count, inputs, added, out)
    for index in range(count * layer.dense.outputs * layer.has_tanh):
        out[index] = math.tanh(out[index])
