"""Lays a torch network out for `passes`."""

import math
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.envs.jit.sparse import LANES
from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms.networks import BuiltIn, Scorer
from cardzoo.training.compiled.layers import Work
from cardzoo.training.compiled.passes import TILE, TILE_ACTIONS, Shape


def lay_out(network: BuiltIn, threads: int) -> tuple[Any, list[Work]]:
    """Its `Shape`, and each thread's work. Its parameters and gradients become views of the first."""
    has_scorer = isinstance(network, Scorer)
    parts: Any = network
    policy = [*parts.context, *parts.scorer] if has_scorer else [*parts.actions]
    layers = [*parts.trunk, *policy, *parts.critic]
    shape = np.zeros(1, Shape.dtype)[0]
    shape.head, shape.critic, shape.depth = len(parts.trunk), len(layers) - len(parts.critic), len(layers)
    starts = [0, *accumulate(_padded(part.numel()) for each in layers for part in (each.weight, each.bias))]
    # The trunk, the scorer and the critic start from inputs that are gathered for them.
    firsts = [0, shape.critic, shape.head + 1] if has_scorer else [0, shape.critic]
    room = TILE_ACTIONS
    for index, (layer, place) in enumerate(zip(layers, shape.layers, strict=False)):
        place.inputs, place.outputs = layer.in_features, layer.out_features
        place.weight, place.bias = starts[2 * index : 2 * index + 2]
        place.source, place.target = 2 * index, 2 * index + 1
        if index not in firsts:
            place.source, place.learned = shape.layers[index - 1].target, layer.in_features
        count = TILE_ACTIONS if shape.head < index < shape.critic else TILE
        room = max(room, count * layer.in_features, count * layer.out_features)
    shape.layers[shape.critic].learned = parts.trunk[-1].out_features

    size, tile = starts[-1], (2 * len(layers), room)
    parameters = _zeros(size)
    works = [
        Work(parameters, _zeros(size), _zeros(size), _zeros(*tile), _zeros(*tile)) for _ in range(threads)
    ]
    for layer, place in zip(layers, shape.layers, strict=False):
        _move(layer.weight, works[0], place.weight, by_input=layer not in (policy[-1], layers[-1]))
        _move(layer.bias, works[0], place.bias, by_input=False)
    return shape, works


def _move(parameter: nn.Parameter, work: Work, start: int, by_input: bool) -> None:
    def view(numbers: Array) -> Tensor:
        part = torch.from_numpy(numbers[start : start + parameter.numel()])
        return part.view(parameter.shape[::-1]).T if by_input else part.view(parameter.shape)

    parameter.data = view(work.parameters).copy_(parameter.data)
    parameter.grad = view(work.gradients)


def _zeros(*shape: int) -> Array:
    """Torch's memory starts on a line of the cache, and NumPy's does not."""
    return torch.zeros(shape).numpy()


def _padded(size: int) -> int:
    return math.ceil(size / LANES) * LANES
