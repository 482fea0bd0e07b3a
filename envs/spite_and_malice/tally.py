"""Cards counted by rank, in one integer with four bits a rank.

Tallies add and subtract like numbers. A rank set is a tally that holds no rank twice.
"""

import numpy as np

from cardzoo.envs.core.cards import RANKS, rank_of
from cardzoo.envs.jit.bits import highest_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.spite_and_malice.state import FACES, KINDS

RANK_BITS = 4
_EVERY_RANK = sum(1 << RANK_BITS * rank for rank in range(KINDS))
_EVERY_OTHER_COUNT = 0x0F0F0F0F0F0F0F

# By card: the tally of it alone.
TALLIES = np.array([1 << RANK_BITS * rank_of(card) for card in range(FACES)], np.int64)

# RUNS[start, goal] is the rank set that builds a pile from taking `start` to taking `goal`. After the king it
# goes on with the ace, since the finished pile makes room for a new one.
RUNS = np.array(
    [
        [
            sum(1 << RANK_BITS * ((start + step) % RANKS) for step in range((goal - start) % RANKS))
            for goal in range(RANKS)
        ]
        for start in range(RANKS)
    ],
    np.int64,
)


@compiled
def one(rank: int) -> int:
    return 1 << RANK_BITS * int(rank)


@compiled
def count_of(tally: int, rank: int) -> int:
    return int(tally) >> RANK_BITS * int(rank) & (1 << RANK_BITS) - 1


@compiled
def rank_set(tally: int) -> int:
    """For a tally with at most seven cards of each rank."""
    return int(tally | tally >> 1 | tally >> 2) & _EVERY_RANK


@compiled
def lowest_rank(tally: int) -> int:
    return lowest_bit(tally) // RANK_BITS


@compiled
def nearest_below(tally: int, goal: int) -> int:
    """The tally's rank with the shortest run to `goal`, which may be `goal` itself."""
    return highest_bit(tally & one(goal + 1) - 1 or tally) // RANK_BITS


@compiled
def steps_between(start: int, goal: int) -> int:
    steps = int(goal) - int(start)
    return steps + RANKS if steps < 0 else steps


@compiled
def built_on(wanted: int, rank: int) -> int:
    """What the centre takes after a card is played as that rank."""
    return wanted - one(rank) + one(0 if rank == RANKS - 1 else rank + 1)


@compiled
def total(tally: int) -> int:
    """The number of cards: a digit sum in base 256, as in casting out nines."""
    return int((tally & _EVERY_OTHER_COUNT) + (tally >> RANK_BITS & _EVERY_OTHER_COUNT)) % 255
