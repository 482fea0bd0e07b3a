"""The part of a game's state that every game has, and the functions that rules use to change it."""

import numpy as np

from cardzoo.envs.core.chance import advanced, below, scramble
from cardzoo.envs.jit.bits import bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field
from cardzoo.envs.jit.vectors import matches

MAX_PLAYERS = 5
MAX_LEGAL = 128
NOBODY = -1
_AT_ONCE = 16  # of the legal actions, are compared with one

REWARDS = ("score", "dense", "win")
SCORE, DENSE, WIN = range(3)


class Table(Struct):
    """Every game's state starts with this struct, as `state.table`."""

    players: int = field()
    teams: bool = field(np.bool_)
    match: bool = field(np.bool_)
    reward: int = field(np.int8)
    # Which agent holds each seat, when bots play inside an env or the arena.
    owners: Array = field(np.int8, MAX_PLAYERS)

    dealer: int = field()
    deals_done: int = field()
    deals_cut_short: int = field()
    actions: int = field()  # taken in this deal
    logged: int = field()  # rows of this deal's history, which is kept elsewhere
    last_mover: int = field(np.int32)  # for drawing only; NOBODY after a reset
    last_action: int = field(np.int32)

    episode_key: int = field()  # decides every deal of the episode
    stream: int = field()  # decides the shuffles still to come in this deal
    bots_key: int = field()

    points: Array = field(np.int32, MAX_PLAYERS)  # of the last finished deal
    totals: Array = field(np.int32, MAX_PLAYERS)
    rewards: Array = field(np.float64, MAX_PLAYERS)  # paid, and not yet collected by the env

    # Together, so that choosing or checking a move reads one line of memory.
    to_play: int = field()
    num_legal: int = field()
    legal: Array = field(np.int16, MAX_LEGAL)  # ascending


@compiled
def seat_after(table: Table, seat: int, steps: int) -> int:
    """The seat `steps` places on, for up to one round."""
    later = seat + steps
    return later - table.players if later >= table.players else later


@compiled
def same_side(table: Table, seat: int, other: int) -> bool:
    return seat == other or (table.teams and (seat - other) & 1 == 0)


@compiled
def allow(table: Table, action: int) -> None:
    """Adds a legal action. Each is added once; ascending order is the fastest."""
    place = table.num_legal
    table.num_legal = place + 1
    while place > 0 and table.legal[place - 1] > action:
        table.legal[place] = table.legal[place - 1]
        place -= 1
    table.legal[place] = action


@compiled
def allow_each(table: Table, first: int, members: int) -> None:
    """Adds the action `first + i` for each bit i. They must be higher than all that were added before."""
    count = table.num_legal
    while members:
        table.legal[count] = first + lowest_bit(members)
        count += 1
        members &= members - 1
    table.num_legal = count


@compiled
def is_legal(table: Table, action: int) -> bool:
    found = start = 0
    while start < table.num_legal:
        listed = bit(min(table.num_legal - start, _AT_ONCE)) - 1
        found |= matches(table.legal, start, _AT_ONCE, action) & listed
        start += _AT_ONCE
    return (found != 0) & (0 <= action < 1 << 15)


@compiled
def end_deal(table: Table, cut_short: bool) -> None:
    """Ends the deal, once `table.points` holds its result. A blocked or capped deal is `cut_short`."""
    table.to_play = NOBODY
    table.deals_cut_short += cut_short


@compiled
def roll(table: Table, count: int) -> int:
    """A random number from 0 to `count - 1`, from the deal's stream."""
    table.stream = advanced(table.stream)
    return below(scramble(table.stream), count)


@compiled
def shuffle(table: Table, cards: Array, start: int, stop: int) -> None:
    """Shuffles `cards[start:stop]`."""
    for last in range(stop - 1, start, -1):
        other = start + roll(table, last - start + 1)
        cards[last], cards[other] = cards[other], cards[last]
