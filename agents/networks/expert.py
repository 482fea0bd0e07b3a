"""`expert`: the trained networks that ship in the package. See docs/bots.md."""

import functools
import warnings
from pathlib import Path

from cardzoo.agents.base import CompiledAgent
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.networks.weights import Weights
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.bots import CompiledBot
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

EXPERTS = ("expert-v0", "expert-v1", "expert-v2")  # oldest first
NAME = EXPERTS[-1]
FOLDER = Path(__file__).parent / "experts"

# An expert plays each deal for its own margin, so the length of an episode is nothing to it.
_MATCH_OPTIONS = ("match", "target", "deals")


class Expert(CompiledAgent):
    """Plays the best action of the shipped network that suits the table."""

    explains = True

    def __init__(self, name: str = NAME, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self._checked: set[object] = set()

    def check(self, spec: Spec) -> None:
        if spec.options in self._checked:
            return
        if untrained := untrained_rules(network_for(spec, self.name).weights, spec):
            warnings.warn(
                f"{self.name} was not trained with {', '.join(untrained)} at this table, "
                "and may play less well",
                stacklevel=1,  # so that Python shows it once for all agents
            )
        self._checked.add(spec.options)

    def compiled(self, spec: Spec) -> CompiledBot:
        return network_for(spec, self.name).compiled(spec)

    def compiled_sampler(self, spec: Spec) -> CompiledBot:
        return network_for(spec, self.name).compiled_sampler(spec)

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        return network_for(games.spec, self.name).distribution(games, rows, noise)


@functools.lru_cache(maxsize=64)
def network_for(spec: Spec, name: str = NAME) -> NetworkAgent:
    """Of the networks for the table, the one that was trained with the most similar house rules."""
    fitting = [weights for weights in _shipped(spec.game.name, name) if weights.plays_at(spec)]
    if not fitting:
        raise CardzooError(
            f"{name} cannot play {spec}: no network for that game and table ships with cardzoo"
        )
    return NetworkAgent(name, min(fitting, key=lambda weights: len(untrained_rules(weights, spec))))


@functools.cache
def _shipped(game: str, name: str) -> list[Weights]:
    return [Weights.read(path) for path in _files(name, FOLDER, f"{game}/*")]


@functools.cache
def shipped_beliefs(name: str) -> dict[Path, Weights]:
    """What that expert's search infers the hidden cards with."""
    return {path: Weights.read(path) for path in _files(name, FOLDER / "beliefs", "*")}


def _files(name: str, root: Path, pattern: str) -> list[Path]:
    """A version has the files of the one before, but for those that its own folder replaces."""
    folders = [root / each.removeprefix("expert-") for each in EXPERTS[: EXPERTS.index(name) + 1]]
    files = {path.name: path for folder in folders for path in folder.glob(f"{pattern}.safetensors")}
    return [files[file] for file in sorted(files)]


def untrained_rules(weights: Weights, spec: Spec) -> list[str]:
    return [
        f"{name}={value}"
        for name, value in spec.options_dict().items()
        if name not in _MATCH_OPTIONS and weights.header.options.get(name) != value
    ]
