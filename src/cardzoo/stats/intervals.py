"""95% intervals that stay honest on few deals, skewed margins and clean sweeps.

Those of a tournament take an array by deal and rotation, and treat one deal's rotations as one sample.
"""

import functools
import math

import numpy as np
from scipy import optimize, special

from cardzoo.envs.jit.structs import Array

Interval = tuple[float, float]

TAIL = 0.025
# The mixture's variance that makes a confidence sequence tightest near 100 deals.
_MIXTURE = 0.08


def sequential_tail(count: int) -> float:
    """The tail at which intervals hold at all numbers of samples together, and so wherever play stops.

    It is that of the normal mixture's boundary (Waudby-Smith and others, arXiv 2103.06476).
    """
    growth = count * _MIXTURE + 1
    return float(special.ndtr(-math.sqrt(growth / (growth - 1) * math.log(growth / (2 * TAIL) ** 2))))


def margin_interval(margins: Array, usual: float, most: float, tail: float = TAIL) -> Interval:
    """For the mean margin, in a game where a margin of `usual` is nothing special and `most` the largest."""
    samples = margins.mean(axis=1)
    count, mean = len(samples), float(samples.mean())
    if count < 2:
        return -most, most
    error = float(samples.std(ddof=1)) / math.sqrt(count)
    t = _student(count, tail)
    # Student's interval falls short on the side of a long tail, by Johnson's term. Few deals can hide such
    # a tail, so each side allows for one standard error more skew than was seen.
    skew = float(np.mean(((samples - mean) / samples.std()) ** 3)) if error > 0 else 0.0
    doubt, johnson = math.sqrt(6 / count), (2 * _normal(tail) ** 2 + 1) / (6 * math.sqrt(count))
    reaches = (error * (t + johnson * max(lean + doubt, 0.0)) for lean in (-skew, skew))
    # The rule of three: what did not happen in n deals may still happen in about 3 of n.
    unseen = (1 - (2 * tail) ** (1 / count)) * max(usual, math.sqrt(np.mean(margins**2)))
    below, above = (max(reach, unseen) for reach in reaches)
    return max(mean - below, -most), min(mean + above, most)


def around(mean: float, error: float, count: int) -> Interval:
    """Student's interval, for a mean of `count` values with that standard error."""
    reach = _student(count) * error
    return mean - reach, mean + reach


def bootstrap_stretch(count: int, tail: float = TAIL) -> float:
    """What a Bayesian bootstrap's 95% interval lacks to be Student's: on few samples it is too short."""
    count = max(count, 2)
    return math.sqrt((count + 1) / (count - 1)) * _student(count, tail) / _normal(TAIL)


def share_interval(shares: Array, tail: float = TAIL) -> Interval:
    """For a win rate: the mid-p binomial interval at Korn and Graubard's effective sample size."""
    samples = shares.mean(axis=1)
    count, mean = len(samples), float(samples.mean())
    if count < 2:
        return 0.0, 1.0
    spread = mean * (1 - mean)
    # Deals that all came out alike do not prove that every deal would.
    squares = max(float(samples.var()) * count, 2 * spread)
    doubt = (_normal(tail) / _student(count, tail)) ** 2
    trials = spread * count * (count - 1) / squares * doubt if spread > 0 else count
    # No result may promise more than winning, or losing, every deal would.
    sweep = float(tail ** (1 / count))
    low, high = _lowest_rate(mean, trials, tail), 1 - _lowest_rate(1 - mean, trials, tail)
    return min(low, sweep, mean), max(high, 1 - sweep, mean)


@functools.lru_cache(maxsize=100_000)  # a large field has many pairs with the same wins
def _lowest_rate(seen: float, trials: float, tail: float) -> float:
    """The rate at which a result like this one or better has the chance `tail`, a tie counting half."""
    if seen == 0:
        return 0.0
    wins, losses = seen * trials, (1 - seen) * trials

    def excess(rate: float) -> float:
        more = special.betainc(wins + 1, losses, rate) if losses > 0 else 0.0
        return float(special.betainc(wins, losses + 1, rate) + more) / 2 - tail

    return float(optimize.brentq(excess, 0.0, 1.0))


def _student(count: int, tail: float = TAIL) -> float:
    return float(special.stdtrit(count - 1, 1 - tail))


def _normal(tail: float) -> float:
    return float(special.ndtri(1 - tail))
