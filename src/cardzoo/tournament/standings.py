"""A tournament's figures: each pair's result, the ranking, and what may be luck."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from cardzoo.agents.custom.text import COUNTS
from cardzoo.reports import terminal
from cardzoo.stats.intervals import Interval
from cardzoo.stats.played import Played
from cardzoo.stats.ratings import Ratings
from cardzoo.stats.scores import Score, score
from cardzoo.stats.seating import Matchup, Pairing
from cardzoo.tournament.plan import TournamentPlan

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
        deals: The number of deals that the figures cover.
        points: The mean margin an episode, in game points. A judge takes the luck out of it.
        plain_points: The same as the cards fell, with `plain_points_ci`.
        win_rate: The share of episodes won. A shared win is split equally.
        cut_short: The share of deals that were blocked or capped.
    """

    agent: str
    opponent: str
    partner: str | None
    agent_version: str
    opponent_version: str
    deals: int
    plain_points: float
    plain_points_ci: Interval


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


class Standings:
    """The figures of any pairings, each on its own number of deals. `Evaluation` describes them.

    Attributes:
        played: Each pairing's deals, from the first on.
        matchups: Who meets whom in each of `results`.
        repeatable: Whether a new tournament would give the same figures.
    """

    def __init__(
        self,
        plan: TournamentPlan,
        played: Mapping[Pairing, Played],
        partial: bool = False,
        repeatable: bool = True,
    ) -> None:
        self.plan, self.played, self.partial, self.repeatable = plan, played, partial, repeatable
        self.disqualified = list(plan.disqualified)
        self.deals = max(map(len, played.values()))
        self.labels = terminal.labels(plan.names)
        rows = sorted(self._rows(), key=lambda row: (row[0].agent, row[0].opponents))
        self.matchups, self.results = [row[0] for row in rows], [row[1] for row in rows]
        cut_short = sum(int(each.cut_short.sum()) for each in played.values())
        self.cut_short = cut_short / sum(int(each.deals.sum()) for each in played.values())

        count = len(plan.agents)
        self.decisions, self.seconds = np.zeros(count, np.int64), np.zeros(count)
        answers = np.zeros((count, len(COUNTS)), np.int64)
        for pairing, each in played.items():
            self.decisions[list(pairing.agents)] += each.decisions
            self.seconds[list(pairing.agents)] += each.seconds
            answers[list(pairing.agents)] += each.answers
        seconds = (self.seconds / self.decisions.clip(min=1)).tolist()
        self.seconds_a_decision = dict(zip(self.labels, seconds, strict=True))
        self.answers: Answers = {
            self.labels[owner]: dict(zip(COUNTS, answers[owner].tolist(), strict=True))
            for owner in plan.text_agents()
        }

        ratings = Ratings(plan.spec, played, self.labels, plan.env_seed, plan.until_decided)
        rated = (Rating(self.labels[agent], *ratings.of(agent)) for agent in ratings.agents)
        self.ranking = sorted(rated, key=lambda each: -each.rating)
        self.not_told_apart = list(self._ties(ratings))

    def _rows(self) -> Iterator[tuple[Matchup, Result]]:
        names, agents = self.plan.names, self.plan.agents
        spec, sequential = self.plan.spec, self.plan.until_decided
        for pairing, played in self.played.items():
            for matchup in map(pairing.among_all, pairing.seating.matchups):
                found = score(spec, played, matchup, sequential)
                plain = score(spec, played.without_gains(), matchup, sequential) if self.plan.judge else found
                result = Result(
                    **vars(found),
                    plain_points=plain.points,
                    plain_points_ci=plain.points_ci,
                    agent=names[matchup.agent],
                    opponent=",".join(names[each] for each in matchup.opponents),
                    partner=None if matchup.partner is None else names[matchup.partner],
                    agent_version=agents[matchup.agent].name,
                    opponent_version=",".join(agents[each].name for each in matchup.opponents),
                    deals=len(played),
                )
                yield matchup, result

    def _ties(self, ratings: Ratings) -> Iterator[Tie]:
        # By agent and opponent. A mixed table has no margin of one agent over one other.
        margins: dict[int, dict[int, Interval]] = defaultdict(dict)
        for each, row in zip(self.matchups, self.results, strict=True):
            if len(each.opponents) == 1:
                margins[each.agent][each.opponents[0]] = row.points_ci
        partners = {(each.agent, each.partner) for each in self.matchups}
        for one, other in itertools.combinations(ratings.agents, 2):
            behind, ahead = ratings.gap(one, other)
            by_points, by_rating = False, behind <= 0 <= ahead and (one, other) not in partners
            if other in margins[one]:
                forth = margins[one][other]
                back = margins[other].get(one, forth)  # a suite plays only one way round
                by_points = all(low <= 0 <= high for low, high in (forth, back))
                # A pair that stops on its margin has often too few deals for its ratings to part.
                by_rating &= not self.plan.until_decided
            elif common := margins[one].keys() & margins[other].keys():  # in a gauntlet
                by_points = by_rating = by_rating and all(
                    _overlap(margins[one][each], margins[other][each]) for each in common
                )
            if by := ("points",) * by_points + ("rating",) * by_rating:
                yield Tie((self.labels[one], self.labels[other]), by)


def _overlap(one: Interval, other: Interval) -> bool:
    return max(one[0], other[0]) <= min(one[1], other[1])
