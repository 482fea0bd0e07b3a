"""What a seat sees in Spite and Malice, and what is hidden. Seats are listed from the observer on."""

from cardzoo.envs.core.cards import JOKER, RANKS, rank_of
from cardzoo.envs.core.features import count, feature
from cardzoo.envs.core.planes import DIGITS, mark_seat, write_digits, write_totals
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.bits import bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct
from cardzoo.envs.jit.vectors import matches, unpack
from cardzoo.envs.spite_and_malice.memory import NEVER_SEEN
from cardzoo.envs.spite_and_malice.rules import MAX_DEALS
from cardzoo.envs.spite_and_malice.state import (
    CARDS,
    CENTRE_PILES,
    FACES,
    HAND,
    KINDS,
    LARGEST_MAIN,
    NO_RANK,
    SEATS,
    SIDE_DEPTH,
    SIDE_PILES,
    State,
)
from cardzoo.envs.spite_and_malice.tally import RANK_BITS, count_of

COPIES = 8  # of a rank
TOP_CARDS = 2
OPEN_PILE = RANKS - 1  # the most cards of a centre pile


class Observation(Struct):
    hand: Array = count("own hand cards of each rank: ace to king, joker", KINDS, high=HAND, axes="rank")
    wanted: Array = count(
        "centre piles, or free places, that take each rank", RANKS, high=CENTRE_PILES, axes="rank"
    )
    main_tops: Array = count("each seat's main card, by rank", SEATS, RANKS, axes="seat rank")
    side_tops: Array = count(
        "each side pile's top two cards, by rank",
        SEATS,
        SIDE_PILES,
        TOP_CARDS,
        KINDS,
        axes="seat pile depth rank",
    )
    side_order: Array = count("its top 15 cards: rank + 1", SEATS, SIDE_PILES, SIDE_DEPTH, high=KINDS)
    side_sizes: Array = count("its size", SEATS, SIDE_PILES, high=CARDS, axes="seat pile")
    side_counts: Array = count(
        "each seat's side cards of each rank", SEATS, KINDS, high=COPIES, axes="seat rank"
    )
    main_sizes: Array = count("cards in each main pile", SEATS, high=LARGEST_MAIN)
    hand_sizes: Array = count("cards in each hand", SEATS, high=HAND)
    centre_sizes: Array = count("cards in each centre pile, oldest first", CENTRE_PILES, high=OPEN_PILE)
    centre_jokers: Array = count("where jokers lie in them", CENTRE_PILES, OPEN_PILE)
    unseen: Array = count("unseen cards of each rank", KINDS, high=COPIES, axes="rank")
    recycled: Array = count("cards of finished piles not shown since, by rank", KINDS, high=COPIES)
    next_recycled: Array = count("those of the stock's uppermost such pile", KINDS, high=COPIES)
    stock: Array = count("cards in the stock: never seen, of that pile, all", 3, high=CARDS)
    recycled_in_hands: Array = count("each hand's cards from finished piles", SEATS, high=HAND)
    lacks: Array = count("the ranks that each seat showed it lacked", SEATS, KINDS, axes="seat rank")
    drawn_since: Array = count("the most hand cards drawn since", SEATS, high=HAND)
    has_played: int = count("the mover has played in this turn")
    passes: int = count("passes in succession", high=SEATS)
    actions: Array = count("actions in this deal, in digits", DIGITS, high=9)
    mover: Array = count("the seat to play", SEATS)
    dealer: Array = count("the dealer", SEATS)
    players: int = count("the option", high=SEATS)
    must_play: int = count("the option")
    match: int = count("the option")
    totals: Array = count("each seat's total, in digits", SEATS, DIGITS, low=-9, high=9)
    deals: int = count("the deals in the match", high=MAX_DEALS)
    deals_done: int = count("finished deals", high=MAX_DEALS)


class Actions(Struct):
    """The layout of the action mask."""

    play_main: int = count("play the main card")
    play_hand: Array = count("play a hand card", RANKS, axes="rank")
    play_side: Array = count("play a side pile's top card", SIDE_PILES, axes="pile")
    hand_joker: Array = count("play a joker as a two to a king", RANKS - 1, axes="rank")
    side_joker: Array = count("the same from a side pile", SIDE_PILES, RANKS - 1, axes="pile rank")
    discard: Array = count("discard onto a side pile", KINDS, SIDE_PILES, axes="rank pile")
    passing: int = count("pass")


class Hidden(Struct):
    other_hands: Array = feature("the others' hand cards of each rank / 2", SEATS - 1, KINDS, high=2.5)
    next_main_ranks: Array = feature("the card under each seat's main card, one-hot", SEATS, RANKS)
    coming: Array = feature("cards of each rank among the stock's top five / 2", KINDS, high=2.5)
    main_cards: Array = feature("each main pile from the top: (card + 1) / 53", SEATS, LARGEST_MAIN)
    hand_cards: Array = feature("each hand: (card + 1) / 53", SEATS, HAND)
    centre_cards: Array = feature("each centre pile from its ace: (card + 1) / 53", CENTRE_PILES, RANKS - 1)
    side_cards: Array = feature("the side piles one after another, each from the top: (card + 1) / 53", CARDS)
    stock_cards: Array = feature("the stock from the top: (card + 1) / 53", CARDS)


@compiled
def observe(state: State, seat: int, out: Observation) -> None:
    table = state.table
    unpack(state.hand_ranks[seat], RANK_BITS, KINDS, out.hand)
    for place in range(table.players):
        observe_seat(state, seat_after(table, seat, place), place, out)
    observe_centre(state, out)
    observe_memory(state, seat, out)
    out.has_played, out.passes = state.has_played, state.passes
    write_digits(table.actions, out.actions)
    mark_seat(table, seat, table.to_play, out.mover)
    mark_seat(table, seat, table.dealer, out.dealer)
    out.players, out.must_play, out.match = table.players, state.must_play, table.match
    if table.match:
        write_totals(table, seat, out.totals)
        out.deals, out.deals_done = state.deals, min(table.deals_done, MAX_DEALS)


@compiled
def observe_seat(state: State, owner: int, place: int, out: Observation) -> None:
    known = state.memory
    out.main_tops[place, state.main_tops[owner]] = state.main_tops[owner] != NO_RANK
    for pile in range(SIDE_PILES):
        order = state.side_order[owner, pile]
        for depth in range(TOP_CARDS):
            rank = count_of(order, depth) - 1
            out.side_tops[place, pile, depth, max(rank, 0)] = rank != NO_RANK
        unpack(order, RANK_BITS, SIDE_DEPTH, out.side_order[place, pile])
        out.side_sizes[place, pile] = state.side_sizes[owner, pile]
    unpack(state.side_ranks[owner], RANK_BITS, KINDS, out.side_counts[place])
    out.main_sizes[place], out.hand_sizes[place] = state.main_sizes[owner], state.hand_sizes[owner]
    out.recycled_in_hands[place] = state.hand_sizes[owner] - known.held[owner, NEVER_SEEN]
    unpack(known.lacks[owner], RANK_BITS, KINDS, out.lacks[place])
    out.drawn_since[place] = known.fresh[owner]


@compiled
def observe_centre(state: State, out: Observation) -> None:
    unpack(state.wanted, RANK_BITS, RANKS, out.wanted)
    for pile in range(state.centre_count):
        size = out.centre_sizes[pile] = state.centre_sizes[pile]
        jokers = matches(state.centre[pile], 0, OPEN_PILE, JOKER) & bit(size) - 1
        unpack(jokers, 1, OPEN_PILE, out.centre_jokers[pile])


@compiled
def observe_memory(state: State, seat: int, out: Observation) -> None:
    known = state.memory
    recycled = uppermost = in_uppermost = 0
    for lot in range(known.lots - 1, NEVER_SEEN, -1):
        ranks = known.lot_ranks[lot]
        recycled += ranks
        if known.in_stock[lot] > 0:
            uppermost, in_uppermost = ranks, known.in_stock[lot]
    unseen = known.lot_ranks[NEVER_SEEN] + recycled - state.hand_ranks[seat]
    unpack(unseen, RANK_BITS, KINDS, out.unseen)
    unpack(recycled, RANK_BITS, KINDS, out.recycled)
    unpack(uppermost, RANK_BITS, KINDS, out.next_recycled)
    out.stock[0], out.stock[1], out.stock[2] = known.in_stock[NEVER_SEEN], in_uppermost, state.stock_size


@compiled
def reveal(state: State, seat: int, out: Hidden) -> None:
    listed = 0
    for place in range(state.table.players):
        owner = seat_after(state.table, seat, place)
        size = state.main_sizes[owner]
        if size > 1:
            out.next_main_ranks[place, rank_of(state.main_piles[owner, size - 2])] = 1
        list_from_top(state.main_piles[owner], size, out.main_cards[place], 0)
        for slot in range(state.hand_sizes[owner]):
            out.hand_cards[place, slot] = (state.hands[owner, slot] + 1) / FACES
            if place > 0:
                out.other_hands[place - 1, rank_of(state.hands[owner, slot])] += 0.5
        for pile in range(SIDE_PILES):
            list_from_top(
                state.side_piles[owner, pile], state.side_sizes[owner, pile], out.side_cards, listed
            )
            listed += int(state.side_sizes[owner, pile])
    for pile in range(state.centre_count):
        for rank in range(state.centre_sizes[pile]):
            out.centre_cards[pile, rank] = (state.centre[pile, rank] + 1) / FACES
    for depth in range(min(state.stock_size, HAND)):
        out.coming[rank_of(state.stock[state.stock_size - 1 - depth])] += 0.5
    list_from_top(state.stock, state.stock_size, out.stock_cards, 0)


@compiled
def list_from_top(cards: Array, size: int, out: Array, start: int) -> None:
    for depth in range(size):
        out[start + depth] = (cards[size - 1 - depth] + 1) / FACES
