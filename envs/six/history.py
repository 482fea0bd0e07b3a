"""The cards that dealing and each move of Six show to everybody."""

from cardzoo.envs.core.cards import NO_CARD
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.six.rules import DRAW, TAKE, THROW
from cardzoo.envs.six.state import State


@compiled
def shown_by_deal(state: State, index: int) -> tuple[int, int]:
    """Golf's first discard."""
    return state.table.dealer, int(state.discards[index]) if index < state.discards_size else NO_CARD


@compiled
def shown_by_move(state: State, action: int) -> tuple[int, int, int]:
    if action == DRAW:
        return action, NO_CARD, NO_CARD
    if action == TAKE:
        return action, int(state.discards[state.discards_size - 1]), NO_CARD
    if action == THROW:
        return action, state.held, NO_CARD
    in_slot = int(state.grids[state.table.to_play, action])
    if state.held == NO_CARD:
        return action, in_slot, NO_CARD
    return action, state.held, in_slot
