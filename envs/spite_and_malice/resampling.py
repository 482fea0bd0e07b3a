"""Deals again what a seat has not seen, in agreement with `Memory`."""

import numpy as np

from cardzoo.envs.core.cards import JOKER, JOKER_RANK, NO_CARD, rank_of
from cardzoo.envs.core.piles import shuffle_afresh, sort_cards
from cardzoo.envs.core.table import Table, roll, shuffle
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, copy_struct, field, scratch
from cardzoo.envs.spite_and_malice.memory import NEVER_SEEN, OLDEST_HELD, explain
from cardzoo.envs.spite_and_malice.state import CARDS, FACES, Memory, State
from cardzoo.envs.spite_and_malice.tally import one


class _Places(Struct):
    """Where the hidden cards lie: the main piles, then the other hands, then the stock from the top."""

    count: int = field()
    in_main_piles: int = field()
    lots: Array = field(np.int8, CARDS)
    barred: Array = field(np.int64, CARDS)  # rank sets
    cards: Array = field(np.int8, CARDS)
    pile: Array = field(np.int8, CARDS)


@compiled
def shuffle_unseen(state: State) -> bool:
    """Each finished centre pile keeps its place under the stock, and is shuffled within itself."""
    top = state.stock_size - state.memory.in_stock[NEVER_SEEN]
    shuffle_never_seen(state, top)
    for lot in range(NEVER_SEEN + 1, state.memory.lots):
        bottom = top - state.memory.in_stock[lot]
        shuffle_afresh(state.table, state.stock, bottom, top)
        top = bottom
    return True


@compiled
def shuffle_never_seen(state: State, bottom: int) -> None:
    """Deals the main piles and the stock above `bottom` as at the start: the jokers join the stock last."""
    pile, size, jokers = scratch(_Places).pile, 0, 0
    for place in range(bottom, state.stock_size):
        pile[size] = state.stock[place]
        jokers += state.stock[place] == JOKER
        size += 1
    for owner in range(state.table.players):
        for depth in range(state.main_sizes[owner] - 1):
            pile[size] = state.main_piles[owner, depth]
            size += 1
    sort_cards(pile, 0, size)  # the jokers come last
    shuffle(state.table, pile, 0, size - jokers)
    dealt = 0
    for owner in range(state.table.players):
        for depth in range(state.main_sizes[owner] - 1):
            state.main_piles[owner, depth] = pile[dealt]
            dealt += 1
    for place in range(bottom, state.stock_size):
        state.stock[place] = pile[dealt + place - bottom]
    shuffle(state.table, state.stock, bottom, state.stock_size)


@compiled
def resample(state: State, seat: int) -> None:
    known, places = scratch(Memory), scratch(_Places)
    copy_struct(known, state.memory)
    for slot in range(state.hand_sizes[seat]):
        explain(known, seat, state.hands[seat, slot], OLDEST_HELD)
    list_places(state, known, places)
    deal_lots(state.table, known, places)
    for place in range(places.count):
        if places.barred[place] & one(rank_of(places.cards[place])):
            exchange(state.table, places, place)
    for place in range(places.in_main_piles):
        # Only an edited history leaves a joker here, and the rules come before the history.
        other = places.in_main_piles
        while places.cards[place] == JOKER:
            places.cards[place], places.cards[other] = places.cards[other], JOKER
            other += 1
    put_back(state, seat, places)


@compiled
def list_places(state: State, known: Memory, places: _Places) -> None:
    for owner in range(state.table.players):
        for _ in range(state.main_sizes[owner] - 1):
            add_place(places, NEVER_SEEN, one(JOKER_RANK))
    places.in_main_piles = places.count
    for owner in range(state.table.players):
        kept_until = places.count + state.hand_sizes[owner] - known.fresh[owner]
        for lot in range(known.lots):
            for _ in range(known.held[owner, lot]):
                add_place(places, lot, known.lacks[owner] if places.count < kept_until else 0)
    for lot in range(known.lots):
        for _ in range(known.in_stock[lot]):
            add_place(places, lot, 0)


@compiled
def add_place(places: _Places, lot: int, barred: int) -> None:
    place = places.count
    places.lots[place], places.barred[place], places.cards[place] = lot, barred, NO_CARD
    places.count += 1


@compiled
def deal_lots(table: Table, known: Memory, places: _Places) -> None:
    """Gives each lot's cards to its places. Cards or places that an edit has left over join lot 0."""
    size = 0
    for lot in range(known.lots - 1, -1, -1):
        start = 0 if lot == NEVER_SEEN else size
        for card in range(FACES):
            for _ in range(known.lot_cards[lot, card]):
                places.pile[size] = card
                size += 1
        shuffle(table, places.pile, start, size)
        for place in range(places.count - 1, -1, -1):
            if places.lots[place] == lot:
                if size > start:
                    size -= 1
                    places.cards[place] = places.pile[size]
                else:
                    places.lots[place] = NEVER_SEEN


@compiled
def exchange(table: Table, places: _Places, place: int) -> None:
    """Swaps a card that is barred from its place with a random one of its lot, so that neither is."""
    card, count = places.cards[place], 0
    for other in range(places.count):
        clash = places.barred[other] & one(rank_of(card))
        clash |= places.barred[place] & one(rank_of(places.cards[other]))
        if places.lots[other] == places.lots[place] and not clash:
            places.pile[count] = other
            count += 1
    if count:
        other = places.pile[roll(table, count)]
        places.cards[place], places.cards[other] = places.cards[other], card


@compiled
def put_back(state: State, seat: int, places: _Places) -> None:
    place = 0
    for owner in range(state.table.players):
        for depth in range(state.main_sizes[owner] - 1):
            state.main_piles[owner, depth] = places.cards[place]
            place += 1
    for owner in range(state.table.players):
        if owner != seat:
            state.hand_ranks[owner] = 0
            for slot in range(state.hand_sizes[owner]):
                state.hands[owner, slot] = places.cards[place]
                state.hand_ranks[owner] += one(rank_of(places.cards[place]))
                place += 1
    for depth in range(state.stock_size):
        state.stock[state.stock_size - 1 - depth] = places.cards[place + depth]
