"""A user's model, as a network for self-play."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor

from cardzoo.agents.base import Agent
from cardzoo.agents.failure import BotError
from cardzoo.agents.networks.weights import Weights
from cardzoo.agents.torch.agent import TorchAgent
from cardzoo.agents.torch.model import (
    Inputs,
    ModelError,
    Sizes,
    build,
    check_finite,
    compute_input,
    outputs,
    users_code,
)
from cardzoo.agents.torch.source import ModelSource
from cardzoo.agents.torch.trial import TRIAL_GAMES, trial_games
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.training.algorithms.decisions import NO_ACTION, Decisions
from cardzoo.training.algorithms.learner import load_arrays, to_arrays
from cardzoo.training.algorithms.networks import Network, legal_actions
from cardzoo.training.settings import BestResponseSettings


class OwnNetwork(Network):
    """A trial on a few games finds the model's faults before the run starts, and shows what it reads."""

    def __init__(self, spec: Spec, settings: BestResponseSettings, source: ModelSource, recipe: str) -> None:
        super().__init__(spec)
        self.header = replace(
            self.header, history=settings.history, model=source.address, model_sha256=source.sha256
        )
        self.name, self.source, self.recipe = str(settings.model), source, recipe
        self.sizes, self.device = Sizes.of(spec, settings.history), settings.device
        self.reads: set[str] = set()
        self._games = trial_games(spec, settings.history)
        try:
            self.model = build(source.find(), self.sizes).to(self.device)
        except ModelError as error:
            raise CardzooError(f"the model {self.name} {error}") from None
        for parameter in self.parameters():  # a slice has gaps, which fused Adam would take for its numbers
            if not torch.nn.parameter.is_lazy(parameter):
                parameter.data = parameter.data.clone()
        with self.watching(self._games, self._games.rows):
            self._try_out()

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        read = {
            name: compute_input(name, games, rows, self.header.observation, self.sizes) for name in self.reads
        }
        return read | {"legal_actions": legal_actions(games, rows)}

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        def read(name: str) -> Tensor:
            if name not in decisions.inputs:
                raise ModelError(f"reads inputs.{name} only at times: read it in its first call too")
            return decisions.inputs[name]

        logits, values = outputs(self.model, Inputs(read), len(decisions), self.sizes)
        return decisions.among_legal(logits).clamp(min=NO_ACTION), values

    def check(self, logits: Tensor, values: Tensor) -> None:
        check_finite("logits", logits.amax(dim=1))
        check_finite("values", values)
        super().check(logits, values)

    @contextmanager
    def watching(self, games: Engine, rows: Array) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            raise BotError.of(games, int(rows[error.decision]), self.name, str(error), self.recipe) from None

    def weights(self) -> Weights:
        return Weights(self.header, to_arrays(self.model.state_dict()))

    def set_weights(self, weights: Weights) -> None:
        load_arrays(self.model.state_dict(), weights.tensors)

    def agent(self, weights: Weights) -> Agent:
        return TorchAgent(self.name, weights, self.source, device=self.device, recipe=self.recipe)

    def _try_out(self) -> None:
        self.eval()
        logits, values = self._on_trial()
        is_illegal = torch.from_numpy(self._games.masks(self._games.rows) == 0)
        check_finite("logits", logits.cpu().masked_fill(is_illegal, -torch.inf).amax(dim=1))
        check_finite("values", values)
        self.train()
        logits, values = self._on_trial()
        if not logits.requires_grad:
            raise ModelError("has no parameter that its logits depend on")
        with users_code():
            torch.autograd.backward(logits.sum() + values.sum())
            self.weights()
        self.zero_grad()

    def _on_trial(self) -> tuple[Tensor, Tensor]:
        def read(name: str) -> Tensor:
            self.reads.add(name)
            array = compute_input(name, self._games, self._games.rows, self.header.observation, self.sizes)
            return torch.from_numpy(array).to(self.device)

        return outputs(self.model, Inputs(read), TRIAL_GAMES, self.sizes)
