"""Self-play's built-in networks. `agents.networks` plays them through NumPy."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.networks.weights import SCALE, Header, Weights, input_scale
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms.decisions import Decisions
from cardzoo.training.algorithms.learner import check_outputs, load_arrays, to_arrays
from cardzoo.training.algorithms.warm_start import hidden_columns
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

    def check(self, logits: Tensor, values: Tensor) -> None:
        """Refuses outputs that no move can be drawn from."""
        check_outputs(logits, values)

    def watching(self, games: Engine, rows: Array) -> AbstractContextManager[None]:
        """While it decides in those games, so that a failure can name its position."""
        return nullcontext()

    def weights(self) -> Weights:
        return Weights(self.header, to_arrays(self.state_dict()))

    def set_weights(self, weights: Weights) -> None:
        load_arrays(self.state_dict(), weights.tensors)

    def agent(self, weights: Weights) -> Agent:
        """An agent that plays earlier weights of this network."""
        return NetworkAgent("learner", weights)


class BuiltIn(Network):
    """A trunk turns the observation into the situation, which the policy's head and the critic read."""

    scale: Tensor | None

    def __init__(self, spec: Spec, settings: BestResponseSettings) -> None:
        super().__init__(spec)
        scale = input_scale(spec)
        self.register_buffer(SCALE, None if scale is None else torch.from_numpy(scale))
        self.hidden_columns = hidden_columns(spec) if settings.critic_sees_all else np.empty(0, np.int64)
        self.trunk = _layers(spec.observation_layout.size, *settings.trunk)

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        observations, _ = games.observe(rows, games.movers(rows), self.header.observation)
        return {"observations": observations, "hidden": games.hidden(rows, self.hidden_columns)}

    def situation(self, decisions: Decisions) -> Tensor:
        observations = decisions.inputs["observations"]
        scaled = observations if self.scale is None else observations.float().mul_(self.scale)
        return _through(self.trunk, scaled).relu_()


class Mlp(BuiltIn):
    """One logit for each action number."""

    def __init__(self, spec: Spec, settings: BestResponseSettings) -> None:
        super().__init__(spec, settings)
        situation = settings.trunk[-1]
        self.actions = _layers(situation, spec.game.rules.NUM_ACTIONS, last_gain=0.01)
        self.critic = _layers(situation + len(self.hidden_columns), *settings.critic, 1, last_gain=0.1)

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        return super().inputs(games, rows) | {"legal_actions": legal_actions(games, rows)}

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        situation = self.situation(decisions)
        values = _through(self.critic, torch.cat([situation, decisions.inputs["hidden"]], dim=1))
        return decisions.among_legal(_through(self.actions, situation)), values[:, 0]


class Scorer(BuiltIn):
    """One scorer rates each legal action from the situation and that action's features."""

    def __init__(self, spec: Spec, settings: BestResponseSettings) -> None:
        super().__init__(spec, settings)
        situation, features = settings.trunk[-1], spec.game.action_feature_layout.size
        self.context = _layers(situation, settings.scorer[0], last_gain=0.5)
        self.scorer = _layers(features, *settings.scorer, 1, last_gain=0.01)
        seen = situation + len(self.hidden_columns) + features
        self.critic = _layers(seen, *settings.critic, 1, last_gain=0.1)

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        return super().inputs(games, rows) | {"action_features": games.action_features(rows)}

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        situation, features = self.situation(decisions), decisions.inputs["action_features"]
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


def legal_actions(games: Engine, rows: Array) -> Array:
    """Each game's in ascending order, one game after another."""
    num_legal = games.tables["num_legal"][rows]
    widest = num_legal.max(initial=0)
    actions: Array = games.tables["legal"][rows, :widest][np.arange(widest) < num_legal[:, None]]
    return actions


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
