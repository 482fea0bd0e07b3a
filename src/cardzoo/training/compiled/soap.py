"""SOAP's step with a compiled call for each parameter, shared out among threads."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cardzoo.envs.jit.compiler import compiled, kernel
from cardzoo.envs.jit.products import add_product, add_transposed_product
from cardzoo.envs.jit.structs import Array, as_matrix
from cardzoo.training.algorithms import soap
from cardzoo.training.compiled.layers import add, clear, copy
from cardzoo.training.compiled.threads import side_by_side


class Arrays(NamedTuple):
    """The first six are flat, in the parameter's own order. One that is not turned has empty bases."""

    parameter: Array
    gradient: Array
    momentum: Array
    variance: Array
    half_turned: Array
    turned: Array
    rows_basis: Array
    columns_basis: Array
    columns_back: Array  # its transpose


class CompiledSoap(soap.Soap):
    """For parameters that `lay_out` has placed: all have a gradient, always in the same memory."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, threads: int) -> None:
        super().__init__(parameters, learning_rate)
        self._arrays: dict[Tensor, Arrays] = {}
        self._shares: list[list[Any]] = [[] for _ in range(threads)]
        loads = np.zeros(threads)
        for parameter in sorted(self.param_groups[0]["params"], key=Tensor.numel, reverse=True):
            self._shares[loads.argmin()].append(parameter)
            loads[loads.argmin()] += parameter.numel() * sum(parameter.shape)

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for parameter in group["params"]:
            self.state[parameter] = self.state[parameter] or soap.first_state(parameter)
            step = int(self.state[parameter]["step"]) + 1
            self.state[parameter]["step"].numpy()[()] = step
            if parameter not in self._arrays:
                self._arrays[parameter] = _arrays_of(parameter, self.state[parameter])
        side_by_side(self._step_share, self._shares, step, soap.sizes_at(step, group["lr"]))

    def _step_share(self, parameters: list[Any], step: int, sizes: tuple[float, float]) -> None:
        for parameter in parameters:
            _move()(self._arrays[parameter], *sizes)
        for parameter in parameters if soap.renews_at(step) else ():
            if (basis := self.state[parameter].get("left_basis")) is not None:
                soap.renew(parameter.grad, self.state[parameter], step)
                if self.state[parameter]["left_basis"] is not basis:
                    del self._arrays[parameter]

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._arrays.clear()


def _arrays_of(parameter: Any, state: soap.State) -> Arrays:
    room = torch.empty_like(parameter), torch.empty_like(parameter)
    like = parameter.detach(), parameter.grad, state["momentum"], state["exp_avg_sq"], *room
    by_output = parameter.is_contiguous() and parameter.shape[-1] > 1  # one column counts as both layouts
    sides = ("left", "right") if by_output else ("right", "left")
    rows, columns = (state.get(f"{side}_basis", torch.empty(0, 0)) for side in sides)
    bases = (each.contiguous().numpy() for each in (rows, columns, columns.T))
    return Arrays(*(each.numpy().ravel("K") for each in like), *bases)


@kernel
def _move() -> Callable[..., None]:
    def loop(each: Arrays, epsilon: float, size: float) -> None:
        if not len(each.rows_basis):
            copy(each.gradient, each.turned)
            _adam(each, epsilon, size)
            add(1, each.turned, each.parameter)
            return
        rows, columns = len(each.rows_basis), len(each.columns_basis)
        half, turned = as_matrix(each.half_turned, rows, columns), as_matrix(each.turned, rows, columns)
        clear(each.half_turned)
        clear(each.turned)
        add_transposed_product(each.rows_basis, as_matrix(each.gradient, rows, columns), half)
        add_product(half, each.columns_basis, turned)
        _adam(each, epsilon, size)
        clear(each.half_turned)
        add_product(turned, each.columns_back, half)
        add_product(each.rows_basis, half, as_matrix(each.parameter, rows, columns))

    return loop


@compiled
def _adam(each: Arrays, epsilon: float, size: float) -> None:
    """Replaces the turned gradient with the turned step."""
    turned, momentum, variance = each.turned, each.momentum, each.variance
    for index in range(len(turned)):
        momentum[index] += np.float32(1 - soap.BETA1) * (turned[index] - momentum[index])
        variance[index] += np.float32(1 - soap.BETA2) * (turned[index] * turned[index] - variance[index])
        spread = math.sqrt(variance[index]) + np.float32(epsilon)
        turned[index] = np.float32(-size) * momentum[index] / spread
