"""Which cards may go into the new row: only those after which it can still be completed."""

import numpy as np

from cardzoo.envs.core.cards import SUITS
from cardzoo.envs.jit.bits import bit, has_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field
from cardzoo.envs.krambambuli.rows import (
    FULL_ROW,
    LEFT,
    RIGHT,
    SAME_SUIT,
    SUIT,
    end_card,
    end_cards,
    fits_after,
)
from cardzoo.envs.krambambuli.state import CARDS, State

HAND = -1  # as the source of a card, in place of a row's index


class Supply(Struct):
    """The mover's rows that have cards to spare."""

    count: int = field()
    ends: int = field()  # the cards at their ends
    by_suit: Array = field(np.int64, SUITS)  # the spare cards of the rows with an end of that suit
    rows: Array = field(np.uint8, CARDS // (FULL_ROW + 1) + 1)


@compiled
def is_ready(state: State) -> bool:
    """Whether the new row may be completed as it is."""
    return state.new_row.length >= FULL_ROW and state.used_hand and (state.used_table or state.romme)


@compiled
def spare_cards(state: State, index: int) -> int:
    """How many cards the mover may take from that row."""
    row = state.rows[index]
    return max(int(row.length) - FULL_ROW, 0) * int(row.owner == state.table.to_play)


@compiled
def find_supply(state: State, supply: Supply) -> None:
    """Fills a zeroed struct."""
    count = 0
    for index in range(state.row_count):
        supply.rows[count] = index
        count += spare_cards(state, index) > 0
    supply.count = count
    for place in range(count):
        index = supply.rows[place]
        row, spare = state.rows[index], spare_cards(state, index)
        left, right = SUIT[end_card(row, LEFT)], SUIT[end_card(row, RIGHT)]
        supply.ends |= end_cards(row)
        supply.by_suit[left] += spare
        supply.by_suit[right] += spare * (right != left)


@compiled
def usable_hand_cards(state: State, supply: Supply) -> int:
    cards, usable = state.hands[state.table.to_play] & state.new_row.fits, 0
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        usable |= bit(card) * can_complete(state, supply, card, HAND)
    return usable


@compiled
def may_take(state: State, supply: Supply, index: int, side: int) -> bool:
    """For one of the supply's rows."""
    card = end_card(state.rows[index], side)
    return has_bit(state.new_row.fits, card) and can_complete(state, supply, card, index)


@compiled
def can_complete(state: State, supply: Supply, card: int, source: int) -> bool:
    """Whether the new row can be completed after it gets this card, which must fit.

    Counting is exact, with no search. A suit row can use every spare card of a row of its suit, in whatever
    order they are exposed, and a rank row has at most one to spare. A rank row can use only one card of any
    row, which must therefore be an end now.
    """
    seat, new_row = state.table.to_play, state.new_row
    fits = fits_after(new_row, card)
    missing = FULL_ROW - 1 - new_row.length
    hand_is_met = state.used_hand | (source == HAND)
    table_is_met = state.used_table | (source != HAND) | state.romme

    in_hand = int(state.suit_sizes[seat, SUIT[card]]) - int(source == HAND)
    on_table = supply.by_suit[SUIT[card]] - int(source != HAND)
    has_both = (hand_is_met | (in_hand > 0)) & (table_is_met | (on_table > 0))
    if (fits & SAME_SUIT[card] != 0) & has_both & (in_hand + on_table >= missing):
        return True

    by_rank = fits & ~SAME_SUIT[card]
    rank_in_hand, rank_on_table, rank_rows = state.hands[seat] & by_rank, 0, 0
    for place in range(supply.count if supply.ends & by_rank else 0):
        index = supply.rows[place]
        ends = end_cards(state.rows[index]) & by_rank
        if ends and spare_cards(state, index) > int(index == source):
            rank_on_table |= ends
            rank_rows += 1
    # At most two cards are missing. They must differ, and cannot be the two ends of one row.
    choices = rank_in_hand | rank_on_table
    has_two = (choices & (choices - 1) != 0) & ((rank_in_hand != 0) | (rank_rows > 1))
    enough = int(choices != 0) + int(has_two) >= missing
    return bool(enough & (hand_is_met | (rank_in_hand != 0)) & (table_is_met | (rank_on_table != 0)))
