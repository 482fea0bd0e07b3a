"""La Malilla's packs, and the order and worth of their cards. A set of cards is the bits of an integer."""

from collections.abc import Iterable

import numpy as np

from cardzoo.envs.core.cards import PACK, RANK_LETTERS, RANKS, SUITS

HAND = 12
MOST_SEATS = 4
MOST_STOCK = 36  # a written position can have more than the 12 cards that a deal leaves

LOW_TO_HIGH = "2345678JQKA9"
RANKS_BY_PLAYERS = {2: "45678JQK9", 3: "5678JQKA9", 4: LOW_TO_HIGH}
RANK_POINTS = {"9": 5, "A": 4, "K": 3, "Q": 2, "J": 1}


def card_set(cards: Iterable[int]) -> int:
    return sum(1 << card for card in set(cards))


def cards_in(cards: int) -> list[int]:
    return [card for card in range(PACK) if int(cards) >> card & 1]


def pack_for(players: int) -> list[int]:
    return [card for card in range(PACK) if _LETTERS[card] in RANKS_BY_PLAYERS[players]]


_LETTERS = RANK_LETTERS * SUITS
_SUITS = [range(suit * RANKS, (suit + 1) * RANKS) for suit in range(SUITS)]

SUIT_CARDS = np.array([card_set(suit) for suit in _SUITS])
BLANKS = card_set(card for card in range(PACK) if _LETTERS[card] not in RANK_POINTS)

# By card.
POINTS = np.array([RANK_POINTS.get(letter, 0) for letter in _LETTERS])
STRENGTH = np.array([LOW_TO_HIGH.find(letter) + 1 for letter in _LETTERS])  # 1 for a two, 12 for a nine
SAME_SUIT = np.repeat(SUIT_CARDS, RANKS)
ABOVE = np.array(
    [card_set(up for up in suit if STRENGTH[up] > STRENGTH[card]) for suit in _SUITS for card in suit]
)
