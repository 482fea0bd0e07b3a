"""Trained networks, played through NumPy."""

import hashlib
from pathlib import Path

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.layers import Layers
from cardzoo.agents.networks.weights import Weights, weights_file
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.threads import one_numpy_thread
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

# Rounding depends on the other games in the batch, and must not decide a move. Logits this close in float32
# are worked out again in float64, where the first of the tied actions is played.
CLOSE, TIED = 1e-3, 1e-11
# So many games pass through the layers at once: few enough for the cache, and enough to hide Python's time.
CHUNK = 512


class NetworkAgent(Agent):
    """Plays the action that its network scores highest."""

    independent = explains = True

    def __init__(self, name: str, weights: Weights, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self.weights = weights
        self._layers: dict[type, Layers] = {}

    @classmethod
    def load(cls, path: str | Path, seed: int | None = None) -> "NetworkAgent":
        if (weights := Weights.read(path)).header.model is not None:
            raise CardzooError(
                f"{path} holds a network of its own, {weights.header.model}, and loading that runs its code; "
                f"if you trust it, write torch:{path}"
            )
        agent = cls(str(path), weights, seed)
        agent.sha256 = hashlib.sha256(weights_file(path).read_bytes()).hexdigest()
        return agent

    def makeup(self) -> tuple[object, ...]:
        return self.weights.header.activation, sorted(self.weights.tensors.items())

    def check(self, spec: Spec) -> None:
        self.weights.check_table(self.name, spec)

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        num_legal = games.tables["num_legal"][rows]
        places, rivals = _first_near_the_best(self._logits(games, rows, np.float32), num_legal, CLOSE)
        if len(close := np.flatnonzero(rivals > 1)):
            exact = self._logits(games, rows[close], np.float64)
            places[close], _ = _first_near_the_best(exact, num_legal[close], TIED)
        actions: Array = games.tables["legal"][rows, places]
        return actions

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        logits = np.full((len(rows), games.spec.game.rules.NUM_ACTIONS), -np.inf)
        logits[games.masks(rows).view(np.bool_)] = self._logits(games, rows, np.float64)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances: Array = odds / odds.sum(axis=1, keepdims=True)
        return chances

    def _logits(self, games: Engine, rows: Array, dtype: type) -> Array:
        """One for each legal action, game by game and in ascending order of actions."""
        try:
            if dtype not in self._layers:
                self._layers[dtype] = Layers(self.weights, dtype)
            chunks = (rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK))
            with one_numpy_thread():
                logits = np.concatenate([self._forward(self._layers[dtype], games, each) for each in chunks])
        except (ValueError, KeyError, IndexError):
            raise CardzooError(f"{self.name} is damaged: its layers do not fit {games.spec}") from None
        if not np.isfinite(logits).all():
            raise CardzooError(f"{self.name} has diverged: its logits are not finite")
        return logits

    def _forward(self, layers: Layers, games: Engine, rows: Array) -> Array:
        observations, masks = games.observe(rows, games.movers(rows), self.weights.header.observation)
        if not layers.reads_features:
            return layers.logits(observations, masks)
        return layers.feature_logits(
            observations, games.action_features(rows), games.tables["num_legal"][rows]
        )

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_layers": {}}


def _first_near_the_best(logits: Array, num_legal: Array, gap: float) -> tuple[Array, Array]:
    """For each game, the first place whose logit is within `gap` of its best, and how many such there are."""
    starts = num_legal.cumsum() - num_legal
    is_near = logits >= np.repeat(np.maximum.reduceat(logits, starts) - gap, num_legal)
    counts = np.add.reduceat(is_near, starts, dtype=np.int64)
    return np.flatnonzero(is_near)[counts.cumsum() - counts] - starts, counts
