"""What a seat sees in La Malilla, and what is hidden. Seats are listed from the observer on."""

from cardzoo.envs.core.cards import KING, PACK, RANKS, SUITS, suit_of
from cardzoo.envs.core.features import count, feature
from cardzoo.envs.core.planes import DIGITS, mark_seat, place_of, write_totals
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.bits import has_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct
from cardzoo.envs.jit.vectors import unpack
from cardzoo.envs.la_malilla.pack import BLANKS, MOST_SEATS, MOST_STOCK
from cardzoo.envs.la_malilla.rules import MAX_MARGIN, TIE_BREAK_DEALS
from cardzoo.envs.la_malilla.state import NO_SUIT, State, unseen_by

OTHERS = MOST_SEATS - 1
MOST_TRICKS = 18
MOST_DEALS = MOST_SEATS + TIE_BREAK_DEALS


class Observation(Struct):
    hand: Array = count("the observer's cards", PACK, axes="card")
    unseen: Array = count("the cards in other hands and the stock", PACK, axes="card")
    trick: Array = count("each seat's card in the trick", MOST_SEATS, PACK, axes="seat card")
    trump_card: Array = count("the trump card, until it is played", PACK, axes="card")
    trumps: Array = count("the trump suit", SUITS, axes="suit")
    favorito: Array = count("the favorito, once named", SUITS, axes="suit")
    suit_led: Array = count("the suit led", SUITS, axes="suit")
    leader: Array = count("the trick's leader", MOST_SEATS)
    heading: Array = count("the seat that heads it", MOST_SEATS)
    trick_points: int = count("its points so far", high=30)
    voids: Array = count("the suits that each seat has shown it lacks", MOST_SEATS, SUITS, axes="seat suit")
    no_blanks: Array = count("the seats shown to lack blanks", MOST_SEATS)
    taken: Array = count("each seat's points taken", MOST_SEATS, high=MAX_MARGIN)
    tricks: Array = count("each seat's tricks", MOST_SEATS, high=MOST_TRICKS)
    tricks_done: int = count("finished tricks", high=MOST_TRICKS)
    stock: int = count("cards in the stock", high=MOST_STOCK)
    mover: Array = count("the seat to play", MOST_SEATS)
    dealer: Array = count("the dealer", MOST_SEATS)
    players: int = count("the option", high=MOST_SEATS)
    teams: int = count("the option")
    must_trump: int = count("the option")
    discard_blank: int = count("`discard` is `blank`")
    match: int = count("the option")
    totals: Array = count("each seat's total, in digits", MOST_SEATS, DIGITS, low=-9, high=9)
    deals_done: int = count("finished deals", high=MOST_DEALS)


class Actions(Struct):
    """The layout of the action mask."""

    play: Array = count("play the card", PACK, axes="card")
    favorito: Array = count("name the suit", SUITS, axes="suit")


class Hidden(Struct):
    other_hands: Array = feature("the other seats' cards", OTHERS, PACK)
    stock_cards: Array = feature("the stock from the top: (card + 1) / 52", MOST_STOCK)


@compiled
def observe(state: State, seat: int, out: Observation) -> None:
    table = state.table
    unpack(state.hands[seat], 1, PACK, out.hand)
    unpack(unseen_by(state, seat), 1, PACK, out.unseen)
    out.trump_card[state.trump_card] = has_bit(state.unplayed, state.trump_card)
    out.trumps[suit_of(state.trump_card)] = 1
    if state.favorito != NO_SUIT:
        out.favorito[state.favorito] = 1
    observe_trick(state, seat, out)
    for place in range(table.players):
        other = seat_after(table, seat, place)
        lacks = state.lacks[other]
        for suit in range(SUITS):
            out.voids[place, suit] = has_bit(lacks, RANKS * suit + KING)  # no blank, so lacked with its suit
        out.no_blanks[place] = lacks & BLANKS == BLANKS
        out.taken[place], out.tricks[place] = state.taken[other], state.tricks[other]
    out.tricks_done, out.stock = state.tricks_done, state.stock_size
    mark_seat(table, seat, table.to_play, out.mover)
    mark_seat(table, seat, table.dealer, out.dealer)
    out.players, out.teams, out.match = table.players, table.teams, table.match
    out.must_trump, out.discard_blank = state.must_trump, state.discard_blank
    if table.match:
        write_totals(table, seat, out.totals)
        out.deals_done = min(table.deals_done, MOST_DEALS)


@compiled
def observe_trick(state: State, seat: int, out: Observation) -> None:
    table = state.table
    leader = place_of(table, seat, state.leader)
    out.leader[leader], out.trick_points = 1, state.trick_points
    for played in range(state.trick_size):
        out.trick[seat_after(table, leader, played), state.trick[played]] = 1
    if state.trick_size > 0:
        out.suit_led[suit_of(state.trick[0])] = 1
        mark_seat(table, seat, state.best_seat, out.heading)


@compiled
def reveal(state: State, seat: int, out: Hidden) -> None:
    for place in range(1, state.table.players):
        hand = state.hands[seat_after(state.table, seat, place)]
        for card in range(PACK):
            out.other_hands[place - 1, card] = hand >> card & 1
    for depth in range(state.stock_size):
        out.stock_cards[depth] = (state.stock[state.stock_size - 1 - depth] + 1) / PACK
