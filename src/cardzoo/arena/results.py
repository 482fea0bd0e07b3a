"""What a tournament found, and the files that keep it."""

import csv
import dataclasses
import itertools
import json
import platform
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rich.console import RenderableType

import cardzoo
from cardzoo.arena import ratings, report
from cardzoo.arena.blocks import Played
from cardzoo.arena.intervals import Interval
from cardzoo.arena.plan import Plan
from cardzoo.arena.records import Episode, write_records
from cardzoo.arena.scores import Score, margins_and_wins, score
from cardzoo.arena.seating import Matchup
from cardzoo.support.errors import CardzooError

RESULTS_FORMAT = 1
LIBRARIES = ("numpy", "numba", "scipy")
CSV_COLUMNS = (
    *("env_id", "options", "lineup", "episode", "seat", "agent"),
    *("points", "margin", "win", "cut_short"),
)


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


class Evaluation:
    """What `cardzoo.evaluate` returns. Printed, it is the command's report.

    Attributes:
        results: A `Result` for each ordered pair of agents, or for each seat of a mixed table.
        ranking: Each agent's `Rating`, best first.
        not_told_apart: A `Tie` for each pair whose difference may be luck.
        cut_short: The share of all deals that were blocked or capped.
        deals: The number of deals played.
        partial: Whether Ctrl-C stopped it short of the planned deals.
        seconds_a_decision: Each agent's name and mean time.
    """

    def __init__(self, plan: Plan, played: Played) -> None:
        self.plan, self.played = plan, played
        self.deals = len(played.totals)
        self.partial = self.deals < plan.deals
        self.labels = report.labels(plan.names)
        self.results = [self._result(matchup) for matchup in plan.seating.matchups]
        self.cut_short = float(played.cut_short.sum() / played.deals.sum())
        seconds = (played.seconds / played.decisions.clip(min=1)).tolist()
        self.seconds_a_decision = dict(zip(self.labels, seconds, strict=True))
        self._ratings, self._resampled = ratings.rate(
            plan.spec, plan.seating.lineups, played.totals, plan.env_seed
        )
        low, high = (ends.tolist() for ends in ratings.bounds(self._ratings, self._resampled))
        rated = map(Rating, self.labels, self._ratings.tolist(), zip(low, high, strict=True))
        self.ranking = sorted(rated, key=lambda each: -each.rating)
        self.not_told_apart = list(self._ties())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` writes. Only `seconds_a_decision` differs between two runs."""
        plan = self.plan
        return {
            "format": RESULTS_FORMAT,
            "env_id": plan.spec.game.env_id,
            "options": plan.spec.options_dict(),
            "seed": plan.seed,
            "env_seed": plan.env_seed,
            "deals": self.deals,
            "planned_deals": plan.deals,
            "partial": self.partial,
            "command": plan.command(self.deals),
            "agents": [
                {"name": name, "version": agent.name, "sha256": getattr(agent, "sha256", None)}
                for name, agent in zip(plan.names, plan.agents, strict=True)
            ],
            "versions": library_versions(),
            "results": [as_json(result) for result in self.results],
            "ranking": [as_json(rating) for rating in self.ranking],
            "not_told_apart": [as_json(tie) for tie in self.not_told_apart],
            "cut_short": self.cut_short,
            "seconds_a_decision": self.seconds_a_decision,
        }

    def write_json(self, path: str | Path) -> None:
        """Saves `to_dict()`. Like the other writers, it replaces an existing file."""
        write_json(path, self.to_dict())

    def write_csv(self, path: str | Path) -> None:
        """Saves a row for each episode and seat."""
        write_csv(path, self.csv_rows())

    def write_plot(self, path: str | Path) -> None:
        """Draws the cross table and the ranking, in the format that the file's suffix names."""
        from cardzoo.arena.plots import draw_tournament

        draw_tournament(self, path)

    def write_records(self, path: str | Path) -> None:
        """Saves `episodes()` for `cardzoo.read_records` and `cardzoo replay`."""
        write_records(path, self.episodes())

    def episodes(self) -> Iterator[Episode]:
        """Every episode, deal by deal. It needs `record=True`."""
        if not self.plan.record:
            raise CardzooError("the actions were not kept: evaluate with record=True")
        plan, env_seed = self.plan, self.plan.env_seed
        names = [tuple(plan.names[agent] for agent in lineup) for lineup in plan.seating.lineups]
        order = itertools.product(range(self.deals), enumerate(names))
        return (
            Episode(
                plan.spec,
                env_seed,
                deal,
                seated,
                tuple(actions.tolist()),
                tuple(self.played.totals[deal, lineup].tolist()),
            )
            for (deal, (lineup, seated)), actions in zip(order, self.played.actions, strict=True)
        )

    def csv_rows(self) -> Iterator[tuple[Any, ...]]:
        spec, played = self.plan.spec, self.played
        table = spec.game.env_id, " ".join(spec.flags()[1::2])
        names = [_as_text(label) for label in self.labels]
        for index, lineup in enumerate(self.plan.seating.lineups):
            totals = played.totals[:, index]
            columns = (totals, *margins_and_wins(spec, totals), played.cut_short[:, index])
            for deal, (*by_seat, cut_short) in enumerate(
                zip(*(each.tolist() for each in columns), strict=True)
            ):
                for seat, figures in enumerate(zip(*by_seat, strict=True)):
                    yield *table, index, deal, seat, names[lineup[seat]], *figures, cut_short

    def report(self) -> RenderableType:
        return report.tournament(self)

    def __str__(self) -> str:
        return report.as_text(self.report())

    __repr__ = __str__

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


def library_versions(names: Iterable[str] = LIBRARIES) -> dict[str, str]:
    libraries = {name: version(name) for name in names}
    return {"cardzoo": cardzoo.__version__, "python": platform.python_version(), **libraries}


def as_json(row: Any) -> dict[str, Any]:
    """A dataclass as JSON would read it back, with the names first."""
    fields = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in dataclasses.asdict(row).items()
    }
    return {key: fields[key] for key in ("agent", "opponent") if key in fields} | fields


def write_json(path: str | Path, content: dict[str, Any]) -> None:
    Path(path).write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_csv(path: str | Path, rows: Iterable[tuple[Any, ...]]) -> None:
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(itertools.chain([CSV_COLUMNS], rows))


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
