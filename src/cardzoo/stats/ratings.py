"""Bradley-Terry ratings on the Elo scale, with bootstrap intervals."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.special import expit

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine.threads import one_numpy_thread
from cardzoo.envs.jit.structs import Array
from cardzoo.stats.intervals import TAIL, Interval, bootstrap_stretch, sequential_tail
from cardzoo.stats.played import Played
from cardzoo.stats.seating import Pairing, sides

ELO = 400 / math.log(10)
HALF_A_DRAW = 0.5
RESAMPLES = 1000
# Beyond this many deals the bootstrap weighs groups of them, so that its cost does not grow.
MAX_GROUPS = 1000
CELLS_AT_ONCE = 2_000_000  # of the resamples' tables, which bounds the memory
MAX_NEWTON_STEPS = 200


class Ratings:
    """Of the `agents` in those pairings. They average 0. `sequential`: play stopped on evidence."""

    def __init__(
        self,
        spec: Spec,
        played: Mapping[Pairing, Played],
        labels: Sequence[str],
        seed: int,
        sequential: bool = False,
    ) -> None:
        self.agents = sorted({agent for pairing in played for agent in pairing.agents})
        # By label, so that the order in which they were entered does not change the bootstrap's draws.
        self._places = {agent: at for at, agent in enumerate(sorted(self.agents, key=labels.__getitem__))}
        count, groups = len(self.agents), min(max(map(len, played.values())), MAX_GROUPS)
        ahead, deals = np.zeros((count, count, groups), np.float32), np.zeros((count, count))
        for pairing, each in played.items():
            places = [self._places[agent] for agent in pairing.agents]
            deals[np.ix_(places, places)] = len(each)
            for agent, other, times in _times_ahead(spec, pairing, each.totals):
                ahead[places[agent], places[other], : len(times)] += times
        overall = ahead.sum(axis=2, dtype=np.float64)
        with one_numpy_thread():
            self._ratings = fit((overall + HALF_A_DRAW * (deals > 0))[None])[0]
            one_deal = np.maximum((overall + overall.T) / deals.clip(min=1), 1) * (deals > 0)
            resampled = np.concatenate(list(self._resamples(ahead, one_deal, seed)))
        self._errors = (resampled - self._ratings).T.copy()
        fewest = [int(row[row > 0].min()) for row in deals]
        self._stretch = [
            bootstrap_stretch(each, sequential_tail(each) if sequential else TAIL) for each in fewest
        ]

    def of(self, agent: int) -> tuple[float, Interval]:
        place = self._places[agent]
        rating = float(self._ratings[place])
        return rating, _around(rating, self._errors[place], self._stretch[place])

    def gap(self, agent: int, other: int) -> Interval:
        """For the first one's rating minus the other's."""
        one, two = self._places[agent], self._places[other]
        gap, errors = float(self._ratings[one] - self._ratings[two]), self._errors[one] - self._errors[two]
        return _around(gap, errors, max(self._stretch[one], self._stretch[two]))

    def _resamples(self, ahead: Array, one_deal: Array, seed: int) -> Iterator[Array]:
        """A Bayesian bootstrap, in which a deal has the same weight in every pairing.

        The prior draw is resampled too, at the weight of one deal: without that, an agent that won every deal
        would win every resample, and get an interval of no width.
        """
        rng = np.random.default_rng(seed)
        weights = rng.standard_exponential((RESAMPLES, ahead.shape[2])).astype(np.float32)
        for some in np.array_split(weights, math.ceil(RESAMPLES * one_deal.size / CELLS_AT_ONCE)):
            tables = np.tensordot(some, ahead, axes=(1, 2))
            yield fit(tables + one_deal * rng.standard_gamma(HALF_A_DRAW, tables.shape), self._ratings)


def _around(estimate: float, errors: Array, stretch: float) -> Interval:
    below, above = np.quantile(errors, [TAIL, 1 - TAIL]).tolist()
    return estimate + stretch * min(below, 0.0), estimate + stretch * max(above, 0.0)


def fit(ahead: Array, guess: Array | float = 0.0) -> Array:
    """The likeliest ratings for each of a stack of tables of how often i finished ahead of j.

    Newton's method fits all the tables at once, where a library's optimiser would take them one by one.
    """
    identity = np.eye(ahead.shape[-1])
    ahead = ahead * (1 - identity)
    meetings = ahead + ahead.swapaxes(1, 2)
    strengths = np.zeros(ahead.shape[:2]) + guess / ELO
    for _ in range(MAX_NEWTON_STEPS):
        chance = expit(strengths[:, :, None] - strengths[:, None, :])
        gradient = (ahead - meetings * chance).sum(axis=2, keepdims=True)
        weights = meetings * chance * chance.swapaxes(1, 2)
        # Only differences matter. The added 1 pins the mean to 0.
        curvature = identity * weights.sum(axis=2, keepdims=True) - weights + 1
        step = np.linalg.solve(curvature, gradient)[..., 0]
        size = np.abs(step).max(axis=1, keepdims=True)
        strengths += step / np.maximum(size, 1)
        if size.max() < 1e-3:  # the next step would be about its square
            break
    return ELO * strengths


def _times_ahead(spec: Spec, pairing: Pairing, totals: Array) -> Iterator[tuple[int, int, Array]]:
    """Two agents, and by group of deals how often the first one's side beat the other's. A tie is a half."""
    groups = np.arange(len(totals)) % MAX_GROUPS
    for index, lineup in enumerate(pairing.seating.lineups):
        for ours, theirs in itertools.permutations(sides(spec), 2):
            for agent, other in {(lineup[seat], lineup[across]) for seat in ours for across in theirs}:
                if agent != other:
                    lead = spec.game.rules.GAIN * (totals[:, index, ours[0]] - totals[:, index, theirs[0]])
                    yield agent, other, np.bincount(groups, (np.sign(lead) + 1) / 2)
