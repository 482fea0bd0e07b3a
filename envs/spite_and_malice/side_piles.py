"""The side piles. The ranks near a pile's top also lie in one integer, which spares reading its cards."""

import numpy as np

from cardzoo.envs.core.cards import rank_of
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.spite_and_malice.state import NO_RANK, SIDE_DEPTH, SIDE_PILES, State
from cardzoo.envs.spite_and_malice.tally import RANK_BITS, count_of, one

_ALL_BUT_DEEPEST = one(SIDE_DEPTH - 1) - 1
_PAIR_BITS = 2 * RANK_BITS
# By two neighbouring digits of `side_order`: the tally of their cards.
_TALLIES = [0, *map(one, range((1 << RANK_BITS) - 1))]
_PAIR_TALLIES = np.array([lower + upper for lower in _TALLIES for upper in _TALLIES], np.int64)


@compiled
def side_top(state: State, seat: int, pile: int) -> int:
    """The rank on top, or NO_RANK."""
    return count_of(state.side_order[seat, pile], 0) - 1


@compiled
def side_rank(state: State, seat: int, pile: int, depth: int) -> int:
    """The rank that lies `depth` cards under the top, or NO_RANK."""
    if depth < SIDE_DEPTH:
        return count_of(state.side_order[seat, pile], depth) - 1
    place = int(state.side_sizes[seat, pile]) - 1 - depth
    return NO_RANK if place < 0 else rank_of(state.side_piles[seat, pile, place])


@compiled
def put_on_side(state: State, seat: int, pile: int, card: int) -> None:
    state.side_piles[seat, pile, state.side_sizes[seat, pile]] = card
    state.side_sizes[seat, pile] += 1
    beneath = state.side_order[seat, pile] & _ALL_BUT_DEEPEST
    state.side_order[seat, pile] = beneath << RANK_BITS | rank_of(card) + 1


@compiled
def take_from_side(state: State, seat: int, pile: int) -> int:
    rising = (side_rank(state, seat, pile, SIDE_DEPTH) + 1) * one(SIDE_DEPTH - 1)
    state.side_order[seat, pile] = state.side_order[seat, pile] >> RANK_BITS | rising
    state.side_sizes[seat, pile] -= 1
    return int(state.side_piles[seat, pile, state.side_sizes[seat, pile]])


@compiled
def count_side_cards(state: State, seat: int) -> int:
    """A tally of all the seat's side cards."""
    tally = 0
    for pile in range(SIDE_PILES):
        for shift in range(0, RANK_BITS * SIDE_DEPTH, _PAIR_BITS):
            tally += int(_PAIR_TALLIES[state.side_order[seat, pile] >> shift & (1 << _PAIR_BITS) - 1])
        for depth in range(SIDE_DEPTH, state.side_sizes[seat, pile]):
            tally += one(side_rank(state, seat, pile, depth))
    return tally
