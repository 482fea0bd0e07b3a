"""Highest Card, a whole game in one file outside the package: three tricks, each won by the higher club."""

# It has what Kuhn poker lacks: a shuffle, its own positions, dense rewards, a critic's view and heuristics.

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from cardzoo import sdk

RANKS = 13
ACTIONS = [f"play {card}" for card in sdk.card_names(range(RANKS))]
MAX_MARGIN = TRICKS = 3
STOCK, PLAYED = 2, 3  # where a card can be, besides the hands 0 and 1


class State(sdk.Struct):
    places = sdk.field(np.int8, RANKS)
    led = sdk.field()
    tricks = sdk.field(np.int8, 2)


def deal(state):
    for card in range(RANKS):
        state.places[card] = min(card // TRICKS, STOCK)
    sdk.shuffle(state.table, state.places, 0, RANKS)
    state.led = sdk.NO_CARD
    state.tricks[0] = state.tricks[1] = 0


def list_legal(state):
    for card in range(RANKS):
        if state.places[card] == state.table.to_play:
            sdk.allow(state.table, card)


def apply(state, action):
    table = state.table
    state.places[action] = PLAYED
    other = sdk.seat_after(table, table.to_play, 1)
    if state.led == sdk.NO_CARD:
        state.led, table.to_play = action, other
        return
    if action < state.led:
        table.to_play = other
    state.tricks[table.to_play] += 1
    state.led = sdk.NO_CARD
    if state.tricks[0] + state.tricks[1] == TRICKS:
        table.points[0], table.points[1] = state.tricks[0], state.tricks[1]
        sdk.end_deal(table)


def running_points(state, seat):
    return float(state.tricks[seat])


class Unseen(sdk.Struct):
    cards = sdk.field(np.int8, RANKS)


def resample(state, seat):
    unseen, size, in_hand = sdk.scratch(Unseen).cards, 0, 0
    for card in range(RANKS):
        if state.places[card] != seat and state.places[card] != PLAYED:
            unseen[size] = card
            size += 1
            in_hand += state.places[card] != STOCK
    sdk.shuffle(state.table, unseen, 0, size)
    for index in range(size):
        state.places[unseen[index]] = 1 - seat if index < in_hand else STOCK


class Observation(sdk.Struct):
    hand = sdk.count("the cards in hand", RANKS)
    played = sdk.count("the cards played", RANKS)
    led = sdk.count("the card led", RANKS)
    tricks = sdk.count("own and other tricks", 2, high=TRICKS)


class Hidden(sdk.Struct):
    other_hand = sdk.feature("the other hand", RANKS)


def observe(state, seat, out):
    for card in range(RANKS):
        out.hand[card] = state.places[card] == seat
        out.played[card] = state.places[card] == PLAYED
        out.led[card] = state.led == card
    out.tricks[0], out.tricks[1] = state.tricks[seat], state.tricks[1 - seat]


def reveal(state, seat, out):
    for card in range(RANKS):
        out.other_hand[card] = state.places[card] == 1 - seat


@dataclass(frozen=True, kw_only=True)
class Position(sdk.CommonKeys):
    hands: Annotated[list[list[str | None]], Meta(min_length=2, max_length=2)]
    stock: list[str | None]
    trick: list[str | None]
    tricks: Annotated[list[Annotated[int, Meta(ge=0, le=TRICKS)]], Meta(min_length=2, max_length=2)]


def write_position(state, seat):
    piles = [
        sdk.card_names(np.flatnonzero(state.places == place), seat in (None, place)) for place in range(3)
    ]
    trick = sdk.card_names([] if state.led == sdk.NO_CARD else [state.led])
    return {"hands": piles[:STOCK], "stock": piles[STOCK], "trick": trick, "tricks": state.tricks.tolist()}


def read_position(state, position, rng):
    pack = sdk.Pack(range(RANKS), rng)
    piles = [*(pack.take("hands", hand) for hand in position.hands), pack.take("stock", position.stock)]
    trick = pack.take("trick", position.trick)
    pack.fill_all()
    if (mover := state.table.to_play) != sdk.NOBODY:
        left = TRICKS - sum(position.tricks)
        sizes = (len(piles[mover]), len(piles[1 - mover]) + len(trick))
        if left <= 0 or len(trick) > 1 or sizes != (left, left):
            raise sdk.CardzooError("hands: wrong number of cards")
    state.places[:] = PLAYED
    for place, pile in enumerate(piles):
        state.places[pile] = place
    state.led, state.tricks[:] = trick[0] if trick else sdk.NO_CARD, position.tricks


def greedy(state, noise):
    return int(state.table.legal[state.table.num_legal - 1])


def heuristic(state, noise):
    """The lowest card that takes the trick, or else the lowest."""
    for index in range(state.table.num_legal):
        if state.table.legal[index] > state.led:
            return int(state.table.legal[index])
    return int(state.table.legal[0])


GAME = sdk.game("highest_card", __name__)
