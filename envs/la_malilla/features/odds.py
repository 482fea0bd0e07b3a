"""Estimates of where the unseen cards lie, from what the mover has seen. Places count seats from the mover.

Each hand is taken as a random draw from the cards that it can still hold. A card that some other seat cannot
hold weighs half as much again, so weights are counted in halves.
"""

import math

import numpy as np

from cardzoo.envs.core.cards import PACK
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.bits import count_bits, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field
from cardzoo.envs.la_malilla.pack import ABOVE, HAND, MOST_SEATS
from cardzoo.envs.la_malilla.state import State, shown_in_hand, unseen_by

# The ways to draw a number of cards in order from a pool, by its weight in halves.
DRAWS = np.array(
    [
        [math.prod(max(halves / 2 - drawn, 0.0) for drawn in range(count)) for count in range(HAND + 1)]
        for halves in range(3 * PACK + 1)
    ]
)


class Odds(Struct):
    unseen: int = field()
    scarce: int = field()  # the cards that some seat cannot hold
    known: Array = field(np.int64, MOST_SEATS)  # the cards that a place must hold
    pool: Array = field(np.int64, MOST_SEATS)  # the others that it can hold
    halves: Array = field(np.int64, MOST_SEATS)  # the pool's weight
    drawn: Array = field(np.int64, MOST_SEATS)  # how many of the pool it holds
    one_draw: Array = field(np.float64, MOST_SEATS)  # the chance of each way to draw them


@compiled
def count_cards(state: State, odds: Odds) -> None:
    """Fills a zeroed struct."""
    table = state.table
    unseen = odds.unseen = unseen_by(state, table.to_play)
    shown = shown_in_hand(state, table.dealer)
    open_once, open_twice = unseen & ~shown if state.stock_size > 0 else 0, 0
    for place in range(1, table.players):
        other = seat_after(table, table.to_play, place)
        possible = odds.pool[place] = unseen & (~state.lacks[other] & ~shown | shown_in_hand(state, other))
        odds.scarce |= unseen & ~possible
        open_twice |= open_once & possible
        open_once |= possible
    for place in range(1, table.players):
        odds.known[place] = odds.pool[place] & ~open_twice
        odds.pool[place] &= open_twice
        size = count_bits(state.hands[seat_after(table, table.to_play, place)])
        odds.halves[place] = weight(odds, odds.pool[place])
        # The limits matter only where an edited position contradicts its history.
        odds.drawn[place] = min(max(size - count_bits(odds.known[place]), 0), count_bits(odds.pool[place]))
        odds.one_draw[place] = 1 / DRAWS[odds.halves[place], odds.drawn[place]]


@compiled
def weight(odds: Odds, cards: int) -> int:
    return 2 * count_bits(cards) + count_bits(cards & odds.scarce)


@compiled
def holds_none(odds: Odds, place: int, cards: int) -> float:
    if odds.known[place] & cards:
        return 0.0
    rest = odds.halves[place] - weight(odds, odds.pool[place] & cards)
    return float(DRAWS[rest, odds.drawn[place]] * odds.one_draw[place])


@compiled
def holds_at_most_one(odds: Odds, place: int, cards: int) -> float:
    cards &= odds.pool[place] | odds.known[place]
    count = count_bits(cards)
    one_fewer = holds_none(odds, place, cards & (cards - 1))
    return min(count * one_fewer - (count - 1) * holds_none(odds, place, cards), 1.0)


@compiled
def holds_on_average(odds: Odds, place: int, cards: int) -> float:
    share = weight(odds, odds.pool[place] & cards) / max(odds.halves[place], 1)
    return float(count_bits(odds.known[place] & cards) + odds.drawn[place] * share)


@compiled
def can_play(odds: Odds, place: int, suit_led: int, cards: int) -> float:
    """The chance that the place holds one of the cards and may play it, having to follow `suit_led`."""
    following = 1 - holds_none(odds, place, cards & suit_led)
    return following + holds_none(odds, place, suit_led) - holds_none(odds, place, suit_led | cards)


@compiled
def top_card(cards: int) -> int:
    """The highest of some cards of one suit."""
    card = lowest_bit(cards)
    while cards & ABOVE[card]:
        card = lowest_bit(cards & ABOVE[card])
    return card
