"""Spite and Malice's baselines."""

import numpy as np

from cardzoo.envs.core.cards import JOKER_RANK, KING
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import copy_struct, scratch
from cardzoo.envs.spite_and_malice.features import discards, plan
from cardzoo.envs.spite_and_malice.features.discards import Spread
from cardzoo.envs.spite_and_malice.features.plan import Line, Outlook, Planner
from cardzoo.envs.spite_and_malice.rules import ACTION_PILES, ACTION_RANKS, DISCARD, PASS, PLAY_MAIN, State
from cardzoo.envs.spite_and_malice.side_piles import side_top
from cardzoo.envs.spite_and_malice.state import NO_RANK, SIDE_PILES
from cardzoo.envs.spite_and_malice.tally import count_of, steps_between

INLINE = False

# What speaks for a discard, tuned like the planner's weights: the card,
LONG_WAIT = 2.2
SPARE_CARD = 1.0
TWIN_IN_HAND = 1.7
RUN_CARD = -1.9
FAR_FROM_MAIN = -1.3
JOKER_CARD = -15.0
# and the pile.
EMPTY_PILE = 2.6
EMPTY_PILE_HIGH_CARD = 1.8
SAME_RANK = 1.0
ONE_HIGHER = 1.9
HIGHER = 1.2
HIGHER_PER_RANK = -0.06
LOWER = -0.7
LOWER_PER_RANK = 0.1
SPOILED_ORDER = -0.3
PILE_SIZE = -0.13
COVERS_SPARE = 2.2
COVERS_LONG_WAIT = 1.4
BURIES_RUN = -1.6
COVERS_JOKER = -8.0


@compiled
def greedy(state: State, noise: int) -> int:
    """Plays whatever it can, the main card first and jokers last, and discards its highest card."""
    table = state.table
    if table.legal[0] < DISCARD or table.legal[0] == PASS:
        return int(table.legal[0])
    rank, smallest = ACTION_RANKS[table.legal[table.num_legal - 1]], 0
    if rank == JOKER_RANK and table.num_legal > SIDE_PILES:
        rank = ACTION_RANKS[table.legal[table.num_legal - 1 - SIDE_PILES]]
    for pile in range(SIDE_PILES):
        if state.side_sizes[table.to_play, pile] < state.side_sizes[table.to_play, smallest]:
            smallest = pile
    return int(DISCARD + SIDE_PILES * rank + smallest)


@compiled
def heuristic(state: State, noise: int) -> int:
    """Plays the first card of the turn's best line, or ends the turn if no line is better than that."""
    table = state.table
    first, last = int(table.legal[0]), int(table.legal[table.num_legal - 1])
    if first == PLAY_MAIN or table.num_legal == 1:
        return first
    if first < DISCARD:
        # With no card in hand and none to draw, holding back only leads to a blocked deal.
        stalled = last == PASS and state.passes > 0
        action = best_play(state, last >= DISCARD and not stalled)
        if action != PASS:
            return action
    return PASS if last == PASS else best_discard(state)


@compiled
def best_play(state: State, may_stop: bool) -> int:
    """The play that starts the best line, or PASS for none."""
    planner, outlook, now, line = scratch(Planner), scratch(Outlook), scratch(Line), scratch(Line)
    plan.prepare(state, planner, now)
    best, most = PASS, plan.worth_of(state, planner, now) if may_stop else -np.inf
    for index in range(state.table.num_legal):
        action = int(state.table.legal[index])
        if action >= DISCARD:
            break
        copy_struct(line, now)
        plan.extend_by_action(state, line, action)
        plan.explore(state, planner, line, outlook)
        if outlook.worth > most:
            best, most = action, outlook.worth
    return best


@compiled
def best_discard(state: State) -> int:
    spread = scratch(Spread)
    discards.survey(state, spread)
    best, most = PASS, -np.inf
    for index in range(state.table.num_legal):
        action = int(state.table.legal[index])
        if action >= DISCARD:
            card = ACTION_RANKS[action]
            worth = card_worth(state, spread, card) + pile_worth(state, spread, card, ACTION_PILES[action])
            if worth > most:
                best, most = action, worth
    return best


@compiled
def card_worth(state: State, spread: Spread, card: int) -> float:
    if card == JOKER_RANK:
        return JOKER_CARD
    return (
        LONG_WAIT * discards.wait_for(state, card)
        + SPARE_CARD * discards.has_spare(spread, card)
        + TWIN_IN_HAND * (count_of(state.hand_ranks[state.table.to_play], card) > 1)
        + RUN_CARD * count_of(spread.run, card)
        + FAR_FROM_MAIN * steps_between(card, state.main_tops[state.table.to_play]) / KING
    )


@compiled
def pile_worth(state: State, spread: Spread, card: int, pile: int) -> float:
    top = side_top(state, state.table.to_play, pile)
    if top == NO_RANK:
        return EMPTY_PILE + EMPTY_PILE_HIGH_CARD * card / KING
    if top == JOKER_RANK:
        return COVERS_JOKER
    worth = PILE_SIZE * int(state.side_sizes[state.table.to_play, pile])
    if top == card:
        return worth + SAME_RANK
    worth += COVERS_SPARE * discards.has_spare(spread, top) + COVERS_LONG_WAIT * discards.wait_for(state, top)
    worth += BURIES_RUN * discards.buries_run(spread, card, top)
    if top == card + 1:
        return worth + ONE_HIGHER
    if top > card:
        return worth + HIGHER + HIGHER_PER_RANK * (top - card)
    return worth + LOWER + LOWER_PER_RANK * (card - top) + SPOILED_ORDER * int(spread.in_order[pile])
