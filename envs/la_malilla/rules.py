"""The rules of La Malilla. Points are gains."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from cardzoo.envs.core.cards import CARD_NAMES, PACK, SUIT_NAMES, SUITS
from cardzoo.envs.core.game import Match
from cardzoo.envs.core.table import NOBODY, allow_each, end_deal, seat_after, shuffle
from cardzoo.envs.jit.bits import bit, has_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.la_malilla.pack import BLANKS, HAND, POINTS, SAME_SUIT, SUIT_CARDS, card_set, pack_for
from cardzoo.envs.la_malilla.resampling import resample as resample
from cardzoo.envs.la_malilla.resampling import shuffle_unseen as shuffle_unseen
from cardzoo.envs.la_malilla.state import NO_SUIT, heads_trick, side_total, worth
from cardzoo.envs.la_malilla.state import State as State
from cardzoo.support.errors import CardzooError


@dataclass(frozen=True)
class Options:
    players: Annotated[int, Meta(ge=2, le=4, description="the number of seats")] = 4
    match: Match = False
    teams: Annotated[
        bool | None, Meta(description="seats 0 and 2 play against 1 and 3; needs four players, and is usual")
    ] = None
    must_trump: Annotated[bool, Meta(description="a player who cannot follow suit must trump")] = False
    discard: Annotated[
        Literal["any", "blank"],
        Meta(description="a player who cannot follow suit plays any card, or must prefer a trump or a blank"),
    ] = "any"

    def __post_init__(self) -> None:
        if self.teams and self.players != 4:
            raise CardzooError(f"teams: teams need four players, not {self.players}")
        if self.teams is None:
            object.__setattr__(self, "teams", self.players == 4)


NAME_FAVORITO = PACK  # plus the suit; the actions below it play a card
NUM_ACTIONS = NAME_FAVORITO + SUITS

GAIN = 1
REWARD_SCALE = 10
MAX_MARGIN = 89

FIRST_AND_LAST = 2  # the points that those two tricks add
TIE_BREAK_DEALS = 2


def configure(state: State, options: Options) -> None:
    cards = pack_for(options.players)
    suit_points = int(POINTS[cards].sum()) // SUITS
    state.must_trump, state.discard_blank = options.must_trump, options.discard == "blank"
    state.pack = card_set(cards)
    state.deal_tricks = len(cards) // options.players
    state.deal_points = (SUITS + 1) * suit_points + state.deal_tricks + FIRST_AND_LAST
    state.threshold = state.deal_points // _sides(options)
    state.match_deals = _match_deals(options)


def max_deals(options: Options) -> int:
    return _match_deals(options) + (TIE_BREAK_DEALS if _sides(options) == 2 else 0)


def _sides(options: Options) -> int:
    return 2 if options.teams else options.players


def _match_deals(options: Options) -> int:
    return 3 if options.players == 3 else 4


def action_name(action: int) -> str:
    if action < NAME_FAVORITO:
        return f"play {CARD_NAMES[action]}"
    return f"name {SUIT_NAMES[action - NAME_FAVORITO]} as favorito"


@compiled
def deal(state: State) -> None:
    table = state.table
    state.stock_size = 0
    for card in range(PACK):
        state.stock[state.stock_size] = card
        state.stock_size += has_bit(state.pack, card)
    shuffle(table, state.stock, 0, state.stock_size)
    for seat in range(table.players):
        state.hands[seat] = state.lacks[seat] = state.tricks[seat] = state.taken[seat] = 0
        if seat == table.dealer:
            state.trump_card = int(state.stock[state.stock_size - 1])
        for _ in range(HAND):
            draw(state, seat)
    state.trumps = SAME_SUIT[state.trump_card]
    state.favorito, state.doubled = NO_SUIT, 0
    state.unplayed = state.pack
    state.tricks_done = 0
    state.last_leader = state.last_winner = NOBODY
    start_trick(state, table.to_play)
    table.to_play = table.dealer


@compiled
def draw(state: State, seat: int) -> None:
    state.stock_size -= 1
    state.hands[seat] |= bit(state.stock[state.stock_size])


@compiled
def start_trick(state: State, leader: int) -> None:
    state.leader = leader
    state.trick_size = 0
    state.trick_points = 2 if state.tricks_done == 0 or state.tricks_done == state.deal_tricks - 1 else 1


@compiled
def list_legal(state: State) -> None:
    if state.favorito == NO_SUIT:
        allow_each(state.table, NAME_FAVORITO, bit(SUITS) - 1)
    else:
        allow_each(state.table, 0, playable(state, state.hands[state.table.to_play]))


@compiled
def duties(state: State) -> tuple[int, int, int]:
    """Three sets of cards, any of them empty. The mover must play from the first that their hand meets."""
    if state.trick_size == 0 or state.stock_size > 0:
        return 0, 0, 0
    must_trump = state.must_trump or state.table.players == 2
    return (
        int(SAME_SUIT[state.trick[0]]),
        state.trumps if must_trump else 0,
        state.trumps | BLANKS if state.discard_blank else 0,
    )


@compiled
def playable(state: State, hand: int) -> int:
    for duty in duties(state):
        if hand & duty:
            return hand & duty
    return hand


@compiled
def apply(state: State, action: int) -> None:
    table = state.table
    seat = table.to_play
    if action >= NAME_FAVORITO:
        state.favorito = action - NAME_FAVORITO
        state.doubled = SUIT_CARDS[state.favorito]
        table.to_play = state.leader
        return
    state.hands[seat] &= ~bit(action)
    state.unplayed &= ~bit(action)
    add_to_trick(state, seat, action)
    if state.trick_size < table.players:
        table.to_play = seat_after(table, seat, 1)
    else:
        finish_trick(state)


@compiled
def add_to_trick(state: State, seat: int, card: int) -> None:
    for duty in duties(state):
        if has_bit(duty, card):
            break
        state.lacks[seat] |= duty
    if heads_trick(state, card):
        state.best_card, state.best_seat = card, seat
    state.trick[state.trick_size] = card
    state.trick_size += 1
    state.trick_points += worth(state, card)


@compiled
def finish_trick(state: State) -> None:
    table = state.table
    winner = state.best_seat
    state.taken[winner] += state.trick_points
    state.tricks[winner] += 1
    state.tricks_done += 1
    for place in range(table.players):
        state.last_trick[place] = state.trick[place]
    state.last_leader, state.last_winner = state.leader, winner
    if state.stock_size > 0:
        draw(state, winner)
        draw(state, seat_after(table, winner, 1))
    start_trick(state, winner)
    table.to_play = winner
    if state.unplayed == 0:
        for seat in range(table.players):
            table.points[seat] = score(state, seat)
        end_deal(table, False)


@compiled
def score(state: State, seat: int) -> int:
    if side_total(state.table, state.tricks, seat) == state.deal_tricks:
        return state.deal_points
    return max(side_total(state.table, state.taken, seat) - state.threshold, 0)


@compiled
def running_points(state: State, seat: int) -> float:
    return float(side_total(state.table, state.taken, seat))


@compiled
def match_is_over(state: State) -> bool:
    table = state.table
    if table.deals_done == state.match_deals:
        two_sides = table.teams or table.players == 2
        return not (two_sides and table.totals[0] == table.totals[1])
    return table.deals_done >= state.match_deals + TIE_BREAK_DEALS
