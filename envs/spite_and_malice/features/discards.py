"""What a discard would do to the mover's hand and side piles."""

import numpy as np

from cardzoo.envs.core.cards import JOKER_RANK, RANKS
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field
from cardzoo.envs.spite_and_malice.features.plan import run_to_main
from cardzoo.envs.spite_and_malice.side_piles import side_rank, side_top
from cardzoo.envs.spite_and_malice.state import NO_RANK, SIDE_PILES, State
from cardzoo.envs.spite_and_malice.tally import count_of, nearest_below, one, steps_between


class Spread(Struct):
    """The mover's cards at the end of the turn."""

    run: int = field()  # the rank set that leads to the main card
    on_top: int = field()  # a tally of the side tops and the hand
    in_order: Array = field(np.int64, SIDE_PILES)  # the cards from the top that lie in falling order


@compiled
def survey(state: State, spread: Spread) -> None:
    seat = state.table.to_play
    spread.run, spread.on_top = run_to_main(state, seat, state.wanted), state.hand_ranks[seat]
    for pile in range(SIDE_PILES):
        above = side_top(state, seat, pile)
        if above != NO_RANK:
            spread.on_top += one(above) * (count_of(spread.on_top, above) < 7)
            depth = 1
            while side_rank(state, seat, pile, depth) >= above:
                above = side_rank(state, seat, pile, depth)
                depth += 1
            spread.in_order[pile] = depth


@compiled
def has_spare(spread: Spread, rank: int) -> bool:
    """Whether a second card of the rank is in the hand or on top of a side pile."""
    return count_of(spread.on_top, rank) > 1


@compiled
def wait_for(state: State, rank: int) -> float:
    """The cards that the centre needs before it takes the rank / 12."""
    if rank == JOKER_RANK:
        return 0.0
    return steps_between(nearest_below(state.wanted, rank), rank) / (RANKS - 1)


@compiled
def buries_run(spread: Spread, card: int, top: int) -> bool:
    """Whether the card would lie in the way of the only card at hand for a rank of the run."""
    if top == NO_RANK or not count_of(spread.run, top) or has_spare(spread, top):
        return False
    return card > top or not count_of(spread.run, card)
