"""`sample:AGENT`."""

from cardzoo.agents.base import Agent
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.bots import CompiledBot
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError


class Sampled(Agent):
    """Draws each move by another agent's probabilities."""

    def __init__(self, agent: Agent, seed: int | None = None) -> None:
        super().__init__(f"sample:{agent.name}", seed)
        self._agent = agent
        self.history, self.block_deals, self.sha256 = agent.history, agent.block_deals, agent.sha256
        self.explains, self.unfit_for_search = agent.explains, agent.unfit_for_search
        self.is_built_in = agent.is_built_in
        self._token = agent._token
        if agent.unfit_for_sampling:
            raise CardzooError(f"{self.name} cannot be drawn from: {agent.unfit_for_sampling}")

    def makeup(self) -> tuple[object, ...]:
        return "sample", self._agent

    @property
    def least_history(self) -> int:
        return self._agent.least_history

    def check(self, spec: Spec) -> None:
        self._agent.check(spec)

    def memory_size(self, spec: Spec) -> int:
        return self._agent.memory_size(spec)

    def compiled(self, spec: Spec) -> CompiledBot | None:
        return self._agent.compiled_sampler(spec)

    compiled_sampler = compiled

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self._agent.distribution(games, rows, noise)

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self._agent.sample(games, rows, noise)

    sample = decide
