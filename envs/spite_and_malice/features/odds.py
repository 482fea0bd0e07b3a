"""What a seat can expect of the cards that it does not see."""

import numpy as np

from cardzoo.envs.core.cards import JOKER_RANK, RANKS
from cardzoo.envs.jit.bits import lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field, scratch
from cardzoo.envs.jit.vectors import unpack
from cardzoo.envs.spite_and_malice.memory import NEVER_SEEN
from cardzoo.envs.spite_and_malice.state import HAND, KINDS, LOTS, MAIN_PILES, State
from cardzoo.envs.spite_and_malice.tally import RANK_BITS, TALLIES, count_of, lowest_rank, total


class Draft(Struct):
    """The compiler knows that scratch memory is no part of the state, so it can fill many ranks at once."""

    by_rank: Array = field(np.float32, KINDS)


@compiled
def add_lot(state: State, seat: int, lot: int, cards: int, expected: Array) -> None:
    """Adds how many of each rank to expect among that many cards of a lot, none of them the seat's own."""
    known = state.memory
    first = own = 0
    # Loops of a fixed length compile to a few instructions without a branch.
    for older in range(LOTS):
        first += int(known.held[seat, older]) * (older < lot)
    for slot in range(HAND):
        is_of_lot = (first <= slot) & (slot < first + known.held[seat, lot])
        own += TALLIES[state.hands[seat, slot]] * is_of_lot
    ranks = known.lot_ranks[lot]
    size = total(ranks) - int(known.held[seat, lot])
    jokers = max(count_of(ranks, JOKER_RANK) - count_of(own, JOKER_RANK), 0)
    outside_main_piles = size - int(known.held[MAIN_PILES, NEVER_SEEN]) * (lot == NEVER_SEEN)
    joker_share = jokers / max(outside_main_piles, jokers, 1)
    each = cards * (1 - joker_share) / max(size - jokers, 1)
    in_lot, in_hand = scratch(Draft).by_rank, scratch(Draft).by_rank
    unpack(ranks, RANK_BITS, KINDS, in_lot)
    unpack(own, RANK_BITS, KINDS, in_hand)
    for rank in range(RANKS):
        expected[rank] += each * float(max(in_lot[rank] - in_hand[rank], np.float32(0)))
    expected[JOKER_RANK] += cards * joker_share


@compiled
def add_hand(state: State, seat: int, other: int, expected: Array) -> None:
    """Fills a zeroed array with how many of each rank the seat expects in another's hand."""
    known = state.memory
    lots = int(known.lots_held[other])
    while lots:
        add_lot(state, seat, lowest_bit(lots), known.held[other, lowest_bit(lots)], expected)
        lots &= lots - 1
    lacking = 0 if known.fresh[other] else int(known.lacks[other])
    while lacking:
        expected[lowest_rank(lacking)] = 0
        lacking &= lacking - 1


@compiled
def add_draws(state: State, seat: int, draws: int, expected: Array) -> None:
    """Adds how many of each rank the seat expects among the stock's next cards."""
    for lot in range(state.memory.lots):
        cards = min(draws, int(state.memory.in_stock[lot]))
        if cards > 0:
            add_lot(state, seat, lot, cards, expected)
            draws -= cards
