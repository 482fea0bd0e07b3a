"""The intervals, on made-up results whose true mean is known."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from cardzoo.stats.intervals import margin_interval, share_interval
from cardzoo.stats.ratings import ELO, fit

MARGINS = {
    "symmetric": (0, lambda rng, shape: rng.normal(0, 12, shape)),
    "skewed": (20, lambda rng, shape: rng.exponential(20, shape[:1])[:, None].repeat(2, axis=1)),
    "rare disasters": (24.6, lambda rng, shape: np.where(rng.random(shape) < 0.01, -15.0, 25.0)),
    "mostly alike": (0.3, lambda rng, shape: [-15, 15] + 10.0 * (rng.random((shape[0], 1)) < 0.03)),
}


def coverage(interval, draw, truth, deals):
    rng = np.random.default_rng(0)
    intervals = [interval(draw(rng, (deals, 2))) for _ in range(2000)]
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize("deals", [2, 10, 50, 1000])
@pytest.mark.parametrize("kind", MARGINS)
@pytest.mark.slow
def test_margin_intervals_cover_the_mean(kind, deals):
    truth, draw = MARGINS[kind]
    covered = coverage(lambda margins: margin_interval(margins, 10, 1000), draw, truth, deals)
    assert 0.93 <= covered <= (0.97 if deals == 1000 else 1)


@pytest.mark.parametrize("deals", [3, 50, 1000])
@pytest.mark.parametrize(
    ("rate", "rotations_agree"), [(0.5, False), (0.7, True), (0.98, False), (0.03, True)]
)
def test_win_rate_intervals_cover_the_rate(rate, rotations_agree, deals):
    def draw(rng, shape):
        wins = (rng.random(shape) < rate).astype(float)
        return wins[:, [0, 0]] if rotations_agree else wins

    assert 0.93 <= coverage(share_interval, draw, rate, deals) <= (0.97 if deals == 1000 else 1)


@pytest.mark.parametrize("deals", [2, 20, 1000])
def test_a_clean_sweep_gets_the_exact_binomial_interval_over_deals(deals):
    exact = stats.binomtest(deals, deals).proportion_ci()
    assert share_interval(np.ones((deals, 2))) == pytest.approx((exact.low, 1))
    assert share_interval(np.zeros((deals, 2))) == pytest.approx((0, 1 - exact.low))


def test_one_deal_rules_nothing_out():
    assert margin_interval(np.array([[30.0, 31.0]]), 10, 70) == (-70, 70)
    assert share_interval(np.ones((1, 2))) == (0, 1)


def test_ratings_are_the_most_likely_ones_even_for_lopsided_results():
    ahead = 0.5 + np.array([[0, 900, 1000, 1000], [100, 0, 640, 1000], [0, 360, 0, 997], [0, 0, 3, 0]])

    def surprise(strengths):
        return -(ahead * special.log_expit(strengths[:, None] - strengths)).sum()

    best = optimize.minimize(surprise, np.zeros(4)).x
    assert fit(ahead[None])[0] == pytest.approx(ELO * (best - best.mean()), abs=0.5)
