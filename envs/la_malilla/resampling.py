"""Deals the cards that a seat has not seen again, every deal that agrees with the play being equally likely.

They have at most three holders: the other seats in the order of play, then the stock. A card is open to one
holder, to two or to all. So it is enough to draw how many of each pair's cards go to the pair's first holder,
weighted by the number of deals with that split.
"""

import math

import numpy as np

from cardzoo.envs.core.cards import PACK
from cardzoo.envs.core.piles import shuffle_afresh
from cardzoo.envs.core.table import Table, roll, seat_after, shuffle
from cardzoo.envs.jit.bits import bit, count_bits, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field, scratch
from cardzoo.envs.la_malilla.state import State, shown_in_hand, unseen_by

HOLDERS = 3
FINE_STEPS = 2**30
FACTORIALS = np.array([float(math.factorial(count)) for count in range(PACK + 1)])
CHOOSE = np.array([[float(math.comb(n, k)) for k in range(PACK + 1)] for n in range(PACK + 1)])


class _Share(Struct):
    open_to: Array = field(np.int64, HOLDERS)
    room: Array = field(np.int64, HOLDERS)  # for cards beyond those in `held`
    held: Array = field(np.int64, HOLDERS)
    pairs: Array = field(np.int64, HOLDERS)  # the cards open to just this holder and the next
    split: Array = field(np.int64, HOLDERS)  # how many of them this holder gets
    free: int = field()  # the cards open to all


class _Pile(Struct):
    cards: Array = field(np.int8, PACK)


@compiled
def shuffle_unseen(state: State) -> bool:
    shuffle_afresh(state.table, state.stock, 0, state.stock_size)
    return state.stock_size > 1


@compiled
def resample(state: State, seat: int) -> None:
    table = state.table
    share = scratch(_Share)
    deals = sort_unseen(state, seat, True, share)
    if deals == 0:  # An edited position contradicts its history.
        deals = sort_unseen(state, seat, False, share)
    count_deals(share, deals * roll(table, FINE_STEPS) / FINE_STEPS)
    for holder in range(HOLDERS):
        following = (holder + 1) % HOLDERS
        cards = pick(table, share.pairs[holder], share.split[holder])
        share.held[holder] |= cards
        share.held[following] |= share.pairs[holder] & ~cards
        share.room[holder] -= share.split[holder]
        share.room[following] -= count_bits(share.pairs[holder] & ~cards)
    for holder in range(table.players - 1):
        cards = pick(table, share.free, share.room[holder])
        share.free &= ~cards
        state.hands[seat_after(table, seat, holder + 1)] = share.held[holder] | cards
    if state.stock_size > 0:
        list_cards(share.held[table.players - 1] | share.free, state.stock)
        shuffle(table, state.stock, 0, state.stock_size)


@compiled
def sort_unseen(state: State, seat: int, with_voids: bool, share: _Share) -> float:
    """Sorts the cards by the holders that they are open to, and returns the number of possible deals."""
    table = state.table
    unseen = unseen_by(state, seat)
    shown = shown_in_hand(state, table.dealer) & unseen
    if seat == table.dealer or state.hands[table.dealer] == 0:
        shown = 0
    for holder in range(HOLDERS):
        share.open_to[holder] = unseen & ~shown
        share.room[holder] = state.stock_size if holder == table.players - 1 else 0
        if holder < table.players - 1:
            other = seat_after(table, seat, holder + 1)
            share.room[holder] = count_bits(state.hands[other])
            share.open_to[holder] &= ~state.lacks[other] if with_voids else unseen
            share.open_to[holder] |= shown if other == table.dealer else 0
    for holder in range(HOLDERS):
        own = share.open_to[holder]
        following, third = share.open_to[(holder + 1) % HOLDERS], share.open_to[(holder + 2) % HOLDERS]
        share.held[holder] = own & ~following & ~third
        share.room[holder] -= count_bits(share.held[holder])
        share.pairs[holder] = own & following & ~third
    first, second, last = share.open_to[0], share.open_to[1], share.open_to[2]
    share.free = first & second & last
    return count_deals(share, math.inf) if first | second | last == unseen else 0.0


@compiled
def count_deals(share: _Share, limit: float) -> float:
    """Adds up the deals split by split, and stops at the split that passes the limit."""
    pair_a, pair_b, pair_c = (
        count_bits(share.pairs[0]),
        count_bits(share.pairs[1]),
        count_bits(share.pairs[2]),
    )
    orders = FACTORIALS[count_bits(share.free)]
    deals = 0.0
    for a in range(pair_a + 1):
        for b in range(pair_b + 1):
            for c in range(pair_c + 1):
                free_a = share.room[0] - a - (pair_c - c)
                free_b = share.room[1] - b - (pair_a - a)
                free_c = share.room[2] - c - (pair_b - b)
                if free_a >= 0 and free_b >= 0 and free_c >= 0:
                    ways = orders / (FACTORIALS[free_a] * FACTORIALS[free_b] * FACTORIALS[free_c])
                    deals += ways * CHOOSE[pair_a, a] * CHOOSE[pair_b, b] * CHOOSE[pair_c, c]
                    share.split[0], share.split[1], share.split[2] = a, b, c
                    if deals > limit:
                        return float(deals)
    return deals


@compiled
def pick(table: Table, cards: int, count: int) -> int:
    """That many of the cards, at random."""
    pile = scratch(_Pile).cards
    size = list_cards(cards, pile)
    if count == size:
        return cards
    picked = 0
    for left in range(size, size - count, -1):
        place = roll(table, left)
        picked |= bit(pile[place])
        pile[place] = pile[left - 1]
    return picked


@compiled
def list_cards(cards: int, pile: Array) -> int:
    size = 0
    while cards:
        pile[size] = lowest_bit(cards)
        cards &= cards - 1
        size += 1
    return size
