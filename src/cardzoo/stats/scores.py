"""From the seats' raw points to margins, wins and their intervals."""

from dataclasses import dataclass

import numpy as np

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.stats.intervals import TAIL, Interval, margin_interval, sequential_tail, share_interval
from cardzoo.stats.played import Played
from cardzoo.stats.seating import Matchup, Seating, sides

DEALS_OF_DOUBT = 3  # a weight that is fitted to so many deals counts by half


@dataclass(frozen=True)
class Score:
    """How one agent fared in one company.

    Attributes:
        points: The mean margin an episode, in game points.
        win_rate: The share of episodes won. A shared win is split equally.
        cut_short: The share of deals that were blocked or capped.
    """

    points: float
    points_ci: Interval
    win_rate: float
    win_rate_ci: Interval
    cut_short: float


def margins_and_wins(spec: Spec, totals: Array) -> tuple[Array, Array]:
    """Each seat's margin and share of the win, from points whose last axis is the seat."""
    count = len(sides(spec))
    gains = spec.game.rules.GAIN * totals[..., :count].astype(np.float64)
    margins = (count * gains - gains.sum(axis=-1, keepdims=True)) / (count - 1) + 0.0  # never -0.0
    best = gains == gains.max(axis=-1, keepdims=True)
    side_of = np.arange(spec.players) % count
    return margins[..., side_of], (best / best.sum(axis=-1, keepdims=True))[..., side_of]


def samples(spec: Spec, played: Played, matchup: Matchup) -> tuple[Array, Array]:
    """The agent's margins and shares of the win, by deal and rotation."""
    margins, wins = np.empty((2, len(played.totals), len(matchup.places)))
    for turn, (lineup, seat) in enumerate(matchup.places):
        by_seat = margins_and_wins(spec, played.totals[:, lineup])
        margins[:, turn], wins[:, turn] = (values[:, seat] for values in by_seat)
    return margins, wins


def judged_margins(margins: Array, played: Played, matchup: Matchup) -> Array:
    """The margins by deal, with as much of the luck taken out as the judge can. Without one, as they are.

    What the moves gained over the judge's is one estimate, and the plain margin is another. Their difference
    is luck of mean 0, and serves as a control variate. Each deal's weight is fitted to the deals before it
    alone, so the mean stays unbiased, and further deals change no earlier one.
    """
    if not played.gains.size:
        return margins
    gains = np.mean([played.gains[:, lineup, seat] for lineup, seat in matchup.places], axis=0)
    luck, earlier = margins.mean(axis=1) - gains, np.arange(len(gains))

    def before(values: Array) -> Array:
        return np.concatenate([[0.0], values.cumsum()[:-1]])

    covariance = before(gains * luck) - before(gains) * before(luck) / earlier.clip(min=1)
    weights = (-covariance / before(luck**2).clip(min=1e-9)).clip(0, 1) * earlier / (earlier + DEALS_OF_DOUBT)
    blended: Array = gains + weights * luck
    return blended[:, None]


def points_interval(spec: Spec, margins: Array, tail: float = TAIL) -> Interval:
    rules = spec.game.rules
    deals = rules.max_deals(spec.options) if spec.options.match else 1
    return margin_interval(margins, rules.REWARD_SCALE, float(deals * rules.MAX_MARGIN), tail)


def score(spec: Spec, played: Played, matchup: Matchup, sequential: bool = False) -> Score:
    """`sequential`: the intervals hold although the number of deals depended on their outcomes."""
    margins, wins = samples(spec, played, matchup)
    margins, tail = (
        judged_margins(margins, played, matchup),
        sequential_tail(len(played)) if sequential else TAIL,
    )
    lineups = [lineup for lineup, _ in matchup.places]
    return Score(
        points=float(margins.mean(axis=1).mean()),
        points_ci=points_interval(spec, margins, tail),
        win_rate=float(wins.mean(axis=1).mean()),
        win_rate_ci=share_interval(wins, tail),
        cut_short=float(played.cut_short[:, lineups].sum() / played.deals[:, lineups].sum()),
    )


def is_decided(spec: Spec, played: Played, seating: Seating) -> bool:
    """Whether no margin's interval holds 0. With three or more sides, a pair has two different margins."""
    intervals = (score(spec, played, matchup, sequential=True).points_ci for matchup in seating.matchups)
    return not any(low <= 0 <= high for low, high in intervals)
