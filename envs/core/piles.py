"""Shuffles a pile so that nothing is left of the order in which it lay."""

from cardzoo.envs.core.table import Table, shuffle
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array


@compiled
def sort_cards(cards: Array, start: int, stop: int) -> None:
    for last in range(start + 1, stop):
        card, place = cards[last], last
        while place > start and cards[place - 1] > card:
            cards[place] = cards[place - 1]
            place -= 1
        cards[place] = card


@compiled
def shuffle_afresh(table: Table, cards: Array, start: int, stop: int) -> None:
    """Shuffles `cards[start:stop]` into an order that the table's stream alone decides."""
    sort_cards(cards, start, stop)
    shuffle(table, cards, start, stop)
