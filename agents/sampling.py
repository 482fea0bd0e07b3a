"""`sample:AGENT`."""

from cardzoo.agents.base import Agent
from cardzoo.agents.policy import PolicyAgent
from cardzoo.agents.text import TextAgent
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError


class Sampled(Agent):
    """Draws each move by another agent's probabilities."""

    def __init__(self, agent: Agent, seed: int | None = None) -> None:
        super().__init__(f"sample:{agent.name}", seed)
        self._agent = agent
        self.history, self.block_deals, self.sha256 = agent.history, agent.block_deals, agent.sha256
        self.explains, self.unfit_for_search = agent.explains, agent.unfit_for_search
        self.is_built_in = agent.is_built_in
        if isinstance(agent, PolicyAgent) and agent.memory:
            raise CardzooError(f"{self.name} would not keep the bot's memory: draw with turn.rng in decide")
        if isinstance(agent, TextAgent):
            raise CardzooError(f"{self.name} cannot be drawn from: a text agent has no probabilities")

    def makeup(self) -> tuple[object, ...]:
        return "sample", self._agent

    @property
    def least_history(self) -> int:
        return self._agent.least_history

    def check(self, spec: Spec) -> None:
        self._agent.check(spec)

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self._agent.distribution(games, rows, noise)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        tables = games.tables
        actions: Array = tables["legal"][rows, 0].astype("int64")
        if (open_ := tables["num_legal"][rows] > 1).any():
            cumulative = self.distribution(games, rows[open_], noise[open_]).cumsum(axis=1)
            uniform = (noise[open_] / MAX_KEY).clip(max=1 - 1e-12)
            actions[open_] = (cumulative <= (uniform * cumulative[:, -1])[:, None]).sum(axis=1)
        return actions
