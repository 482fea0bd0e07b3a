"""What a tournament found, and the files that keep it."""

import csv
import dataclasses
import itertools
import json
import platform
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rich.console import RenderableType

import cardzoo
from cardzoo.records.episodes import Episode
from cardzoo.reports import terminal, tournament
from cardzoo.stats.played import Played
from cardzoo.stats.scores import margins_and_wins
from cardzoo.stats.seating import Lineup
from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole
from cardzoo.tournament.entries import Disqualified
from cardzoo.tournament.standings import Rating, Result, Standings, Tie

__all__ = ["Disqualified", "Evaluation", "Rating", "Result", "Tie"]

RESULTS_FORMAT = 1
LIBRARIES = ("numpy", "numba", "scipy")
CSV_COLUMNS = (
    *("env_id", "options", "lineup", "episode", "seat", "agent"),
    *("points", "margin", "win", "cut_short"),
)


class Writable:
    """The files that are alike for a tournament and a suite."""

    to_dict: Callable[[], dict[str, Any]]
    csv_rows: Callable[[], Iterator[tuple[Any, ...]]]
    episodes: Callable[[], Iterator[Episode]]

    def write_json(self, path: str | Path) -> None:
        """Saves `to_dict()`. Like the other writers, it replaces an existing file."""
        write_json(path, self.to_dict())

    def write_csv(self, path: str | Path) -> None:
        """Saves a row for each episode and seat."""
        # A writer returns what its file's `write` does: here, the line's bytes.
        writer = csv.writer(SimpleNamespace(write=str.encode))
        write_whole(path, map(writer.writerow, itertools.chain([CSV_COLUMNS], self.csv_rows())))

    def write_records(self, path: str | Path) -> None:
        """Saves `episodes()` for `cardzoo.read_records` and `cardzoo replay`."""
        write_whole(path, (f"{episode.to_json()}\n".encode() for episode in self.episodes()))


class Evaluation(Standings, Writable):
    """What `cardzoo.evaluate` returns. Printed, it is the command's report.

    Attributes:
        results: A `Result` for each ordered pair of agents, or for each seat of a mixed table.
        ranking: Each agent's `Rating`, best first.
        not_told_apart: A `Tie` for each pair whose difference may be luck.
        disqualified: Each agent that is out, as `agent` and `reason`.
        cut_short: The share of all deals that were blocked or capped.
        deals: The most deals that any pair played.
        partial: Whether it was stopped short of the planned deals.
        answers: For each text agent, its `calls`, `unusable` answers, `timeouts` and `random_moves`.
        seconds_a_decision: Each agent's name and mean time.
    """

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
            "until_decided": plan.until_decided,
            "judge": plan.judge and {"version": plan.judge.agent.name, "worlds": plan.judge.worlds},
            "command": plan.command(self.deals if self.partial else plan.deals) if self.repeatable else None,
            "agents": plan.described_agents(),
            "versions": library_versions(),
            "results": [as_json(result) for result in self.results],
            "ranking": [as_json(rating) for rating in self.ranking],
            "not_told_apart": [as_json(tie) for tie in self.not_told_apart],
            "disqualified": [as_json(each) for each in self.disqualified],
            "cut_short": self.cut_short,
            "answers": self.answers,
            "seconds_a_decision": self.seconds_a_decision,
        }

    def write_plot(self, path: str | Path) -> None:
        """Draws the cross table and the ranking, in the format that the file's suffix names."""
        from cardzoo.reports.plots import draw_tournament

        draw_tournament(self, path)

    def write_latex(self, path: str | Path) -> None:
        """Saves the results and the ranking as LaTeX tables."""
        write_whole(path, tournament.for_latex(self).encode())

    def episodes(self) -> Iterator[Episode]:
        """Every episode, deal by deal; only once, where copies of an agent repeat it. Needs `record=True`."""
        if not self.plan.record:
            raise CardzooError("the actions were not kept: evaluate with record=True")
        return self._episodes()

    def _episodes(self) -> Iterator[Episode]:
        plan, original_of = self.plan, self.plan.originals()
        # Copies of one agent share a name, but two agents must not: reviews and data sets pick by it.
        marks = list(zip(plan.names, original_of, strict=True))
        firsts = [marks.index(mark) for mark in marks]
        called = [
            name if first == plan.names.index(name) else self.labels[first]
            for name, first in zip(plan.names, firsts, strict=True)
        ]
        lineups = list(self._lineups())
        names = [tuple(called[agent] for agent in lineup) for lineup, _, _ in lineups]
        originals = [tuple(original_of[agent] for agent in lineup) for lineup, _, _ in lineups]
        for deal in range(self.deals):
            seen = set()
            for seated, who, (_, played, column) in zip(names, originals, lineups, strict=True):
                if deal >= len(played):
                    continue
                place = deal * played.deals.shape[1] + column
                actions, replies = tuple(played.actions[place].tolist()), played.replies[place]
                if (mark := (who, actions, repr(replies))) not in seen:
                    seen.add(mark)
                    totals = tuple(played.totals[deal, column].tolist())
                    yield Episode(plan.spec, plan.env_seed, deal, seated, actions, totals, dict(replies))

    def csv_rows(self) -> Iterator[tuple[Any, ...]]:
        spec = self.plan.spec
        table = spec.game.env_id, " ".join(spec.flags()[1::2])
        names = [_as_text(label) for label in self.labels]
        for index, (lineup, played, column) in enumerate(self._lineups()):
            totals = played.totals[:, column]
            columns = (totals, *margins_and_wins(spec, totals), played.cut_short[:, column])
            for deal, (*by_seat, cut_short) in enumerate(
                zip(*(each.tolist() for each in columns), strict=True)
            ):
                for seat, figures in enumerate(zip(*by_seat, strict=True)):
                    yield *table, index, deal, seat, names[lineup[seat]], *figures, cut_short

    def _lineups(self) -> Iterator[tuple[Lineup, Played, int]]:
        """Each lineup, with its pairing's results and its place in them."""
        for pairing, played in self.played.items():
            for column, lineup in enumerate(pairing.seating.lineups):
                yield tuple(pairing.agents[each] for each in lineup), played, column

    def report(self) -> RenderableType:
        return tournament.for_terminal(self)

    def __str__(self) -> str:
        return terminal.as_text(self.report())

    __repr__ = __str__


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
    write_whole(path, f"{json.dumps(content, indent=2, allow_nan=False)}\n".encode())


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
