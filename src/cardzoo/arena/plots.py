"""Results as pictures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from cardzoo.arena import report
from cardzoo.arena.intervals import Interval
from cardzoo.arena.scores import Score
from cardzoo.support.errors import CardzooError

if TYPE_CHECKING:
    from cardzoo.arena.results import Evaluation

FORMATS = sorted(set(FigureCanvasBase.get_supported_filetypes()) - {"pgf", "raw", "rgba"})
LONGEST_LABEL = 48
INCHES_A_LETTER = 0.08


def check_format(path: str | Path) -> None:
    if Path(path).suffix.lower().removeprefix(".") not in FORMATS:
        raise CardzooError(f"cannot draw {path}: its name must end in one of .{', .'.join(FORMATS)}")


def draw_tournament(evaluation: "Evaluation", path: str | Path) -> None:
    count = len(evaluation.labels)
    labels = 2 * INCHES_A_LETTER * max(len(_short(label)) for label in evaluation.labels)
    width = 1.5 * count + 1
    with _figure(report.heading(evaluation), (width + 4 + labels, 0.9 * count + 2.2), path) as figure:
        left, right = figure.subplots(1, 2, width_ratios=[width, 3.5])
        if evaluation.plan.table:
            _margins(left, list(zip(evaluation.labels, evaluation.results, strict=True)))
        else:
            _cross_table(left, evaluation)
        _intervals(right, [(each.agent, each.rating, each.rating_ci) for each in evaluation.ranking])
        right.set(title="Ranking", xlabel="Elo rating")


def draw_margins(title: str, rows: Sequence[tuple[str, Score]], path: str | Path) -> None:
    with _figure(title, (9, 0.35 * len(rows) + 2), path) as figure:
        _margins(figure.subplots(), rows)


@contextmanager
def _figure(title: str, inches: tuple[float, float], path: str | Path) -> Iterator[Figure]:
    check_format(path)
    # A name with dollar signs stays text.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(inches, dpi=150, layout="constrained")
        figure.suptitle(title, fontsize=10)
        yield figure
        figure.savefig(path)


def _cross_table(axes: Axes, evaluation: "Evaluation") -> None:
    labels = [_short(label) for label in evaluation.labels]
    margins = np.full((len(labels), len(labels)), np.nan)
    for matchup, result in zip(evaluation.plan.seating.matchups, evaluation.results, strict=True):
        row, column = matchup.agent, matchup.opponents[0]
        margins[row, column] = result.points
        text = report.points_text(result).replace(" ", "\n", 1) + f"\n{result.win_rate:.1%} wins"
        axes.text(column, row, text, ha="center", va="center", fontsize=9)
    # Only the pale middle of the colours, on which black text can be read.
    reach = 2 * max(np.nanmax(np.abs(margins)), 1)
    axes.imshow(margins, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
    axes.set_xticks(range(len(labels)), labels, rotation=20, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set_title("Margin in points, row against column")


def _margins(axes: Axes, rows: Sequence[tuple[str, Score]]) -> None:
    _intervals(axes, [(label, score.points, score.points_ci) for label, score in rows])
    axes.set_xlabel("Margin in points")


def _intervals(axes: Axes, rows: Sequence[tuple[str, float, Interval]]) -> None:
    labels, values, intervals = zip(*rows, strict=True)
    places = range(len(rows))
    axes.axvline(0, color="0.8", linewidth=1)
    axes.errorbar(values, places, xerr=np.abs(np.transpose(intervals) - values), fmt="o", capsize=4)
    axes.set_yticks(places, [_short(label) for label in labels])
    axes.set_ylim(len(rows) - 0.5, -0.5)


def _short(label: str) -> str:
    half = LONGEST_LABEL // 2
    return label if len(label) <= LONGEST_LABEL else f"{label[:half]}...{label[3 - half :]}"
