"""`AGENT+search` as an agent: `RolloutSearch`, with the budget that suits each game."""

import dataclasses
import functools
import warnings
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from cardzoo import configs
from cardzoo.agents.base import Agent, Estimates
from cardzoo.agents.custom.policy import Turn
from cardzoo.agents.networks.expert import Expert, shipped_beliefs, untrained_rules
from cardzoo.agents.search.belief import HISTORY, Belief
from cardzoo.agents.search.rollouts import Budget, RolloutSearch, SuccessiveHalving
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked, read_toml

Worlds = Annotated[int, Meta(ge=1, le=10_000_000)]


class Searching(Agent):
    """`worlds` replaces the game's default number."""

    block_deals = 8
    explains = True
    unfit_for_search = "it is a search itself, and lacks a quick move for the rollouts"

    def __init__(self, agent: Agent, name: str, worlds: int | None, seed: int | None = None) -> None:
        super().__init__(name if worlds is None else f"{name}:{worlds}", seed)
        if agent.unfit_for_search:
            raise CardzooError(f"{agent.name} cannot play a search's rollouts: {agent.unfit_for_search}")
        self._agent, self._worlds = agent, worlds
        self._infers = isinstance(agent, Expert) and bool(shipped_beliefs(agent.name))
        self.history, self.sha256 = HISTORY if self._infers else agent.history, agent.sha256
        self.is_built_in = agent.is_built_in

    def makeup(self) -> tuple[object, ...]:
        return "search-v1", self._agent, self._worlds

    @property
    def least_history(self) -> int:
        return self._agent.least_history

    def check(self, spec: Spec) -> None:
        self._agent.check_rollouts(spec)

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        return self._race(games, rows, noise).winners()

    def estimate(self, games: Engine, row: int, noise: int) -> Estimates:
        race = self._race(games, np.array([row], np.int64), np.array([noise], np.int64))
        tried = np.flatnonzero(race.worlds[0]).tolist()
        margins, errors = (
            {action: float(by[0, action]) for action in tried} for by in (race.margins(), race.errors())
        )
        return Estimates(int(race.winners()[0]), margins, errors)

    def _race(self, games: Engine, rows: Array, noise: Array) -> SuccessiveHalving:
        policy = self._policy(games.spec)
        if games.history_kept < policy.history:
            warnings.warn(
                f"{self.name} plays less well than it can: it reads the others' cards from the last "
                f"{policy.history} moves, so give history={policy.history} to the batch, "
                "or to the Policy that calls it",
                stacklevel=1,
            )
        return policy.race(Turn(games, rows, noise, "features", min(policy.history, games.history_kept)))

    def _policy(self, spec: Spec) -> RolloutSearch:
        budget = budget_of(spec.game.name)
        budget = dataclasses.replace(budget, worlds=self._worlds or budget.worlds)
        for file, weights in shipped_beliefs(self._agent.name).items() if self._infers else ():
            if weights.plays_at(spec) and not untrained_rules(weights, spec):
                return RolloutSearch(self._agent, budget, _belief(file, spec.players))
        return RolloutSearch(self._agent, budget)


_belief = functools.cache(Belief)


@functools.cache
def budget_of(game: str) -> Budget:
    path = Path(configs.__file__).parent / game / "search.toml"
    return checked(Budget, read_toml(path) if path.exists() else {}, "setting")
