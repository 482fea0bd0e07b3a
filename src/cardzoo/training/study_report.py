"""What a study found. A run is one sample, so every interval here is over training seeds."""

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

from cardzoo.arena import report
from cardzoo.arena.intervals import TAIL, Interval
from cardzoo.arena.results import as_json, library_versions
from cardzoo.training.curves import Curve, picture
from cardzoo.training.study_runs import EVALUATION_SEED, StudyRun

STUDY_FORMAT = 1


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
        curves: A learning curve for each config.
        failures: The runs that failed. No figure includes them.
    """

    def __init__(self, path: Path, runs: Sequence[StudyRun]) -> None:
        self.path, self._spec, self._deals = path, runs[0].plan.spec, runs[0].deals
        self._plans = {run.config: run.plan for run in runs}
        self._seeds = sorted({run.plan.settings.seed for run in runs})
        self.failures = [
            Failure(run.config, run.plan.settings.seed, run.failure)
            for run in runs
            if run.failure is not None
        ]
        finished = {
            name: [run for run in runs if run.config == name and not run.unmet] for name in self._plans
        }
        self.curves = [_curve(its_runs) for its_runs in finished.values() if its_runs]
        self.results: list[Mean] = []
        self.differences: list[Mean] = []
        for opponent in runs[0].yardsticks:
            figures = {
                name: {
                    run.plan.settings.seed: np.array([score.points, score.win_rate])
                    for run in its_runs
                    if (score := run.score(opponent))
                }
                for name, its_runs in finished.items()
            }
            self.results += [_mean(name, None, opponent.name, own) for name, own in figures.items() if own]
            for (one, first), (other, second) in itertools.combinations(figures.items(), 2):
                if leads := {seed: first[seed] - second[seed] for seed in first if seed in second}:
                    self.differences.append(_mean(one, other, opponent.name, leads))

    def to_dict(self) -> dict[str, Any]:
        """What `study.json` holds."""
        configs = {name: plan.as_config() for name, plan in self._plans.items()}
        return {
            "format": STUDY_FORMAT,
            "env_id": self._spec.game.env_id,
            "options": self._spec.options_dict(),
            "seeds": self._seeds,
            "deals": self._deals,
            "evaluation_seed": EVALUATION_SEED,
            "configs": {
                name: {key: own[key] for key in own if key != "seed"} for name, own in configs.items()
            },
            "versions": library_versions(),
        } | {
            part: [as_json(row) for row in getattr(self, part)]
            for part in ("results", "differences", "curves", "failures")
        }

    def report(self) -> RenderableType:
        unit = "matches" if self._spec.options.match else "deals"
        heading = (
            f"{self._spec}\nEvery run on the same {self._deals:,} {unit}; 95% intervals over training seeds"
        )
        parts: list[RenderableType] = [Text(heading, style="bold")]
        for title, means in (("Means", self.results), ("Differences, paired by seed", self.differences)):
            if means:
                header = ["against", "config", "seeds", "margin in points", "win rate"]
                parts += report.section(title, report.table(header, map(_row, means), names=2))
        notes = [
            f"{each.config} and {each.minus} cannot be told apart by points against {each.opponent}."
            for each in self.differences
            if each.points_ci is not None and each.points_ci[0] <= 0 <= each.points_ci[1]
        ]
        if any(each.points_ci is None for each in (*self.results, *self.differences)):
            notes.append("An interval needs at least two seeds.")
        notes += [f"FAILED: {each.config}, seed {each.seed}: {each.cause}" for each in self.failures]
        return Group(*parts, *([Text(), *map(Text, notes)] if notes else []))

    def picture(self) -> bytes:
        """The learning curves with their bands, as a PNG file."""
        return picture(self.curves, str(self._spec), "seeds")

    def __str__(self) -> str:
        return report.as_text(self.report())

    __repr__ = __str__


def _interval(samples: Any, least: float = -math.inf, most: float = math.inf) -> Interval | None:
    """Student's interval for the mean."""
    if (count := len(samples)) < 2:
        return None
    mean, error = float(np.mean(samples)), float(np.std(samples, ddof=1)) / math.sqrt(count)
    reach = float(special.stdtrit(count - 1, 1 - TAIL)) * error
    return max(mean - reach, least), min(mean + reach, most)


def _mean(config: str, minus: str | None, opponent: str, by_seed: dict[int, Any]) -> Mean:
    points, wins = np.transpose(list(by_seed.values())).tolist()
    return Mean(
        config,
        minus,
        opponent,
        points=float(np.mean(points)),
        points_ci=_interval(points),
        win_rate=float(np.mean(wins)),
        win_rate_ci=_interval(wins, 0.0 if minus is None else -1.0, 1.0),
        seeds=tuple(by_seed),
        points_by_seed=tuple(points),
        win_rate_by_seed=tuple(wins),
    )


def _curve(runs: Sequence[StudyRun]) -> Curve:
    """Runs are measured after different numbers of steps, so each is interpolated at common ones."""
    curves = [np.transpose(run.result.curve) for run in runs if run.result is not None]
    end, count = min(steps[-1] for steps, _ in curves), max(len(steps) for steps, _ in curves)
    grid = np.linspace(0, end, count).round()
    points = np.transpose([np.interp(grid, *curve) for curve in curves])
    band = [list(interval) for samples in points if (interval := _interval(samples))]
    first = runs[0]
    return Curve(
        first.config,
        first.opponent.name,
        grid.astype(int).tolist(),
        points.mean(axis=1).tolist(),
        band or None,
    )


def _row(mean: Mean) -> list[str]:
    points = report.with_interval(mean.points, mean.points_ci)
    wins = report.as_percent(mean.win_rate, mean.win_rate_ci, sign="" if mean.minus is None else "+")
    name = mean.config if mean.minus is None else f"{mean.config} - {mean.minus}"
    return [report.printable(mean.opponent), name, str(len(mean.seeds)), points, wins]
