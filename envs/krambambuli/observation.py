"""What a seat sees in Krambambuli, and what is hidden. Of a field's two parts, the observer's is first."""

import numpy as np

from cardzoo.envs.core.cards import NO_CARD, PACK, SUITS
from cardzoo.envs.core.features import count, feature
from cardzoo.envs.core.planes import DIGITS, mark_seat, write_digits, write_totals
from cardzoo.envs.jit.bits import bit, has_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field, scratch
from cardzoo.envs.jit.vectors import copy_numbers, unpack
from cardzoo.envs.krambambuli.rows import COPIES, LEFT, LONGEST_ROW, RIGHT, SUIT, end_card, is_rank_row
from cardzoo.envs.krambambuli.rules import MAX_MARGIN, points_of
from cardzoo.envs.krambambuli.state import CARDS, PHASES, PLAYERS, ROW_SLOTS, State, copies_in_hand

ENDS = COPIES * PACK  # numbered as in the history: each card's first end, then each card's second


class Observation(Struct):
    hand: Array = count("copies of each card in the hand", PACK, high=COPIES, axes="card")
    unseen: Array = count("copies in the stock or the other hand", PACK, high=COPIES, axes="card")
    moving: Array = count("the held card, or the unfinished row's cards", PACK, high=COPIES, axes="card")
    in_rows: Array = count("by owner: copies in the rows", PLAYERS, PACK, high=COPIES, axes="owner card")
    ends: Array = count(
        "by owner and end: the length of its row", PLAYERS, ENDS, high=LONGEST_ROW, axes="owner card"
    )
    rank_ends: Array = count("the ends of rank rows", ENDS, axes="card")
    row_cards: Array = count("all rows, oldest first and the unfinished one last: card + 1", CARDS, high=PACK)
    row_starts: Array = count("where they start: 1 for own rows, -1 for the others", CARDS, low=-1)
    rows_this_turn: int = count("how many were completed in this turn", high=ROW_SLOTS)
    new_row_length: int = count("cards in the unfinished row", high=LONGEST_ROW)
    new_row_from: Array = count("it has a hand card; it has a table card", 2)
    phase: Array = count("the step: lay, place, build or end, lay another", PHASES)
    hand_sizes: Array = count("cards in each hand", PLAYERS, high=CARDS)
    stock: int = count("cards in the stock", high=CARDS)
    mover: Array = count("the seat to play", PLAYERS)
    dealer: Array = count("the dealer", PLAYERS)
    romme: int = count("`melds` is `romme`")
    match: int = count("the option")
    totals: Array = count("each total, in digits", PLAYERS, DIGITS, low=-9, high=9)
    target: Array = count("the target, in digits", DIGITS, high=9)
    deals_done: Array = count("finished deals, in digits", DIGITS, high=9)


class Actions(Struct):
    """The layout of the action mask."""

    hand_card: Array = count("lay it, or add it to the new row", PACK, axes="card")
    row_end: Array = count("put the held card there, or take that card", ENDS, axes="card")
    others: Array = count("complete the new row, end the turn, lay another card", 3)


class Hidden(Struct):
    their_hand: Array = feature("copies of each card in the other hand / 2", PACK)
    their_suits: Array = feature("its cards of each suit / 6", SUITS)
    their_points: float = feature("its points / 110")
    next_suits: Array = feature("the suits of the stock's top four cards, one-hot", 4, SUITS)
    stock_cards: Array = feature("the stock from the top: (card + 1) / 52", CARDS)
    row_cards: Array = feature("the rows' cards, oldest row first and from the left: (card + 1) / 52", CARDS)
    row_start_cards: Array = feature(
        "1 where a row of the observer's starts in that list, -1 for the opponent's", CARDS, low=-1.0
    )
    unfinished_cards: Array = feature("the unfinished row from the left: (card + 1) / 52", LONGEST_ROW)


_PADDING = 128  # at least CARDS; a power of two is copied the fastest
_NO_CARDS = np.full(_PADDING, NO_CARD, np.int8)


class _Listing(Struct):
    """The rows' cards one after another. A row is copied with all its slots, and the next covers the rest."""

    cards: Array = field(np.int8, CARDS + _PADDING)


@compiled
def observe(state: State, seat: int, out: Observation) -> None:
    table = state.table
    observe_hand(state, seat, out)
    listed = observe_rows(state, seat, out)
    observe_turn(state, seat, listed, out)
    for place in range(PLAYERS):
        out.hand_sizes[place] = state.hand_sizes[seat ^ place]
    mark_seat(table, seat, table.to_play, out.mover)
    mark_seat(table, seat, table.dealer, out.dealer)
    out.stock, out.romme, out.match = state.stock_size, state.romme, table.match
    if table.match:
        write_totals(table, seat, out.totals)
        write_digits(state.target, out.target)
        write_digits(table.deals_done, out.deals_done)


@compiled
def observe_hand(state: State, seat: int, out: Observation) -> None:
    unpack(state.hands[seat], 1, PACK, out.hand)
    doubles = state.doubles[seat]
    while doubles:
        out.hand[lowest_bit(doubles)] = COPIES
        doubles &= doubles - 1
    for card in range(PACK):
        out.unseen[card] = COPIES - state.shown[card] - out.hand[card]


@compiled
def observe_rows(state: State, seat: int, out: Observation) -> int:
    """Returns the number of cards in them."""
    listing, listed, ends_seen = scratch(_Listing).cards, 0, 0
    for index in range(state.row_count):
        row = state.rows[index]
        place, length = seat ^ int(row.owner), int(row.length)
        left, right = end_card(row, LEFT), end_card(row, RIGHT)
        left_end = left + PACK * int(has_bit(ends_seen, left))
        ends_seen |= bit(left) * (length > 1)  # a single card is one end
        right_end = right + PACK * int(has_bit(ends_seen, right))
        ends_seen |= bit(right)
        out.ends[place, left_end] = out.ends[place, right_end] = length
        out.rank_ends[left_end] = out.rank_ends[right_end] = is_rank_row(row)
        out.row_starts[listed] = 1 - 2 * place
        copy_numbers(row.cards, LONGEST_ROW, listing[np.uint8(listed) :])
        listed += length
    copy_numbers(_NO_CARDS, _PADDING, listing[np.uint8(listed) :])
    for index in range(CARDS):
        out.row_cards[index] = listing[index] + 1
    for place in range(PLAYERS):
        copy_numbers(state.in_rows[seat ^ place], PACK, out.in_rows[place])
    return listed


@compiled
def observe_turn(state: State, seat: int, listed: int, out: Observation) -> None:
    new_row = state.new_row
    if state.held != NO_CARD:
        out.moving[state.held] = 1
    if new_row.length > 0:
        out.row_starts[listed] = 1 if new_row.owner == seat else -1
    for depth in range(new_row.length):
        out.moving[new_row.cards[depth]] += 1
        out.row_cards[listed + depth] = new_row.cards[depth] + 1
    out.rows_this_turn, out.new_row_length = state.row_count - state.old_rows, new_row.length
    out.new_row_from[0], out.new_row_from[1] = state.used_hand, state.used_table
    out.phase[state.phase] = 1


@compiled
def reveal(state: State, seat: int, out: Hidden) -> None:
    other = 1 - seat
    for card in range(PACK):
        out.their_hand[card] = copies_in_hand(state, other, card) * 0.5
    for suit in range(SUITS):
        out.their_suits[suit] = share(state.suit_sizes[other, suit], 6)
    out.their_points = share(points_of(state.hands[other]) + points_of(state.doubles[other]), MAX_MARGIN)
    for depth in range(state.stock_size):
        card = int(state.stock[state.stock_size - 1 - depth])
        out.stock_cards[depth] = (card + 1) / PACK
        if depth < len(out.next_suits):
            out.next_suits[depth, SUIT[card]] = 1
    start = 0
    for index in range(state.row_count):
        row = state.rows[index]
        out.row_start_cards[start] = 1 if row.owner == seat else -1
        for place in range(row.length):
            out.row_cards[start + place] = (row.cards[place] + 1) / PACK
        start += int(row.length)
    for place in range(state.new_row.length):
        out.unfinished_cards[place] = (state.new_row.cards[place] + 1) / PACK


@compiled
def share(count: int, whole: int) -> float:
    """`count / whole`, kept from 0 to 1."""
    return min(max(int(count), 0), whole) * (1 / whole)
