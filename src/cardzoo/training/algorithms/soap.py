"""SOAP: Adam in the eigenbasis of Shampoo's two factors (Vyas and others, arXiv 2409.11321)."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from cardzoo.training.algorithms.learner import DivergedError
from cardzoo.training.algorithms.threads import side_by_side

BETA1, BETA2, EPSILON = 0.9, 0.99, 1e-6
WARM_UP_STEPS = 100
# The eigenbasis is found again after these first steps, and then at this interval.
EARLY_STEPS, STEPS_A_BASIS = (1, 2, 4, 8, 16), 50
STEPS_A_FACTOR = 5  # after the early steps, the factors take in only one gradient of so many
LONGEST_SIDE = 1024  # a larger matrix, like any parameter that is no matrix, gets Adam's plain update

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    """Both of Adam's averages are kept in the eigenbasis, so a step turns one matrix there and one back."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, threads: int = 1) -> None:
        super().__init__(parameters, {"lr": learning_rate})
        self._threads = threads

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        learning = sorted((each for each in group["params"] if each.grad is not None), key=Tensor.numel)
        for parameter in learning:
            self.state[parameter] = self.state[parameter] or _first_state(parameter)

        @torch.no_grad()
        def update(parameters: list[Any]) -> None:
            for parameter in parameters:
                _update(parameter, parameter.grad, self.state[parameter], group["lr"])

        side_by_side(update, [learning[first :: self._threads] for first in range(self._threads)])

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for state in self.state.values():
            if "exp_avg" in state:  # older checkpoints hold it in the parameter's own basis
                state["momentum"] = _turned(state.pop("exp_avg"), state)
            state["exp_avg_sq"] = state["exp_avg_sq"].contiguous()


def _first_state(parameter: Tensor) -> State:
    state = {"step": torch.tensor(0.0)}
    state |= {name: parameter.new_zeros(parameter.shape) for name in ("momentum", "exp_avg_sq")}
    if parameter.ndim == 2 and max(parameter.shape) <= LONGEST_SIDE:
        for side, size in zip(("left", "right"), parameter.shape, strict=True):
            state[side] = parameter.new_zeros(size, size)
            state[f"{side}_basis"] = torch.eye(size).to(parameter)
    return state


def _update(parameter: Tensor, gradient: Tensor, state: State, learning_rate: float) -> None:
    step, is_turned = int(state["step"].add_(1)), "left" in state
    turned = _turned(gradient, state)
    momentum = state["momentum"].lerp_(turned, 1 - BETA1)
    variance = state["exp_avg_sq"].mul_(BETA2).addcmul_(turned, turned, value=1 - BETA2)
    correction = (1 - BETA2**step) ** 0.5
    direction = momentum / variance.sqrt().add_(EPSILON * correction)
    size = learning_rate * min(step / WARM_UP_STEPS, 1) * correction / (1 - BETA1**step)
    if not is_turned:
        parameter.add_(direction, alpha=-size)
        return
    parameter.addmm_(state["left_basis"] @ direction, state["right_basis"].T, alpha=-size)

    if (is_early := step <= EARLY_STEPS[-1]) or step % STEPS_A_FACTOR == 0:
        kept = BETA2 if is_early else BETA2**STEPS_A_FACTOR
        state["left"].addmm_(gradient, gradient.T, beta=kept, alpha=1 - kept)
        state["right"].addmm_(gradient.T, gradient, beta=kept, alpha=1 - kept)
    if step % STEPS_A_BASIS == 0 or step in EARLY_STEPS:
        left, right = _eigenbasis(state["left"]), _eigenbasis(state["right"])
        to_left, to_right = left.T @ state["left_basis"], state["right_basis"].T @ right
        momentum.copy_(to_left @ momentum @ to_right)
        variance.copy_(to_left.square() @ variance @ to_right.square())
        state.update(left_basis=left, right_basis=right)


def _turned(matrix: Tensor, state: State) -> Tensor:
    return state["left_basis"].T @ matrix @ state["right_basis"] if "left" in state else matrix


def _eigenbasis(factor: Tensor) -> Tensor:
    scaled = (factor / (factor.trace() + 1e-30)).cpu()  # not every device has eigh
    if not scaled.isfinite().all():
        raise DivergedError("the gradients are not finite")
    basis: Tensor = torch.linalg.eigh(scaled + 1e-7 * torch.eye(len(scaled))).eigenvectors
    # Laid out as a restored one is, since the layout decides how products round.
    return basis.contiguous().to(factor)
