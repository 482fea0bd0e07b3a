"""A linear layer for the built-in networks. On the CPU it skips zeros, forwards and backwards."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from cardzoo.envs.jit import products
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
    if weight.is_cpu and weight.shape[0] % LANES == 0 and JIT_ENABLED:
        places = np.zeros(inputs.shape[0], np.int64) if rows is None else rows.numpy()
        if not torch.is_grad_enabled():
            return _product(_array(_beside(inputs, given)), weight.T, _array(bias), places, relu)
        layer: Any = _SkippingZeros
        outputs: Tensor = layer.apply(inputs, weight, bias, places, relu, given)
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
        whole = _array(_beside(inputs, given))
        outputs = _product(whole, weight.T, _array(biases), rows, relu)
        context.save_for_backward(weight, outputs)
        context.others = whole, inputs.shape[1], biases.shape, rows, relu
        return outputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (weight, outputs), (whole, learned, shape, rows, relu) = context.saved_tensors, context.others
        width, of_inputs = outputs.shape[1], None
        # Torch's memory starts on a line of the cache, and NumPy's does not.
        of_sums, of_biases = torch.empty_like(outputs), outputs.new_zeros(shape)
        of_weight, sums = outputs.new_zeros(whole.shape[1], width), of_sums.numpy()
        products.backwards()(
            _array(outputs), _array(gradient), rows, relu, sums, of_biases.numpy().reshape(-1, width)
        )
        products.transposed_product()(whole, sums, of_weight.numpy())
        if context.needs_input_grad[0] and learned % LANES == 0:
            of_inputs = _product(
                sums, weight[:, :learned], np.zeros(learned, np.float32), 0 * rows, relu=False
            )
        elif context.needs_input_grad[0]:
            of_inputs = of_sums @ weight[:, :learned]
        return of_inputs, of_weight.T, of_biases, None, None, None


def _product(left: Array, right: Tensor, biases: Array, rows: Array, relu: bool) -> Tensor:
    inputs, width = right.shape
    if left.shape[1] != inputs:  # compiled code would read past the end
        raise ValueError(f"a layer for {inputs} inputs was given {left.shape[1]}")
    outputs = right.new_empty(len(left), width)
    products.product()(left, _array(right), biases.reshape(-1, width), rows, relu, outputs.numpy())
    return outputs


def _beside(inputs: Tensor, given: Tensor | None) -> Tensor:
    return inputs if given is None or not given.shape[1] else torch.cat([inputs, given], dim=1)


def _array(tensor: Tensor) -> Array:
    """For where no gradient is recorded."""
    return tensor.contiguous().numpy()
