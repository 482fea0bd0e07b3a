"""The self-play network. One design serves every game; `agents.network` plays it through NumPy."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from cardzoo.training.settings import BestResponseSettings

# Low enough to have no probability, yet finite, so that probability times logarithm is 0 and not NaN.
NO_ACTION = -1e9


class Inputs(NamedTuple):
    """What the network reads for some decisions. `features` has `counts[i]` rows for decision i.

    Sizes are known on the host, so that nothing here waits for an accelerator.
    """

    observations: Tensor
    secrets: Tensor
    features: Tensor
    counts: Tensor
    widest: int  # no count is higher

    @classmethod
    def joined(cls, parts: list["Inputs"]) -> "Inputs":
        *tensors, widths = zip(*parts, strict=True)
        return cls._make([*map(torch.cat, tensors), max(widths)])

    def pick(self, chosen: Tensor, starts: Tensor, actions: int) -> "Inputs":
        """Some of the decisions. Their features begin at the rows `starts`, and fill `actions` rows."""
        counts = self.counts[chosen]
        decisions, places = _places(counts, actions)
        return Inputs(
            self.observations.index_select(0, chosen),
            self.secrets.index_select(0, chosen),
            self.features.index_select(0, starts[decisions] + places),
            counts,
            self.widest,
        )


class Model(nn.Module):
    """A trunk reads the observation, and one scorer rates each legal action from that and its features."""

    def __init__(self, observed: int, features: int, secrets: int, settings: BestResponseSettings) -> None:
        super().__init__()
        situation = settings.trunk[-1]
        self.trunk = _layers(observed, *settings.trunk)
        self.context = _layers(situation, settings.scorer[0], last_gain=0.5)
        self.scorer = _layers(features, *settings.scorer, 1, last_gain=0.01)
        self.critic = _layers(situation + secrets + features, *settings.critic, 1, last_gain=0.1)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The log-probabilities of each decision's legal actions, as a padded row, and its value."""
        situation, features, counts = inputs.observations, inputs.features, inputs.counts
        for layer in self.trunk:
            situation = layer(situation).relu_()

        decisions, places = _places(counts, len(features))
        first, *others = self.scorer
        context = self.context[0](situation) + first.bias
        scores = context.index_select(0, decisions).addmm_(features, first.weight.T)
        for layer in others:
            scores = layer(scores.relu_())

        cells = decisions * inputs.widest + places
        logits = scores.new_full((len(counts) * inputs.widest,), NO_ACTION).scatter(0, cells, scores[:, 0])
        log_policy = logits.view(len(counts), inputs.widest).log_softmax(dim=1)

        # The critic also gets the features of the likely action, which say what this turn can still achieve.
        chances = log_policy.detach().take(cells).exp()
        actions, starts = torch.arange(len(features), device=counts.device), counts.cumsum(0) - counts
        expected = nn.functional.embedding_bag(
            actions, features, starts, mode="sum", per_sample_weights=chances
        )
        *hidden, last = self.critic
        values = torch.cat([situation, inputs.secrets, expected], dim=1)
        for layer in hidden:
            values = layer(values).relu_()
        return log_policy, last(values)[:, 0]


def _layers(*widths: int, last_gain: float = 2**0.5) -> nn.ModuleList:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return nn.ModuleList(layers)


def _places(counts: Tensor, actions: int) -> tuple[Tensor, Tensor]:
    """For each of the actions, its decision and its place among that decision's actions."""
    decisions = torch.repeat_interleave(counts, output_size=actions)
    starts = counts.cumsum(0) - counts
    return decisions, torch.arange(actions, device=counts.device) - starts[decisions]
