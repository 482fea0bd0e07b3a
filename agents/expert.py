"""`expert`: the trained networks that ship in the package. See docs/bots.md."""

import functools
import warnings
from pathlib import Path

from cardzoo.agents.base import Agent
from cardzoo.agents.network import NetworkAgent
from cardzoo.agents.weights import Weights
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError

NAME = "expert-v0"
FOLDER = Path(__file__).parent / "experts"

# An expert plays each deal for its own margin, so the length of an episode is nothing to it.
_MATCH_OPTIONS = ("match", "target", "deals")


class Expert(Agent):
    """Plays the best action of the shipped network that suits the table."""

    independent = explains = True

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(NAME, seed)
        self._checked: set[Spec] = set()

    def check(self, spec: Spec) -> None:
        if spec in self._checked:
            return
        if untrained := _untrained_rules(network_for(spec).weights, spec):
            warnings.warn(
                f"{NAME} was not trained with {', '.join(untrained)} at this table, and may play less well",
                stacklevel=1,  # so that Python shows it once for all agents
            )
        self._checked.add(spec)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        return network_for(games.spec).choose(games, rows, noise)

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        return network_for(games.spec).distribution(games, rows, noise)


@functools.lru_cache(maxsize=64)
def network_for(spec: Spec) -> NetworkAgent:
    """Of the networks for the table, the one that was trained with the most similar house rules."""
    fitting = [weights for weights in _shipped(spec.game.name) if weights.plays_at(spec)]
    if not fitting:
        raise CardzooError(
            f"{NAME} cannot play {spec}: no network for that game and table ships with cardzoo"
        )
    return NetworkAgent(NAME, min(fitting, key=lambda weights: len(_untrained_rules(weights, spec))))


@functools.cache
def _shipped(game: str) -> list[Weights]:
    return [Weights.read(path) for path in sorted((FOLDER / game).glob("*.safetensors"))]


def _untrained_rules(weights: Weights, spec: Spec) -> list[str]:
    return [
        f"{name}={value}"
        for name, value in spec.options_dict().items()
        if name not in _MATCH_OPTIONS and weights.header.options.get(name) != value
    ]
