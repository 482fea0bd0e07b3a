"""The `features` observation of La Malilla. Seats are listed from the observer on, in the order of play."""

import numpy as np

from cardzoo.envs.core.cards import PACK, SUITS, suit_of
from cardzoo.envs.core.features import feature, flag
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.bits import count_bits, has_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct
from cardzoo.envs.jit.vectors import unpack
from cardzoo.envs.la_malilla.pack import (
    ABOVE,
    BLANKS,
    HAND,
    MOST_SEATS,
    MOST_STOCK,
    SAME_SUIT,
    STRENGTH,
    SUIT_CARDS,
)
from cardzoo.envs.la_malilla.rules import MAX_MARGIN, NAME_FAVORITO, NUM_ACTIONS, TIE_BREAK_DEALS
from cardzoo.envs.la_malilla.state import (
    NO_SUIT,
    State,
    cards_beating,
    side_total,
    unseen_by,
    worth,
)

OTHERS = MOST_SEATS - 1

# A side's grip on the trick.
LOST, OPEN, SAFE = range(3)
GRIPS = np.array([-1.0, -0.25, 1.0])


class Observation(Struct):
    hand: Array = feature("the observer's cards", PACK)
    unseen: Array = feature("the cards in other hands and in the stock", PACK)
    grip: Array = feature(
        "for each card that the observer may play now: 1 if their side then heads the trick and no opponent "
        "can have a higher card of the suit or is known to trump, -0.25 if it only heads it, otherwise -1",
        PACK,
        low=-1.0,
    )
    stakes: Array = feature(
        "for each legal card, `grip` times (1 + its points) / 4; for a favorito, the points held in it / 4",
        NUM_ACTIONS,
        low=-2.75,
        high=3.75,
    )
    trick_suits: Array = feature("the suit of each card in the trick, one-hot", OTHERS, SUITS)
    trick_ranks: Array = feature("the rank of each: from 1 / 12 for a two to 1 for a nine", OTHERS)
    trick_points: float = feature("the trick's points so far / 20", high=1.5)
    heading: Array = feature("the seat that heads the trick, one-hot", MOST_SEATS)
    mover: Array = feature("the seat to play, one-hot", MOST_SEATS)
    dealer: Array = feature("the dealer, one-hot", MOST_SEATS)
    trumps: Array = feature("the trump suit, one-hot", SUITS)
    favorito: Array = feature("the favorito suit, one-hot, once it is named", SUITS)
    trump_card: float = feature("the trump card's rank as above, or 0 once it is played")
    lengths: Array = feature("the observer's cards in each suit / 12", SUITS)
    voids: Array = feature("the suits that each seat has shown it lacks", MOST_SEATS, SUITS)
    no_blanks: Array = feature("the seats that have shown that all their cards are worth points", MOST_SEATS)
    taken: Array = feature("the points that each seat's side has taken / the points in a deal", MOST_SEATS)
    tricks_done: float = feature("the finished tricks / the tricks in a deal")
    stock: float = feature("cards in the stock / 36")
    seated: Array = feature("which other seats exist", OTHERS)
    teams: float = feature("the seat opposite is a partner")
    must_trump: float = feature("the option `must_trump`")
    discard_blank: float = feature("the option `discard` is `blank`")
    match: float = feature("the episode is a match")
    totals: Array = feature("in a match, each seat's total / 89, at most 6", MOST_SEATS, high=6.0)
    deals_done: float = feature("in a match, the finished deals / 6")


@compiled
def observe(state: State, seat: int, out: Observation) -> None:
    table = state.table
    hand, unseen = state.hands[seat], unseen_by(state, seat)
    unpack(hand, 1, PACK, out.hand)
    unpack(unseen, 1, PACK, out.unseen)
    for suit in range(SUITS):
        out.lengths[suit] = count_bits(hand & SUIT_CARDS[suit]) * (1 / HAND)
    for place in range(state.trick_size):
        out.trick_suits[place, suit_of(state.trick[place])] = 1
        out.trick_ranks[place] = STRENGTH[state.trick[place]] * (1 / HAND)
    out.trick_points = state.trick_points * 0.05
    out.trumps[suit_of(state.trump_card)] = 1
    out.trump_card = flag(has_bit(state.unplayed, state.trump_card)) * STRENGTH[state.trump_card] * (1 / HAND)
    if state.favorito != NO_SUIT:
        out.favorito[state.favorito] = 1
    observe_seats(state, seat, out)
    if seat == table.to_play:
        observe_choices(state, out)

    out.tricks_done = state.tricks_done / state.deal_tricks
    out.stock = state.stock_size * (1 / MOST_STOCK)
    out.teams, out.must_trump, out.discard_blank = table.teams, state.must_trump, state.discard_blank
    if table.match:
        most_deals = MOST_SEATS + TIE_BREAK_DEALS
        out.match = 1
        out.deals_done = min(table.deals_done / most_deals, 1.0)
        for place in range(table.players):
            total = table.totals[seat_after(table, seat, place)]
            out.totals[place] = min(max(total / MAX_MARGIN, 0.0), most_deals)


@compiled
def observe_seats(state: State, seat: int, out: Observation) -> None:
    table = state.table
    a_point = 1 / state.deal_points
    for place in range(table.players):
        other = seat_after(table, seat, place)
        out.mover[place], out.dealer[place] = flag(other == table.to_play), flag(other == table.dealer)
        out.heading[place] = flag((state.trick_size > 0) & (other == state.best_seat))
        out.taken[place] = side_total(table, state.taken, other) * a_point
        lacks = state.lacks[other]
        for suit in range(SUITS):
            out.voids[place, suit] = flag(lacks & SUIT_CARDS[suit] == SUIT_CARDS[suit])
        out.no_blanks[place] = flag(lacks & BLANKS == BLANKS)
        if place > 0:
            out.seated[place - 1] = 1


@compiled
def observe_choices(state: State, out: Observation) -> None:
    table = state.table
    seat = table.to_play
    if state.favorito == NO_SUIT:
        cards = state.hands[seat]
        while cards:
            out.stakes[NAME_FAVORITO + suit_of(lowest_bit(cards))] += worth(state, lowest_bit(cards)) * 0.25
            cards &= cards - 1
        return

    # Written without branches on the cards, which the processor cannot predict.
    threats = trumpable = 0
    for place in range(1, table.players - state.trick_size, 2 if table.teams else 1):
        possible = unseen_by(state, seat) & ~state.lacks[seat_after(table, seat, place)]
        threats |= possible
        trumpable |= ~(possible | state.trumps) * int(possible & state.trumps != 0)
    heading, without_heading = state.pack, LOST
    if state.trick_size > 0:
        heading = cards_beating(state, state.best_card)
        partner_heads = table.teams & (seat ^ state.best_seat == 2)
        without_heading = int(partner_heads) * grip_of(state.best_card, threats, trumpable)
    for index in range(table.num_legal):
        card = table.legal[index]
        heads = int(has_bit(heading, card))
        grip = GRIPS[heads * grip_of(card, threats, trumpable) + (1 - heads) * without_heading]
        out.grip[card], out.stakes[card] = grip, grip * (1 + worth(state, card)) * 0.25


@compiled
def grip_of(best_card: int, threats: int, trumpable: int) -> int:
    return SAFE - int((ABOVE[best_card] & threats != 0) | (SAME_SUIT[best_card] & ~trumpable == 0))
