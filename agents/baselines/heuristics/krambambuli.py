"""Krambambuli's baselines."""

import numpy as np

from cardzoo.envs.core.cards import PACK, SUITS
from cardzoo.envs.jit.bits import has_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, scratch
from cardzoo.envs.krambambuli.features import planning
from cardzoo.envs.krambambuli.features.planning import NO_ROW, Plan
from cardzoo.envs.krambambuli.rows import FULL_ROW, POINTS, RIGHT
from cardzoo.envs.krambambuli.rules import COMPLETE, END_TURN, FIRST_END, LAY_ANOTHER
from cardzoo.envs.krambambuli.state import BUILDING, LAYING_ANOTHER, PLACING, State, fitting_cards

INLINE = False

# What the end of a turn is worth, in points: one row for melds="table", and one for "romme".
POINT, CARD, SUIT_HELD, CARD_WITH_ROW, OWN_SPARE, FIRST_GIFT, THEIR_SPARE, FULL_SUIT = range(8)
WEIGHTS = np.array(
    [
        [-1.0, -4.0, -3.5, 5.0, 1.5, -9.0, -7.5, -17.0],
        [-1.0, -1.0, 0.0, 0.0, 0.0, -0.5, 0.0, -0.5],
    ]
)
USEFUL_SPARE = 3  # of one suit; more seldom matter
GOING_OUT = 1000.0
TIE_BREAK = 0.001


@compiled
def greedy(state: State, noise: int) -> int:
    """Plays its dearest card whenever it may, on the longest row, and takes table cards only when it must."""
    table = state.table
    best, most = 0, -1
    for index in range(table.num_legal):
        action = int(table.legal[index])
        if action < FIRST_END:
            liking = PACK + POINTS[action]
        elif action >= COMPLETE:
            liking = 0 if action == END_TURN else PACK
        else:
            liking = state.rows[state.end_rows[action - FIRST_END]].length
        if liking > most:
            best, most = action, liking
    return best


@compiled
def heuristic(state: State, noise: int) -> int:
    """Plans the rest of the turn after each action, and takes the action whose plan ends best."""
    return choose(state, WEIGHTS[int(state.romme)])


@compiled
def choose(state: State, weights: Array) -> int:
    table = state.table
    if table.num_legal == 1:
        return int(table.legal[0])
    if state.phase != BUILDING and state.phase != PLACING:
        return card_to_lay(state, weights)
    now, plan = scratch(Plan), scratch(Plan)
    planning.survey(state, NO_ROW, now)
    best, most = 0, -np.inf
    for index in range(table.num_legal):
        action = int(table.legal[index])
        planning.plan_action(state, now, action, plan)
        value = worth(plan, weights) + TIE_BREAK * urgency(state, plan, action)
        if value > most:
            best, most = action, value
    return best


@compiled
def urgency(state: State, plan: Plan, action: int) -> int:
    """Between equal plans: a card that a later row needs belongs at an end, and laying comes last."""
    if action >= COMPLETE:
        return -2 if action == LAY_ANOTHER else 2
    if state.phase == BUILDING and has_bit(plan.taken, action % PACK):
        return 1 if state.new_row.length == 0 else -1
    return 0


@compiled
def card_to_lay(state: State, weights: Array) -> int:
    hand = state.hands[state.table.to_play]
    others, plan = scratch(Plan), scratch(Plan)
    best, most = 0, -np.inf
    may_start_row = state.phase != LAYING_ANOTHER
    for index in range(NO_ROW if may_start_row else 0, state.old_rows):
        cards = hand & (~fitting_cards(state) if index == NO_ROW else state.rows[index].fits)
        if cards:
            planning.survey(state, index, others)
        while cards:
            card = lowest_bit(cards)
            cards &= cards - 1
            for side in range(
                RIGHT if index == NO_ROW else planning.first_side(state.rows[index]), RIGHT + 1
            ):
                planning.plan_laying(state, others, card, index, side, plan)
                value = worth(plan, weights)
                if value > most:
                    best, most = card, value
    return best


@compiled
def worth(plan: Plan, weights: Array) -> float:
    """Spare cards are what sheds a hand, and a full row gives one to whoever robs it."""
    if plan.hand == 0:
        return GOING_OUT
    value = weights[POINT] * planning.points_left(plan) + weights[CARD] * planning.cards_left(plan)
    for suit in range(SUITS):
        size = planning.suit_size(plan, suit)
        value += weights[SUIT_HELD] * (size > 0)
        value += weights[OWN_SPARE] * min(plan.spare[suit], USEFUL_SPARE)
        value += weights[THEIR_SPARE] * min(plan.their_spare[suit], USEFUL_SPARE)
        value += weights[FIRST_GIFT] * (plan.their_spare[suit] > 0)
        if plan.longest[suit] >= FULL_ROW:
            value += weights[FULL_SUIT] + weights[CARD_WITH_ROW] * size
    return float(value)
