"""Trained networks, played through NumPy."""

import hashlib
from pathlib import Path

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.weights import SCALE, Weights, weights_file
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.threads import one_numpy_thread
from cardzoo.support.errors import CardzooError

# Rounding depends on the other games in the batch, and must not decide a move. Scores this close in float32
# are worked out again in float64, where the first of the tied actions is played.
CLOSE, TIED = 1e-3, 1e-11


class NetworkAgent(Agent):
    """Plays the action that its network scores highest, or with `sample` draws one by the scores."""

    explains = True

    def __init__(self, name: str, weights: Weights, sample: bool = False, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self.weights, self._sample = weights, sample
        self.independent = not sample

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

    def check(self, spec: Spec) -> None:
        self.weights.check_table(self.name, spec)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        tables = games.tables
        counts = tables["num_legal"][rows]
        places = np.zeros(len(rows), np.int64)
        if len(open_ := np.flatnonzero(counts > 1)):
            with one_numpy_thread():
                if self._sample:
                    places[open_] = draw(self.scores(games, rows[open_]), noise[open_] / MAX_KEY)
                else:
                    places[open_] = self._best_places(games, rows[open_])
        actions: Array = tables["legal"][rows, places].astype(np.int64)
        return actions

    def _best_places(self, games: Engine, rows: Array) -> Array:
        scores = self.scores(games, rows)
        places: Array = scores.argmax(axis=1)
        if len(close := np.flatnonzero(_near_the_best(scores, CLOSE).sum(axis=1) > 1)):
            places[close] = _near_the_best(self.scores(games, rows[close], np.float64), TIED).argmax(axis=1)
        return places

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        scores = self.scores(games, rows, np.float64)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        present = np.arange(scores.shape[1]) < games.tables["num_legal"][rows, None]
        probabilities = np.zeros((len(rows), games.spec.game.rules.NUM_ACTIONS))
        probabilities[games.masks(rows).view(np.bool_)] = (odds / odds.sum(axis=1, keepdims=True))[present]
        return probabilities

    def scores(self, games: Engine, rows: Array, dtype: type = np.float32) -> Array:
        """The logits of each game's legal actions, in ascending order of actions and padded with -inf."""
        observations, masks = games.observe(rows, games.movers(rows), self.weights.header.observation)
        counts = games.tables["num_legal"][rows]
        try:
            situation: Array = observations.astype(dtype, copy=False)
            if SCALE in self.weights.tensors:
                situation *= self.weights.tensors[SCALE]
            for weight, bias in self.weights.layers("trunk"):
                situation = self._activate(situation @ weight.T + bias)
            if self.weights.layers("scorer"):
                return padded(self._score_features(situation, games.action_features(rows), counts), counts)
            ((weight, bias),) = self.weights.layers("actions")
            return padded((situation @ weight.T + bias)[masks.view(np.bool_)], counts)
        except (ValueError, KeyError, IndexError):
            raise CardzooError(f"{self.name} is damaged: its layers do not fit {games.spec}") from None

    def _score_features(self, situation: Array, features: Array, counts: Array) -> Array:
        ((weight, bias),) = self.weights.layers("context")
        (first, first_bias), *others = self.weights.layers("scorer")
        hidden: Array = features.astype(situation.dtype, copy=False) @ first.T
        hidden += np.repeat(situation @ weight.T + (bias + first_bias), counts, axis=0)
        for weight, bias in others:
            hidden = self._activate(hidden) @ weight.T + bias
        return hidden[:, 0]

    def _activate(self, values: Array) -> Array:
        relu = self.weights.header.activation == "relu"
        activated: Array = np.maximum(values, 0, out=values) if relu else np.tanh(values, out=values)
        return activated


def _near_the_best(scores: Array, gap: float) -> Array:
    near: Array = scores >= scores.max(axis=1, keepdims=True) - gap
    return near


def padded(scores: Array, counts: Array) -> Array:
    """Scores that are listed game by game, as a row for each game."""
    present = np.arange(counts.max()) < counts[:, None]
    table = np.full(present.shape, -np.inf, scores.dtype)
    table[present] = scores
    return table


def draw(logits: Array, uniform: Array) -> Array:
    """A column of each row, drawn by the softmax of its logits."""
    cumulative = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1, dtype=np.float64)
    threshold = np.minimum(uniform, 1 - 1e-12) * cumulative[:, -1]
    columns: Array = (cumulative <= threshold[:, None]).sum(axis=1)
    return columns
