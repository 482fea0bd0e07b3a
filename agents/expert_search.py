"""`expert+search-v0`: `search`, among the moves that the expert's network likes. See docs/search-bot.md."""

import math

from cardzoo.agents.expert import Expert
from cardzoo.agents.search import Search, tuning_of
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine

MOST_CANDIDATES = 4
LEAST_ODDS = 1e-4  # of a candidate against the network's favourite


class ExpertSearch(Search):
    """Plays the move with the best sum of its rollouts' result and its weighted log-probability."""

    def __init__(self, simulations: int | None = None, seed: int | None = None) -> None:
        super().__init__(simulations, seed)
        self.name = f"expert+{self.name}"
        self._expert = Expert("expert-v0")

    def check(self, spec: Spec) -> None:
        self._expert.check(spec)

    def candidates(self, world: Engine) -> dict[int, float]:
        policy = self._expert.distribution(world, world.rows, world.rows)[0]
        chances = {action: policy[action] for action in world.legal_actions(0)}
        trust = tuning_of(world.spec.game).trust
        favourite = int(self._expert.choose(world, world.rows, world.bots_noise(world.rows))[0])
        ranked = sorted(chances, key=lambda action: (action != favourite, -chances[action]))
        likeliest = ranked[:MOST_CANDIDATES]
        least = LEAST_ODDS * chances[favourite]
        return {action: trust * math.log(chances[action]) for action in likeliest if chances[action] >= least}
