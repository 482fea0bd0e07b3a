"""Learning curves, of one run or of a study's configs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from cardzoo.reports.pictures import picture
from cardzoo.reports.terminal import printable


@dataclass(frozen=True)
class Curve:
    """A config's margin on the selection deals. In a study it is the mean, as far as all its runs got."""

    config: str
    opponent: str
    steps: list[int]
    points: list[float]
    points_ci: list[list[float]] | None


def draw_curves(curves: Sequence[Curve], title: str, samples: str, format: str = "png") -> bytes:
    """A file of the curves with their bands, which are intervals over `samples`."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axhline(0, color="grey", linewidth=0.8)
        lines = []
        for curve in curves:
            millions = np.array(curve.steps) / 1e6
            lines += axes.plot(millions, curve.points, marker=".")
            if curve.points_ci is not None:
                low, high = np.transpose(curve.points_ci)
                axes.fill_between(millions, low, high, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
        axes.legend(lines, [printable(f"{curve.config} against {curve.opponent}") for curve in curves])
        axes.set_title(title, fontsize=10)
        axes.set_xlabel("decisions learned from (millions)")
        axes.set_ylabel(f"margin (points, 95% interval over {samples})")

    return picture(draw, (8, 4.5), format)
