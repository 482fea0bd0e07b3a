"""Many decisions, as the tensors that a network reads."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cardzoo.envs.jit.structs import Array

# Low enough to have no probability, yet finite, so that probability times logarithm is 0 and not NaN.
NO_ACTION = -1e9
# These inputs have a row for each legal action, decision by decision. The others have one for each decision.
_BY_ACTION = ("action_features", "legal_actions")


@dataclass(frozen=True)
class Decisions:
    """`num_legal` stays on the host, so that no size has to be fetched from an accelerator."""

    inputs: dict[str, Tensor]
    num_legal: Array
    device: str

    @classmethod
    def of(cls, inputs: dict[str, Array], num_legal: Array, device: str) -> "Decisions":
        return cls(
            {name: torch.from_numpy(each).to(device) for name, each in inputs.items()}, num_legal, device
        )

    @classmethod
    def joined(cls, parts: Sequence["Decisions"]) -> "Decisions":
        inputs = {name: torch.cat([part.inputs[name] for part in parts]) for name in parts[0].inputs}
        return cls(inputs, np.concatenate([part.num_legal for part in parts]), parts[0].device)

    def __len__(self) -> int:
        return len(self.num_legal)

    def __getitem__(self, chosen: Array) -> "Decisions":
        num_legal = self.num_legal[chosen]
        shifts = self._action_ends[chosen] - num_legal.cumsum()
        actions = self.tensor(np.arange(num_legal.sum()) + np.repeat(shifts, num_legal))
        rows = self.tensor(chosen)
        inputs = {
            name: tensor.index_select(0, actions if name in _BY_ACTION else rows)
            for name, tensor in self.inputs.items()
        }
        return Decisions(inputs, num_legal, self.device)

    @functools.cached_property
    def of_action(self) -> Tensor:
        """The decision that each legal action belongs to."""
        return self.tensor(np.repeat(np.arange(len(self)), self.num_legal))

    @functools.cached_property
    def cells(self) -> Tensor:
        """Where each legal action lies in the flattened result of `padded`."""
        return self.tensor(np.flatnonzero(np.arange(self._widest) < self.num_legal[:, None]))

    def padded(self, logits: Tensor) -> Tensor:
        """A logit for each legal action, as a row for each decision."""
        rows = logits.new_full((len(self) * self._widest,), NO_ACTION).scatter(0, self.cells, logits)
        return rows.view(len(self), self._widest)

    def among_legal(self, logits: Tensor) -> Tensor:
        """A logit for every action, as a padded row of the legal ones."""
        cells = self.of_action * logits.shape[1] + self.inputs["legal_actions"]
        return self.padded(logits.flatten().index_select(0, cells))

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @functools.cached_property
    def _action_ends(self) -> Array:
        return self.num_legal.cumsum()

    @functools.cached_property
    def _widest(self) -> int:
        return int(self.num_legal.max(initial=1))
