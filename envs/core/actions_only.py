"""The history of a game that defines none: who took which action, and no cards."""

from typing import Any

from cardzoo.envs.core.cards import NO_CARD
from cardzoo.envs.jit.compiler import inlined


@inlined
def shown_by_move(state: Any, action: int) -> tuple[int, int, int]:
    return int(action), NO_CARD, NO_CARD


@inlined
def shown_by_deal(state: Any, index: int) -> tuple[int, int]:
    return 0, NO_CARD
