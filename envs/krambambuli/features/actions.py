"""What each legal action of Krambambuli would do, as far as the mover can tell.

"Planned" is the end of the turn, if the mover sheds all that `planning` finds after the action.
"""

from cardzoo.envs.core.cards import NO_CARD, PACK, SUITS
from cardzoo.envs.core.features import feature
from cardzoo.envs.jit.bits import count_bits, has_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, as_struct, copy_struct, scratch
from cardzoo.envs.krambambuli.features import planning
from cardzoo.envs.krambambuli.features.planning import NO_ROW, Plan
from cardzoo.envs.krambambuli.observation import share
from cardzoo.envs.krambambuli.rows import (
    COPIES,
    FULL_ROW,
    LEFT,
    POINTS,
    RIGHT,
    SAME_RANK,
    SAME_SUIT,
    SUIT,
    Row,
    fits_after,
)
from cardzoo.envs.krambambuli.rules import COMPLETE, END_TURN, FIRST_END, LAY_ANOTHER
from cardzoo.envs.krambambuli.state import BUILDING, PLACING, State, copies_in_hand


class ActionFeatures(Struct):
    lays: float = feature("chooses a card to lay; the other fields describe the place that sheds the most")
    places: float = feature("puts the held card on a row")
    adds: float = feature("adds a hand card to the new row")
    takes: float = feature("takes a row end into the new row")
    completes: float = feature("completes the new row")
    ends_turn: float = feature("ends the turn")
    lays_another: float = feature("announces another card")

    points: float = feature("the points of the card that moves / 10")
    suit_in_hand: float = feature("hand cards of its suit / 6")
    rank_in_hand: float = feature("other suits of its rank in the hand / 3")
    unseen: float = feature("its unseen copies / 2")
    needed_later: float = feature("a planned rank row takes it from the table")
    suit_left: float = feature("planned: hand cards of its suit / 4")
    suit_spare: float = feature("planned: spare cards of its suit in own rows / 6")
    suit_their_spare: float = feature("planned: the same in the opponent's rows / 6")
    suit_longest: float = feature("planned: the longest row of its suit / 8")

    starts_row: float = feature("the card is the first of a row")
    robs: float = feature("robs a row")
    robbed_spare: float = feature("the spare cards of the robbed row / 6")
    left_end: float = feature("uses a left end")
    row_length: float = feature("the cards in the row that grows or is completed, afterwards / 8")
    row_is_short: float = feature("that row then has fewer than three cards")
    row_is_full: float = feature("it has exactly three, so that one more makes a card spare")
    row_is_rank: float = feature("it is a rank row")
    source_spare: float = feature("the spare cards that stay in the row that gives the card / 6")

    goes_out: float = feature("planned: the hand is empty")
    cards_shed: float = feature("planned: the cards that still leave the hand / 8")
    cards_left: float = feature("planned: the cards in the hand / 8")
    points_left: float = feature("planned: their points / 60")
    cards_behind: float = feature("planned: the cards more than after the action with the fewest / 4")
    points_behind: float = feature("planned: likewise the points / 20")
    left_by_size: Array = feature("planned: suits with 1, 2 and more cards in the hand / 4", 3)
    left_with_row: float = feature("planned: hand cards whose suit has a row of three or more / 8")
    left_with_spare: float = feature("planned: hand cards whose suit has a spare card in an own row / 8")
    spare: float = feature("planned: the spare cards in own suit rows / 12")
    spare_suits: Array = feature("planned: suits with at least 1, 2 and 3 of them / 4", 3)
    their_spare: float = feature("planned: the spare cards in the opponent's suit rows / 12")
    their_spare_suits: Array = feature("planned: suits with at least 1, 2 and 3 of them / 4", 3)
    long_suits: Array = feature("planned: suits with a row of at least 1, 2, 3, 4 and 5 cards / 4", 5)
    loose: float = feature("planned: an own rank row has a card to spare")
    careful: Array = feature(
        "laying it where it offers the opponent the least: the change in the planned cards left / 4, "
        "points left / 20, full suits, the opponent's suits with a spare card, and own spare cards / 4",
        5,
        low=-1.0,
    )
    hand_size: float = feature("the mover's cards now / 12")
    their_hand_size: float = feature("the opponent's cards / 12")


@compiled
def describe_actions(state: State, rows: Array) -> None:
    table = state.table
    now, plan = scratch(Plan), scratch(Plan)
    planning.survey(state, NO_ROW, now)
    fewest_cards = fewest_points = float(PACK)
    for index in range(table.num_legal):
        action, out = table.legal[index], as_struct(ActionFeatures, rows[index])
        if action < FIRST_END and state.phase != BUILDING:
            card = action
            describe_laying(state, now, card, plan, out)
        else:
            planning.plan_action(state, now, action, plan)
            card = describe_step(state, action, out)
        if card != NO_CARD:
            describe_card(state, card, plan, out)
        describe_plan(state, plan, out)
        # Unclipped for now, so that they can be compared.
        out.cards_behind, out.points_behind = planning.cards_left(plan) / 4, planning.points_left(plan) / 20
        fewest_cards = min(fewest_cards, out.cards_behind)
        fewest_points = min(fewest_points, out.points_behind)
    for index in range(table.num_legal):
        out = as_struct(ActionFeatures, rows[index])
        out.cards_behind = min(out.cards_behind - fewest_cards, 1.0)
        out.points_behind = min(out.points_behind - fewest_points, 1.0)


@compiled
def describe_laying(state: State, now: Plan, card: int, best: Plan, out: ActionFeatures) -> None:
    """Of the places that leave the fewest points, the one that gains the most spare cards."""
    out.lays = 1
    others, plan, careful = scratch(Plan), scratch(Plan), scratch(Plan)
    best_index, best_cost, least_offered = NO_ROW, 0.0, 0.0
    for index in range(state.old_rows):
        if not has_bit(state.rows[index].fits, card):
            continue
        planning.survey(state, index, others)
        for side in range(planning.first_side(state.rows[index]), RIGHT + 1):
            planning.plan_laying(state, others, card, index, side, plan)
            cost = float(planning.points_left(plan))
            for suit in range(SUITS):
                cost += (plan.their_spare[suit] - plan.spare[suit]) * 0.01
            offered = full_suits(plan) + their_spare_suits(plan) + cost * 0.01
            if best_index == NO_ROW or offered < least_offered:
                least_offered = offered
                copy_struct(careful, plan)
            if best_index == NO_ROW or cost < best_cost:
                best_index, best_cost = index, cost
                copy_struct(best, plan)
    if best_index == NO_ROW:
        planning.plan_laying(state, now, card, NO_ROW, RIGHT, best)
    else:
        describe_care(best, careful, out.careful)
    describe_row(state, state.new_row if best_index == NO_ROW else state.rows[best_index], card, out)


@compiled
def describe_care(best: Plan, careful: Plan, out: Array) -> None:
    out[0] = (planning.cards_left(careful) - planning.cards_left(best)) / 4
    out[1] = (planning.points_left(careful) - planning.points_left(best)) / 20
    out[2] = full_suits(careful) - full_suits(best)
    out[3] = their_spare_suits(careful) - their_spare_suits(best)
    for suit in range(SUITS):
        out[4] += (careful.spare[suit] - best.spare[suit]) / 4
    for index in range(len(out)):
        out[index] = min(max(out[index], -1.0), 1.0)


@compiled
def full_suits(plan: Plan) -> int:
    count = 0
    for suit in range(SUITS):
        count += int(plan.longest[suit] >= FULL_ROW)
    return count


@compiled
def their_spare_suits(plan: Plan) -> int:
    count = 0
    for suit in range(SUITS):
        count += int(plan.their_spare[suit] > 0)
    return count


@compiled
def describe_step(state: State, action: int, out: ActionFeatures) -> int:
    """Returns the card that moves, if any."""
    card, row = NO_CARD, state.new_row
    out.completes, out.ends_turn = action == COMPLETE, action == END_TURN
    out.lays_another = action == LAY_ANOTHER
    if action < FIRST_END:
        card, out.adds = action, 1
    elif action < COMPLETE:
        used = state.rows[state.end_rows[action - FIRST_END]]
        out.left_end = state.end_sides[action - FIRST_END] == LEFT
        if state.phase == PLACING:
            card, row, out.places = state.held, used, 1
        else:
            card, out.takes = action % PACK, 1
            out.source_spare = share(used.length - FULL_ROW - 1, 6)
    if action <= COMPLETE:
        describe_row(state, row, card, out)
    return card


@compiled
def describe_row(state: State, row: Row, card: int, out: ActionFeatures) -> None:
    length = row.length + int(card != NO_CARD)
    out.starts_row = row.length == 0
    out.row_length, out.row_is_short, out.row_is_full = (
        share(length, 8),
        length < FULL_ROW,
        length == FULL_ROW,
    )
    if row.length > 0:
        fits = row.fits if card == NO_CARD else fits_after(row, card)
        out.row_is_rank = fits & SAME_SUIT[row.cards[0]] == 0
    if row.owner != state.table.to_play:
        out.robs, out.robbed_spare = 1, share(row.length - FULL_ROW, 6)


@compiled
def describe_card(state: State, card: int, plan: Plan, out: ActionFeatures) -> None:
    seat, suit = state.table.to_play, SUIT[card]
    out.points = POINTS[card] / 10
    out.suit_in_hand = share(state.suit_sizes[seat, suit], 6)
    out.rank_in_hand = count_bits(state.hands[seat] & SAME_RANK[card] & ~SAME_SUIT[card]) / 3
    out.unseen = (COPIES - state.shown[card] - copies_in_hand(state, seat, card)) / COPIES
    out.needed_later = has_bit(plan.taken, card)
    out.suit_left, out.suit_longest = share(planning.suit_size(plan, suit), 4), share(plan.longest[suit], 8)
    out.suit_spare, out.suit_their_spare = share(plan.spare[suit], 6), share(plan.their_spare[suit], 6)


@compiled
def describe_plan(state: State, plan: Plan, out: ActionFeatures) -> None:
    seat = state.table.to_play
    cards = planning.cards_left(plan)
    out.goes_out, out.loose = cards == 0, plan.loose != 0
    out.cards_shed, out.cards_left = share(state.hand_sizes[seat] - cards, 8), share(cards, 8)
    out.points_left = share(planning.points_left(plan), 60)
    out.hand_size = share(state.hand_sizes[seat], 12)
    out.their_hand_size = share(state.hand_sizes[1 - seat], 12)
    spare = their_spare = with_row = with_spare = 0
    for suit in range(SUITS):
        size = planning.suit_size(plan, suit)
        if size > 0:
            out.left_by_size[min(size, 3) - 1] += 0.25
        with_row += size if plan.longest[suit] >= FULL_ROW else 0
        with_spare += size if plan.spare[suit] > 0 else 0
        spare += plan.spare[suit]
        their_spare += plan.their_spare[suit]
        for level in range(3):
            out.spare_suits[level] += 0.25 * (plan.spare[suit] > level)
            out.their_spare_suits[level] += 0.25 * (plan.their_spare[suit] > level)
        for level in range(5):
            out.long_suits[level] += 0.25 * (plan.longest[suit] > level)
    out.left_with_row, out.left_with_spare = share(with_row, 8), share(with_spare, 8)
    out.spare, out.their_spare = share(spare, 12), share(their_spare, 12)
