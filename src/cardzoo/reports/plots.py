"""Results as pictures."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cardzoo.reports import terminal
from cardzoo.reports.pictures import format_of, picture
from cardzoo.reports.tournament import heading
from cardzoo.stats.intervals import Interval
from cardzoo.stats.scores import Score
from cardzoo.support.files import write_whole

if TYPE_CHECKING:
    from cardzoo.tournament.standings import Standings

LONGEST_LABEL = 48
INCHES_A_LETTER = 0.08
# With more agents, a cell of the cross table holds the margin alone.
MOST_AGENTS_IN_FULL = 8
# With still more, it holds its colour alone, and shrinks to the height of a name.
MOST_AGENTS_IN_FIGURES = 32
FULL_CELL, SMALL_CELL = (1.5, 0.9), (0.55, 0.3)  # inches
BARE_CELL = (0.15, 0.15)


def draw_tournament(standings: Standings, path: str | Path) -> None:
    count = len(standings.labels)
    labels = 2 * INCHES_A_LETTER * max(len(_short(label)) for label in standings.labels)
    across, down = FULL_CELL if count <= MOST_AGENTS_IN_FULL else SMALL_CELL
    if count > MOST_AGENTS_IN_FIGURES:
        across, down = BARE_CELL
    width = across * count + 1

    def draw(figure: Figure) -> None:
        figure.suptitle(heading(standings), fontsize=10)
        left, right = figure.subplots(1, 2, width_ratios=[width, 3.5])
        if standings.plan.table:
            _margins(left, list(zip(standings.labels, standings.results, strict=True)))
        else:
            _cross_table(left, standings)
        _intervals(right, [(each.agent, each.rating, each.rating_ci) for each in standings.ranking])
        right.set(title="Ranking", xlabel="Elo rating")

    write_whole(path, picture(draw, (width + 4 + labels, down * count + 2.2), format_of(path)))


def draw_margins(title: str, rows: Sequence[tuple[str, Score]], path: str | Path) -> None:
    def draw(figure: Figure) -> None:
        figure.suptitle(title, fontsize=10)
        _margins(figure.subplots(), rows)

    write_whole(path, picture(draw, (9, 0.35 * len(rows) + 2), format_of(path)))


def _cross_table(axes: Axes, standings: Standings) -> None:
    labels = [_short(label) for label in standings.labels]
    places, margins = range(len(labels)), np.full((len(labels), len(labels)), np.nan)
    for matchup, result in zip(standings.matchups, standings.results, strict=True):
        row, column = matchup.agent, matchup.opponents[0]
        margins[row, column] = result.points
        if len(labels) > MOST_AGENTS_IN_FIGURES:
            continue
        text = f"{result.points:+.1f}"
        if len(labels) <= MOST_AGENTS_IN_FULL:
            text = terminal.points_text(result).replace(" ", "\n", 1) + f"\n{result.win_rate:.1%} wins"
        axes.text(column, row, text, ha="center", va="center", fontsize=9, in_layout=False)
    # Only the pale middle of the colours, on which black text can be read.
    reach = 2 * max(np.nanmax(np.abs(margins)), 1)
    # An image would be resampled in floats at the picture's full size, and a PDF would hold it as pixels.
    axes.pcolormesh(places, places, margins, cmap="RdBu", vmin=-reach, vmax=reach)
    axes.invert_yaxis()
    axes.set_xticks(places, labels, rotation=20 if len(labels) <= MOST_AGENTS_IN_FIGURES else 60, ha="right")
    axes.set_yticks(places, labels)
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
