"""What stands in for the parts that a game leaves out."""

from typing import Any

from cardzoo.envs.core import actions_only
from cardzoo.envs.core import table as tables
from cardzoo.envs.jit.compiler import compiled, inlined
from cardzoo.envs.jit.structs import Struct


@compiled
def end_deal(table: tables.Table, cut_short: bool = False) -> None:
    """Ends the deal, once `table.points` holds each seat's result. A deal that hit a limit is `cut_short`."""
    tables.end_deal(table, cut_short)


class Hidden(Struct):
    """A critic sees no more than the player."""


def configure(state: Any, options: Any) -> None:
    """The game has no options of its own."""


def max_deals(options: Any) -> int:
    return int(options.players)


@inlined
def match_is_over(state: Any) -> bool:
    """Each seat deals once."""
    return bool(state.table.deals_done >= state.table.players)


@inlined
def running_points(state: Any, seat: int) -> float:
    return 0.0


@inlined
def reveal(state: Any, seat: int, out: Any) -> None:
    pass


# A game gives all the parts of a group, or none.
GROUPS: list[dict[str, object]] = [
    {"GAIN": 1},
    {"REWARD_SCALE": 1},
    {"configure": configure},
    {"running_points": running_points},
    {"match_is_over": match_is_over, "max_deals": max_deals},
    {"Hidden": Hidden, "reveal": reveal},
    {"shown_by_move": actions_only.shown_by_move},
    {"shown_by_deal": actions_only.shown_by_deal},
]
