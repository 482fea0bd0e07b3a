"""Self-play's optimiser, and any optimiser's state as a checkpoint's arrays."""

from collections.abc import Sequence

import torch

from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms.learner import prefixed, to_arrays, under
from cardzoo.training.algorithms.soap import Soap
from cardzoo.training.settings import NetworkSettings


def make_optimizer(network: torch.nn.Module, settings: NetworkSettings) -> torch.optim.Optimizer:
    if settings.optimizer == "soap":
        return Soap(network.parameters(), settings.learning_rate)
    return torch.optim.Adam(network.parameters(), settings.learning_rate, eps=1e-5, fused=True)


def descend(
    optimizer: torch.optim.Optimizer, parameters: Sequence[torch.Tensor], loss: torch.Tensor, max_norm: float
) -> None:
    gradients = torch.autograd.grad(loss, parameters, allow_unused=True)
    for parameter, gradient in zip(parameters, gradients, strict=True):
        # Fused Adam pairs a gradient with its parameter by their memory.
        parameter.grad = None if gradient is None else torch.empty_like(parameter).copy_(gradient)
    torch.nn.utils.clip_grad_norm_(parameters, max_norm)
    optimizer.step()


def set_learning_rate(optimizer: torch.optim.Optimizer, rate: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = rate


def optimizer_arrays(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for index, moments in optimizer.state_dict()["state"].items():
        arrays |= prefixed(f"optimizer/{index}", to_arrays(moments))
    return arrays


def restore_optimizer(optimizer: torch.optim.Optimizer, arrays: dict[str, Array]) -> None:
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    state: dict[int, dict[str, torch.Tensor]] = {}
    for name, array in under("optimizer", arrays).items():
        index, moment = name.split("/")
        tensor = torch.tensor(array)
        if moment in ("exp_avg", "momentum", "exp_avg_sq"):  # a step pairs them with it by their memory
            tensor = torch.empty_like(parameters[int(index)]).copy_(tensor)
        state.setdefault(int(index), {})[moment] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
