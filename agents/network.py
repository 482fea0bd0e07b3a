"""Trained networks, played through NumPy."""

import hashlib
from pathlib import Path

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.layers import Layers
from cardzoo.agents.weights import Weights, weights_file
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.threads import one_numpy_thread
from cardzoo.support.errors import CardzooError

# Rounding depends on the other games in the batch, and must not decide a move. Logits this close in float32
# are worked out again in float64, where the first of the tied actions is played.
CLOSE, TIED = 1e-3, 1e-11
# So many games pass through the layers at once: few enough for the cache, and enough to hide Python's time.
CHUNK = 512


class NetworkAgent(Agent):
    """Plays the action that its network scores highest, or with `sample` draws one by the scores."""

    explains = True

    def __init__(self, name: str, weights: Weights, sample: bool = False, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self.weights, self._sample = weights, sample
        self.independent = not sample
        self._layers: dict[type, Layers] = {}

    @classmethod
    def load(cls, path: str | Path, sample: bool = False, seed: int | None = None) -> "NetworkAgent":
        if (weights := Weights.read(path)).header.model is not None:
            raise CardzooError(
                f"{path} holds a network of its own, {weights.header.model}, and loading that runs its code; "
                f"if you trust it, write {'sample:' * sample}torch:{path}"
            )
        agent = cls(f"sample:{path}" if sample else str(path), weights, sample, seed)
        agent.sha256 = hashlib.sha256(weights_file(path).read_bytes()).hexdigest()
        return agent

    def makeup(self) -> tuple[object, ...]:
        return self.weights.header.activation, sorted(self.weights.tensors.items()), self._sample

    def check(self, spec: Spec) -> None:
        self.weights.check_table(self.name, spec)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        num_legal = games.tables["num_legal"][rows]
        places = np.zeros(len(rows), np.int64)
        if len(open_ := np.flatnonzero(num_legal > 1)):
            with one_numpy_thread():
                if self._sample:
                    logits = padded(self._logits(games, rows[open_], np.float32), num_legal[open_])
                    places[open_] = draw(logits, noise[open_] / MAX_KEY)
                else:
                    places[open_] = self._best_places(games, rows[open_], num_legal[open_])
        actions: Array = games.tables["legal"][rows, places].astype(np.int64)
        return actions

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        num_legal = games.tables["num_legal"][rows]
        with one_numpy_thread():
            logits = padded(self._logits(games, rows, np.float64), num_legal)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities = np.zeros((len(rows), games.spec.game.rules.NUM_ACTIONS))
        probabilities[games.masks(rows).view(np.bool_)] = (odds / odds.sum(axis=1, keepdims=True))[
            logits > -np.inf
        ]
        return probabilities

    def _best_places(self, games: Engine, rows: Array, num_legal: Array) -> Array:
        places, rivals = _first_near_the_best(self._logits(games, rows, np.float32), num_legal, CLOSE)
        if len(close := np.flatnonzero(rivals > 1)):
            exact = self._logits(games, rows[close], np.float64)
            places[close], _ = _first_near_the_best(exact, num_legal[close], TIED)
        return places

    def _logits(self, games: Engine, rows: Array, dtype: type) -> Array:
        """One for each legal action, game by game and in ascending order of actions."""
        try:
            if dtype not in self._layers:
                self._layers[dtype] = Layers(self.weights, dtype)
            chunks = (rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK))
            logits = np.concatenate([self._forward(self._layers[dtype], games, chunk) for chunk in chunks])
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


def padded(logits: Array, num_legal: Array) -> Array:
    """Logits that are listed game by game, as a row for each game."""
    present = np.arange(num_legal.max()) < num_legal[:, None]
    rows = np.full(present.shape, -np.inf, logits.dtype)
    rows[present] = logits
    return rows


def draw(logits: Array, uniform: Array) -> Array:
    """A column of each row, drawn by the softmax of its logits."""
    cumulative = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1, dtype=np.float64)
    threshold = np.minimum(uniform, 1 - 1e-12) * cumulative[:, -1]
    columns: Array = (cumulative <= threshold[:, None]).sum(axis=1)
    return columns
