"""The struct of a game of La Malilla, and what can be read from it at a glance."""

import numpy as np

from cardzoo.envs.core.cards import PACK
from cardzoo.envs.core.table import Table
from cardzoo.envs.jit.bits import bit, has_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field
from cardzoo.envs.la_malilla.pack import ABOVE, MOST_SEATS, POINTS, SAME_SUIT

NO_SUIT = -1


class State(Struct):
    table: Table = field(Table.dtype)
    must_trump: bool = field(np.bool_)
    discard_blank: bool = field(np.bool_)
    pack: int = field()
    deal_tricks: int = field()
    deal_points: int = field()
    threshold: int = field()
    match_deals: int = field()  # without those that break a tie

    hands: Array = field(np.int64, MOST_SEATS)
    stock: Array = field(np.int8, PACK)

    # What everybody knows.
    stock_size: int = field()
    trump_card: int = field()
    trumps: int = field()  # the cards of that suit
    favorito: int = field()  # a suit, or NO_SUIT
    doubled: int = field()  # the cards of that suit
    unplayed: int = field()  # the cards in hands and in the stock
    lacks: Array = field(np.int64, MOST_SEATS)  # the cards that each seat's play has shown it not to hold
    tricks_done: int = field()
    tricks: Array = field(np.int16, MOST_SEATS)
    taken: Array = field(np.int16, MOST_SEATS)  # points, by seat even in teams

    leader: int = field()
    trick_size: int = field()
    trick: Array = field(np.int8, MOST_SEATS)
    trick_points: int = field()  # of the trick itself and of its cards so far
    best_card: int = field()
    best_seat: int = field()

    last_trick: Array = field(np.int8, MOST_SEATS)
    last_leader: int = field()  # NOBODY if there is no last trick
    last_winner: int = field()


@compiled
def worth(state: State, card: int) -> int:
    return int(POINTS[card]) * (1 + int(has_bit(state.doubled, card)))


@compiled
def cards_beating(state: State, card: int) -> int:
    return int(ABOVE[card] | state.trumps & ~SAME_SUIT[card])


@compiled
def heads_trick(state: State, card: int) -> bool:
    """Whether the card, played now, would be the best of the trick so far."""
    return state.trick_size == 0 or has_bit(cards_beating(state, state.best_card), card)


@compiled
def unseen_by(state: State, seat: int) -> int:
    return int(state.unplayed & ~state.hands[seat])


@compiled
def shown_in_hand(state: State, seat: int) -> int:
    """The trump card, for the dealer until it is played."""
    return state.unplayed & bit(state.trump_card) if seat == state.table.dealer else 0


@compiled
def side_total(table: Table, by_seat: Array, seat: int) -> int:
    return int(by_seat[seat]) + (int(by_seat[seat ^ 2]) if table.teams else 0)
