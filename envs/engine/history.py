"""How much of the public history is kept, and its rows in a position."""

import sys
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import JOKER, NO_CARD
from cardzoo.envs.core.history import COLUMNS, DEALT
from cardzoo.envs.core.positions import require
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.support.limits import MAX_HISTORY
from cardzoo.support.settings import checked_value

WHOLE_DEAL = sys.maxsize  # as a length: the log grows with the deal
FIRST_ROWS = 32  # of a log that grows

Length = Annotated[int, Meta(ge=0, le=MAX_HISTORY)]


def checked_length(history: object) -> int:
    length: int = checked_value("history", history, Length)
    return length


def empty_logs(games: int, rows: int) -> Array:
    return np.empty((games, rows, COLUMNS), np.int16)


def checked_rows(rows: Any, spec: Spec) -> Array:
    """A position's history. It need not agree with the cards, since people edit those."""
    require(isinstance(rows, list | tuple | np.ndarray), "history", f"expected a list, not {rows!r:.60}")
    require(len(rows) <= MAX_HISTORY, "history", f"it has more than the limit of {MAX_HISTORY:,} rows")
    columns = [
        ("seat", 0, spec.players - 1),
        ("action", DEALT, spec.game.rules.NUM_ACTIONS - 1),
        *[("card", NO_CARD, JOKER)] * 2,
    ]
    return np.array([_checked_row(*each, columns) for each in enumerate(rows)], np.int16).reshape(-1, COLUMNS)


def _checked_row(index: int, row: Any, columns: list[tuple[str, int, int]]) -> list[int]:
    is_whole = isinstance(row, list | tuple | np.ndarray) and len(row) == COLUMNS
    require(is_whole, f"history[{index}]", f"a row is [seat, action, card, card], not {row!r:.60}")
    return [
        number
        if type(number) is int and low <= number <= high
        else checked_value(f"history[{index}]: the {name}", number, Annotated[int, Meta(ge=low, le=high)])
        for number, (name, low, high) in zip(row, columns, strict=True)
    ]
