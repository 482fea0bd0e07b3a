"""A linear layer for the built-in networks. On the CPU it skips zeros, forwards and backwards."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from cardzoo.agents.networks import products
from cardzoo.envs.jit.compiler import JIT_ENABLED
from cardzoo.envs.jit.sparse import LANES
from cardzoo.envs.jit.structs import Array


def dense(
    inputs: Tensor,
    weight: Tensor,
    bias: Tensor,
    relu: bool = False,
    given: Tensor | None = None,
    rows: Tensor | None = None,
) -> Tensor:
    """`inputs @ weight.T + bias`. It is quickest where `weight.T` is contiguous.

    `given` holds further columns of inputs, which need no gradient. With `rows`, the bias is `bias[rows]`.
    """
    if weight.is_cpu and len(weight) % LANES == 0 and JIT_ENABLED:
        biases, places = (
            (bias[None], np.zeros(len(inputs), np.int64)) if rows is None else (bias, rows.numpy())
        )
        layer: Any = _SkippingZeros
        outputs: Tensor = layer.apply(inputs, weight, biases, places, relu, given)
        return outputs
    biases = bias if rows is None else bias.index_select(0, rows)
    outputs = torch.addmm(biases, _beside(inputs, given), weight.T)
    return outputs.relu_() if relu else outputs


class _SkippingZeros(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        inputs: Tensor,
        weight: Tensor,
        biases: Tensor,
        rows: Array,
        relu: bool,
        given: Tensor | None,
    ) -> Tensor:
        whole = _beside(inputs, given)
        outputs = _product(whole, weight.T, biases, rows, relu)
        context.save_for_backward(whole, weight, outputs)
        context.others = inputs.shape[1], biases.shape, rows, relu
        return outputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (whole, weight, outputs), (learned, shape, rows, relu) = context.saved_tensors, context.others
        of_sums, of_biases = torch.empty_like(outputs), outputs.new_zeros(shape)
        products.backwards()(
            _array(outputs), _array(gradient), rows, relu, _array(of_sums), _array(of_biases)
        )
        of_weight, bits = outputs.new_zeros(weight.T.shape), np.empty(whole.shape[1], np.int64)
        products.transposed_product()(_array(whole), _array(of_sums), bits, _array(of_weight))
        of_inputs = None
        if context.needs_input_grad[0] and learned % LANES == 0:
            zeros = outputs.new_zeros(1, learned), np.zeros_like(rows)
            of_inputs = _product(of_sums, weight[:, :learned], *zeros, relu=False)
        elif context.needs_input_grad[0]:
            of_inputs = of_sums @ weight[:, :learned]
        return of_inputs, of_weight.T, of_biases, None, None, None


def _product(left: Tensor, right: Tensor, biases: Tensor, rows: Array, relu: bool) -> Tensor:
    if left.shape[1] != len(right):  # compiled code would read past the end
        raise ValueError(f"a layer for {len(right)} inputs was given {left.shape[1]}")
    outputs = left.new_empty(len(left), right.shape[1])
    products.product()(_array(left), _array(right), _array(biases), rows, relu, _array(outputs))
    return outputs


def _beside(inputs: Tensor, given: Tensor | None) -> Tensor:
    return inputs if given is None or not given.shape[1] else torch.cat([inputs, given], dim=1)


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()
