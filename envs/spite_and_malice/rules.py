"""The rules of Spite and Malice. Points are penalties."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import ACE, JOKER, JOKER_RANK, KING, PACK, RANK_NAMES, RANKS, TWO, rank_of
from cardzoo.envs.core.game import Match
from cardzoo.envs.core.table import Table, end_deal, seat_after, shuffle
from cardzoo.envs.jit.bits import lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import copy_struct, scratch
from cardzoo.envs.spite_and_malice import memory
from cardzoo.envs.spite_and_malice.memory import NEVER_SEEN
from cardzoo.envs.spite_and_malice.resampling import resample as resample
from cardzoo.envs.spite_and_malice.resampling import shuffle_unseen as shuffle_unseen
from cardzoo.envs.spite_and_malice.side_piles import put_on_side, side_top, take_from_side
from cardzoo.envs.spite_and_malice.state import (
    CENTRE_PILES,
    FACES,
    HAND,
    JOKERS,
    KINDS,
    LARGEST_MAIN,
    MAIN_CARDS,
    MAIN_PILES,
    NO_RANK,
    PACKS,
    SIDE_PILES,
    Memory,
)
from cardzoo.envs.spite_and_malice.state import State as State
from cardzoo.envs.spite_and_malice.tally import (
    RANK_BITS,
    TALLIES,
    built_on,
    count_of,
    lowest_rank,
    one,
    rank_set,
)

MAX_DEALS = 100


@dataclass(frozen=True)
class Options:
    players: Annotated[int, Meta(ge=2, le=3, description="the number of seats")] = 2
    match: Match = False
    must_play: Annotated[bool, Meta(description="a turn cannot end while any card can be played")] = False
    deals: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_DEALS)] | None,
        Meta(description="the deals in a match; if left out, one for each player"),
    ] = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "deals", self.deals or self.players)


GAIN = -1
REWARD_SCALE = 10
MAX_MARGIN = LARGEST_MAIN
MAX_ACTIONS = 5000

# The first action of each kind. A joker's actions start with the two.
PLAY_MAIN, PLAY_HAND, PLAY_SIDE, HAND_JOKER, SIDE_JOKER, DISCARD, PASS = 0, 1, 14, 18, 30, 78, 134
NUM_ACTIONS = 135
JOKER_ROLES = KING - ACE

# Where an action's card comes from: a side pile's number, or one of these.
FROM_HAND, FROM_MAIN = SIDE_PILES, SIDE_PILES + 1

# By action: the source, or for a discard the side pile; and the rank named, if the action names one.
ACTION_PILES, ACTION_RANKS = np.array(
    [
        (FROM_MAIN, NO_RANK),
        *((FROM_HAND, rank) for rank in range(RANKS)),
        *((pile, NO_RANK) for pile in range(SIDE_PILES)),
        *((pile, rank) for pile in (FROM_HAND, *range(SIDE_PILES)) for rank in range(TWO, RANKS)),
        *((pile, rank) for rank in range(KINDS) for pile in range(SIDE_PILES)),
    ]
).T.copy()


def configure(state: State, options: Options) -> None:
    state.must_play, state.deals = options.must_play, max_deals(options)


def max_deals(options: Options) -> int:
    return options.deals or options.players


def action_name(action: int) -> str:
    if action in (PLAY_MAIN, PASS):
        return "pass" if action == PASS else "play the top of the main pile"
    pile, rank = ACTION_PILES[action], RANK_NAMES[ACTION_RANKS[action]]
    card = f"an {rank}" if rank in ("ace", "eight") else f"a {rank}"
    if action < PLAY_SIDE:
        return f"play {card} from the hand"
    if action < HAND_JOKER:
        return f"play the top of side pile {pile}"
    if action < SIDE_JOKER:
        return f"play a joker from the hand as {card}"
    if action < DISCARD:
        return f"play the joker on side pile {pile} as {card}"
    return f"discard {card} onto side pile {pile}"


@compiled
def deal(state: State) -> None:
    table = state.table
    clear(state)
    state.stock_size = PACKS * PACK
    for place in range(state.stock_size):
        state.stock[place] = place % PACK
    shuffle(table, state.stock, 0, state.stock_size)
    for seat in range(table.players):
        state.main_sizes[seat] = MAIN_CARDS // table.players
        memory.count_held(state.memory, MAIN_PILES, NEVER_SEEN, state.main_sizes[seat])
        for depth in range(state.main_sizes[seat]):
            state.stock_size -= 1
            state.main_piles[seat, depth] = state.stock[state.stock_size]
    for _ in range(JOKERS):
        state.stock[state.stock_size] = JOKER
        state.stock_size += 1
    shuffle(table, state.stock, 0, state.stock_size)
    state.memory.in_stock[NEVER_SEEN] = state.stock_size
    for seat in range(table.players):
        turn_up_main(state, seat)
        fill_hand(state, seat)


@compiled
def clear(state: State) -> None:
    state.has_played = False
    state.passes = state.centre_count = 0
    state.wanted = CENTRE_PILES * one(ACE)
    for seat in range(state.table.players):
        state.hand_sizes[seat] = state.hand_ranks[seat] = state.side_ranks[seat] = 0
        for pile in range(SIDE_PILES):
            state.side_sizes[seat, pile] = state.side_order[seat, pile] = 0
    copy_struct(state.memory, scratch(Memory))
    state.memory.lots = 1
    for card in range(FACES):
        memory.count_card(state.memory, NEVER_SEEN, card, JOKERS if card == JOKER else PACKS)


@compiled
def list_legal(state: State) -> None:
    """In ascending order. Each helper takes the count of legal actions so far, and returns the new one."""
    table = state.table
    seat, wanted = table.to_play, rank_set(state.wanted)
    hand = rank_set(state.hand_ranks[seat])
    count = allow_if(table, 0, PLAY_MAIN, count_of(wanted, state.main_tops[seat]))
    count = allow_ranks(table, count, hand & wanted, PLAY_HAND)
    jokers = count_of(hand, JOKER_RANK)  # a bit for the hand, and then one for each side pile
    for pile in range(SIDE_PILES):
        top = side_top(state, seat, pile)
        count = allow_if(table, count, PLAY_SIDE + pile, count_of(wanted << RANK_BITS, top + 1))
        jokers |= int(top == JOKER_RANK) << 1 + pile
    while jokers:
        as_two = HAND_JOKER + JOKER_ROLES * lowest_bit(jokers)
        count = allow_ranks(table, count, wanted & ~one(ACE), as_two - TWO)
        jokers &= jokers - 1

    if not (hand & wanted & one(ACE) or (state.must_play and count > 0)):
        count = allow_if(table, allow_discards(table, count, hand), PASS, int(hand == 0))
    table.num_legal = count


@compiled
def allow_if(table: Table, count: int, action: int, is_legal: int) -> int:
    """Without a branch, which the cards would make unpredictable."""
    table.legal[np.uint64(count)] = action
    return count + is_legal


@compiled
def allow_ranks(table: Table, count: int, ranks: int, action_of_ace: int) -> int:
    while ranks:
        count = allow_if(table, count, action_of_ace + lowest_rank(ranks), 1)
        ranks &= ranks - 1
    return count


@compiled
def allow_discards(table: Table, count: int, hand: int) -> int:
    while hand:
        for pile in range(SIDE_PILES):
            count = allow_if(table, count, DISCARD + SIDE_PILES * lowest_rank(hand) + pile, 1)
        hand &= hand - 1
    return count


@compiled
def apply(state: State, action: int) -> None:
    table = state.table
    seat = table.to_play
    if action < DISCARD:
        play(state, seat, action)
    elif action < PASS:
        put_on_side(state, seat, ACTION_PILES[action], take_from_hand(state, seat, ACTION_RANKS[action]))
        state.passes = 0
    elif not state.has_played:
        state.passes += 1

    has_won = state.main_sizes[seat] == 0
    if has_won or state.passes >= table.players or table.actions >= MAX_ACTIONS:
        for each in range(table.players):
            table.points[each] = state.main_sizes[each]
        end_deal(table, not has_won)
    elif action >= DISCARD:
        end_turn(state, seat)
    elif state.hand_sizes[seat] == 0:
        fill_hand(state, seat)


@compiled
def rank_played(state: State, action: int) -> int:
    """The rank that a play's card has, or that its joker stands for."""
    seat, source = state.table.to_play, ACTION_PILES[action]
    if ACTION_RANKS[action] != NO_RANK:
        return int(ACTION_RANKS[action])
    return int(state.main_tops[seat] if source == FROM_MAIN else side_top(state, seat, source))


@compiled
def play(state: State, seat: int, action: int) -> None:
    source, rank = ACTION_PILES[action], rank_played(state, action)
    if source == FROM_MAIN:
        state.main_sizes[seat] -= 1
        card = state.main_piles[seat, state.main_sizes[seat]]
        turn_up_main(state, seat)
    elif source == FROM_HAND:
        card = take_from_hand(state, seat, JOKER_RANK if action >= HAND_JOKER else rank)
    else:
        card = take_from_side(state, seat, source)
    build(state, card, rank)
    state.has_played, state.passes = True, 0


@compiled
def turn_up_main(state: State, seat: int) -> None:
    state.main_tops[seat] = NO_RANK
    if state.main_sizes[seat] > 0:
        card = state.main_piles[seat, state.main_sizes[seat] - 1]
        state.main_tops[seat] = rank_of(card)
        memory.note_shown(state.memory, MAIN_PILES, card)


@compiled
def slot_of(state: State, seat: int, rank: int) -> int:
    """Of several hand cards of the rank, the one that has been held longest."""
    slots = 0
    for slot in range(HAND):
        slots |= int(TALLIES[np.uint8(state.hands[seat, slot])] == one(rank)) << slot
    return lowest_bit(slots)


@compiled
def take_from_hand(state: State, seat: int, rank: int) -> int:
    slot = slot_of(state, seat, rank)
    card = int(state.hands[seat, slot])
    state.hand_sizes[seat] -= 1
    state.hand_ranks[seat] -= one(rank)
    for place in range(HAND - 1):
        state.hands[seat, place] = state.hands[seat, place + (place >= slot)]
    known = state.memory
    memory.note_shown(known, seat, card)
    fresh = known.fresh[seat] - count_of(known.lacks[seat], rank)
    known.fresh[seat] = max(min(fresh, state.hand_sizes[seat]), 0)
    return card


@compiled
def build(state: State, card: int, rank: int) -> None:
    """Puts the card on the oldest centre pile that takes the rank."""
    if rank == ACE:
        state.centre_sizes[state.centre_count] = 0
        state.centre_count += 1
    pile = 0
    while state.centre_sizes[pile] != rank:
        pile += 1
    state.centre[pile, rank] = card
    state.centre_sizes[pile] += 1
    state.wanted = built_on(state.wanted, rank)
    if rank == KING:
        put_under_stock(state, pile)


@compiled
def put_under_stock(state: State, pile: int) -> None:
    for place in range(state.stock_size - 1, -1, -1):
        state.stock[place + RANKS] = state.stock[place]
    state.stock_size += RANKS
    lot = memory.open_lot(state.memory)
    state.memory.in_stock[lot] = RANKS
    for place in range(RANKS):
        state.stock[place] = state.centre[pile, place]
        memory.count_card(state.memory, lot, state.stock[place], 1)
    shuffle(state.table, state.stock, 0, RANKS)
    state.centre_count -= 1
    for later in range(pile, state.centre_count):
        state.centre_sizes[later] = state.centre_sizes[later + 1]
        for place in range(RANKS):
            state.centre[later, place] = state.centre[later + 1, place]


@compiled
def end_turn(state: State, seat: int) -> None:
    known = state.memory
    if known.fresh[seat] > 0:
        known.lacks[seat] = known.fresh[seat] = 0
    known.lacks[seat] |= compulsory_ranks(state.must_play, state.wanted)
    state.has_played = False
    state.table.to_play = seat_after(state.table, seat, 1)
    fill_hand(state, state.table.to_play)


@compiled
def compulsory_ranks(must_play: bool, wanted: int) -> int:
    """The rank set of the hand cards with which a turn cannot end."""
    ranks = rank_set(wanted)
    if not must_play:
        return ranks & one(ACE)
    return ranks | one(JOKER_RANK) if ranks != one(ACE) else ranks


@compiled
def fill_hand(state: State, seat: int) -> None:
    while state.hand_sizes[seat] < HAND and state.stock_size > 0:
        state.stock_size -= 1
        card = state.hands[seat, state.hand_sizes[seat]] = state.stock[state.stock_size]
        state.hand_sizes[seat] += 1
        state.hand_ranks[seat] += one(rank_of(card))
        memory.note_draw(state.memory, seat)


@compiled
def running_points(state: State, seat: int) -> float:
    return float(state.main_sizes[seat])


@compiled
def match_is_over(state: State) -> bool:
    return state.table.deals_done >= state.deals
