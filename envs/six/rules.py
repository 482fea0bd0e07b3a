"""The rules of Six and of six-card Golf. Points are penalties."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import JOKER, NO_CARD, PACK, RANKS, rank_of
from cardzoo.envs.core.game import Match
from cardzoo.envs.core.table import MAX_PLAYERS, allow_each, end_deal, seat_after, shuffle
from cardzoo.envs.jit.bits import bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.vectors import matches
from cardzoo.envs.six.resampling import resample as resample
from cardzoo.envs.six.resampling import shuffle_unseen as shuffle_unseen
from cardzoo.envs.six.state import FACE_DOWN, JOKERS, KINDS, top_of_stock
from cardzoo.envs.six.state import SLOTS as SLOTS
from cardzoo.envs.six.state import State as State
from cardzoo.support.errors import CardzooError

DEFAULT_TARGET = 100


@dataclass(frozen=True)
class Options:
    players: Annotated[int, Meta(ge=2, le=5, description="the number of seats")] = 2
    match: Match = False
    target: Annotated[
        Annotated[int, Meta(ge=1, le=10_000)] | None,
        Meta(description="a match ends when a total reaches it; a golf match takes none"),
    ] = None
    variant: Annotated[Literal["six", "golf"], Meta(description="Six, or six-card Golf")] = "six"

    def __post_init__(self) -> None:
        if self.variant == "golf" and self.match and self.target is not None:
            raise CardzooError("target: a golf match is always 9 deals, and takes no target")
        object.__setattr__(self, "target", None if self.variant == "golf" else self.target or DEFAULT_TARGET)


COLUMNS = 3
DRAW, TAKE, THROW = 6, 7, 8
NUM_ACTIONS = 9

GAIN = -1
REWARD_SCALE = 10
MAX_MARGIN = 70

OPENING_CARDS = 2
TURNS_A_PLAYER = 50
MAX_DEALS = 100
GOLF_DEALS = 9

# By variant (Six, then Golf) and rank (ace to king, then joker).
RANK_POINTS = np.array(
    [[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, -1, -2], [1, -2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 0, 0]]
)
RANK_COPIES = np.array([[4] * RANKS + [JOKERS], [4] * RANKS + [0]])
AVERAGE_POINTS = (RANK_POINTS * RANK_COPIES).sum(axis=1) / RANK_COPIES.sum(axis=1)

# FACE_DOWN picks the last entry of these two tables: a face-down card counts as the average.
SHOWN_POINTS = np.column_stack([RANK_POINTS, AVERAGE_POINTS])
COLUMN_POINTS = SHOWN_POINTS[:, :, None] + SHOWN_POINTS[:, None, :]
COLUMN_POINTS[:, range(KINDS), range(KINDS)] = 0  # a pair


def configure(state: State, options: Options) -> None:
    state.golf = options.variant == "golf"
    state.target = options.target or 0


def max_deals(options: Options) -> int:
    return GOLF_DEALS if options.variant == "golf" else MAX_DEALS


def action_name(action: int) -> str:
    if action < SLOTS:
        return f"turn up or swap slot {action}"
    return ("draw from the stock", "take the discard", "throw the drawn card away")[action - SLOTS]


@compiled
def pack_size(state: State) -> int:
    return PACK if state.golf else PACK + JOKERS


@compiled
def deal(state: State) -> None:
    state.stock_size = pack_size(state)
    for card in range(state.stock_size):
        state.stock[card] = min(card, JOKER)
    shuffle(state.table, state.stock, 0, state.stock_size)
    for seat in range(state.table.players):
        state.face_down[seat] = SLOTS
        for slot in range(SLOTS):
            state.grids[seat, slot] = top_of_stock(state)
            state.shown[seat, slot] = FACE_DOWN
    for rank in range(KINDS):
        state.unseen[rank] = RANK_COPIES[state.golf, rank]
        state.recycled_ranks[rank] = 0
    for card in range(PACK + 1):
        state.recycled[card] = 0
    state.turns = state.discards_size = 0
    state.held = NO_CARD
    state.held_from_stock = state.must_turn_up = False
    if state.golf:
        discard(state, show(state, top_of_stock(state), True))


@compiled
def list_legal(state: State) -> None:
    table = state.table
    if state.held != NO_CARD:
        actions = bit(SLOTS) - 1 | bit(THROW) * state.held_from_stock
    elif is_turning_up(state):
        actions = matches(state.shown[table.to_play], 0, SLOTS, FACE_DOWN)
    else:
        may_take = state.discards_size > 0 and (state.golf == 1 or not is_last_round(state))
        actions = bit(DRAW) | bit(TAKE) * may_take
    allow_each(table, 0, actions)


@compiled
def apply(state: State, action: int) -> None:
    table = state.table
    seat = table.to_play
    if action == DRAW:
        if state.stock_size == 0:
            recycle_discards(state)
        state.held, state.held_from_stock = top_of_stock(state), True
    elif action == TAKE:
        state.discards_size -= 1
        state.held = int(state.discards[state.discards_size])
    elif action == THROW:
        discard(state, release_held(state))
        state.must_turn_up = state.golf == 1
        if not state.must_turn_up:
            end_turn(state)
    elif state.held != NO_CARD:
        swap(state, seat, action)
        end_turn(state)
    else:
        turn_up(state, seat, action)
        if state.must_turn_up:
            state.must_turn_up = False
            end_turn(state)
        elif not is_turning_up(state):
            table.to_play = seat_after(table, seat, 1)


@compiled
def is_turning_up(state: State) -> bool:
    # A written position may skip a seat's opening. Once the deal is closed, it is too late for that.
    opening = state.face_down[state.table.to_play] > SLOTS - OPENING_CARDS and not is_last_round(state)
    return bool(state.must_turn_up or opening)


@compiled
def is_last_round(state: State) -> bool:
    return matches(state.face_down, 0, MAX_PLAYERS, 0) & bit(state.table.players) - 1 != 0


@compiled
def discard(state: State, card: int) -> None:
    state.discards[state.discards_size] = card
    state.discards_size += 1


@compiled
def show(state: State, card: int, from_stock: bool) -> int:
    """Notes that everybody now sees a card that was hidden."""
    rank = rank_of(card)
    state.unseen[rank] -= 1
    other_joker = card == JOKER and not from_stock and state.unseen[rank] >= state.recycled[card]
    if state.recycled[card] > 0 and not other_joker:
        state.recycled[card] -= 1
        state.recycled_ranks[rank] -= 1
    return card


@compiled
def turn_up(state: State, seat: int, slot: int) -> None:
    state.shown[seat, slot] = rank_of(show(state, state.grids[seat, slot], False))
    state.face_down[seat] -= 1


@compiled
def release_held(state: State) -> int:
    card = show(state, state.held, True) if state.held_from_stock else state.held
    state.held, state.held_from_stock = NO_CARD, False
    return card


@compiled
def swap(state: State, seat: int, slot: int) -> None:
    card = release_held(state)
    if state.shown[seat, slot] == FACE_DOWN:
        turn_up(state, seat, slot)
    discard(state, state.grids[seat, slot])
    state.grids[seat, slot] = card
    state.shown[seat, slot] = rank_of(card)


@compiled
def recycle_discards(state: State) -> None:
    state.stock_size = state.discards_size - 1
    for place in range(state.stock_size):
        card = state.stock[place] = state.discards[place]
        state.unseen[rank_of(card)] += 1
        state.recycled[card] += 1
        state.recycled_ranks[rank_of(card)] += 1
    shuffle(state.table, state.stock, 0, state.stock_size)
    state.discards[0] = state.discards[state.stock_size]
    state.discards_size = 1


@compiled
def end_turn(state: State) -> None:
    table = state.table
    state.turns += 1
    table.to_play = seat_after(table, table.to_play, 1)
    back_at_the_closer = state.face_down[table.to_play] == 0
    if back_at_the_closer or state.turns >= TURNS_A_PLAYER * table.players:
        for seat in range(table.players):
            for slot in range(SLOTS):
                if state.shown[seat, slot] == FACE_DOWN:
                    turn_up(state, seat, slot)
            table.points[seat] = round(running_points(state, seat))
        end_deal(table, not back_at_the_closer)


@compiled
def rank_points(state: State, rank: int) -> float:
    return float(SHOWN_POINTS[state.golf, rank])


@compiled
def column_points(state: State, rank: int, other_rank: int) -> float:
    return float(COLUMN_POINTS[state.golf, rank, other_rank])


@compiled
def partner_slot(slot: int) -> int:
    """The other slot of the column."""
    return slot + COLUMNS if slot < COLUMNS else slot - COLUMNS


@compiled
def running_points(state: State, seat: int) -> float:
    points = 0.0
    for column in range(COLUMNS):
        points += column_points(state, state.shown[seat, column], state.shown[seat, column + COLUMNS])
    return points


@compiled
def match_is_over(state: State) -> bool:
    table = state.table
    if state.golf:
        return table.deals_done >= GOLF_DEALS
    reached = False
    for seat in range(table.players):
        reached |= table.totals[seat] >= state.target
    return reached or table.deals_done >= MAX_DEALS
