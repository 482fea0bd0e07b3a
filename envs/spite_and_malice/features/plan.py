"""Looks ahead through the mover's turn, as far as the next card that is turned up or drawn."""

import numpy as np

from cardzoo.envs.core.cards import ACE, JOKER_RANK, KING, RANKS
from cardzoo.envs.core.chance import scramble
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.bits import count_bits
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, copy_struct, field, scratch
from cardzoo.envs.spite_and_malice import rules
from cardzoo.envs.spite_and_malice.features import odds
from cardzoo.envs.spite_and_malice.rules import ACTION_PILES, FROM_HAND, FROM_MAIN, HAND_JOKER
from cardzoo.envs.spite_and_malice.side_piles import side_rank
from cardzoo.envs.spite_and_malice.state import HAND, KINDS, NO_RANK, SEATS, SIDE_PILES, State
from cardzoo.envs.spite_and_malice.tally import (
    RUNS,
    built_on,
    count_of,
    lowest_rank,
    nearest_below,
    one,
    rank_set,
    steps_between,
)

# What things are worth, tuned by play against the heuristic itself and weaker bots.
MAIN_CARD = 18.0
HAND_CARD = 0.9
SIDE_CARD = -1.3  # unlike a hand card it is not replaced
UNBLOCKING = 0.6  # for a side card that lay on a lower one
JOKER_COST = 8.3
NEW_HAND = 2.0
NEXT_THREAT = 16.0  # the opponent's main card; also the highest that `threat` can be
THREAT_OF_THREE = 5.5
LAST_THREAT = 2.8
THREAT_GOING_ON = 0.5  # the share of the threat that counts while the turn goes on
HOPE = 3.7  # of the own main card in the next turn
HOPE_PER_MISSING = 0.45
RANK_KEPT = 1.0  # each rank at hand when the next main card turns up
RANK_OPEN_TO_ME = 0.7  # each rank that the centre takes then
RANK_OPEN_TO_OTHERS = -0.4
DRY_STOCK_CARD = 1.8  # for any card played, growing from 0 as the stock falls below LOW_STOCK
UNFINISHED = 4.0  # the cost of a line that stops where the turn cannot end

LOW_STOCK = 12
MOST_LINES = 40  # looked at for each first play
SEEN_SLOTS = 128
DUG_BITS = 8


class Line(Struct):
    """The mover's cards and the centre after some plays."""

    wanted: int = field()
    hand: int = field()
    dug: int = field()  # the cards taken off each side pile, in DUG_BITS each
    cards: int = field(np.int16)
    jokers: int = field(np.int16)
    gain: float = field(np.float32)


class Outlook(Struct):
    """Where the lines that start with one play can lead."""

    worth: float = field(np.float64)  # of the best line
    best: Line = field(Line.dtype)
    reaches_main: bool = field(np.bool_)
    empties_hand: bool = field(np.bool_)
    fewest_jokers: int = field()  # that reach the main card
    most_cards: int = field()
    least_threat: float = field(np.float64)


class Planner(Struct):
    # By opponent, in the order of play, and by rank: their chance to reach their main card from a pile that
    # takes that rank.
    chances: Array = field(np.float32, SEATS - 1, RANKS)
    expected: Array = field(np.float32, SEATS - 1, KINDS)  # in their hand once they have drawn
    salt: int = field()  # scrambling it forgets the lines seen
    seen: Array = field(np.int64, SEEN_SLOTS)
    waiting: int = field()
    stack: Array = field(Line.dtype, MOST_LINES)


@compiled
def prepare(state: State, planner: Planner, line: Line) -> None:
    """Fills a zeroed planner, and a zeroed line with the present."""
    seat = state.table.to_play
    line.wanted, line.hand = state.wanted, state.hand_ranks[seat]
    for index in range(state.table.players - 1):
        other, expected = seat_after(state.table, seat, index + 1), planner.expected[index]
        odds.add_hand(state, seat, other, expected)
        odds.add_draws(state, seat, HAND - state.hand_sizes[other], expected)
        ready = ready_ranks(state, other)
        joker = 1.0 if count_of(ready, JOKER_RANK) else chance_of_any(expected[JOKER_RANK])
        rank = int(state.main_tops[other])
        has_all, lacks_one = 1.0, 0.0
        for _ in range(RANKS):
            planner.chances[index, rank] = has_all + lacks_one * joker
            rank = KING if rank == ACE else rank - 1
            has = 1.0 if count_of(ready, rank) else chance_of_any(expected[rank])
            has_all, lacks_one = has_all * has, lacks_one * has + has_all * (1 - has) * (rank != ACE)


@compiled
def chance_of_any(expected: float) -> float:
    """Roughly the chance of at least one card, where that many are expected."""
    return min(float(expected) / (1 + 0.25 * float(expected)), 1.0)


@compiled
def ready_ranks(state: State, seat: int) -> int:
    """The rank set of the side cards that a run up to the seat's main card would get at in time."""
    goal, ready = state.main_tops[seat], 0
    for pile in range(SIDE_PILES):
        steps_left = RANKS
        for depth in range(state.side_sizes[seat, pile]):
            rank = side_rank(state, seat, pile, depth)
            if rank != JOKER_RANK:
                if steps_between(rank, goal) >= steps_left:
                    break
                steps_left = steps_between(rank, goal)
            ready |= one(rank)
    return ready


@compiled
def side_card(state: State, line: Line, pile: int, depth: int) -> int:
    dug = int(line.dug) >> DUG_BITS * int(pile) & (1 << DUG_BITS) - 1
    return side_rank(state, state.table.to_play, pile, dug + depth)


@compiled
def extend(state: State, line: Line, source: int, card: int, rank: int) -> None:
    """Plays a card, given by its own rank, as `rank`."""
    line.wanted = built_on(line.wanted, rank)
    line.cards += 1
    if source == FROM_HAND:
        line.hand -= one(card)
        line.gain += HAND_CARD
    else:
        line.dug += 1 << DUG_BITS * int(source)
        line.gain += SIDE_CARD + UNBLOCKING * (NO_RANK < side_card(state, line, source, 0) < card)
    if card == JOKER_RANK:
        line.jokers += 1
        line.gain -= JOKER_COST
    if state.stock_size < LOW_STOCK:
        line.gain += DRY_STOCK_CARD * (1 - state.stock_size / LOW_STOCK)


@compiled
def extend_by_action(state: State, line: Line, action: int) -> None:
    source, rank = ACTION_PILES[action], rules.rank_played(state, action)
    if source == FROM_MAIN:
        line.wanted = built_on(line.wanted, rank)
    else:
        extend(state, line, source, JOKER_RANK if action >= HAND_JOKER else rank, rank)


@compiled
def chance_of(state: State, planner: Planner, index: int, wanted: int) -> float:
    """The chance that the opponent, counted from 0 in the order of play, gets a main card off."""
    goal = state.main_tops[seat_after(state.table, state.table.to_play, index + 1)]
    return float(planner.chances[index, nearest_below(wanted, goal)])


@compiled
def threat(state: State, planner: Planner, wanted: int) -> float:
    """The cost of leaving the centre like this."""
    following = chance_of(state, planner, 0, wanted)
    if state.table.players < SEATS:
        return NEXT_THREAT * following
    return THREAT_OF_THREE * following + LAST_THREAT * chance_of(state, planner, 1, wanted)


@compiled
def within_reach(state: State, line: Line) -> int:
    """The rank set of the hand and of the top two cards of each side pile."""
    ranks = rank_set(line.hand)
    for pile in range(SIDE_PILES):
        for depth in range(2):
            rank = side_card(state, line, pile, depth)
            if rank != NO_RANK:
                ranks |= one(rank)
    return ranks


@compiled
def run_to_main(state: State, seat: int, wanted: int) -> int:
    """The rank set of the shortest run up to the seat's main card."""
    goal = state.main_tops[seat]
    return int(RUNS[nearest_below(wanted, goal), goal])


@compiled
def worth_of(state: State, planner: Planner, line: Line) -> float:
    """What the line is worth if it stops here: at the main card, at a new hand or at the end of the turn."""
    seat = state.table.to_play
    goal, ranks = state.main_tops[seat], within_reach(state, line)
    if count_of(line.wanted, goal):
        wanted = built_on(line.wanted, goal)
        prospects = RANK_KEPT * count_bits(ranks & ~one(JOKER_RANK)) + RANK_OPEN_TO_ME * count_bits(
            rank_set(wanted)
        )
        return line.gain + MAIN_CARD + prospects - THREAT_GOING_ON * threat(state, planner, wanted)
    worth = line.gain + HOPE * HOPE_PER_MISSING ** count_bits(run_to_main(state, seat, line.wanted) & ~ranks)
    worth += RANK_OPEN_TO_OTHERS * count_bits(rank_set(line.wanted))
    if draws_anew(state, line):
        return worth + NEW_HAND - THREAT_GOING_ON * threat(state, planner, line.wanted)
    playable = line.hand
    if state.must_play:
        for pile in range(SIDE_PILES):
            top = side_card(state, line, pile, 0)
            playable |= 0 if top == NO_RANK else one(top)
    if rank_set(playable) & rules.compulsory_ranks(state.must_play, line.wanted):
        worth -= UNFINISHED
    return worth - threat(state, planner, line.wanted)


@compiled
def draws_anew(state: State, line: Line) -> bool:
    return line.hand == 0 and state.stock_size > 0


@compiled
def explore(state: State, planner: Planner, start: Line, outlook: Outlook) -> None:
    """Follows the lines from `start`, depth first, leaving out those that the planner has seen."""
    goal, line = state.main_tops[state.table.to_play], scratch(Line)
    outlook.worth, outlook.least_threat = -np.inf, np.inf
    outlook.reaches_main = outlook.empties_hand = False
    outlook.fewest_jokers = outlook.most_cards = planner.waiting = 0
    push(planner, start)
    for _ in range(MOST_LINES):
        if planner.waiting == 0:
            break
        pop(planner, line)
        worth = worth_of(state, planner, line)
        if worth > outlook.worth:
            outlook.worth = worth
            copy_struct(outlook.best, line)
        outlook.most_cards = max(outlook.most_cards, int(line.cards))
        outlook.least_threat = min(outlook.least_threat, threat(state, planner, line.wanted))
        outlook.empties_hand |= draws_anew(state, line)
        if count_of(line.wanted, goal):
            if not outlook.reaches_main or line.jokers < outlook.fewest_jokers:
                outlook.reaches_main, outlook.fewest_jokers = True, int(line.jokers)
        elif not draws_anew(state, line):
            branch(state, planner, line)


@compiled
def branch(state: State, planner: Planner, line: Line) -> None:
    """Stacks the line's next plays, with those nearest to the main card on top."""
    ranks, child = rank_set(line.wanted), scratch(Line)
    farthest = state.main_tops[state.table.to_play]
    joker_source = FROM_HAND if count_of(line.hand, JOKER_RANK) else FROM_MAIN
    while ranks:
        rank = lowest_rank(ranks & -one(farthest) or ranks)
        ranks -= one(rank)
        has_card = False
        for source in range(FROM_HAND + 1):
            card = rank if source == FROM_HAND else side_card(state, line, source, 0)
            if card == JOKER_RANK:
                joker_source = source
            if card == rank and (source != FROM_HAND or count_of(line.hand, rank)):
                has_card = True
                copy_struct(child, line)
                extend(state, child, source, rank, rank)
                push(planner, child)
        if not has_card and joker_source != FROM_MAIN and rank != ACE:
            copy_struct(child, line)
            extend(state, child, joker_source, JOKER_RANK, rank)
            push(planner, child)


@compiled
def push(planner: Planner, line: Line) -> None:
    key = scramble(scramble(scramble(line.wanted ^ planner.salt) ^ line.hand) ^ line.dug)
    if planner.seen[key % SEEN_SLOTS] != key and planner.waiting < MOST_LINES:
        planner.seen[key % SEEN_SLOTS] = key
        copy_struct(planner.stack[planner.waiting], line)
        planner.waiting += 1


@compiled
def pop(planner: Planner, line: Line) -> None:
    planner.waiting -= 1
    copy_struct(line, planner.stack[planner.waiting])
