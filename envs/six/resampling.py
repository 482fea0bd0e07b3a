"""Deals again the cards that a seat has not seen. Those that were shuffled back stay in the stock."""

import numpy as np

from cardzoo.envs.core.cards import NO_CARD, PACK
from cardzoo.envs.core.table import shuffle
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field, scratch
from cardzoo.envs.six.state import FACE_DOWN, JOKERS, SLOTS, State, sees_held, top_of_stock


class _Hidden(Struct):
    copies: Array = field(np.int8, PACK + 1)
    cards: Array = field(np.int8, PACK + JOKERS)


@compiled
def shuffle_unseen(state: State) -> bool:
    """The mover has seen all that anybody has."""
    resample(state, state.table.to_play)
    return True


@compiled
def resample(state: State, seat: int) -> None:
    table = state.table
    hidden = scratch(_Hidden)
    hides_held = state.held != NO_CARD and not sees_held(state, seat)
    if hides_held:
        state.stock[state.stock_size] = state.held
        state.stock_size += 1
    for place in range(state.stock_size):
        hidden.copies[state.stock[place]] += 1
    for owner in range(table.players):
        for slot in range(SLOTS):
            hidden.copies[state.grids[owner, slot]] += state.shown[owner, slot] == FACE_DOWN

    count = list_hidden(state, hidden, seat)
    for place in range(state.stock_size):
        state.stock[place] = hidden.cards[place]
    shuffle(table, state.stock, 0, state.stock_size)
    for owner in range(table.players):
        for slot in range(SLOTS):
            if state.shown[owner, slot] == FACE_DOWN:
                count -= 1
                state.grids[owner, slot] = hidden.cards[count]
    if hides_held:
        state.held = top_of_stock(state)


@compiled
def list_hidden(state: State, hidden: _Hidden, seat: int) -> int:
    """Lists the recycled cards, which belong in the stock, and then the others in random order."""
    count = 0
    for card in range(PACK + 1):
        in_hand = state.held_from_stock and sees_held(state, seat) and card == state.held
        for _ in range(min(state.recycled[card] - int(in_hand), hidden.copies[card])):
            hidden.cards[count] = card
            hidden.copies[card] -= 1
            count += 1
    recycled = count
    for card in range(PACK + 1):
        for _ in range(hidden.copies[card]):
            hidden.cards[count] = card
            count += 1
    shuffle(state.table, hidden.cards, recycled, count)
    return count
