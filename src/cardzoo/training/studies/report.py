"""What a study found. A run is one sample, and all runs share the luck of the same deals."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text
from scipy import special

from cardzoo.envs.jit.structs import Array
from cardzoo.reports import terminal
from cardzoo.reports.latex import latex_table
from cardzoo.reports.pictures import format_of
from cardzoo.stats.intervals import TAIL, Interval
from cardzoo.stats.scores import Score
from cardzoo.support.files import write_whole
from cardzoo.tournament.results import as_json, library_versions
from cardzoo.training.runs.curves import Curve, draw_curves
from cardzoo.training.studies.runs import EVALUATION_SEED, Course, StudyRun

STUDY_FORMAT = 1

_HEADER = ("against", "config", "seeds", "margin in points", "win rate")


@dataclass(frozen=True)
class Mean:
    """A config's result against an opponent or, with `minus`, its lead over another config, seed by seed.

    One seed gives no interval: the `_ci` values are then None.
    """

    config: str
    minus: str | None
    opponent: str
    points: float
    points_ci: Interval | None
    win_rate: float
    win_rate_ci: Interval | None
    seeds: tuple[int, ...]
    points_by_seed: tuple[float, ...]
    win_rate_by_seed: tuple[float, ...]


@dataclass(frozen=True)
class Selected:
    """The figures are of the weights that a run had after `steps` of its `total_steps`; None if not known."""

    config: str
    seed: int
    steps: int | None
    total_steps: int


@dataclass(frozen=True)
class Failure:
    config: str
    seed: int
    cause: str


class Study:
    """What `cardzoo.study` returns. Printed, it is the command's report.

    Attributes:
        path: The study's folder. A run's is `path / config / f"seed-{seed}"`.
        results: A mean for each opponent and config.
        differences: A paired difference for each opponent and pair of configs.
        curves: A learning curve for each config whose runs `cardzoo.train` has measured.
        selected: For each run, the step whose weights were selected.
        failures: The runs that failed. No figure includes them.
    """

    def __init__(self, path: Path, runs: Sequence[StudyRun]) -> None:
        self.path, self._spec, self._deals = path, runs[0].spec, runs[0].deals
        self._configs = {run.name: run.settings() for run in runs}
        self._seeds = sorted({run.seed for run in runs})
        self.failures = [Failure(run.name, run.seed, run.failure) for run in runs if run.failure is not None]
        finished = {
            name: [run for run in runs if run.name == name and not run.unmet] for name in self._configs
        }
        courses = {
            name: {run.seed: course for run in its_runs if (course := run.course())}
            for name, its_runs in finished.items()
        }
        self.curves = [_curve(name, list(by_seed.values())) for name, by_seed in courses.items() if by_seed]
        self.selected = [
            Selected(name, seed, course.selected_steps, course.curve[-1][0])
            for name, by_seed in courses.items()
            for seed, course in by_seed.items()
        ]
        self.results: list[Mean] = []
        self.differences: list[Mean] = []
        for opponent in runs[0].yardsticks:
            figures = {
                name: {run.seed: _estimates(score) for run in its_runs if (score := run.score(opponent))}
                for name, its_runs in finished.items()
            }
            self.results += [_mean(name, None, opponent.name, own) for name, own in figures.items() if own]
            for (one, first), (other, second) in itertools.combinations(figures.items(), 2):
                if leads := {seed: _lead(first[seed], second[seed]) for seed in first if seed in second}:
                    self.differences.append(_mean(one, other, opponent.name, leads))

    def to_dict(self) -> dict[str, Any]:
        """What `study.json` holds."""
        return {
            "format": STUDY_FORMAT,
            "env_id": self._spec.game.env_id,
            "options": self._spec.options_dict(),
            "seeds": self._seeds,
            "deals": self._deals,
            "evaluation_seed": EVALUATION_SEED,
            "configs": self._configs,
            "versions": library_versions(),
        } | {
            part: [as_json(row) for row in getattr(self, part)]
            for part in ("results", "differences", "curves", "selected", "failures")
        }

    def report(self) -> RenderableType:
        parts: list[RenderableType] = [Text(self._heading(), style="bold")]
        for title, rows in self._sections():
            parts += terminal.section(title, terminal.grid(_HEADER, rows, names=2))
        if self.selected:
            header = ["config", "seed", "selected step", "last step"]
            parts += terminal.section(
                "Selected weights", terminal.grid(header, map(_selected_row, self.selected))
            )
        notes = [
            f"{each.config} and {each.minus} cannot be told apart by points against {each.opponent}."
            for each in self.differences
            if each.points_ci is not None and each.points_ci[0] <= 0 <= each.points_ci[1]
        ]
        if any(each.points_ci is None for each in (*self.results, *self.differences)):
            notes.append("An interval needs at least two seeds.")
        notes += self._cautions()
        return Group(*parts, *([Text(), *map(Text, notes)] if notes else []))

    def picture(self) -> bytes:
        """The learning curves with their bands, as a PNG file."""
        return draw_curves(self.curves, str(self._spec), "seeds")

    def write_plot(self, path: str | Path) -> None:
        """Draws the learning curves, in the format that the file's suffix names."""
        write_whole(path, draw_curves(self.curves, str(self._spec), "seeds", format_of(path)))

    def write_latex(self, path: str | Path) -> None:
        """Saves the means and the differences as LaTeX tables."""
        about = "\n".join([self._heading(), *(line.rstrip(".") for line in self._cautions(causes=False))])
        tables = [
            latex_table(f"{title}: {about}", _HEADER, rows, names=2) for title, rows in self._sections()
        ]
        write_whole(path, "\n".join(tables).encode())

    def _heading(self) -> str:
        unit = "matches" if self._spec.options.match else "deals"
        about = f"95% intervals over training seeds and {unit}"
        return f"{self._spec}\nEvery run on the same {self._deals:,} {unit}; {about}"

    def _sections(self) -> list[tuple[str, list[list[str]]]]:
        titled = (("Means", self.results), ("Differences, paired by seed", self.differences))
        return [(title, list(map(_row, means))) for title, means in titled if means]

    def _cautions(self, causes: bool = True) -> list[str]:
        untrained = [
            f"UNTRAINED: {each.config}, seed {each.seed}: the weights of step 0 were selected."
            for each in self.selected
            if each.steps == 0
        ]
        return untrained + [
            f"FAILED: {each.config}, seed {each.seed}" + f": {each.cause}" * causes for each in self.failures
        ]

    def __str__(self) -> str:
        return terminal.as_text(self.report())

    __repr__ = __str__


def _estimates(score: Score) -> Array:
    """Rows for points and wins: the figure, and how far its interval over deals reaches down and up."""
    both = (score.points, score.points_ci), (score.win_rate, score.win_rate_ci)
    return np.array([(figure, figure - low, high - figure) for figure, (low, high) in both])


def _lead(first: Array, second: Array) -> Array:
    """The `_estimates` of a difference. Shared deals make the two alike, so it errs on the wide side."""
    return np.column_stack([first[:, 0] - second[:, 0], np.hypot(first[:, 1:], second[:, :0:-1])])


def _interval(
    samples: Any, by_deals: Any = (0.0, 0.0), least: float = -math.inf, most: float = math.inf
) -> Interval | None:
    """Student's interval for the mean, widened by the luck of deals that the samples share."""
    if (count := len(samples)) < 2:
        return None
    mean, error = float(np.mean(samples)), float(np.std(samples, ddof=1)) / math.sqrt(count)
    below, above = np.hypot(float(special.stdtrit(count - 1, 1 - TAIL)) * error, by_deals).tolist()
    return max(mean - below, least), min(mean + above, most)


def _mean(config: str, minus: str | None, opponent: str, by_seed: dict[int, Array]) -> Mean:
    estimates = np.array(list(by_seed.values()))
    points, wins = estimates[..., 0].T.tolist()
    points_by_deals, wins_by_deals = estimates[..., 1:].mean(axis=0)
    return Mean(
        config,
        minus,
        opponent,
        points=float(np.mean(points)),
        points_ci=_interval(points, points_by_deals),
        win_rate=float(np.mean(wins)),
        win_rate_ci=_interval(wins, wins_by_deals, 0.0 if minus is None else -1.0, 1.0),
        seeds=tuple(by_seed),
        points_by_seed=tuple(points),
        win_rate_by_seed=tuple(wins),
    )


def _curve(config: str, courses: Sequence[Course]) -> Curve:
    """Runs are measured after different numbers of steps, so each is interpolated at common ones."""
    curves = [np.transpose(course.curve) for course in courses]
    end, count = min(steps[-1] for steps, _ in curves), max(len(steps) for steps, _ in curves)
    grid = np.linspace(0, end, count).round()
    points = np.transpose([np.interp(grid, *curve) for curve in curves])
    band = [list(interval) for samples in points if (interval := _interval(samples))]
    return Curve(
        config, courses[0].opponent, grid.astype(int).tolist(), points.mean(axis=1).tolist(), band or None
    )


def _selected_row(run: Selected) -> list[str]:
    selected = "unknown" if run.steps is None else f"{run.steps:,}"
    return [run.config, str(run.seed), selected, f"{run.total_steps:,}"]


def _row(mean: Mean) -> list[str]:
    points = terminal.with_interval(mean.points, mean.points_ci)
    wins = terminal.as_percent(mean.win_rate, mean.win_rate_ci, sign="" if mean.minus is None else "+")
    name = mean.config if mean.minus is None else f"{mean.config} - {mean.minus}"
    return [terminal.printable(mean.opponent), name, str(len(mean.seeds)), points, wins]
