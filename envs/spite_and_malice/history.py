"""The cards that dealing and each move of Spite and Malice show to everybody."""

from cardzoo.envs.core.cards import JOKER_RANK, NO_CARD
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.spite_and_malice.rules import (
    ACTION_PILES,
    ACTION_RANKS,
    DISCARD,
    FROM_HAND,
    HAND_JOKER,
    PASS,
    PLAY_MAIN,
    slot_of,
)
from cardzoo.envs.spite_and_malice.state import State


@compiled
def shown_by_deal(state: State, index: int) -> tuple[int, int]:
    """The tops of the main piles, from the first player's on."""
    table = state.table
    if index >= table.players:
        return table.dealer, NO_CARD
    seat = seat_after(table, table.to_play, index)
    return seat, main_card(state, seat, 0)


@compiled
def shown_by_move(state: State, action: int) -> tuple[int, int, int]:
    seat = state.table.to_play
    if action == PASS:
        return action, NO_CARD, NO_CARD
    if action == PLAY_MAIN:
        return action, main_card(state, seat, 0), main_card(state, seat, 1)
    pile = ACTION_PILES[action]
    if action < DISCARD and pile != FROM_HAND:
        return action, int(state.side_piles[seat, pile, state.side_sizes[seat, pile] - 1]), NO_CARD
    rank = JOKER_RANK if HAND_JOKER <= action < DISCARD else ACTION_RANKS[action]
    return action, int(state.hands[seat, slot_of(state, seat, rank)]), NO_CARD


@compiled
def main_card(state: State, seat: int, depth: int) -> int:
    place = int(state.main_sizes[seat]) - 1 - depth
    return NO_CARD if place < 0 else int(state.main_piles[seat, place])
