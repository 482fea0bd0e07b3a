"""Six's baselines."""

import numpy as np

from cardzoo.envs.core.cards import NO_CARD, rank_of
from cardzoo.envs.core.table import is_legal
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import scratch
from cardzoo.envs.six import rules
from cardzoo.envs.six.features.actions import best_slot
from cardzoo.envs.six.features.observation import swap_gain
from cardzoo.envs.six.features.outlook import Outlook, best_swap, draw_margin, look_ahead, throw_margin
from cardzoo.envs.six.rules import DRAW, TAKE, THROW
from cardzoo.envs.six.state import FACE_DOWN, State

INLINE = False


@compiled
def greedy(state: State, noise: int) -> int:
    """Takes any discard that lowers its points, and puts each card where it saves the most."""
    seat = state.table.to_play
    if state.held != NO_CARD:
        slot = best_slot(state, seat, rank_of(state.held))
        useless = swap_gain(state, seat, slot, rank_of(state.held)) <= 0
        return THROW if useless and state.held_from_stock else slot
    if rules.is_turning_up(state):
        return int(state.table.legal[0])
    if is_legal(state.table, TAKE):
        rank = rank_of(state.discards[state.discards_size - 1])
        if swap_gain(state, seat, best_slot(state, seat, rank), rank) > 0:
            return TAKE
    return DRAW


@compiled
def heuristic(state: State, noise: int) -> int:
    """Makes the move with the best expected margin, as `outlook` estimates it."""
    if rules.is_turning_up(state):
        return slot_to_turn_up(state)
    if state.table.num_legal == 1:
        return DRAW
    outlook = scratch(Outlook)
    look_ahead(state, outlook)
    if state.held == NO_CARD:
        _, margin = best_swap(state, outlook, rank_of(state.discards[state.discards_size - 1]))
        return TAKE if margin > draw_margin(state, outlook) else DRAW
    rank = rank_of(state.held)
    slot, margin = best_swap(state, outlook, rank)
    return THROW if state.held_from_stock and throw_margin(state, outlook, rank) >= margin else slot


@compiled
def slot_to_turn_up(state: State) -> int:
    """A column that shows nothing yet gains a rank to pair; failing that, the lowest card's column."""
    table = state.table
    best, lowest = 0, np.inf
    for index in range(table.num_legal):
        partner = state.shown[table.to_play, rules.partner_slot(table.legal[index])]
        points = -np.inf if partner == FACE_DOWN else rules.rank_points(state, partner)
        if points < lowest:
            best, lowest = int(table.legal[index]), points
    return best
