"""The cards that dealing and each move of La Malilla show to everybody."""

from cardzoo.envs.core.cards import NO_CARD
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.la_malilla.rules import NAME_FAVORITO
from cardzoo.envs.la_malilla.state import State


@compiled
def shown_by_deal(state: State, index: int) -> tuple[int, int]:
    """The dealer's trump card."""
    return state.table.dealer, state.trump_card if index == 0 else NO_CARD


@compiled
def shown_by_move(state: State, action: int) -> tuple[int, int, int]:
    return action, action if action < NAME_FAVORITO else NO_CARD, NO_CARD
