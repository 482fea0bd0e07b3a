"""What a user's model is given, and what it must return."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.agents.custom.loading import users_traceback
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.limits import MAX_MEMORY


@dataclass(frozen=True)
class Sizes:
    """The widths of a model's inputs. `history` is a number of rows."""

    observation: int
    actions: int
    action_features: int
    history: int
    state: int

    @classmethod
    def of(cls, spec: Spec, history: int) -> "Sizes":
        features = 0 if spec.observation == "raw" else spec.game.action_feature_layout.size
        actions = spec.game.rules.NUM_ACTIONS
        return cls(spec.observation_layout.size, actions, features, history, spec.state_layout.size)


class Inputs:
    """Tensors with a row for each decision. Each is made when it is first read, and is the model's own."""

    def __init__(self, read: Callable[[str], Tensor], memory: Tensor) -> None:
        self._read, self._memory = read, memory

    @cached_property
    def memory(self) -> Tensor:
        """What the model returned at this seat's last decision, and zero at an episode's start."""
        return self._memory.clone()

    @cached_property
    def observations(self) -> Tensor:
        return self._read("observations").to(torch.float32, copy=True)

    @cached_property
    def action_masks(self) -> Tensor:
        return self._read("action_masks").to(torch.bool, copy=True)

    @cached_property
    def history(self) -> Tensor:
        return self._read("history").to(torch.int64, copy=True)

    @cached_property
    def action_features(self) -> Tensor:
        """A row for each legal action, in the order of `action_masks.nonzero()`."""
        return self._read("action_features").clone()

    @cached_property
    def state(self) -> Tensor:
        return self._read("state").clone()


def compute_input(name: str, games: Engine, rows: Array, observation: str, sizes: Sizes) -> Array:
    match name:
        case "observations":
            return games.observe(rows, games.movers(rows), observation)[0]
        case "action_masks":
            return games.masks(rows)
        case "history":
            return games.history(rows, games.movers(rows), sizes.history)
        case "action_features" if sizes.action_features:
            return games.action_features(rows)
        case "action_features":
            return np.empty((games.tables["num_legal"][rows].sum(), 0), np.float32)
    return games.state(rows, observation)


def inputs_in_play(games: Engine, rows: Array, observation: str, sizes: Sizes, memory: Tensor) -> Inputs:
    device = memory.device

    def read(name: str) -> Tensor:
        if name == "state":  # it holds the hidden cards
            return torch.zeros(len(rows), sizes.state, device=device)
        return torch.from_numpy(compute_input(name, games, rows, observation, sizes)).to(device)

    return Inputs(read, memory)


class ModelError(Exception):
    """A model has failed at one of its decisions. The message goes on from the model's name."""

    def __init__(self, cause: str, decision: int = 0) -> None:
        super().__init__(cause)
        self.decision = decision


@contextmanager
def users_code() -> Iterator[None]:
    try:
        yield
    except (ModelError, MemoryError, torch.OutOfMemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(f"raised an exception:\n{users_traceback(error)}") from None


def build(model_class: Any, sizes: Sizes) -> nn.Module:
    if not (isinstance(model_class, type) and issubclass(model_class, nn.Module)):
        raise ModelError("must be a subclass of torch.nn.Module")
    with users_code():
        model: nn.Module = model_class(sizes)
    return model


def memory_of(model: nn.Module) -> int:
    """How many numbers it remembers for each game and seat. A layer or a tensor may have that name too."""
    size = getattr(model, "memory", 0)
    if not isinstance(size, int | np.integer):
        return 0
    if not 0 <= size <= MAX_MEMORY:
        raise ModelError(f"has a memory of {size} numbers, and that must be from 0 to {MAX_MEMORY:,}")
    return int(size)


def outputs(model: nn.Module, inputs: Inputs, sizes: Sizes) -> tuple[Tensor, Tensor, Tensor]:
    """The logits, the values and the memory, in their checked shapes."""
    with users_code():
        answer = model(inputs)
    decisions, remembered = inputs._memory.shape
    wanted = {"logits": (decisions, sizes.actions), "values": (decisions,)}
    wanted |= {"memory": (decisions, remembered)} if remembered else {}
    parts = list(answer) if isinstance(answer, tuple | list) else [answer]
    found = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
    if [shape or (1,) for shape in found] != list(wanted.values()):  # `squeeze()` leaves one value no axis
        shapes = " and ".join(f"{name} of shape {shape}" for name, shape in wanted.items())
        hint = ". To return a memory, give its size as `memory = 64`" * (len(found) == 3 > len(wanted))
        raise ModelError(f"must return {shapes}, not {' and '.join(map(str, found)):.200}{hint}")
    if remembered:
        check_finite("numbers in its memory", parts[2].detach().sum(dim=1))
    return (
        parts[0].float(),
        parts[1].float().view(decisions),
        parts[2].float() if remembered else inputs._memory,
    )


def check_finite(name: str, by_decision: Tensor) -> None:
    if not (is_finite := by_decision.isfinite()).all():
        raise ModelError(f"returned {name} that are NaN or infinite", int(is_finite.int().argmin()))
