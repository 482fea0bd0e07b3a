"""Six's baselines."""

from cardzoo.envs.core.cards import NO_CARD, rank_of
from cardzoo.envs.core.compiler import compiled
from cardzoo.envs.core.table import is_legal
from cardzoo.envs.six import rules
from cardzoo.envs.six.features import best_slot
from cardzoo.envs.six.observation import swap_gain
from cardzoo.envs.six.rules import DRAW, TAKE, THROW, State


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
    return greedy(state, noise)
