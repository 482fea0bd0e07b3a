"""What the training loop needs from an algorithm, and the torch plumbing that the algorithms share."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import torch

from cardzoo.agents.weights import Weights
from cardzoo.envs.core.records import Array
from cardzoo.support.errors import CardzooError


class Update(NamedTuple):
    steps: int
    policy_loss: float
    value_loss: float
    entropy: float


class Learner(Protocol):
    def learn(self, progress: float) -> Update:
        """Plays one rollout and learns from it. `progress` runs from 0 to 1 over the budget."""

    def weights(self) -> Weights:
        """A copy of the network."""

    def set_weights(self, weights: Weights) -> None: ...

    def state(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """All else that a resumed run needs, as arrays and as JSON-ready data."""

    def restore(self, arrays: dict[str, Array], data: dict[str, Any]) -> None: ...


def to_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def load_arrays(parameters: Mapping[str, torch.Tensor], arrays: dict[str, Array]) -> None:
    """Copies weights into a network's parameters, which must have the same layers."""
    wanted = {name: tuple(tensor.shape) for name, tensor in parameters.items()}
    found = {name: array.shape for name, array in arrays.items()}
    if differing := sorted({name for name, _ in wanted.items() ^ found.items()}):
        name = differing[0]
        raise CardzooError(
            f"the weights are of another network: their {name} is {found.get(name, 'missing')}, and this "
            f"run's is {wanted.get(name, 'missing')}. Use the widths that they were trained with"
        )
    with torch.no_grad():
        for name, tensor in parameters.items():
            tensor.copy_(torch.tensor(arrays[name]))


def prefixed(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def optimizer_arrays(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for index, moments in optimizer.state_dict()["state"].items():
        arrays |= prefixed(f"optimizer/{index}", to_arrays(moments))
    return arrays


def restore_optimizer(optimizer: torch.optim.Optimizer, arrays: dict[str, Array]) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for name, array in under("optimizer", arrays).items():
        index, moment = name.split("/")
        state.setdefault(int(index), {})[moment] = torch.tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
