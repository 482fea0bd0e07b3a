"""Krambambuli's baselines."""

import numpy as np

from cardzoo.envs.core.bits import has_bit, lowest_bit
from cardzoo.envs.core.cards import PACK, SUITS
from cardzoo.envs.core.compiler import compiled
from cardzoo.envs.core.records import Array, scratch
from cardzoo.envs.krambambuli import planning
from cardzoo.envs.krambambuli.planning import NO_ROW, Plan
from cardzoo.envs.krambambuli.rows import FULL_ROW, POINTS, RIGHT
from cardzoo.envs.krambambuli.rules import COMPLETE, END_TURN, FIRST_END, LAY_ANOTHER
from cardzoo.envs.krambambuli.state import BUILDING, LAYING_ANOTHER, PLACING, State, fitting_cards

# What the end of a turn is worth, in points. One row for each reading of `melds`.
(
    POINT,
    CARD,
    SUIT_HELD,
    SINGLE,
    OWN1,
    OWN2,
    OWN3,
    THEIR1,
    THEIR2,
    THEIR3,
    ROW1,
    ROW2,
    ROW3,
    ROW4,
    WITH_ROW,
    LOOSE,
) = range(16)
WEIGHTS = np.array(
    [
        [-0.5, -2, -2, 0, 2, 2, 0.5, -2, -2, -0.5, 0, -1, -2, -1, 0, 0],
        [-1, -2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    ]
)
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
    if plan.hand == 0:
        return GOING_OUT
    value = weights[POINT] * planning.points_left(plan) + weights[CARD] * planning.cards_left(plan)
    value += weights[LOOSE] * (plan.loose != 0)
    for suit in range(SUITS):
        size = planning.suit_size(plan, suit)
        value += weights[SUIT_HELD] * (size > 0) + weights[SINGLE] * (size == 1)
        value += weights[WITH_ROW] * size * (plan.longest[suit] >= FULL_ROW)
        for level in range(3):
            value += weights[OWN1 + level] * (plan.spare[suit] > level)
            value += weights[THEIR1 + level] * (plan.their_spare[suit] > level)
        for level in range(4):
            value += weights[ROW1 + level] * (plan.longest[suit] > level)
    return float(value)
