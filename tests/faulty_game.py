"""A game with a fault that a rule option plants, so that one compilation serves for all the faults.

Each seat gets a card, and bets or passes once. The higher card wins the bets.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import permutations

from cardzoo import sdk

ACTIONS = ("pass", "bet")
PASS, BET = range(2)
PACK = JACK, QUEEN, KING = sdk.pack("JS QS KS")
DEALS = dict.fromkeys(permutations(PACK, 2), 1 / 6)
MAX_MARGIN = 2

Fault = IntEnum(
    "Fault",
    """none leak leaking_history leaking_bot leaking_reward illegal_bot bound margin peeking_resample
    idle_resample fixed_resample own_card_resampled no_action unknown_action endless unset_points stale_field
    later_chance""",
)


@dataclass(frozen=True)
class Options:
    players: int = 2
    match: bool = False
    fault: str = "none"


class State(sdk.Struct):
    hands = sdk.cards(2, seen_by="owner")
    bets = sdk.numbers()
    fault = sdk.field()


class Observation(sdk.Struct):
    card = sdk.count("the own card", 3)
    spare = sdk.count("0, but for a fault")


def configure(state, options):
    state.fault = Fault[options.fault]


def deal(state, hands):
    state.hands[0], state.hands[1] = hands[0], hands[1]
    if state.fault != Fault.stale_field:
        state.bets = 0


def list_legal(state):
    if state.fault != Fault.no_action or state.table.actions == 0:
        sdk.allow(state.table, PASS)
        sdk.allow(state.table, len(ACTIONS) if state.fault == Fault.unknown_action else BET)


def apply(state, action):
    table = state.table
    if state.fault == Fault.later_chance:
        sdk.roll(table, 2)
    state.bets += action == BET
    table.to_play = 1 - table.to_play
    if table.actions > 1 and (state.fault != Fault.endless or action == BET):
        winner = int(state.hands[1] > state.hands[0])
        table.points[winner] = min(state.bets, MAX_MARGIN) * (2 if state.fault == Fault.margin else 1)
        if state.fault != Fault.unset_points:
            table.points[1 - winner] = 0
        sdk.end_deal(table)


def observe(state, seat, out):
    out.card[state.hands[seat] - JACK] = 1
    if state.fault == Fault.leak:
        out.spare = state.hands[1 - seat] == KING
    if state.fault == Fault.bound:
        out.spare = state.bets


def running_points(state, seat):
    return 1.0 * (state.fault == Fault.leaking_reward and state.hands[seat] == KING)


def resample(state, seat):
    kept = 1 - seat if state.fault == Fault.own_card_resampled else seat
    peeks = state.fault == Fault.peeking_resample and state.hands[1 - seat] == KING
    if state.fault != Fault.idle_resample and not peeks:
        card = JACK if state.fault == Fault.fixed_resample else JACK + sdk.roll(state.table, 2)
        state.hands[1 - kept] = card if card < state.hands[kept] else card + 1


def shown_by_move(state, action):
    card = state.hands[state.table.to_play] if state.fault == Fault.leaking_history else sdk.NO_CARD
    return action, card, sdk.NO_CARD


def heuristic(state, noise):
    if state.fault == Fault.illegal_bot:
        return len(ACTIONS)
    return PASS if state.fault == Fault.leaking_bot and state.hands[1 - state.table.to_play] == KING else BET


greedy = heuristic

game = sdk.game("faulty", __name__)
