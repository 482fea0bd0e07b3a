"""Which cards may go into the new row: only those after which it can still be completed."""

import numpy as np

from cardzoo.envs.core.cards import SUITS
from cardzoo.envs.jit.bits import bit, has_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field
from cardzoo.envs.krambambuli.rows import (
    FULL_ROW,
    LEFT,
    OF_SUIT,
    RIGHT,
    SAME_SUIT,
    SUIT,
    end_card,
    end_cards,
    fits_after,
    same_ranks,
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
    for suit in range(SUITS):
        usable |= (cards & OF_SUIT[suit]) * can_complete_suit_row(state, supply, suit, HAND)
    cards &= ~usable
    if not (state.used_table or state.romme):  # a shortcut: only these ranks can get a card from the table
        cards &= same_ranks(supply.ends)
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        usable |= bit(card) * can_complete_rank_row(state, supply, card, HAND)
    return usable


@compiled
def may_take(state: State, supply: Supply, index: int, side: int) -> bool:
    """For one of the supply's rows."""
    card = end_card(state.rows[index], side)
    return has_bit(state.new_row.fits, card) and (
        can_complete_suit_row(state, supply, SUIT[card], index)
        or can_complete_rank_row(state, supply, card, index)
    )


@compiled
def can_complete_suit_row(state: State, supply: Supply, suit: int, source: int) -> bool:
    """Whether the new row can be completed with that suit, after it gets a card of it, which must fit.

    Counting is exact, with no search. A suit row can use every spare card of a row of its suit, in whatever
    order they are exposed, and a rank row has at most one to spare.
    """
    new_row = state.new_row
    keeps_suit = (new_row.length == 0) | (SUIT[new_row.cards[0]] == suit)
    in_hand = int(state.suit_sizes[state.table.to_play, suit]) - int(source == HAND)
    on_table = supply.by_suit[suit] - int(source != HAND)
    has_both = has_both_sources(state, source, in_hand > 0, on_table > 0)
    return bool(keeps_suit & has_both & (in_hand + on_table >= FULL_ROW - 1 - new_row.length))


@compiled
def can_complete_rank_row(state: State, supply: Supply, card: int, source: int) -> bool:
    """The same with the card's rank. A rank row can use only one card of any row: one that is an end."""
    by_rank = fits_after(state.new_row, card) & ~SAME_SUIT[card]
    in_hand, on_table, rows = state.hands[state.table.to_play] & by_rank, 0, 0
    for place in range(supply.count if supply.ends & by_rank else 0):
        index = supply.rows[place]
        ends = end_cards(state.rows[index]) & by_rank
        if ends and spare_cards(state, index) > int(index == source):
            on_table |= ends
            rows += 1
    # At most two cards are missing. They must differ, and cannot be the two ends of one row.
    choices = in_hand | on_table
    has_two = (choices & (choices - 1) != 0) & ((in_hand != 0) | (rows > 1))
    enough = int(choices != 0) + int(has_two) >= FULL_ROW - 1 - state.new_row.length
    return bool(enough & has_both_sources(state, source, in_hand != 0, on_table != 0))


@compiled
def has_both_sources(state: State, source: int, more_in_hand: bool, more_on_table: bool) -> bool:
    """Whether the new row can end up with a card from the hand and, where it needs one, from the table."""
    hand_is_met = state.used_hand | (source == HAND) | more_in_hand
    return bool(hand_is_met & (state.used_table | (source != HAND) | state.romme | more_on_table))
