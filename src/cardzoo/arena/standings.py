"""A tournament's figures: each pair's result, the ranking, and what may be luck."""

from collections.abc import Iterator
from dataclasses import dataclass

from cardzoo.agents.text import COUNTS
from cardzoo.arena import ratings, report
from cardzoo.arena.blocks import Played
from cardzoo.arena.intervals import Interval
from cardzoo.arena.plan import TournamentPlan
from cardzoo.arena.scores import Score, score
from cardzoo.arena.seating import Matchup
from cardzoo.envs.core.records import Array

Answers = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Result(Score):
    """How an agent fared against an opponent. `points_ci` and `win_rate_ci` are 95% intervals, `(low, high)`.

    Attributes:
        agent: The agent in one seat or team, as it was named.
        opponent: The agent in all other seats. At a mixed table, the other sides' agents with commas between.
        partner: The agent's partner at a mixed table of teams, or else None.
        agent_version: The agent's name with its version, such as "heuristic-v0".
        opponent_version: The same for the opponent.
        points: The mean margin an episode, in game points.
        win_rate: The share of episodes won. A shared win is split equally.
        cut_short: The share of deals that were blocked or capped.
    """

    agent: str
    opponent: str
    partner: str | None
    agent_version: str
    opponent_version: str


@dataclass(frozen=True)
class Rating:
    """An agent's strength on the Elo scale, on which the field's mean is 0, and its 95% interval."""

    agent: str
    rating: float
    rating_ci: Interval


@dataclass(frozen=True)
class Tie:
    """Two agents that these deals cannot tell apart by "points", by "rating" or by either."""

    agents: tuple[str, str]
    by: tuple[str, ...]


def count_answers(plan: TournamentPlan, answers: Array) -> Answers:
    """Each text agent's counts, by its label."""
    labels = report.labels(plan.names)
    return {
        labels[owner]: dict(zip(COUNTS, answers[owner].tolist(), strict=True)) for owner in plan.text_agents()
    }


class Standings:
    """The figures of the deals that were played. `Evaluation` describes them, and adds the files."""

    def __init__(self, plan: TournamentPlan, played: Played) -> None:
        self.plan, self.played = plan, played
        self.deals = len(played.totals)
        self.partial = self.deals < plan.deals
        self.labels = report.labels(plan.names)
        self.results = [self._result(matchup) for matchup in plan.seating.matchups]
        self.cut_short = float(played.cut_short.sum() / played.deals.sum())
        seconds = (played.seconds / played.decisions.clip(min=1)).tolist()
        self.seconds_a_decision = dict(zip(self.labels, seconds, strict=True))
        self.answers = count_answers(plan, played.answers)
        self._ratings, self._resampled = ratings.rate(
            plan.spec, plan.seating.lineups, played.totals, plan.env_seed
        )
        low, high = (ends.tolist() for ends in ratings.bounds(self._ratings, self._resampled))
        rated = map(Rating, self.labels, self._ratings.tolist(), zip(low, high, strict=True))
        self.ranking = sorted(rated, key=lambda each: -each.rating)
        self.not_told_apart = list(self._ties())

    def _result(self, matchup: Matchup) -> Result:
        names, agents = self.plan.names, self.plan.agents
        return Result(
            **vars(score(self.plan.spec, self.played, matchup)),
            agent=names[matchup.agent],
            opponent=",".join(names[each] for each in matchup.opponents),
            partner=None if matchup.partner is None else names[matchup.partner],
            agent_version=agents[matchup.agent].name,
            opponent_version=",".join(agents[each].name for each in matchup.opponents),
        )

    def _ties(self) -> Iterator[Tie]:
        matchups = self.plan.seating.matchups
        margins = {
            (each.agent, *each.opponents): row.points_ci
            for each, row in zip(matchups, self.results, strict=True)
        }
        met = {(each.agent, other) for each in matchups for other in each.opponents if each.agent < other}
        for one, other in sorted(met):
            # A mixed table has no margin of one agent over one other.
            leads = [margins[pair] for pair in ((one, other), (other, one)) if pair in margins]
            gap = ratings.bounds(
                self._ratings[one] - self._ratings[other], self._resampled[:, one] - self._resampled[:, other]
            )
            unsure = {
                "points": bool(leads) and all(low <= 0 <= high for low, high in leads),
                "rating": gap[0] <= 0 <= gap[1],
            }
            if by := tuple(measure for measure, holds in unsure.items() if holds):
                yield Tie((self.labels[one], self.labels[other]), by)
