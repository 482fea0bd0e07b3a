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
STEPS_A_FACTOR = 5  # after the early steps, the factors take in only one gradient of so many
LONGEST_SIDE = 1024  # a larger matrix, like any parameter that is no matrix, gets Adam's plain update

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    """Both of Adam's averages are kept in the eigenbasis, so a step turns one matrix there and one back."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, {"lr": learning_rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for parameter in (each for each in group["params"] if each.grad is not None):
            state = self.state[parameter] = self.state[parameter] or first_state(parameter)
            step = int(state["step"].add_(1))
            _move(parameter, parameter.grad, state, *sizes_at(step, group["lr"]))
            if "left" in state and renews_at(step):
                renew(parameter.grad, state, step)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for state in self.state.values():
            if "exp_avg" in state:  # older checkpoints hold it in the parameter's own basis
                state["momentum"] = state.pop("exp_avg")
                state["momentum"].copy_(_turned(state["momentum"], state))


def sizes_at(step: int, learning_rate: float) -> tuple[float, float]:
    """Epsilon and the step's size, with Adam's corrections in them."""
    correction = (1 - BETA2**step) ** 0.5
    return EPSILON * correction, learning_rate * min(step / WARM_UP_STEPS, 1) * correction / (1 - BETA1**step)


def renews_at(step: int) -> bool:
    return step <= EARLY_STEPS[-1] or step % STEPS_A_FACTOR == 0


def first_state(parameter: Tensor) -> State:
    state = {"step": torch.tensor(0.0)}
    state |= {name: torch.zeros_like(parameter) for name in ("momentum", "exp_avg_sq")}
    if parameter.ndim == 2 and max(parameter.shape) <= LONGEST_SIDE:
        for side, size in zip(("left", "right"), parameter.shape, strict=True):
            state[side] = parameter.new_zeros(size, size)
            state[f"{side}_basis"] = torch.eye(size).to(parameter)
    return state


def renew(gradient: Tensor, state: State, step: int) -> None:
    """Adds to the factors, and finds their eigenbases if those are due."""
    kept = BETA2 if step <= EARLY_STEPS[-1] else BETA2**STEPS_A_FACTOR
    state["left"].addmm_(gradient, gradient.T, beta=kept, alpha=1 - kept)
    state["right"].addmm_(gradient.T, gradient, beta=kept, alpha=1 - kept)
    if step % STEPS_A_BASIS == 0 or step in EARLY_STEPS:
        left, right = _eigenbasis(state["left"]), _eigenbasis(state["right"])
        to_left, to_right = left.T @ state["left_basis"], state["right_basis"].T @ right
        state["momentum"].copy_(to_left @ state["momentum"] @ to_right)
        state["exp_avg_sq"].copy_(to_left.square() @ state["exp_avg_sq"] @ to_right.square())
        state.update(left_basis=left, right_basis=right)


def _move(parameter: Tensor, gradient: Tensor, state: State, epsilon: float, size: float) -> None:
    turned = _turned(gradient, state)
    momentum = state["momentum"].lerp_(turned, 1 - BETA1)
    variance = state["exp_avg_sq"].mul_(BETA2).addcmul_(turned, turned, value=1 - BETA2)
    direction = momentum / variance.sqrt().add_(epsilon)
    if "left" in state:
        parameter.addmm_(state["left_basis"] @ direction, state["right_basis"].T, alpha=-size)
    else:
        parameter.add_(direction, alpha=-size)


def _turned(matrix: Tensor, state: State) -> Tensor:
    return state["left_basis"].T @ matrix @ state["right_basis"] if "left" in state else matrix


def _eigenbasis(factor: Tensor) -> Tensor:
    scaled = (factor / (factor.trace() + 1e-30)).cpu()  # not every device has eigh
    if not scaled.isfinite().all():
        raise DivergedError("the gradients are not finite")
    basis: Tensor = torch.linalg.eigh(scaled + 1e-7 * torch.eye(len(scaled))).eigenvectors
    # Laid out as a restored one is, since the layout decides how products round.
    return basis.contiguous().to(factor)
