"""Many decisions, as the tensors that a network reads."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms.rollout import NONE, Experience

# Low enough to have no probability, yet finite, so that probability times logarithm is 0 and not NaN.
NO_ACTION = -1e9
# These inputs have a row for each legal action, decision by decision. The others have one for each decision.
_BY_ACTION = ("action_features", "legal_actions")

Minibatch = tuple[Array, list[Array]]  # its decisions, and the links of `sequences`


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
        places = np.arange(self._action_ends[-1]) - np.repeat(
            self._action_ends - self.num_legal, self.num_legal
        )
        return self.tensor(places * len(self)).add_(self.of_action)

    def padded(self, logits: Tensor) -> Tensor:
        """A logit for each legal action, as a column for each decision. Softmax is slow along short rows."""
        cells = logits.new_full((self._widest * len(self),), NO_ACTION).scatter(0, self.cells, logits)
        return cells.view(self._widest, len(self))

    def among_legal(self, logits: Tensor) -> Tensor:
        """A logit for every action, as a padded column of the legal ones."""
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


class Store:
    """Collects decisions, in memory that one rollout after another uses."""

    def __init__(self) -> None:
        self._tensors: dict[str, Tensor] = {}
        self.clear()

    def __len__(self) -> int:
        return self._filled.get("observations", 0)

    def clear(self) -> None:
        self._filled: dict[str, int] = {}
        self._num_legal: list[Array] = []

    def add(self, decisions: Decisions) -> None:
        for name, rows in decisions.inputs.items():
            start, tensor = self._filled.get(name, 0), self._tensors.get(name, rows[:0])
            stop = self._filled[name] = start + len(rows)
            if stop > len(tensor):
                self._tensors[name] = rows.new_empty(2 * stop, *rows.shape[1:])
                self._tensors[name][:start] = tensor[:start]
            self._tensors[name][start:stop] = rows
        self._num_legal.append(decisions.num_legal)

    def decisions(self) -> Decisions:
        inputs = {name: self._tensors[name][:stop] for name, stop in self._filled.items()}
        return Decisions(inputs, np.concatenate(self._num_legal), str(inputs["observations"].device))


def sequences(data: Experience, count: int, rng: np.random.Generator) -> list[Minibatch]:
    """Up to `count` minibatches of whole sequences. A sequence is one seat's decisions in one episode.

    A minibatch lists all its first decisions, then all the second, and so on. For each step but the last,
    a link picks the sequences that go on.
    """
    numbers, later = data["numbers"], data.next("numbers")
    following = np.where(~data.done & np.isin(later, numbers), np.searchsorted(numbers, later), NONE)
    firsts, minibatches = np.setdiff1d(np.arange(len(data)), following), []
    for share in np.array_split(rng.permutation(firsts), min(count, len(firsts))):
        steps, links = [share], []
        while len(link := np.flatnonzero(following[steps[-1]] != NONE)):
            steps.append(following[steps[-1][link]])
            links.append(link)
        minibatches.append((np.concatenate(steps), links))
    return minibatches
