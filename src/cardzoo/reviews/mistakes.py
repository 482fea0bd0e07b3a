"""What a review found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from cardzoo.reports import terminal
from cardzoo.stats.intervals import Interval
from cardzoo.tournament.results import as_json, library_versions, write_json

REVIEW_FORMAT = 2
WORST_SHOWN = 10


@dataclass(frozen=True)
class Mistake:
    """A decision at which another move was clearly better, as far as the player could know.

    Attributes:
        episode: The episode's index in the records.
        step: The move's index in that episode's `actions`.
        seat: The seat that made it.
        position: That seat's view before the move.
        action: The move, and `action_name` the same in words.
        better: The better move, and `better_name` the same in words.
        cost: The margin that it would have gained in the true deal, in game points. The others' cards may
            make that 0 or less. `cost_ci` is the 95% interval, which has no width if no chance was left.
    """

    episode: int
    step: int
    seat: int
    position: dict[str, Any]
    action: int
    better: int
    action_name: str
    better_name: str
    cost: float
    cost_ci: Interval


@dataclass(frozen=True, repr=False)
class Review:
    """What `cardzoo.review` returns. Printed, it gives the points lost and the worst mistakes.

    Attributes:
        deals: The deals that were reviewed, once for each side that the agent played in them.
        different_deals: The same, with all plays of the same cards counted once.
        decisions: Its moves in them that were not forced.
        points_lost: The sum of a side's costs in a deal, on average. `points_lost_ci` is the 95% interval:
            for the agent's deals in general, or if `different_deals` is 1, for these cards alone.
        mistakes: Each `Mistake`, worst first by what the player could know, and so not in the order of costs.
        partial: Whether it was stopped, and covers only the episodes that were finished.
    """

    env_id: str
    agent: str | None
    judge: str
    worlds: int
    seed: int
    deals: int
    different_deals: int
    decisions: int
    points_lost: float
    points_lost_ci: Interval
    mistakes: list[Mistake]
    partial: bool

    def to_dict(self) -> dict[str, Any]:
        """What `--json` writes."""
        mistakes = [as_json(mistake) for mistake in self.mistakes]
        return {
            "format": REVIEW_FORMAT,
            **as_json(self),
            "mistakes": mistakes,
            "versions": library_versions(),
        }

    def write_json(self, path: str | Path) -> None:
        """Saves `to_dict()`."""
        write_json(path, self.to_dict())

    def report(self, worst: int = WORST_SHOWN) -> RenderableType:
        """Episodes and steps are counted from 1 here, as `cardzoo replay` counts them."""
        who = "All seats" if self.agent is None else terminal.printable(self.agent)
        judge, lost = terminal.printable(self.judge), (self.points_lost, self.points_lost_ci)
        size = f"deals {self.deals:,}, decisions {self.decisions:,}" + " (partial)" * self.partial
        scope = "a deal" if self.different_deals > 1 else "with these cards"
        parts: list[RenderableType] = [
            Text(f"{who} in {self.env_id}: {size}", style="bold"),
            Text(f"Judged by {judge} in {self.worlds:,} worlds; seed {self.seed}; 95% intervals"),
            Text(f"\nPoints lost {scope}: {terminal.with_interval(*lost, '.2f')}"),
            Text(f"Clear mistakes: {len(self.mistakes):,}"),
        ]
        rows = [
            [
                *map(str, (each.episode + 1, each.step + 1, each.seat, each.action_name, each.better_name)),
                terminal.with_interval(each.cost, each.cost_ci, ".2f"),
            ]
            for each in self.mistakes[:worst]
        ]
        if rows:
            header = ["number", "step", "seat", "played", "better", "cost as the cards lay"]
            parts += terminal.section(
                "The worst, by what the player could see", terminal.grid(header, rows, names=5)
            )
        return Group(*parts)

    def __str__(self) -> str:
        return terminal.as_text(self.report())

    __repr__ = __str__
