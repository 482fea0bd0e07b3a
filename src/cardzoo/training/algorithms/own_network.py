"""A user's model, as a network for self-play."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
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
    memory_of,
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
from cardzoo.training.algorithms.networks import Network, Outputs, legal_actions
from cardzoo.training.settings import NetworkSettings


class OwnNetwork(Network):
    """A trial on a few games finds the model's faults before the run starts, and shows what it reads."""

    def __init__(self, spec: Spec, settings: NetworkSettings, source: ModelSource, recipe: str) -> None:
        super().__init__(spec)
        self.name, self.source, self.recipe = str(settings.model), source, recipe
        self.sizes, self.device = Sizes.of(spec, settings.history), settings.device
        self.reads: set[str] = set()
        self._games = trial_games(spec, settings.history)
        try:
            self.model = build(source.find(), self.sizes).to(self.device)
            memory = memory_of(self.model)
        except ModelError as error:
            raise CardzooError(f"the model {self.name} {error}") from None
        self.header = replace(
            self.header,
            history=settings.history,
            memory=memory,
            model=source.address,
            model_sha256=source.sha256,
        )
        for parameter in self.parameters():  # a slice has gaps, which fused Adam would take for its numbers
            if not torch.nn.parameter.is_lazy(parameter):
                parameter.data = parameter.data.clone()
        with self.watching(self._games, self._games.rows):
            self._try_out()

    def inputs(self, games: Engine, rows: Array) -> dict[str, Array]:
        names, about = self.reads - {"observations"}, (games, rows, self.header.observation, self.sizes)
        return {name: compute_input(name, *about) for name in names} | {
            "legal_actions": legal_actions(games, rows)
        }

    def forward(self, decisions: Decisions) -> Outputs:
        return _among_legal(decisions, *self._step(decisions))

    def unrolled(self, decisions: Decisions, links: Sequence[Array]) -> Outputs:
        stops = len(decisions) - np.cumsum([len(link) for link in reversed(links)])[::-1]
        first, *later = np.split(np.arange(len(decisions)), stops)
        steps = [self._step(decisions[first])]
        for chosen, link in zip(later, links, strict=True):
            steps.append(self._step(decisions[chosen], steps[-1][2].index_select(0, decisions.tensor(link))))
        return _among_legal(decisions, *map(torch.cat, zip(*steps, strict=True)))

    def _step(self, decisions: Decisions, memory: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Without a `memory`, each decision has the one that it was played with."""

        def read(name: str) -> Tensor:
            if name not in decisions.inputs:
                raise ModelError(f"reads inputs.{name} only at times: read it in its first call too")
            return decisions.inputs[name]

        if memory is None:
            memory = decisions.inputs.get("memory", torch.zeros(len(decisions), 0, device=self.device))
        return outputs(self.model, Inputs(read, memory), self.sizes)

    def check(self, logits: Tensor, values: Tensor) -> None:
        check_finite("logits", logits.amax(dim=0))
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

        memory = torch.zeros(TRIAL_GAMES, self.header.memory, device=self.device)
        return outputs(self.model, Inputs(read, memory), self.sizes)[:2]


def _among_legal(decisions: Decisions, logits: Tensor, values: Tensor, memory: Tensor) -> Outputs:
    return Outputs(decisions.among_legal(logits).clamp(min=NO_ACTION), values, memory)
