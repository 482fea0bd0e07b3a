"""The `features` observation of Krambambuli. Where a field has two parts, the observer's comes first."""

import numpy as np

from cardzoo.envs.core.cards import NO_CARD, PACK, RANKS, SUITS
from cardzoo.envs.core.features import feature
from cardzoo.envs.jit.bits import count_bits, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field, scratch
from cardzoo.envs.krambambuli.observation import share
from cardzoo.envs.krambambuli.rows import (
    COPIES,
    FULL_ROW,
    LEFT,
    OF_SUIT,
    RIGHT,
    SUIT,
    end_card,
    is_rank_row,
)
from cardzoo.envs.krambambuli.rules import HAND_SIZE, MAX_MARGIN, points_of
from cardzoo.envs.krambambuli.state import CARDS, PHASES, PLAYERS, State, copies_in_hand

FULL_HAND = HAND_SIZE + 1
FULL_STOCK = CARDS - PLAYERS * HAND_SIZE


class Observation(Struct):
    hand: Array = feature("copies of each card in the hand / 2", PACK)
    unseen: Array = feature("copies of each card in the stock or the other hand / 2", PACK)
    ends: Array = feature(
        "by owner and card: the length / 8 of the longest row that ends in it", PLAYERS, PACK
    )
    within_reach: Array = feature("the cards that own rows can give up, at once or after others", PACK)
    laying_sheds: Array = feature(
        "by hand card: the cards / 6 that leave the hand by laying it and then building with its suit", PACK
    )
    hand_suits: Array = feature("hand cards of each suit / 6", SUITS)
    unseen_suits: Array = feature("unseen cards of each suit / 26", SUITS)
    spare: Array = feature("by owner and suit: the cards that suit rows can give up / 6", PLAYERS, SUITS)
    longest: Array = feature("by owner and suit: the length of the longest suit row / 8", PLAYERS, SUITS)
    rank_rows: Array = feature("by owner and rank: the length of the longest rank row / 4", PLAYERS, RANKS)
    moving_suits: Array = feature("the suits of the held card or of the unfinished row", SUITS)
    moving_ranks: Array = feature("their ranks", RANKS)
    new_row_length: float = feature("cards in the unfinished row / 8")
    new_row_from: Array = feature("whether it has a card from the hand, and one from the table", 2)
    new_row_fits: float = feature("different hand cards that fit it / 6")
    phase: Array = feature("the step, one-hot: lay, place, build or end, lay another", PHASES)
    own_turn: float = feature("the observer is to play")
    hand_sizes: Array = feature("cards in each hand / 12", PLAYERS)
    hand_points: float = feature("the points in the hand / 110")
    stock: float = feature("cards in the stock / 82")
    romme: float = feature('melds is "romme"')
    match: float = feature("the episode is a match")
    totals: Array = feature("in a match, each total / the target", PLAYERS, high=2.0)
    target: float = feature("in a match, the target / 1,000")


class _SuitRows(Struct):
    longest: Array = field(np.int64, PLAYERS, SUITS)
    spare: Array = field(np.int64, PLAYERS, SUITS)


@compiled
def observe(state: State, seat: int, out: Observation) -> None:
    table = state.table
    for card in range(PACK):
        out.unseen[card] = np.float32(COPIES - state.shown[card]) / np.float32(COPIES)
    suits = scratch(_SuitRows)
    observe_rows(state, seat, suits, out)
    for suit in range(SUITS):
        observe_suit(state, seat, suit, suits, out)
    out.hand_points = share(points_of(state.hands[seat]) + points_of(state.doubles[seat]), MAX_MARGIN)

    if state.held != NO_CARD:
        out.moving_suits[SUIT[state.held]] = out.moving_ranks[state.held % RANKS] = 1
    for place in range(state.new_row.length):
        card = state.new_row.cards[place]
        out.moving_suits[SUIT[card]] = out.moving_ranks[card % RANKS] = 1
    out.new_row_fits = share(count_bits(state.hands[seat] & state.new_row.fits), 6) * (
        state.new_row.length > 0
    )
    out.new_row_length = share(state.new_row.length, 8)
    out.new_row_from[0], out.new_row_from[1] = state.used_hand, state.used_table
    out.phase[state.phase] = 1
    out.own_turn = table.to_play == seat
    out.stock = share(state.stock_size, FULL_STOCK)
    out.romme = state.romme
    for place in range(PLAYERS):
        out.hand_sizes[place] = share(state.hand_sizes[seat ^ place], FULL_HAND)
        if table.match:
            out.totals[place] = min(max(table.totals[seat ^ place] / state.target, 0.0), 2.0)
    if table.match:
        out.match, out.target = 1, share(state.target, 1000)


@compiled
def observe_rows(state: State, seat: int, suits: _SuitRows, out: Observation) -> None:
    for index in range(state.row_count):
        row = state.rows[index]
        place, length = seat ^ int(row.owner), int(row.length)
        left, right = end_card(row, LEFT), end_card(row, RIGHT)
        scaled, spare = share(length, 8), max(length - FULL_ROW, 0)
        out.ends[place, left] = max(out.ends[place, left], scaled)
        out.ends[place, right] = max(out.ends[place, right], scaled)
        if is_rank_row(row):
            out.rank_rows[place, left % RANKS] = max(out.rank_rows[place, left % RANKS], length * 0.25)
        else:
            suits.longest[place, SUIT[left]] = max(suits.longest[place, SUIT[left]], length)
            suits.spare[place, SUIT[left]] += spare
        for depth in range(spare if place == 0 else 0):
            out.within_reach[row.cards[depth]] = out.within_reach[row.cards[length - 1 - depth]] = 1


@compiled
def observe_suit(state: State, seat: int, suit: int, suits: _SuitRows, out: Observation) -> None:
    size = int(state.suit_sizes[seat, suit])
    # The laid card is spare itself if it lands on a full row, and a robbed row brings its own.
    gained = max(int(suits.longest[0, suit] >= FULL_ROW), suits.longest[1, suit] + 1 - FULL_ROW)
    spare = suits.spare[0, suit] + gained
    builds = (spare > 0 or state.romme) and size - 1 + spare >= FULL_ROW
    sheds, shown = share(size if builds else 1, 6), 0
    for card in range(RANKS * suit, RANKS * (suit + 1)):
        shown += state.shown[card]
    cards = state.hands[seat] & OF_SUIT[suit]
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        out.hand[card], out.laying_sheds[card] = copies_in_hand(state, seat, card) * 0.5, sheds
        out.unseen[card] -= out.hand[card]
    out.hand_suits[suit] = share(size, 6)
    out.unseen_suits[suit] = share(COPIES * RANKS - shown - size, COPIES * RANKS)
    for place in range(PLAYERS):
        out.longest[place, suit] = share(suits.longest[place, suit], 8)
        out.spare[place, suit] = share(suits.spare[place, suit], 6)
