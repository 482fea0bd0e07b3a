"""Bradley-Terry ratings on the Elo scale, with bootstrap intervals."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from cardzoo.arena.intervals import TAIL
from cardzoo.arena.seating import Lineup, sides
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec

ELO = 400 / math.log(10)
HALF_A_DRAW = 0.5
RESAMPLES = 1000
# Beyond this many deals the bootstrap weighs groups of them, so that its cost does not grow.
MAX_GROUPS = 1000
MAX_NEWTON_STEPS = 200


def rate(spec: Spec, lineups: Sequence[Lineup], totals: Array, seed: int) -> tuple[Array, Array]:
    """Each agent's rating, and the ratings in each resample of the deals. Both average 0."""
    ahead = _times_ahead(spec, lineups, totals)
    overall = ahead.sum(axis=0)
    rng = np.random.default_rng(seed)
    # A Bayesian bootstrap. The prior draw is resampled too, at the weight of one deal: without that,
    # an agent that won every deal would win every resample, and get an interval of no width.
    resampled = np.tensordot(rng.standard_exponential((RESAMPLES, len(ahead))), ahead, axes=1)
    one_deal = np.maximum((overall + overall.T) / len(totals), 1)
    prior = one_deal * rng.standard_gamma(HALF_A_DRAW, resampled.shape)
    return fit(overall[None] + HALF_A_DRAW)[0], fit(resampled + prior)


def bounds(estimates: Array, resampled: Array) -> tuple[Array, Array]:
    low, high = np.quantile(resampled, [TAIL, 1 - TAIL], axis=0)
    return np.minimum(low, estimates), np.maximum(high, estimates)


def fit(ahead: Array) -> Array:
    """The likeliest ratings for each of a stack of tables of how often i finished ahead of j.

    Newton's method fits all the tables at once, where a library's optimiser would take them one by one.
    """
    identity = np.eye(ahead.shape[-1])
    ahead = ahead * (1 - identity)
    meetings = ahead + ahead.swapaxes(1, 2)
    strengths = np.zeros(ahead.shape[:2])
    for _ in range(MAX_NEWTON_STEPS):
        chance = expit(strengths[:, :, None] - strengths[:, None, :])
        gradient = (ahead - meetings * chance).sum(axis=2, keepdims=True)
        weights = meetings * chance * chance.swapaxes(1, 2)
        # Only differences matter. The added 1 pins the mean to 0.
        curvature = identity * weights.sum(axis=2, keepdims=True) - weights + 1
        step = np.linalg.solve(curvature, gradient)[..., 0]
        size = np.abs(step).max(axis=1, keepdims=True)
        strengths += step / np.maximum(size, 1)
        if size.max() < 1e-6:
            break
    return ELO * strengths


def _times_ahead(spec: Spec, lineups: Sequence[Lineup], totals: Array) -> Array:
    """By group of deals, agent and agent: how often one's side beat the other's. A tie counts half."""
    agents = 1 + max(map(max, lineups))
    groups = np.arange(len(totals)) % MAX_GROUPS
    ahead = np.zeros((min(len(totals), MAX_GROUPS), agents, agents))
    for index, lineup in enumerate(lineups):
        for ours, theirs in itertools.permutations(sides(spec), 2):
            lead = spec.game.rules.GAIN * (totals[:, index, ours[0]] - totals[:, index, theirs[0]])
            counts = np.bincount(groups, (np.sign(lead) + 1) / 2)
            for agent, other in {(lineup[seat], lineup[across]) for seat in ours for across in theirs}:
                if agent != other:
                    ahead[:, agent, other] += counts
    return ahead
