"""The structs that hold a game of Spite and Malice."""

import numpy as np

from cardzoo.envs.core.cards import JOKER, PACK, RANKS
from cardzoo.envs.core.table import Table
from cardzoo.envs.jit.structs import Array, Struct, field

SEATS = 3
PACKS = 2
JOKERS = 4
CARDS = PACKS * PACK + JOKERS
FACES = JOKER + 1  # the different cards
KINDS = RANKS + 1  # the ranks and the joker
NO_RANK = -1

HAND = 5
SIDE_PILES = 4
SIDE_DEPTH = 15  # the cards of a side pile that `side_order` holds
CENTRE_PILES = 4
MAIN_CARDS = 52  # shared out equally
LARGEST_MAIN = MAIN_CARDS // 2

LOTS = 12
MAIN_PILES = SEATS  # in `Memory`, the main piles count as one more holder of cards
GUESSES = 40


class Memory(Struct):
    """What everybody can know of the face-down cards and the hands. memory.py explains it."""

    lots: int = field()
    guesses: int = field()
    lacks: Array = field(np.int64, SEATS)  # a rank set: what the seat could not have ended its turn with
    fresh: Array = field(np.int8, SEATS)  # the most hand cards that it can have drawn since

    in_stock: Array = field(np.int8, LOTS)
    held: Array = field(np.int8, SEATS + 1, LOTS)
    lots_held: Array = field(np.int16, SEATS + 1)  # bit sets of lots
    lots_with: Array = field(np.int16, FACES)
    lot_ranks: Array = field(np.int64, LOTS)  # tallies of `lot_cards`
    lot_cards: Array = field(np.int8, LOTS, FACES)

    # The cards shown lately, oldest first. `resample` adds the observer's hand.
    shown_by: Array = field(np.int8, GUESSES + HAND)
    shown_card: Array = field(np.int8, GUESSES + HAND)
    newest_lot: Array = field(np.int8, GUESSES + HAND)  # that the holder had drawn from by then
    guessed_lot: Array = field(np.int8, GUESSES + HAND)


class State(Struct):
    """What most steps read comes first, since a batch loads only the start of a state ahead of time."""

    table: Table = field(Table.dtype)
    main_sizes: Array = field(np.int8, SEATS)
    hand_sizes: Array = field(np.int8, SEATS)
    side_sizes: Array = field(np.int8, SEATS, SIDE_PILES)
    centre_sizes: Array = field(np.int8, CENTRE_PILES)
    hands: Array = field(np.int8, SEATS, HAND)  # in the order drawn
    centre: Array = field(np.int8, CENTRE_PILES, RANKS)
    stock: Array = field(np.int8, CARDS)

    main_tops: Array = field(np.int8, SEATS)  # ranks, or NO_RANK
    side_order: Array = field(np.int64, SEATS, SIDE_PILES)  # rank + 1 in four bits a card, the top lowest
    must_play: bool = field(np.bool_)
    has_played: bool = field(np.bool_)  # in this turn
    deals: int = field()
    passes: int = field()  # in succession, without a card played

    stock_size: int = field()
    centre_count: int = field()
    wanted: int = field()  # a tally of the ranks that the centre takes, with an ace for each free place
    hand_ranks: Array = field(np.int64, SEATS)  # tallies
    side_ranks: Array = field(np.int64, SEATS)  # tallies of all the side cards
    memory: Memory = field(Memory.dtype)

    main_piles: Array = field(np.int8, SEATS, LARGEST_MAIN)
    side_piles: Array = field(np.int8, SEATS, SIDE_PILES, CARDS)
