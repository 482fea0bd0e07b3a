"""The state of a game of Six."""

import numpy as np

from cardzoo.envs.core.cards import NO_CARD, PACK, RANKS
from cardzoo.envs.core.table import MAX_PLAYERS, Table
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field

SLOTS = 6
JOKERS = 2
KINDS = RANKS + 1  # the ranks and the joker
FACE_DOWN = -1  # in place of a rank


class State(Struct):
    table: Table = field(Table.dtype)
    golf: int = field()  # 0 or 1, the row of the rules' tables of points
    target: int = field()

    turns: int = field()
    held: int = field()
    held_from_stock: bool = field(np.bool_)
    must_turn_up: bool = field(np.bool_)  # in Golf, after throwing a drawn card away
    stock_size: int = field()
    discards_size: int = field()
    grids: Array = field(np.int8, MAX_PLAYERS, SLOTS)
    stock: Array = field(np.int8, PACK + JOKERS)
    discards: Array = field(np.int8, PACK + JOKERS)

    # What everybody knows.
    shown: Array = field(np.int8, MAX_PLAYERS, SLOTS)  # the rank in each slot, or FACE_DOWN
    face_down: Array = field(np.int8, MAX_PLAYERS)  # how many
    unseen: Array = field(np.int8, KINDS)  # by rank: face down, in the stock, or just drawn from it
    recycled: Array = field(np.int8, PACK + 1)  # by card: shuffled back into the stock, and not seen since
    recycled_ranks: Array = field(np.int8, KINDS)


@compiled
def top_of_stock(state: State) -> int:
    state.stock_size -= 1
    return int(state.stock[state.stock_size])


@compiled
def sees_held(state: State, seat: int) -> bool:
    return state.held != NO_CARD and (seat == state.table.to_play or not state.held_from_stock)
