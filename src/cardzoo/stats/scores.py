"""From the seats' raw points to margins, wins and their intervals."""

from dataclasses import dataclass

import numpy as np

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.stats.intervals import Interval, margin_interval, share_interval
from cardzoo.stats.played import Played
from cardzoo.stats.seating import Matchup, sides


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


def points_interval(spec: Spec, margins: Array) -> Interval:
    rules = spec.game.rules
    deals = rules.max_deals(spec.options) if spec.options.match else 1
    return margin_interval(margins, rules.REWARD_SCALE, float(deals * rules.MAX_MARGIN))


def score(spec: Spec, played: Played, matchup: Matchup) -> Score:
    margins, wins = samples(spec, played, matchup)
    lineups = [lineup for lineup, _ in matchup.places]
    return Score(
        points=float(margins.mean(axis=1).mean()),
        points_ci=points_interval(spec, margins),
        win_rate=float(wins.mean(axis=1).mean()),
        win_rate_ci=share_interval(wins),
        cut_short=float(played.cut_short[:, lineups].sum() / played.deals[:, lineups].sum()),
    )
