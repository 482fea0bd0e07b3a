"""The side piles. The ranks near a pile's top also lie in one integer, which spares reading its cards."""

from cardzoo.envs.core.cards import rank_of
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.spite_and_malice.state import NO_RANK, SIDE_DEPTH, State
from cardzoo.envs.spite_and_malice.tally import RANK_BITS, TALLIES, count_of, one

_ALL_BUT_DEEPEST = one(SIDE_DEPTH - 1) - 1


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
    state.side_ranks[seat] += TALLIES[card]
    beneath = state.side_order[seat, pile] & _ALL_BUT_DEEPEST
    state.side_order[seat, pile] = beneath << RANK_BITS | rank_of(card) + 1


@compiled
def take_from_side(state: State, seat: int, pile: int) -> int:
    rising = (side_rank(state, seat, pile, SIDE_DEPTH) + 1) * one(SIDE_DEPTH - 1)
    state.side_order[seat, pile] = state.side_order[seat, pile] >> RANK_BITS | rising
    state.side_sizes[seat, pile] -= 1
    card = int(state.side_piles[seat, pile, state.side_sizes[seat, pile]])
    state.side_ranks[seat] -= TALLIES[card]
    return card
