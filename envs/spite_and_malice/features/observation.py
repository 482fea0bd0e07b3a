"""The `features` observation of Spite and Malice. Seats are listed from the observer on."""

import numpy as np

from cardzoo.envs.core.cards import JOKER_RANK, RANKS
from cardzoo.envs.core.features import feature, flag
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.bits import count_bits
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, scratch
from cardzoo.envs.jit.vectors import unpack
from cardzoo.envs.spite_and_malice import rules
from cardzoo.envs.spite_and_malice.features import odds
from cardzoo.envs.spite_and_malice.features.odds import Draft
from cardzoo.envs.spite_and_malice.features.plan import run_to_main
from cardzoo.envs.spite_and_malice.side_piles import side_rank, side_top
from cardzoo.envs.spite_and_malice.state import (
    CARDS,
    HAND,
    KINDS,
    LARGEST_MAIN,
    NO_RANK,
    SEATS,
    SIDE_PILES,
    State,
)
from cardzoo.envs.spite_and_malice.tally import RANK_BITS, count_of, lowest_rank, one, rank_set

TOP_CARDS = 3


def _fit(card: int, top: int) -> float:
    if JOKER_RANK in (card, top):
        return -1.0
    if top == NO_RANK:
        return 0.5
    if card <= top:
        return {0: 0.8, 1: 1.0}.get(top - card, 0.5 - (top - card) / 20)
    return -0.3 - (card - top) / 20


# FITS[card, top]: how well a discard keeps a side pile in falling order. NO_RANK picks the last column.
FITS = np.array([[_fit(card, top) for top in (*range(KINDS), NO_RANK)] for card in range(KINDS)], np.float32)
RANK_CODES = (np.arange(KINDS + 1) / KINDS).astype(np.float32)  # by rank + 1


class Observation(Struct):
    hand: Array = feature("own hand cards of each rank / 2: ace to king, joker", KINDS, high=2.5)
    wanted: Array = feature("centre piles that take each rank / 2; free places take an ace", RANKS, high=2.0)
    main_ranks: Array = feature("each seat's main card, one-hot", SEATS, RANKS)
    main_sizes: Array = feature("each seat's main pile / 26", SEATS)
    main_playable: Array = feature("whether the centre takes each seat's main card", SEATS)
    run_lengths: Array = feature("the length of the shortest run up to each seat's main card / 12", SEATS)
    run_missing: Array = feature(
        "its ranks that are on no side top, nor in the observer's own hand / 12", SEATS
    )
    own_run: Array = feature("the ranks of the observer's run", RANKS)
    next_run: Array = feature("the ranks of the next player's run", RANKS)
    side_on_run: Array = feature("which own side tops are in the observer's run", SIDE_PILES)
    discard_fits: Array = feature(
        "for each rank in hand and own side pile, how well a discard keeps the pile in falling order",
        KINDS,
        SIDE_PILES,
        low=-1.0,
    )
    side_tops: Array = feature("the ranks on top of own and the next player's side piles", 2, KINDS)
    side_ranks: Array = feature(
        "each side pile's top three cards: (rank + 1) / 14", SEATS, SIDE_PILES, TOP_CARDS
    )
    side_sizes: Array = feature("each side pile's cards / 12", SEATS, SIDE_PILES, high=9.0)
    side_counts: Array = feature("each seat's side cards of each rank / 4", SEATS, KINDS, high=2.0)
    unseen: Array = feature("cards of each rank that the observer does not see / 8", KINDS)
    next_draw: Array = feature("the chance of each rank on top of the stock, by counting cards", KINDS)
    next_hand: Array = feature("the cards of each rank to expect in the next player's hand", KINDS, high=5.0)
    hand_sizes: Array = feature("each seat's hand cards / 5", SEATS)
    stock: float = feature("cards in the stock / 54", high=2.0)
    stock_never_seen: float = feature("those of them that were never in a centre pile / 54", high=2.0)
    centre_jokers: float = feature("jokers in the centre / 4")
    mover: Array = feature("the seat to play, one-hot", SEATS)
    has_played: float = feature("the mover has played a card in this turn")
    passes: float = feature("passes in succession without a card played / the players")
    actions: float = feature("actions in this deal / 5,000")
    three_players: float = feature("there are three players")
    must_play: float = feature("every play is compulsory")
    match: float = feature("the episode is a match")
    totals: Array = feature("each seat's total over the lowest / 52, at most 2", SEATS, high=2.0)
    deals_left: float = feature("in a match, the deals after this one / 10, at most 1")


@compiled
def observe(state: State, seat: int, out: Observation) -> None:
    table, hand = state.table, state.hand_ranks[seat]
    hidden = 0
    for lot in range(state.memory.lots):
        hidden += state.memory.lot_ranks[lot]
    write_tally(hidden - hand, 0.125, out.unseen)
    write_tally(hand, 0.5, out.hand)
    ranks = rank_set(hand)
    while ranks:
        rank = lowest_rank(ranks)
        ranks &= ranks - 1
        for pile in range(SIDE_PILES):
            out.discard_fits[rank, pile] = FITS[rank, side_top(state, seat, pile)]
    write_tally(state.wanted, 0.5, out.wanted)
    observe_odds(state, seat, out)

    out.stock = state.stock_size * (2 / CARDS)
    out.stock_never_seen = state.memory.in_stock[0] * (2 / CARDS)
    out.has_played, out.passes = flag(state.has_played), state.passes / table.players
    out.actions = min(table.actions * (1 / rules.MAX_ACTIONS), 1.0)
    out.three_players, out.must_play = table.players == SEATS, state.must_play
    out.centre_jokers = 1 - count_of(hidden, JOKER_RANK) * 0.25
    for place in range(table.players):
        observe_seat(state, seat_after(table, seat, place), place, out)
        out.centre_jokers -= out.side_counts[place, JOKER_RANK]
    if table.match:
        observe_match(state, seat, out)


@compiled
def observe_odds(state: State, seat: int, out: Observation) -> None:
    next_draw, next_hand = scratch(Draft).by_rank, scratch(Draft).by_rank
    odds.add_draws(state, seat, 1, next_draw)
    odds.add_hand(state, seat, seat_after(state.table, seat, 1), next_hand)
    for rank in range(KINDS):
        # An edited history can make the counts too high.
        out.next_draw[rank] = min(next_draw[rank], np.float32(1))
        out.next_hand[rank] = min(next_hand[rank], np.float32(HAND))


@compiled
def observe_seat(state: State, owner: int, place: int, out: Observation) -> None:
    tops = 0
    for pile in range(SIDE_PILES):
        size = int(state.side_sizes[owner, pile])
        out.side_sizes[place, pile] = size * (1 / 12)
        for depth in range(TOP_CARDS):
            out.side_ranks[place, pile, depth] = RANK_CODES[side_rank(state, owner, pile, depth) + 1]
        tops |= one(max(side_top(state, owner, pile), 0)) * int(size > 0)
    if place < len(out.side_tops):
        write_tally(tops, 1.0, out.side_tops[place])
    write_tally(state.side_ranks[owner], 0.25, out.side_counts[place])
    out.hand_sizes[place] = state.hand_sizes[owner] * (1 / HAND)
    out.mover[place] = flag(owner == state.table.to_play)
    if state.main_sizes[owner] > 0:
        observe_main_pile(state, owner, place, tops, out)


@compiled
def observe_main_pile(state: State, owner: int, place: int, side_tops: int, out: Observation) -> None:
    run = run_to_main(state, owner, state.wanted)
    at_hand = side_tops | rank_set(state.hand_ranks[owner]) if place == 0 else side_tops
    out.main_ranks[place, state.main_tops[owner]] = 1
    out.main_sizes[place] = state.main_sizes[owner] / LARGEST_MAIN
    out.main_playable[place] = flag(run == 0)
    out.run_lengths[place] = count_bits(run) * (1 / (RANKS - 1))
    out.run_missing[place] = count_bits(run & ~at_hand) * (1 / (RANKS - 1))
    if place == 0:
        write_tally(run, 1.0, out.own_run)
        for pile in range(SIDE_PILES):
            top = side_top(state, owner, pile)
            out.side_on_run[pile] = flag((top != NO_RANK) & (count_of(run, max(top, 0)) > 0))
    elif place == 1:
        write_tally(run, 1.0, out.next_run)


@compiled
def write_tally(tally: int, each: float, out: Array) -> None:
    counts = scratch(Draft).by_rank
    unpack(tally, RANK_BITS, KINDS, counts)
    for rank in range(len(out)):
        out[rank] = counts[rank] * np.float32(each)


@compiled
def observe_match(state: State, seat: int, out: Observation) -> None:
    table = state.table
    lowest = table.totals[0]
    for owner in range(table.players):
        lowest = min(lowest, table.totals[owner])
    for place in range(table.players):
        out.totals[place] = min((table.totals[seat_after(table, seat, place)] - lowest) / 52, 2.0)
    out.match = 1
    out.deals_left = min(max(state.deals - table.deals_done - 1, 0) / 10, 1.0)
