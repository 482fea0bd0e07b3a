"""`torch:RUN`: a user's own network as an agent. Loading one runs its code."""

import hashlib
from pathlib import Path
from typing import Any

import torch

from cardzoo.agents.base import Agent
from cardzoo.agents.failure import BotError
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.networks.weights import Weights, weights_file
from cardzoo.agents.torch.generators import global_generators_kept
from cardzoo.agents.torch.model import (
    ModelError,
    Sizes,
    build,
    check_finite,
    inputs_in_play,
    outputs,
    users_code,
)
from cardzoo.agents.torch.source import ModelSource, kept_source
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError


class TorchAgent(Agent):
    """Plays the legal action with the highest logit. `recipe` says how to reproduce a failure."""

    explains, is_built_in = True, False

    def __init__(
        self,
        name: str,
        weights: Weights,
        source: ModelSource,
        seed: int | None = None,
        device: str = "cpu",
        recipe: str = "",
    ) -> None:
        super().__init__(name, seed)
        self.weights, self.history = weights, weights.header.history
        self._source, self._device, self._recipe = source, device, recipe
        self._built: tuple[torch.nn.Module, Sizes] | None = None

    @classmethod
    def load(cls, path: str | Path, seed: int | None = None, source: ModelSource | None = None) -> Agent:
        """A built-in network has no code, and plays as it does without `torch:`."""
        weights = Weights.read(path)
        if weights.header.model is None:
            return NetworkAgent.load(path, seed=seed)
        source = source or kept_source(path, weights)
        agent = cls(f"torch:{path}", weights, source, seed)
        agent.sha256 = hashlib.sha256(weights_file(path).read_bytes() + source.sha256.encode()).hexdigest()
        return agent

    def makeup(self) -> tuple[object, ...]:
        source = self._source.sha256 if self._source.files else self._source.handed_in
        return sorted(self.weights.tensors.items()), self.weights.header.observation, self.history, source

    def check(self, spec: Spec) -> None:
        self.weights.check_table(self.name, spec)
        self._model(spec)

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self._logits(games, rows).argmax(dim=1).numpy()

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self._logits(games, rows).double().softmax(dim=1).numpy()

    def _logits(self, games: Engine, rows: Array) -> torch.Tensor:
        """With -inf for the illegal actions."""
        model, sizes = self._model(games.spec)
        inputs = inputs_in_play(games, rows, self.weights.header.observation, sizes, self._device)
        try:
            with torch.no_grad(), self._source.running():
                logits, _ = outputs(model, inputs, len(rows), sizes)
            logits = logits.detach().cpu().masked_fill(torch.from_numpy(games.masks(rows) == 0), -torch.inf)
            check_finite("logits", logits.amax(dim=1))
        except ModelError as error:
            raise BotError.of(games, int(rows[error.decision]), self.name, str(error), self._recipe) from None
        return logits

    def _model(self, spec: Spec) -> tuple[torch.nn.Module, Sizes]:
        if self._built is None:
            sizes = Sizes.of(spec.observed(self.weights.header.observation), self.history)
            tensors = {name: torch.tensor(array) for name, array in self.weights.tensors.items()}
            try:
                with global_generators_kept(), self._source.running():
                    model = build(self._source.find(), sizes)
                with users_code():
                    model.load_state_dict(tensors)
            except ModelError as error:
                raise CardzooError(f"cannot load {self.name}: its model {error}") from None
            self._built = model.to(self._device).eval(), sizes
        return self._built

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": None}
