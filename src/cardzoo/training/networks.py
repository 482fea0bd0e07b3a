"""Self-play's built-in networks. `agents.network` plays them through NumPy."""

from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.agents.base import Agent
from cardzoo.agents.network import NetworkAgent
from cardzoo.agents.weights import Header, Weights
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.training.decisions import Decisions
from cardzoo.training.learner import load_arrays, to_arrays
from cardzoo.training.settings import BestResponseSettings


class Network(nn.Module, ABC):
    """What self-play needs from a network."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.header = Header.of(spec)

    @abstractmethod
    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        """What it reads of those games' decisions."""

    @abstractmethod
    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        """The logits of each decision's legal actions, as a padded row, and its value."""

    def weights(self) -> Weights:
        return Weights(self.header, to_arrays(self.state_dict()))

    def set_weights(self, weights: Weights) -> None:
        load_arrays(self.state_dict(), weights.tensors)

    def agent(self, weights: Weights, sample: bool = False) -> Agent:
        """An agent that plays earlier weights of this network."""
        return NetworkAgent("learner", weights, sample)


class Scorer(Network):
    """A trunk reads the observation, and one scorer rates each legal action from that and its features."""

    def __init__(self, spec: Spec, settings: BestResponseSettings) -> None:
        super().__init__(spec)
        self.hidden_columns = hidden_columns(spec, settings.critic_sees_all)
        situation, features = settings.trunk[-1], spec.game.action_feature_layout.size
        self.trunk = _layers(spec.game.observation_layout.size, *settings.trunk)
        self.context = _layers(situation, settings.scorer[0], last_gain=0.5)
        self.scorer = _layers(features, *settings.scorer, 1, last_gain=0.01)
        seen = situation + len(self.hidden_columns) + features
        self.critic = _layers(seen, *settings.critic, 1, last_gain=0.1)

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        return {
            "observations": games.observe(rows, games.tables["to_play"][rows])[0],
            "action_features": games.action_features(rows),
            "hidden": games.hidden(rows, self.hidden_columns),
        }

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        features = decisions.inputs["action_features"]
        situation = _through(self.trunk, decisions.inputs["observations"]).relu_()

        first, *others = self.scorer
        context = self.context[0](situation) + first.bias
        scores = context.index_select(0, decisions.of_action).addmm_(features, first.weight.T)
        for layer in others:
            scores = layer(scores.relu_())
        logits = decisions.padded(scores[:, 0])

        # The critic also gets the features of the likely action, which say what this turn can still achieve.
        probabilities = logits.detach().softmax(dim=1).flatten().index_select(0, decisions.cells)
        starts = decisions.tensor(decisions.num_legal.cumsum() - decisions.num_legal)
        actions = torch.arange(len(features), device=features.device)
        expected = nn.functional.embedding_bag(
            actions, features, starts, mode="sum", per_sample_weights=probabilities
        )
        values = _through(self.critic, torch.cat([situation, decisions.inputs["hidden"], expected], dim=1))
        return logits, values[:, 0]


def hidden_columns(spec: Spec, critic_sees_all: bool) -> Array:
    """What the critic reads of the `Hidden` record: all but the long lists that are named `*_cards`."""
    fields = spec.game.hidden_layout.fields if critic_sees_all else ()
    kept = [field for field in fields if not field.name.endswith("_cards")]
    return np.array([column for field in kept for column in range(field.start, field.stop)], np.int64)


def _layers(*widths: int, last_gain: float = 2**0.5) -> nn.ModuleList:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return nn.ModuleList(layers)


def _through(layers: nn.ModuleList, values: Tensor) -> Tensor:
    """With the activation between the layers."""
    *hidden, last = layers
    for layer in hidden:
        values = layer(values).relu_()
    output: Tensor = last(values)
    return output
