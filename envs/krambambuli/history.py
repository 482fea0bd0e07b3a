"""The cards that each move of Krambambuli shows to everybody."""

from cardzoo.envs.core.cards import NO_CARD, PACK
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.krambambuli.rows import LEFT, RIGHT, end_card
from cardzoo.envs.krambambuli.rules import COMPLETE, FIRST_END, SECOND_END
from cardzoo.envs.krambambuli.state import PLACING, State


@compiled
def shown_by_deal(state: State, index: int) -> tuple[int, int]:
    """Dealing shows nothing."""
    return state.table.dealer, NO_CARD


@compiled
def shown_by_move(state: State, action: int) -> tuple[int, int, int]:
    if action >= COMPLETE:
        return action, NO_CARD, NO_CARD
    if action < FIRST_END:
        return action, action, NO_CARD
    card = action % PACK
    return public_end(state, action), state.held if state.phase == PLACING else card, NO_CARD


@compiled
def public_end(state: State, action: int) -> int:
    """Numbers the end among all that show its card. Its number among the legal ones would betray the hand."""
    index, side = state.end_rows[action - FIRST_END], state.end_sides[action - FIRST_END]
    card, row = action % PACK, state.rows[index]
    is_second = side == RIGHT and row.length > 1 and end_card(row, LEFT) == card
    for older in range(index):
        is_second |= end_card(state.rows[older], LEFT) == card or end_card(state.rows[older], RIGHT) == card
    return card + (SECOND_END if is_second else FIRST_END)
