"""Looks ahead to the end of the turn: what the mover could still shed after an action.

A plan works on counts and sets of cards, not on rows. It builds a row of each suit that allows one, then a
row of one rank, which may open another suit, and so on. It assumes that the cards of a row that is still to
be built come in the order that suits the later rows. That makes it a close estimate, and not a proof.
"""

import numpy as np

from cardzoo.envs.core.cards import RANKS, SUITS
from cardzoo.envs.jit.bits import bit, count_bits, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, copy_struct, field, scratch
from cardzoo.envs.krambambuli.building import HAND
from cardzoo.envs.krambambuli.rows import (
    ALL_RANKS,
    FULL_ROW,
    LEFT,
    OF_SUIT,
    RIGHT,
    SAME_RANK,
    SAME_SUIT,
    SUIT,
    Row,
    begin_row,
    end_card,
    end_cards,
    is_rank_row,
    put_card,
    take_card,
)
from cardzoo.envs.krambambuli.rules import COMPLETE, END_TURN, FIRST_END, points_of
from cardzoo.envs.krambambuli.state import PLACING, State

NO_ROW = -1


class Plan(Struct):
    hand: int = field()
    doubles: int = field()
    showing: int = field()  # ends of own suit rows, on offer while their suit has spare cards
    buried: int = field()  # cards of those rows that taking others would expose
    loose: int = field()  # ends of own rank rows of four
    # With "romme", cards can also be laid on old rows.
    layable: int = field()
    singles: int = field()  # the rows of one card, which take their suit or their rank but not both
    unlockable: int = field()  # ends of full suit rows, which one more card would put on offer
    taken: int = field()  # the table cards that the planned rank rows rely on
    spare: Array = field(np.int16, SUITS)  # by suit: the cards that own suit rows can give
    their_spare: Array = field(np.int16, SUITS)
    longest: Array = field(np.int16, SUITS)  # by suit: the longest suit row of either player
    romme: bool = field(np.bool_)


@compiled
def cards_left(plan: Plan) -> int:
    return count_bits(plan.hand) + count_bits(plan.doubles)


@compiled
def points_left(plan: Plan) -> int:
    return points_of(plan.hand) + points_of(plan.doubles)


@compiled
def suit_size(plan: Plan, suit: int) -> int:
    return count_bits(plan.hand & OF_SUIT[suit]) + count_bits(plan.doubles & OF_SUIT[suit])


@compiled
def survey(state: State, skipped: int, plan: Plan) -> None:
    """Starts a plan from the mover's hand and all rows but one."""
    copy_struct(plan, scratch(Plan))
    seat = state.table.to_play
    plan.hand, plan.doubles, plan.romme = state.hands[seat], state.doubles[seat], state.romme
    for index in range(state.row_count):
        if index != skipped:
            row = state.rows[index]
            note_row(plan, row, row.owner == seat, index < state.old_rows)


@compiled
def note_row(plan: Plan, row: Row, own: bool, old: bool) -> None:
    suit, spare = SUIT[row.cards[0]], int(row.length) - FULL_ROW
    takes_more = plan.romme and old
    if is_rank_row(row):
        plan.layable |= row.fits & ~plan.doubles if takes_more else 0
        plan.loose |= end_cards(row) if own and spare > 0 else 0
        return
    if takes_more and row.length == 1:
        plan.singles |= end_cards(row)
    elif takes_more:
        plan.layable |= row.fits
        plan.unlockable |= end_cards(row) if spare >= 0 else 0
    plan.longest[suit] = max(plan.longest[suit], row.length)
    if spare > 0 and own:
        plan.spare[suit] += spare
        plan.showing |= end_cards(row)
        for depth in range(1, spare):
            plan.buried |= bit(row.cards[depth]) | bit(row.cards[row.length - 1 - depth])
    elif spare > 0:
        plan.their_spare[suit] += spare


@compiled
def shed(plan: Plan, cards: int) -> None:
    """Takes one copy of each out of the hand."""
    plan.hand &= plan.doubles | ~cards
    plan.doubles &= ~cards


@compiled
def plan_laying(state: State, others: Plan, card: int, index: int, side: int, plan: Plan) -> None:
    """The plan after laying the card there, or alone with NO_ROW. `others` is the survey without that row."""
    copy_struct(plan, others)
    row = scratch(Row)
    if index == NO_ROW:
        begin_row(row, state.table.to_play)
    else:
        copy_struct(row, state.rows[index])
    if state.phase != PLACING:
        shed(plan, bit(card))
    put_card(row, side, card)
    note_row(plan, row, True, index != NO_ROW)
    shed_all(plan)


@compiled
def plan_action(state: State, now: Plan, action: int, plan: Plan) -> None:
    """The plan after any legal action but the choice of a card to lay. `now` is the survey of all rows."""
    copy_struct(plan, now)
    if action < FIRST_END:
        shed(plan, bit(action))
        plan_new_row(state, action, HAND, plan)
    elif action < COMPLETE:
        index, side = state.end_rows[action - FIRST_END], state.end_sides[action - FIRST_END]
        if state.phase == PLACING:
            others = scratch(Plan)
            survey(state, index, others)
            plan_laying(state, others, state.held, index, side, plan)
        else:
            survey(state, index, plan)
            row = scratch(Row)
            copy_struct(row, state.rows[index])
            card = take_card(row, side)
            note_row(plan, row, True, index < state.old_rows)
            plan_new_row(state, card, index, plan)
    elif action != END_TURN:
        if action == COMPLETE:
            note_row(plan, state.new_row, True, False)
        shed_all(plan)


@compiled
def plan_new_row(state: State, card: int, source: int, plan: Plan) -> None:
    """Goes on with the new row and that card. A first card may begin either kind of row."""
    row = scratch(Row)
    copy_struct(row, state.new_row)
    put_card(row, RIGHT, card)
    needs_hand = not (state.used_hand or source == HAND)
    needs_table = not (state.used_table or source != HAND or state.romme)
    first = bit(end_card(row, LEFT))
    # The last card stays an end only if the row is long enough to give it up as it is.
    last = bit(card) if row.length > FULL_ROW else 0

    by_rank = scratch(Plan)
    copy_struct(by_rank, plan)
    wanted = row.fits & ~SAME_SUIT[card]
    rank_works = (row.length == 1 or is_rank_row(row)) and (not needs_hand or plan.hand & wanted != 0)
    rank_works = rank_works and build_rank_row(by_rank, wanted, row.length, first | last, needs_table)
    if rank_works:
        shed_all(by_rank)
    in_hand = plan.hand & SAME_SUIT[card] != 0
    suit_works = not is_rank_row(row) and (in_hand or not needs_hand)
    ends = first if in_hand else first | last
    if suit_works and build_suit_row(plan, SUIT[card], row.length, ends, needs_table):
        shed_all(plan)
        rank_works = rank_works and points_left(by_rank) < points_left(plan)
    if rank_works:
        copy_struct(plan, by_rank)


@compiled
def shed_all(plan: Plan) -> None:
    """Cards that can be laid are kept to the last, since a rank row may need them."""
    if plan.romme:
        count_on_laying(plan)
    building = True
    while building:
        for suit in range(SUITS):
            if plan.hand & OF_SUIT[suit] & ~plan.layable:
                build_suit_row(plan, suit, 0, 0, not plan.romme)
        building = build_any_rank_row(plan)
    plan.hand &= ~plan.layable
    plan.doubles &= ~plan.layable


@compiled
def count_on_laying(plan: Plan) -> None:
    while plan.singles:
        card = lowest_bit(plan.singles)
        plan.singles &= plan.singles - 1
        by_rank, size = SAME_RANK[card] & ~(bit(card) | plan.doubles), suit_size(plan, SUIT[card])
        rank_first = plan.hand & by_rank & ~plan.layable != 0 and (size == 0 or size >= FULL_ROW)
        plan.layable |= by_rank if rank_first else SAME_SUIT[card]
    for suit in range(SUITS):
        ends = plan.unlockable & OF_SUIT[suit]
        if ends and plan.hand & OF_SUIT[suit]:
            plan.showing |= ends
            plan.spare[suit] = max(plan.spare[suit], 1)


@compiled
def build_suit_row(plan: Plan, suit: int, length: int, ends: int, needs_table: bool) -> bool:
    """Puts all the hand's cards of the suit into a row that has `length` cards, if that completes it."""
    cards = OF_SUIT[suit]
    length += suit_size(plan, suit)
    needed = max(FULL_ROW - length, int(needs_table))
    loose, lacking = plan.loose & cards, needed - int(plan.spare[suit])
    if lacking > count_bits(loose):
        return False
    for _ in range(lacking):
        plan.loose &= ~SAME_RANK[lowest_bit(loose)]
        loose &= loose - 1
    plan.spare[suit] += length + max(lacking, 0) - FULL_ROW
    plan.longest[suit] = max(plan.longest[suit], length + needed)
    plan.showing |= ends | (plan.hand | plan.buried) & cards
    plan.hand &= ~cards
    plan.doubles &= ~cards
    return True


@compiled
def on_offer(plan: Plan) -> int:
    """The cards that own suit rows can give."""
    cards = 0
    for suit in range(SUITS):
        cards |= OF_SUIT[suit] if plan.spare[suit] > 0 else 0
    return cards & plan.showing


@compiled
def build_any_rank_row(plan: Plan) -> bool:
    stuck, cards = plan.hand & ~plan.layable, plan.hand | plan.loose | on_offer(plan)
    wanted = once = twice = thrice = 0
    for suit in range(SUITS):
        ranks = cards >> RANKS * suit
        wanted |= stuck >> RANKS * suit
        thrice |= twice & ranks
        twice |= once & ranks
        once |= ranks
    ranks = wanted & thrice & ALL_RANKS
    while ranks:
        if build_rank_row(plan, SAME_RANK[lowest_bit(ranks)], 0, 0, not plan.romme):
            return True
        ranks &= ranks - 1
    return False


@compiled
def build_rank_row(plan: Plan, wanted: int, length: int, ends: int, needs_table: bool) -> bool:
    """Adds the wanted cards to a row that has `length` cards, if that completes it."""
    offered = on_offer(plan) & wanted
    loose = plan.loose & wanted & ~offered
    from_hand = plan.hand & wanted
    new_loose = loose & ~from_hand
    from_table = offered & ~from_hand | new_loose & -new_loose
    if needs_table and not from_table:
        from_table = (offered | loose) & -(offered | loose)
        from_hand &= ~from_table
    total = length + count_bits(from_hand | from_table)
    if total < FULL_ROW or (needs_table and not from_table) or (length == 0 and not from_hand):
        return False
    shed(plan, from_hand)
    # A fourth card from the table pays only by making a card loose for a later row.
    if total > FULL_ROW and count_bits(from_table) > int(needs_table) and cards_left(plan) < FULL_ROW - 1:
        from_table &= from_table - 1
        total -= 1
    plan.taken |= from_table
    if from_table & loose:
        plan.loose &= ~SAME_RANK[lowest_bit(loose)]
    for suit in range(SUITS):
        plan.spare[suit] -= int(from_table & offered & OF_SUIT[suit] != 0)
    plan.showing &= ~from_table
    if total > FULL_ROW:
        plan.loose |= ends | from_hand | from_table
    return True


@compiled
def first_side(row: Row) -> int:
    """The first side worth trying. A row too short to give a card up is planned alike for both."""
    return LEFT if row.length >= FULL_ROW else RIGHT
