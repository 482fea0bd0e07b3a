"""Card numbers and names. A card is 13 * suit + rank."""

from cardzoo.envs.jit.compiler import compiled

SUIT_LETTERS = "CDHS"
RANK_LETTERS = "A23456789TJQK"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
RANK_NAMES = (
    *("ace", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("jack", "queen", "king", "joker"),
)

SUITS = 4
RANKS = 13
PACK = 52
ACE, TWO, THREE, FOUR, FIVE, SIX, SEVEN, EIGHT, NINE, TEN, JACK, QUEEN, KING, JOKER_RANK = range(14)
JOKER = 52
NO_CARD = -1

CARD_NAMES = (*(rank + suit for suit in SUIT_LETTERS for rank in RANK_LETTERS), "JK")


@compiled
def rank_of(card: int) -> int:
    return JOKER_RANK if card == JOKER else int(card) % RANKS


@compiled
def suit_of(card: int) -> int:
    return int(card) // RANKS
