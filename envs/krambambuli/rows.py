"""One row of cards. Sets of cards are bit sets."""

import numpy as np

from cardzoo.envs.core.cards import PACK, RANKS, SUITS
from cardzoo.envs.jit.bits import bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field

COPIES = 2
FULL_ROW = 3  # the fewest cards of a new row, and the cards that stay in a row
LONGEST_ROW = COPIES * RANKS
LEFT, RIGHT = 0, 1

ALL_CARDS = (1 << PACK) - 1
ALL_RANKS = (1 << RANKS) - 1
ACES = sum(1 << RANKS * suit for suit in range(SUITS))
OF_SUIT = np.array([ALL_RANKS << RANKS * suit for suit in range(SUITS)])
# By card.
SUIT = np.arange(PACK) // RANKS
SAME_SUIT = OF_SUIT[SUIT]
SAME_RANK = np.array([ACES << card % RANKS for card in range(PACK)])
POINTS = np.tile([10, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10], SUITS)


class Row(Struct):
    fits: int = field()  # the cards that keep the row valid
    owner: int = field(np.int16)
    length: int = field(np.int16)
    cards: Array = field(np.uint8, LONGEST_ROW)  # from left to right


@compiled
def same_ranks(cards: int) -> int:
    """All cards of the ranks that are among these."""
    ranks = 0
    for suit in range(SUITS):
        ranks |= cards >> RANKS * suit
    return (ranks & ALL_RANKS) * ACES


@compiled
def begin_row(row: Row, owner: int) -> None:
    row.fits, row.owner, row.length = ALL_CARDS, owner, 0


@compiled
def end_card(row: Row, side: int) -> int:
    return int(row.cards[0 if side == LEFT else row.length - 1])


@compiled
def end_cards(row: Row) -> int:
    return bit(row.cards[0]) | bit(row.cards[row.length - 1])


@compiled
def is_rank_row(row: Row) -> bool:
    """One card alone counts as a suit row."""
    return bool(row.fits & SAME_SUIT[row.cards[0]] == 0)


@compiled
def fits_after(row: Row, card: int) -> int:
    """What would fit the row once it has that card."""
    if row.length == 0:
        return int(SAME_SUIT[card] | SAME_RANK[card])
    first = row.cards[0]
    if SUIT[first] == SUIT[card]:
        return int(SAME_SUIT[card])
    return int(row.fits & SAME_RANK[card] & ~(bit(card) | bit(first)))


@compiled
def put_card(row: Row, side: int, card: int) -> None:
    row.fits = fits_after(row, card)
    place = int(row.length)
    while side == LEFT and place > 0:
        row.cards[place] = row.cards[place - 1]
        place -= 1
    row.cards[place] = card
    row.length += 1


@compiled
def take_card(row: Row, side: int) -> int:
    """Three cards stay, so the row keeps its kind."""
    card = end_card(row, side)
    row.length -= 1
    if side == LEFT:
        for place in range(row.length):
            row.cards[place] = row.cards[place + 1]
    row.fits |= bit(card)
    return card
