"""Which cards may go into the new row: only those after which it can still be completed."""

from cardzoo.envs.core.bits import has_bit
from cardzoo.envs.core.compiler import compiled
from cardzoo.envs.krambambuli.rows import FULL_ROW, SAME_SUIT, SUIT, end_card, end_cards, fits_after
from cardzoo.envs.krambambuli.state import State

HAND = -1  # as the source of a card, in place of a row's index


@compiled
def is_ready(state: State) -> bool:
    """Whether the new row may be completed as it is."""
    return state.new_row.length >= FULL_ROW and state.used_hand and (state.used_table or state.romme)


@compiled
def spare_cards(state: State, index: int) -> int:
    """How many cards the mover may take from that row."""
    row = state.rows[index]
    return max(int(row.length) - FULL_ROW, 0) if row.owner == state.table.to_play else 0


@compiled
def may_take(state: State, index: int, side: int) -> bool:
    card = end_card(state.rows[index], side)
    return (
        spare_cards(state, index) > 0
        and has_bit(state.new_row.fits, card)
        and can_complete(state, card, index)
    )


@compiled
def can_complete(state: State, card: int, source: int) -> bool:
    """Whether the new row can be completed after it gets this card, which must fit.

    Counting is exact, with no search. A suit row can use every spare card of a row of its suit, in whatever
    order they are exposed, and a rank row has at most one to spare. A rank row can use only one card of any
    row, which must therefore be an end now.
    """
    seat, new_row = state.table.to_play, state.new_row
    fits = fits_after(new_row, card)
    by_suit, by_rank = fits & SAME_SUIT[card], fits & ~SAME_SUIT[card]

    suit_on_table = rank_on_table = rank_rows = 0
    for index in range(state.row_count):
        spare = spare_cards(state, index) - int(index == source)
        if spare > 0:
            ends = end_cards(state.rows[index])
            suit_on_table += spare if ends & by_suit else 0
            rank_on_table |= ends & by_rank
            rank_rows += 1 if ends & by_rank else 0
    suit_in_hand = int(state.suit_sizes[seat, SUIT[card]]) - int(source == HAND) if by_suit else 0
    rank_in_hand = state.hands[seat] & by_rank

    missing = FULL_ROW - 1 - new_row.length
    hand_is_met = state.used_hand or source == HAND
    table_is_met = state.used_table or source != HAND or state.romme
    if (hand_is_met or suit_in_hand > 0) and (table_is_met or suit_on_table > 0):  # noqa: SIM102
        if suit_in_hand + suit_on_table >= missing:
            return True
    # At most two cards are missing. They must differ, and cannot be the two ends of one row.
    choices = rank_in_hand | rank_on_table
    has_two = choices & (choices - 1) != 0 and (rank_in_hand != 0 or rank_rows > 1)
    enough = int(choices != 0) + int(has_two) >= missing
    return bool(enough and (hand_is_met or rank_in_hand != 0) and (table_is_met or rank_on_table != 0))
