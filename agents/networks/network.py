"""Trained networks, played in compiled code."""

import hashlib
from pathlib import Path

from cardzoo.agents.base import CompiledAgent
from cardzoo.agents.networks.grid import GridAgent
from cardzoo.agents.networks.moves import compile_network, policy_of
from cardzoo.agents.networks.weights import Weights, weights_file
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.bots import CompiledBot
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError


class NetworkAgent(CompiledAgent):
    """Plays the action that its network scores highest."""

    explains = True

    def __init__(self, name: str, weights: Weights, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self.weights = weights
        self._bots: dict[Game, tuple[CompiledBot, CompiledBot]] = {}

    @classmethod
    def load(cls, path: str | Path, seed: int | None = None) -> "NetworkAgent | GridAgent":
        if (weights := Weights.read(path)).header.model is not None:
            raise CardzooError(
                f"{path} holds a network of its own, {weights.header.model}, and loading that runs its code; "
                f"if you trust it, write torch:{path}"
            )
        agent = (GridAgent if weights.layers("ranks") else cls)(str(path), weights, seed)
        agent.sha256 = hashlib.sha256(weights_file(path).read_bytes()).hexdigest()
        return agent

    def makeup(self) -> tuple[object, ...]:
        return self.weights.header.activation, sorted(self.weights.tensors.items())

    def check(self, spec: Spec) -> None:
        self.weights.check_table(self.name, spec)

    def compiled(self, spec: Spec) -> CompiledBot:
        return self._compiled(spec)[0]

    def compiled_sampler(self, spec: Spec) -> CompiledBot:
        return self._compiled(spec)[1]

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        return policy_of(self.compiled_sampler(games.spec), games, rows)

    def _compiled(self, spec: Spec) -> tuple[CompiledBot, CompiledBot]:
        if spec.game not in self._bots:
            self._bots[spec.game] = compile_network(self.name, self.weights, spec.game)
        return self._bots[spec.game]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_bots": {}}
