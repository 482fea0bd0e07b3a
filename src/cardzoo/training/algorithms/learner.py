"""What the training loop needs from an algorithm, and the torch plumbing that the algorithms share."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import torch

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.weights import Weights
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.training.algorithms.pool import Pool

# No sound network's logits or values come near this. Far beyond it, a logit would outweigh the action mask.
LARGEST_OUTPUT = 1e5
CHECKED_DECISIONS = 256  # after each update, so that weights which have diverged are never saved


class DivergedError(Exception):
    """Training's numbers have grown without bound. The message says which."""


class Update(NamedTuple):
    steps: int = 0
    policy_loss: float = 0.0
    value_loss: float = 0.0
    entropy: float = 0.0
    approx_kl: float = 0.0
    clip_fraction: float = 0.0
    explained_variance: float = 0.0


class Learner(Protocol):
    def learn(self, progress: float) -> Update:
        """Plays one rollout and learns from it. `progress` runs from 0 to 1 over the budget."""

    def weights(self) -> Weights:
        """A copy of the network."""

    def set_weights(self, weights: Weights) -> None: ...

    def agent(self, weights: Weights) -> Agent:
        """An agent that plays earlier weights of this network."""

    def state(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """All else that a resumed run needs, as arrays and as JSON-ready data."""

    def restore(self, arrays: dict[str, Array], data: dict[str, Any]) -> None: ...


def check_outputs(logits: torch.Tensor, values: torch.Tensor) -> None:
    """The logits have a column for each decision."""
    check_sizes(logits=float(logits.amax(dim=0).abs().max()), values=float(values.abs().max()))


def check_sizes(**largest: float) -> None:
    for name, size in largest.items():
        if not size < LARGEST_OUTPUT:
            raise DivergedError(f"the network's {name} have reached {size:.3g}")


def memory_arrays(games: Engine, **agents: Agent) -> dict[str, Array]:
    """The live arrays of what those agents remember, if they do."""
    arrays: dict[str, Array] = {}
    for role, agent in agents.items():
        if isinstance(agent, Pool):
            arrays |= memory_arrays(
                games, **{f"{role}_{place}": each for place, each in enumerate(agent.members)}
            )
        elif (memory := agent.memory_in(games)).size:
            arrays[f"{role}_memory"] = memory
    return arrays


def restore_memory(games: Engine, arrays: dict[str, Array], **agents: Agent) -> None:
    for name, memory in memory_arrays(games, **agents).items():
        if name not in arrays or arrays[name].shape != memory.shape:
            raise CardzooError(f"cannot resume: the {name.replace('_', ' ')} had another size")
        memory[:] = arrays[name]


def to_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    """NumPy has no bfloat16, and float32 holds it exactly."""
    widened = {name: each.float() if each.dtype == torch.bfloat16 else each for name, each in tensors.items()}
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in widened.items()}


def load_arrays(parameters: Mapping[str, torch.Tensor], arrays: dict[str, Array]) -> None:
    """Copies weights into a network's parameters, which must have the same layers."""
    wanted = {name: tuple(tensor.shape) for name, tensor in parameters.items()}
    found = {name: array.shape for name, array in arrays.items()}
    if differing := [name for name in wanted | found if wanted.get(name) != found.get(name)]:
        name = differing[0]
        raise CardzooError(
            f"the weights are of another network: their {name} is {found.get(name, 'missing')}, and this "
            f"run's is {wanted.get(name, 'missing')}. Use the network that they were trained with"
        )
    with torch.no_grad():
        for name, tensor in parameters.items():
            tensor.copy_(torch.tensor(arrays[name]))


def prefixed(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
