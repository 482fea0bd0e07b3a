"""One layer of a built-in network, forwards and backwards, for a tile of decisions."""

from typing import NamedTuple

import numpy as np

from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.products import add_product, add_transposed_product, apply_layer
from cardzoo.envs.jit.structs import Array, Struct, as_matrix, field

INLINE = False
REORDER_SUMS = True


class Layer(Struct):
    """A hidden layer's weight has a row for each input. A last layer's has one for each output."""

    inputs: int = field()
    outputs: int = field()
    learned: int = field()  # so many of its first inputs come from a ReLU, and need a gradient
    weight: int = field()  # where it starts among the parameters
    bias: int = field()
    source: int = field()  # the row of `values` that holds its inputs
    target: int = field()


class Work(NamedTuple):
    """What one thread works with. The first three have the same layout, and only the first is shared."""

    parameters: Array
    gradients: Array
    flipped: Array  # a hidden layer's weight, with a row of its learned inputs for each output
    values: Array
    slopes: Array  # the loss's gradient by each of the values, before its ReLU


@compiled
def forward(layer: Layer, work: Work, biases: Array, bias_rows: Array, relu: bool) -> None:
    """For as many inputs as `bias_rows`, which ascend, and pick each one's out of the flat `biases`."""
    count, weight = len(bias_rows), as_matrix(work.parameters[layer.weight :], layer.inputs, layer.outputs)
    inputs = as_matrix(work.values[layer.source], count, layer.inputs)
    starts = as_matrix(biases, bias_rows[-1] + 1, layer.outputs)
    apply_layer(
        inputs, weight, starts, bias_rows, relu, as_matrix(work.values[layer.target], count, layer.outputs)
    )


@compiled
def backward(layer: Layer, work: Work, count: int) -> None:
    inputs = as_matrix(work.values[layer.source], count, layer.inputs)
    of_outputs = as_matrix(work.slopes[layer.target], count, layer.outputs)
    of_weight = as_matrix(work.gradients[layer.weight :], layer.inputs, layer.outputs)
    add_transposed_product(inputs, of_outputs, of_weight)
    for row in range(count):
        add(1, of_outputs[row], work.gradients[layer.bias :])
    if layer.learned:
        clear(work.slopes[layer.source, : count * layer.learned])
        of_inputs = as_matrix(work.slopes[layer.source], count, layer.learned)
        add_product(
            of_outputs, as_matrix(work.flipped[layer.weight :], layer.outputs, layer.learned), of_inputs
        )
        for row in range(count):
            given, of_given = inputs[row], of_inputs[row]
            for column in range(layer.learned):
                of_given[column] *= np.float32(given[column] > 0)


@compiled
def last_forward(layer: Layer, work: Work, rows: Array, outputs: Array) -> None:
    """Works out only the wanted numbers: each is one of the `outputs` for one of the `rows` of inputs."""
    for index in range(len(rows)):
        given = work.values[layer.source, rows[index] * layer.inputs :]
        weight = work.parameters[layer.weight + outputs[index] * layer.inputs :]
        total = work.parameters[layer.bias + outputs[index]]
        for column in range(layer.inputs):
            total += given[column] * weight[column]
        work.values[layer.target, index] = total


@compiled
def last_backward(layer: Layer, work: Work, rows: Array, outputs: Array) -> None:
    """`rows` ascend."""
    clear(work.slopes[layer.source, : (rows[-1] + 1) * layer.inputs])
    for index in range(len(rows)):
        row, start = rows[index] * layer.inputs, layer.weight + outputs[index] * layer.inputs
        given, of_given = work.values[layer.source, row:], work.slopes[layer.source, row:]
        weight, of_weight, slope = (
            work.parameters[start:],
            work.gradients[start:],
            work.slopes[layer.target, index],
        )
        work.gradients[layer.bias + outputs[index]] += slope
        for column in range(layer.inputs):
            of_weight[column] += slope * given[column]
            of_given[column] += slope * weight[column] * np.float32(given[column] > 0)


@compiled
def flip(layer: Layer, work: Work) -> None:
    """`backward` needs this after each change to a hidden layer's weight."""
    weight = as_matrix(work.parameters[layer.weight :], layer.inputs, layer.outputs)
    flipped = as_matrix(work.flipped[layer.weight :], layer.outputs, layer.learned)
    for output in range(layer.outputs):
        for learned in range(layer.learned):
            flipped[output, learned] = weight[learned, output]


@compiled
def add(factor: float, source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] += np.float32(factor) * source[index]


@compiled
def copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@compiled
def clear(numbers: Array) -> None:
    for index in range(len(numbers)):
        numbers[index] = 0
