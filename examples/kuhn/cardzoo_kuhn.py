"""Kuhn poker. Two players stake 1 each and get one card, out of a jack, a queen and a king. In turn they pass
or bet 1 more. To pass after a bet is to fold. Otherwise the higher card wins the other's stake."""

from itertools import permutations

from cardzoo import sdk

ACTIONS = ("pass", "bet")
PASS, BET = range(2)
PACK = JACK, QUEEN, KING = sdk.pack("JS QS KS")
DEALS = dict.fromkeys(permutations(PACK, 2), 1 / 6)  # each pair of hands, with its probability
MAX_MARGIN = 2
SMALL_UPDATES = {"rollout_steps": 8, "minibatches": 2}  # with these and more entropy, self-play settles
SETTINGS = {"selfplay": {**SMALL_UPDATES, "entropy": 0.25, "final_entropy": 0.2, "select": "last"}}


class State(sdk.Struct):
    hands = sdk.cards(2, seen_by="owner")
    stakes = sdk.numbers(2, low=1, high=2)


class Observation(sdk.Struct):
    card = sdk.count("the own card: jack, queen or king", 3)
    stakes = sdk.count("the own stake, and the other's", 2, low=1, high=2)
    is_first = sdk.count("whether the seat moves first")


def deal(state, hands):
    for seat in range(2):
        state.hands[seat] = hands[seat]
        state.stakes[seat] = 1


def list_legal(state):
    sdk.allow(state.table, PASS)
    sdk.allow(state.table, BET)


def apply(state, action):
    table = state.table
    seat, other = table.to_play, 1 - table.to_play
    if action == BET:
        state.stakes[seat] = 2
    if state.stakes[seat] < state.stakes[other]:  # a fold
        award(state, other)
    elif state.stakes[seat] == state.stakes[other] and table.actions > 1:  # a showdown
        award(state, seat if state.hands[seat] > state.hands[other] else other)
    else:
        table.to_play = other


def award(state, winner):
    state.table.points[winner] = state.stakes[1 - winner]
    state.table.points[1 - winner] = 0
    sdk.end_deal(state.table)


def observe(state, seat, out):
    out.card[state.hands[seat] - JACK] = 1
    out.stakes[0], out.stakes[1] = state.stakes[seat], state.stakes[1 - seat]
    out.is_first = seat != state.table.dealer


def resample(state, seat):
    """Gives the other seat one of the two cards that this seat does not hold."""
    card = JACK + sdk.roll(state.table, 2)
    state.hands[1 - seat] = card if card < state.hands[seat] else card + 1


game = sdk.game("kuhn", __name__)
