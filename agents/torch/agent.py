"""`torch:RUN`: a user's own network as an agent. Loading one runs its code."""

import hashlib
from pathlib import Path
from typing import Any

import torch

from cardzoo.agents.base import Agent, draw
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
from cardzoo.envs.core.chance import MAX_KEY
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
        if weights.header.memory:
            self.unfit_for_search = "it needs its memory, and a sampled world lacks that of the other seats"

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

    def memory_size(self, spec: Spec) -> int:
        return self.weights.header.memory

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self._logits(games, rows, remember=True).argmax(dim=1).numpy()

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self._logits(games, rows, remember=False).double().softmax(dim=1).numpy()

    def sample(self, games: Engine, rows: Array, noise: Array) -> Array:
        return draw(self._logits(games, rows, remember=True).double().softmax(dim=1).numpy(), noise / MAX_KEY)

    def _logits(self, games: Engine, rows: Array, remember: bool) -> torch.Tensor:
        """With -inf for the illegal actions."""
        model, sizes = self._model(games.spec)
        memories, movers = self.memory_in(games), (rows, games.movers(rows))
        memory = torch.from_numpy(memories[movers]).to(self._device)
        inputs = inputs_in_play(games, rows, self.weights.header.observation, sizes, memory)
        try:
            with torch.no_grad(), self._source.running():
                logits, _, memory = outputs(model, inputs, sizes)
            logits = logits.detach().cpu().masked_fill(torch.from_numpy(games.masks(rows) == 0), -torch.inf)
            check_finite("logits", logits.amax(dim=1))
        except ModelError as error:
            raise BotError.of(games, int(rows[error.decision]), self.name, str(error), self._recipe) from None
        if remember:
            memories[movers] = memory.detach().cpu().numpy()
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
