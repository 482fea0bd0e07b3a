"""Highest Card, a whole game in one file outside the package: three tricks, each won by the higher club."""

import sys
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD, RANKS
from cardzoo.envs.core.features import count, feature
from cardzoo.envs.core.game import Game, Match
from cardzoo.envs.core.positions import CommonKeys, Pack, Pile, card_names, require, require_length
from cardzoo.envs.core.table import NOBODY, Table, allow, end_deal, seat_after, shuffle
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Struct, field, scratch

NUM_ACTIONS = RANKS
GAIN = 1
REWARD_SCALE = 1
MAX_MARGIN = TRICKS = 3
STOCK, PLAYED = 2, 3  # where a card can be, besides the hands 0 and 1


@dataclass(frozen=True)
class Options:
    players: Annotated[int, Meta(ge=2, le=2)] = 2
    match: Match = False


class State(Struct):
    table = field(Table.dtype)
    places = field(np.int8, RANKS)
    led = field()
    tricks = field(np.int8, 2)


def configure(state, options):
    """The game has no options of its own."""


def max_deals(options):
    return 2


def action_name(action):
    return f"play {CARD_NAMES[action]}"


@compiled
def deal(state):
    for card in range(RANKS):
        state.places[card] = min(card // TRICKS, STOCK)
    shuffle(state.table, state.places, 0, RANKS)
    state.led = NO_CARD
    state.tricks[0] = state.tricks[1] = 0


@compiled
def list_legal(state):
    for card in range(RANKS):
        if state.places[card] == state.table.to_play:
            allow(state.table, card)


@compiled
def apply(state, action):
    table = state.table
    state.places[action] = PLAYED
    other = seat_after(table, table.to_play, 1)
    if state.led == NO_CARD:
        state.led, table.to_play = action, other
        return
    if action < state.led:
        table.to_play = other
    state.tricks[table.to_play] += 1
    state.led = NO_CARD
    if state.tricks[0] + state.tricks[1] == TRICKS:
        table.points[0], table.points[1] = state.tricks[0], state.tricks[1]
        end_deal(table, False)


@compiled
def running_points(state, seat):
    return float(state.tricks[seat])


@compiled
def match_is_over(state):
    return state.table.deals_done >= 2


class Unseen(Struct):
    cards = field(np.int8, RANKS)


@compiled
def resample(state, seat):
    unseen, size, in_hand = scratch(Unseen).cards, 0, 0
    for card in range(RANKS):
        if state.places[card] != seat and state.places[card] != PLAYED:
            unseen[size] = card
            size += 1
            in_hand += state.places[card] != STOCK
    shuffle(state.table, unseen, 0, size)
    for index in range(size):
        state.places[unseen[index]] = 1 - seat if index < in_hand else STOCK


class Observation(Struct):
    hand = count("the cards in hand", RANKS)
    played = count("the cards played", RANKS)
    led = count("the card led", RANKS)
    tricks = count("own and other tricks", 2, high=TRICKS)


class Hidden(Struct):
    other_hand = feature("the other hand", RANKS)


@compiled
def observe(state, seat, out):
    for card in range(RANKS):
        out.hand[card] = state.places[card] == seat
        out.played[card] = state.places[card] == PLAYED
        out.led[card] = state.led == card
    out.tricks[0], out.tricks[1] = state.tricks[seat], state.tricks[1 - seat]


@compiled
def reveal(state, seat, out):
    for card in range(RANKS):
        out.other_hand[card] = state.places[card] == 1 - seat


@dataclass(frozen=True, kw_only=True)
class Position(CommonKeys):
    hands: list[Pile]
    stock: Pile
    trick: Pile
    tricks: list[Annotated[int, Meta(ge=0, le=TRICKS)]]


def write_position(state, seat):
    piles = [card_names(np.flatnonzero(state.places == place), seat in (None, place)) for place in range(3)]
    trick = card_names([] if state.led == NO_CARD else [state.led])
    return {"hands": piles[:STOCK], "stock": piles[STOCK], "trick": trick, "tricks": state.tricks.tolist()}


def read_position(state, position, rng):
    require_length("hands", position.hands, 2, "hands")
    require_length("tricks", position.tricks, 2, "numbers")
    pack = Pack(range(RANKS), rng)
    piles = [*(pack.take("hands", hand) for hand in position.hands), pack.take("stock", position.stock)]
    trick = pack.take("trick", position.trick)
    pack.fill_all()
    if (mover := state.table.to_play) != NOBODY:
        left = TRICKS - sum(position.tricks)
        sizes = (len(piles[mover]), len(piles[1 - mover]) + len(trick))
        require(left > 0 and len(trick) < 2 and sizes == (left, left), "hands", "wrong number of cards")
    state.places[:] = PLAYED
    for place, pile in enumerate(piles):
        state.places[pile] = place
    state.led, state.tricks[:] = trick[0] if trick else NO_CARD, position.tricks


@compiled
def greedy(state, noise):
    return int(state.table.legal[state.table.num_legal - 1])


@compiled
def heuristic(state, noise):
    """The lowest card that takes the trick, or else the lowest."""
    for index in range(state.table.num_legal):
        if state.table.legal[index] > state.led:
            return int(state.table.legal[index])
    return int(state.table.legal[0])


_this = sys.modules[__name__]
GAME = Game("highest_card", _this, _this, None, _this, heuristics=_this)
