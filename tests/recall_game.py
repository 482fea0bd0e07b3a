"""Recall: each seat is shown its card once, at a forced move, and later scores a point if it names it."""

from itertools import permutations

from cardzoo import sdk

ACTIONS = ("name the ace", "name the two", "name the three")
PACK = sdk.pack("AC 2C 3C")
DEALS = dict.fromkeys(permutations(PACK, 2), 1 / 6)
MAX_MARGIN = 1
FIRST_GUESS = 4  # before it, each seat looks and then waits


class State(sdk.Struct):
    hands = sdk.cards(2, seen_by="owner")
    right = sdk.numbers(2, high=1)


class Observation(sdk.Struct):
    card = sdk.count("the own card, at the first move only", 3)
    guessing = sdk.count("whether the guesses have begun")


def deal(state, hands):
    for seat in range(2):
        state.hands[seat], state.right[seat] = hands[seat], 0


def list_legal(state):
    for card in range(3 if state.table.actions >= FIRST_GUESS else 1):
        sdk.allow(state.table, card)


def apply(state, action):
    table = state.table
    state.right[table.to_play] = table.actions > FIRST_GUESS and action == state.hands[table.to_play]
    table.to_play = 1 - table.to_play
    if table.actions == FIRST_GUESS + 2:
        table.points[0], table.points[1] = state.right[0], state.right[1]
        sdk.end_deal(table)


def observe(state, seat, out):
    out.card[state.hands[seat]] = state.table.actions < 2
    out.guessing = state.table.actions >= FIRST_GUESS


def resample(state, seat):
    state.hands[1 - seat] = (state.hands[seat] + 1 + sdk.roll(state.table, 2)) % 3


game = sdk.game("recall", __name__)
