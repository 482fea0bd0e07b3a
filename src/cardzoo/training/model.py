"""The self-play network. One design serves every game; `agents.network` plays it through NumPy."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from cardzoo.training.settings import BestResponseSettings

CRITIC_WIDTH = 64
# Low enough to have no probability, yet finite, so that probability times logarithm is 0 and not NaN.
NO_ACTION = -1e9


def _layers(*widths: int, last_gain: float = 2**0.5) -> nn.ModuleList:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return nn.ModuleList(layers)


class Model(nn.Module):
    """A trunk reads the observation, and one scorer rates each legal action from that and its features."""

    def __init__(self, observed: int, features: int, secrets: int, settings: BestResponseSettings) -> None:
        super().__init__()
        situation = settings.trunk[-1]
        self.trunk = _layers(observed, *settings.trunk)
        self.context = _layers(situation, settings.scorer[0], last_gain=0.5)
        self.scorer = _layers(features, *settings.scorer, 1, last_gain=0.01)
        self.critic = _layers(situation + secrets + features, CRITIC_WIDTH, 1, last_gain=0.1)

    def forward(
        self, observations: Tensor, secrets: Tensor, features: Tensor, counts: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each decision's value, and the log-probabilities of its `counts` legal actions, as a padded row."""
        situation = observations
        for layer in self.trunk:
            situation = layer(situation).relu_()

        decision_of_action = torch.repeat_interleave(counts, output_size=len(features))
        first, *others = self.scorer
        context = self.context[0](situation) + first.bias
        scores = context.index_select(0, decision_of_action).addmm_(features, first.weight.T)
        for layer in others:
            scores = layer(scores.relu_())

        present = torch.arange(int(counts.max()), device=counts.device) < counts[:, None]
        logits = scores.new_full(present.shape, NO_ACTION).masked_scatter(present, scores[:, 0])
        log_policy = logits.log_softmax(dim=1)

        # The critic also gets the features of the likely action, which say what this turn can still achieve.
        chances = log_policy.detach()[present].exp()
        actions, starts = torch.arange(len(features), device=counts.device), counts.cumsum(0) - counts
        expected = nn.functional.embedding_bag(
            actions, features, starts, mode="sum", per_sample_weights=chances
        )
        values = self.critic[1](self.critic[0](torch.cat([situation, secrets, expected], dim=1)).relu_())
        return log_policy, values[:, 0]
