"""The state of a game of Krambambuli, and the hands in it."""

import numpy as np

from cardzoo.envs.core.cards import PACK, SUITS
from cardzoo.envs.core.table import Table
from cardzoo.envs.jit.bits import bit, has_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, copy_struct, field
from cardzoo.envs.krambambuli.rows import COPIES, SUIT, Row

PLAYERS = 2
CARDS = COPIES * PACK
MAX_ROWS = 45
# Play from a written position can pass MAX_ROWS: at worst 50 rows of one card, and all other cards in pairs.
ROW_SLOTS = 77

# What the mover does next: choose the turn's card, put it on a row, build or end the turn, choose one more.
LAYING, PLACING, BUILDING, LAYING_ANOTHER = range(4)
PHASES = 4


class State(Struct):
    table: Table = field(Table.dtype)
    romme: bool = field(np.bool_)
    target: int = field(np.int32)

    hands: Array = field(np.int64, PLAYERS)  # bit sets
    doubles: Array = field(np.int64, PLAYERS)  # the cards that a hand holds twice
    hand_sizes: Array = field(np.int8, PLAYERS)
    suit_sizes: Array = field(np.int8, PLAYERS, SUITS)
    stock_size: int = field()
    stock: Array = field(np.int8, CARDS)

    phase: int = field()
    held: int = field()
    new_row: Row = field(Row.dtype)
    used_hand: bool = field(np.bool_)  # for the new row
    used_table: bool = field(np.bool_)
    # Where the ends that are legal in this step lie, by their number.
    end_rows: Array = field(np.int8, CARDS)
    end_sides: Array = field(np.int8, CARDS)

    shown: Array = field(np.int8, PACK)  # by card: the copies that have left the hands
    in_rows: Array = field(np.int8, PLAYERS, PACK)  # by owner and card: the copies in `rows`
    row_count: int = field()
    old_rows: int = field()  # how many were there when the turn began
    rows: Array = field(Row.dtype, ROW_SLOTS)  # oldest first


@compiled
def clear_hand(state: State, seat: int) -> None:
    state.hands[seat] = state.doubles[seat] = state.hand_sizes[seat] = 0
    for suit in range(SUITS):
        state.suit_sizes[seat, suit] = 0


@compiled
def add_to_hand(state: State, seat: int, card: int) -> None:
    state.doubles[seat] |= state.hands[seat] & bit(card)
    state.hands[seat] |= bit(card)
    state.hand_sizes[seat] += 1
    state.suit_sizes[seat, SUIT[card]] += 1


@compiled
def remove_from_hand(state: State, seat: int, card: int) -> None:
    state.hands[seat] &= state.doubles[seat] | ~bit(card)
    state.doubles[seat] &= ~bit(card)
    state.hand_sizes[seat] -= 1
    state.suit_sizes[seat, SUIT[card]] -= 1


@compiled
def copies_in_hand(state: State, seat: int, card: int) -> int:
    return int(has_bit(state.hands[seat], card)) + int(has_bit(state.doubles[seat], card))


@compiled
def add_row(state: State, row: Row) -> None:
    copy_struct(state.rows[state.row_count], row)
    state.row_count += 1
    for place in range(row.length):
        state.in_rows[row.owner, row.cards[place]] += 1


@compiled
def fitting_cards(state: State) -> int:
    """The cards that fit a row that was there when the turn began."""
    fits = 0
    for index in range(state.old_rows):
        fits |= state.rows[index].fits
    return fits
