"""Deals the cards that a seat has not seen, in agreement with what the mover has begun."""

import numpy as np

from cardzoo.envs.core.cards import PACK
from cardzoo.envs.core.piles import shuffle_afresh
from cardzoo.envs.core.table import shuffle
from cardzoo.envs.jit.bits import has_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field, scratch
from cardzoo.envs.krambambuli.building import Supply, find_supply, is_ready, may_take, usable_hand_cards
from cardzoo.envs.krambambuli.rows import COPIES, LEFT, RIGHT
from cardzoo.envs.krambambuli.state import (
    CARDS,
    LAYING_ANOTHER,
    State,
    add_to_hand,
    clear_hand,
    copies_in_hand,
    fitting_cards,
    remove_from_hand,
)


class _Pool(Struct):
    cards: Array = field(np.int8, CARDS)


@compiled
def shuffle_unseen(state: State) -> bool:
    shuffle_afresh(state.table, state.stock, 0, state.stock_size)
    return state.stock_size > 1


@compiled
def resample(state: State, seat: int) -> None:
    other = 1 - seat
    pool, size = scratch(_Pool).cards, 0
    for card in range(PACK):
        for _ in range(COPIES - state.shown[card] - copies_in_hand(state, seat, card)):
            pool[size] = card
            size += 1
    shuffle(state.table, pool, 0, size)
    hand_size = int(state.hand_sizes[other])
    clear_hand(state, other)
    if other == state.table.to_play:
        bring_needed_forward(state, pool, size, hand_size)
    for place in range(hand_size):
        add_to_hand(state, other, pool[place])
    for place in range(hand_size, size):
        state.stock[place - hand_size] = pool[place]


@compiled
def bring_needed_forward(state: State, pool: Array, size: int, count: int) -> None:
    """Makes sure that the mover can go on with the pool's first `count` cards. Two always suffice."""
    if count == 0 or can_go_on(state):
        return
    seat = state.table.to_play
    useful = fitting_cards(state) if state.phase == LAYING_ANOTHER else state.new_row.fits
    for last in range(size):
        if not has_bit(useful, pool[last]):
            continue
        add_to_hand(state, seat, pool[last])
        first, found = last, can_go_on(state)
        while not found and count > 1 and first > 0:
            first -= 1
            if has_bit(useful, pool[first]):
                add_to_hand(state, seat, pool[first])
                found = can_go_on(state)
                remove_from_hand(state, seat, pool[first])
        remove_from_hand(state, seat, pool[last])
        if found:
            if last >= count:
                pool[0], pool[first] = pool[first], pool[0]
                if first != last:
                    pool[1], pool[last] = pool[last], pool[1]
            return


@compiled
def can_go_on(state: State) -> bool:
    """Whether the mover's hand allows what they have begun: another card to lay, or a new row."""
    hand = state.hands[state.table.to_play]
    if state.phase == LAYING_ANOTHER:
        return bool(hand & fitting_cards(state))
    if state.new_row.length == 0 or is_ready(state):
        return True
    supply = scratch(Supply)
    find_supply(state, supply)
    for place in range(supply.count):
        for side in range(LEFT, RIGHT + 1):
            if may_take(state, supply, supply.rows[place], side):
                return True
    return usable_hand_cards(state, supply) != 0
