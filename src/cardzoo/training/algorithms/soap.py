"""SOAP: Adam in the eigenbasis of Shampoo's two factors (Vyas and others, arXiv 2409.11321)."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from cardzoo.training.algorithms.learner import DivergedError

BETA1, BETA2, EPSILON = 0.9, 0.99, 1e-6
WARM_UP_STEPS = 100
# The eigenbasis is found again after these first steps, and then at this interval.
EARLY_STEPS, STEPS_A_BASIS = (1, 2, 4, 8, 16), 50
LONGEST_SIDE = 1024  # a larger matrix, like any parameter that is no matrix, gets Adam's plain update


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, {"lr": learning_rate})

    def step(self, closure: Any = None) -> Any:
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        state = self.state[parameter]
                        state.update(state or _first_state(parameter))
                        _update(parameter, parameter.grad, state, group["lr"])


def _first_state(parameter: Tensor) -> dict[str, Tensor]:
    state = {"step": torch.tensor(0.0)}
    state |= {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
    if parameter.ndim == 2 and max(parameter.shape) <= LONGEST_SIDE:
        for side, size in zip(("left", "right"), parameter.shape, strict=True):
            state[side] = parameter.new_zeros(size, size)
            state[f"{side}_basis"] = torch.eye(size).to(parameter)
    return state


def _update(parameter: Tensor, gradient: Tensor, state: dict[str, Tensor], learning_rate: float) -> None:
    step = int(state["step"].add_(1))
    momentum = state["exp_avg"].lerp_(gradient, 1 - BETA1)
    if is_rotated := "left" in state:
        state["left"].addmm_(gradient, gradient.T, beta=BETA2, alpha=1 - BETA2)
        state["right"].addmm_(gradient.T, gradient, beta=BETA2, alpha=1 - BETA2)
        left, right = state["left_basis"], state["right_basis"]
        gradient, momentum = left.T @ gradient @ right, left.T @ momentum @ right
    variance = state["exp_avg_sq"].lerp_(gradient * gradient, 1 - BETA2)
    direction = momentum / (variance / (1 - BETA2**step)).sqrt_().add_(EPSILON)
    if is_rotated:
        direction = left @ direction @ right.T
    parameter.add_(direction, alpha=-learning_rate * min(step / WARM_UP_STEPS, 1) / (1 - BETA1**step))

    if is_rotated and (step % STEPS_A_BASIS == 0 or step in EARLY_STEPS):
        new_left, new_right = _eigenbasis(state["left"]), _eigenbasis(state["right"])
        variance.copy_((new_left.T @ left).square() @ variance @ (right.T @ new_right).square())
        state.update(left_basis=new_left, right_basis=new_right)


def _eigenbasis(factor: Tensor) -> Tensor:
    scaled = (factor / (factor.trace() + 1e-30)).cpu()  # not every device has eigh
    if not scaled.isfinite().all():
        raise DivergedError("the gradients are not finite")
    basis: Tensor = torch.linalg.eigh(scaled + 1e-7 * torch.eye(len(scaled))).eigenvectors
    # Laid out as a restored one is, since the layout decides how products round.
    return basis.contiguous().to(factor)
