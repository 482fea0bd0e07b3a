"""Self-play's built-in networks. `agents.networks` plays them without torch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.grid import AHEAD, GridAgent, Seen, grid_of
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.networks.weights import SCALE, Header, Weights, input_scale
from cardzoo.envs.core.cards import RANKS
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms.decisions import Decisions
from cardzoo.training.algorithms.dense import dense
from cardzoo.training.algorithms.learner import check_outputs, load_arrays, to_arrays
from cardzoo.training.algorithms.warm_start import hidden_columns
from cardzoo.training.settings import NetworkSettings


class Outputs(NamedTuple):
    logits: Tensor  # of each decision's legal actions, as a padded column
    values: Tensor
    memory: Tensor = torch.empty(0)


class Network(nn.Module, ABC):
    """What self-play needs from a network."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.header = Header.of(spec)

    @abstractmethod
    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        """What it reads of those games' decisions, besides the observations and its memory."""

    @abstractmethod
    def forward(self, decisions: Decisions) -> Outputs: ...

    def unrolled(self, decisions: Decisions, links: Sequence[Array]) -> Outputs:
        """For a minibatch of `sequences`, along which a memory passes from each decision to the next."""
        return self.forward(decisions)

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

    def __init__(self, spec: Spec, settings: NetworkSettings) -> None:
        super().__init__(spec)
        scale = None if settings.grid else input_scale(spec)
        self.register_buffer(SCALE, None if scale is None else torch.from_numpy(scale))
        self.hidden_columns = hidden_columns(spec) if settings.critic_sees_all else np.empty(0, np.int64)
        self.trunk = _layers(spec.observation_layout.size, *settings.trunk)

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        return {"hidden": games.hidden(rows, self.hidden_columns)}

    def situation(self, observations: Tensor) -> Tensor:
        scaled = observations if self.scale is None else observations.float().mul_(self.scale)
        return _through(self.trunk, scaled, ends_activated=True)


class Mlp(BuiltIn):
    """One logit for each action number."""

    def __init__(self, spec: Spec, settings: NetworkSettings) -> None:
        super().__init__(spec, settings)
        situation = settings.trunk[-1]
        self.actions = _layers(situation, spec.game.rules.NUM_ACTIONS, last_gain=0.01)
        self.critic = _layers(situation + len(self.hidden_columns), *settings.critic, 1, last_gain=0.1)

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        return super().inputs(games, rows) | {"legal_actions": legal_actions(games, rows)}

    def forward(self, decisions: Decisions) -> Outputs:
        situation = self.situation(decisions.inputs["observations"])
        values = _through(self.critic, situation, decisions.inputs["hidden"])
        return Outputs(decisions.among_legal(_through(self.actions, situation)), values.view(-1))


class Scorer(BuiltIn):
    """One scorer rates each legal action from the situation and that action's features."""

    def __init__(self, spec: Spec, settings: NetworkSettings) -> None:
        super().__init__(spec, settings)
        situation, features = settings.trunk[-1], spec.game.action_feature_layout.size
        self.context = _layers(situation, settings.scorer[0], last_gain=0.5)
        self.scorer = _layers(features, *settings.scorer, 1, last_gain=0.01)
        seen = situation + len(self.hidden_columns) + features
        self.critic = _layers(seen, *settings.critic, 1, last_gain=0.1)

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        return super().inputs(games, rows) | {"action_features": games.action_features(rows)}

    def forward(self, decisions: Decisions) -> Outputs:
        situation = self.situation(decisions.inputs["observations"])
        features = decisions.inputs["action_features"]
        logits = _scores(self.context, self.scorer, decisions, situation, features)

        # The critic also gets the features of the likely action, which say what this turn can still achieve.
        probabilities = logits.detach().softmax(dim=0).flatten().index_select(0, decisions.cells)
        starts = decisions.tensor(decisions.num_legal.cumsum() - decisions.num_legal)
        actions = torch.arange(len(features), device=features.device)
        expected = nn.functional.embedding_bag(
            actions, features, starts, mode="sum", per_sample_weights=probabilities
        )
        given = torch.cat([decisions.inputs["hidden"], expected], dim=1)
        return Outputs(logits, _through(self.critic, situation, given).view(-1))


class GridScorer(BuiltIn):
    """A scorer that makes its own features, by one layer for all ranks and one for all suits or piles."""

    def __init__(self, spec: Spec, settings: NetworkSettings) -> None:
        super().__init__(spec, settings)
        self.grid, width = grid_of(spec.game), settings.grid
        blank = np.zeros((1, spec.observation_layout.size), np.int8)
        seen = self.grid.see(blank, np.ones((1, spec.game.rules.NUM_ACTIONS), np.int8))
        situation = settings.trunk[-1] + 2 * width
        self.ranks = _layers(seen.ranks.shape[1], width)
        self.attention = _layers(seen.cells.shape[3], 1, last_gain=0.5)
        self.groups = _layers(width + seen.groups.shape[1], width)
        self.context = _layers(situation, settings.scorer[0], last_gain=0.5)
        self.scorer = _layers(2 * width + seen.views.shape[1], *settings.scorer, 1, last_gain=0.01)
        self.critic = _layers(situation + len(self.hidden_columns), *settings.critic, 1, last_gain=0.1)
        planes = seen.ranks.shape[1] // RANKS
        # These rows of the ranks' weights make one matrix for all ranks, each turned to its own.
        self._ahead = (AHEAD[:, None] * planes + np.arange(planes)[:, None]).ravel()

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        return super().inputs(games, rows) | {"action_masks": games.masks(rows)}

    def forward(self, decisions: Decisions) -> Outputs:
        arrays = (decisions.inputs[name].cpu().numpy() for name in ("observations", "action_masks"))
        seen: Any = Seen._make(map(decisions.tensor, self.grid.see(*arrays)))
        (ranks,), (attention,), (count, groups) = self.ranks, self.attention, seen.cells.shape[:2]
        weight = ranks.weight.T.index_select(0, decisions.tensor(self._ahead)).view(ranks.in_features, -1)
        by_rank = dense(seen.ranks, weight.T, ranks.bias.repeat(RANKS), relu=True).view(count, RANKS, -1)
        attended = ((seen.cells @ attention.weight[0] + attention.bias) @ by_rank).view(count * groups, -1)
        by_group = _through(self.groups, attended, seen.groups, ends_activated=True).view(count, groups, -1)
        means = by_rank.sum(dim=1) / RANKS, by_group.sum(dim=1) / groups
        situation = torch.cat([self.situation(seen.observations), *means], dim=1)
        units = torch.cat([by_rank, by_group, torch.zeros_like(by_rank[:, :1])], dim=1).flatten(0, 1)
        features = units.index_select(0, seen.units).view(len(seen.views), -1)
        logits = _scores(self.context, self.scorer, decisions, situation, features, seen.views)
        return Outputs(logits, _through(self.critic, situation, decisions.inputs["hidden"]).view(-1))

    def agent(self, weights: Weights) -> Agent:
        return GridAgent("learner", weights)


def legal_actions(games: Engine, rows: Array) -> Array:
    """Each game's in ascending order, one game after another."""
    num_legal = games.tables["num_legal"][rows]
    widest = num_legal.max(initial=0)
    actions: Array = games.tables["legal"][rows, :widest][np.arange(widest) < num_legal[:, None]]
    return actions


def _layers(*widths: int, last_gain: float = 2**0.5) -> Any:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
        layer.weight.data = layer.weight.data.T.contiguous().T  # as `dense` reads it
    return nn.ModuleList(layers)


def _through(
    layers: Any, values: Tensor, given: Tensor | None = None, ends_activated: bool = False
) -> Tensor:
    """With a ReLU between the layers. The first also reads `given`, which needs no gradient."""
    for number, layer in enumerate(layers, 1):
        values = dense(values, layer.weight, layer.bias, ends_activated or number < len(layers), given)
        given = None
    return values


def _scores(
    context: Any,
    scorer: Any,
    decisions: Decisions,
    situation: Tensor,
    features: Tensor,
    given: Tensor | None = None,
) -> Tensor:
    first, *others = scorer
    biases = dense(situation, context[0].weight, context[0].bias + first.bias)
    hidden = dense(features, first.weight, biases, relu=True, given=given, rows=decisions.of_action)
    return decisions.padded(_through(others, hidden).view(-1))
