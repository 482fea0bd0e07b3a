"""The rules of Krambambuli. Points are penalties."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD, PACK
from cardzoo.envs.core.game import Match
from cardzoo.envs.core.table import allow, allow_each, end_deal, shuffle
from cardzoo.envs.jit.bits import bit, has_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Struct, field, scratch
from cardzoo.envs.krambambuli.building import Supply, find_supply, is_ready, may_take, usable_hand_cards
from cardzoo.envs.krambambuli.resampling import resample as resample
from cardzoo.envs.krambambuli.resampling import shuffle_unseen as shuffle_unseen
from cardzoo.envs.krambambuli.rows import LEFT, POINTS, RIGHT, Row, begin_row, end_card, put_card, take_card
from cardzoo.envs.krambambuli.state import (
    BUILDING,
    CARDS,
    LAYING,
    LAYING_ANOTHER,
    PLACING,
    PLAYERS,
    add_row,
    add_to_hand,
    clear_hand,
    fitting_cards,
    remove_from_hand,
)
from cardzoo.envs.krambambuli.state import State as State
from cardzoo.support.errors import CardzooError


@dataclass(frozen=True)
class Options:
    players: Annotated[int, Meta(description="the number of seats, which is always 2")] = PLAYERS
    match: Match = False
    target: Annotated[int, Meta(ge=1, le=10_000, description="a match ends when a total exceeds it")] = 500
    melds: Annotated[
        Literal["table", "romme"],
        Meta(description="whether a new row needs a card from the table, or may come from the hand alone"),
    ] = "table"

    def __post_init__(self) -> None:
        if self.players != PLAYERS:
            raise CardzooError(f"players: Krambambuli is for {PLAYERS} players, not {self.players}")


# Actions below FIRST_END are hand cards. An end's number is its action minus FIRST_END.
FIRST_END, SECOND_END = PACK, 2 * PACK
COMPLETE, END_TURN, LAY_ANOTHER = 156, 157, 158
NUM_ACTIONS = 159

_ROWS_AT_ONCE = 63
HAND_SIZE = 11
AVERAGE_POINTS = float(POINTS.mean())

GAIN = -1
REWARD_SCALE = 50
MAX_MARGIN = HAND_SIZE * int(POINTS.max())


def configure(state: State, options: Options) -> None:
    state.romme = options.melds == "romme"
    state.target = options.target


def max_deals(options: Options) -> int:
    """Each deal costs somebody at least a two."""
    return PLAYERS * (options.target // int(POINTS.min())) + 1


def action_name(action: int) -> str:
    if action >= COMPLETE:
        return ("complete the new row", "end the turn", "lay another card")[action - COMPLETE]
    where = ("hand card", "row end", "second row end")[action // PACK]
    return f"{where} {CARD_NAMES[action % PACK]}"


@compiled
def deal(state: State) -> None:
    for card in range(PACK):
        state.stock[card] = state.stock[PACK + card] = card
        state.shown[card] = state.in_rows[0, card] = state.in_rows[1, card] = 0
    state.stock_size = CARDS
    shuffle(state.table, state.stock, 0, CARDS)
    for seat in range(PLAYERS):
        clear_hand(state, seat)
        for _ in range(HAND_SIZE):
            draw(state, seat)
    state.row_count = 0
    state.held = NO_CARD
    start_turn(state)


@compiled
def list_legal(state: State) -> None:
    if state.phase == PLACING:
        allow_places(state)
        return
    table, building = state.table, state.phase == BUILDING
    if building:
        allow_building(state)
    else:
        cards = state.hands[table.to_play]
        allow_each(table, 0, cards & fitting_cards(state) if state.phase == LAYING_ANOTHER else cards)

    # Only an edited hand can leave no card to go on with. The mover may then stop where they are.
    stranded = table.num_legal == 0
    if state.new_row.length > 0:
        if is_ready(state) or stranded:
            allow(table, COMPLETE)
    elif building or stranded:
        allow(table, END_TURN)
        if state.romme and state.hands[table.to_play] & fitting_cards(state):
            allow(table, LAY_ANOTHER)


class _Ends(Struct):
    """The cards of the ends that are legal in this step."""

    first: int = field()
    second: int = field()


@compiled
def allow_places(state: State) -> None:
    """The ends that take the held card."""
    ends = scratch(_Ends)
    for start in range(0, state.old_rows, _ROWS_AT_ONCE):
        fitting = 0  # as bits, since a branch for each row would be unpredictable
        for index in range(start, min(start + _ROWS_AT_ONCE, state.old_rows)):
            fitting |= int(has_bit(state.rows[index].fits, state.held)) << index - start
        while fitting:
            index = start + lowest_bit(fitting)
            fitting &= fitting - 1
            if state.rows[index].length > 1:
                number_end(state, index, LEFT, ends)
            number_end(state, index, RIGHT, ends)
    allow_ends(state, ends)


@compiled
def allow_building(state: State) -> None:
    """The hand cards and the ends that may go into the new row."""
    supply, ends = scratch(Supply), scratch(_Ends)
    find_supply(state, supply)
    if state.romme or state.used_table or supply.count > 0:
        allow_each(state.table, 0, usable_hand_cards(state, supply))
        for place in range(supply.count):
            for side in range(LEFT, RIGHT + 1):
                if may_take(state, supply, supply.rows[place], side):
                    number_end(state, supply.rows[place], side, ends)
        allow_ends(state, ends)


@compiled
def number_end(state: State, index: int, side: int, ends: _Ends) -> None:
    card = end_card(state.rows[index], side)
    number = card + PACK * int(has_bit(ends.first, card))
    state.end_rows[number], state.end_sides[number] = index, side
    ends.second |= ends.first & bit(card)
    ends.first |= bit(card)


@compiled
def allow_ends(state: State, ends: _Ends) -> None:
    allow_each(state.table, FIRST_END, ends.first)
    allow_each(state.table, SECOND_END, ends.second)


@compiled
def apply(state: State, action: int) -> None:
    table = state.table
    seat = table.to_play
    if action == END_TURN:
        end_turn(state)
        return
    if action == LAY_ANOTHER:
        state.phase = LAYING_ANOTHER
    elif action == COMPLETE:
        complete_row(state)
    elif action < FIRST_END:
        play_from_hand(state, action)
    else:
        use_end(state, state.end_rows[action - FIRST_END], state.end_sides[action - FIRST_END])
    if state.hand_sizes[seat] == 0 and state.held == NO_CARD and state.new_row.length == 0:
        score_hands(state, False)


@compiled
def play_from_hand(state: State, card: int) -> None:
    remove_from_hand(state, state.table.to_play, card)
    state.shown[card] += 1
    if state.phase == BUILDING:
        put_card(state.new_row, RIGHT, card)
        state.used_hand = True
    elif has_bit(fitting_cards(state), card):
        state.held, state.phase = card, PLACING
    else:
        put_card(state.new_row, RIGHT, card)
        complete_row(state)


@compiled
def use_end(state: State, index: int, side: int) -> None:
    row, seat = state.rows[index], state.table.to_play
    if state.phase == PLACING:
        if row.owner != seat:
            rob(state, row)
        put_card(row, side, state.held)
        state.in_rows[seat, state.held] += 1
        state.held, state.phase = NO_CARD, BUILDING
    else:
        card = take_card(row, side)
        state.in_rows[seat, card] -= 1
        put_card(state.new_row, RIGHT, card)
        state.used_table = True


@compiled
def rob(state: State, row: Row) -> None:
    seat = state.table.to_play
    for place in range(row.length):
        state.in_rows[1 - seat, row.cards[place]] -= 1
        state.in_rows[seat, row.cards[place]] += 1
    row.owner = seat


@compiled
def complete_row(state: State) -> None:
    add_row(state, state.new_row)
    state.phase = BUILDING
    clear_new_row(state)


@compiled
def clear_new_row(state: State) -> None:
    begin_row(state.new_row, state.table.to_play)
    state.used_hand = state.used_table = False


@compiled
def draw(state: State, seat: int) -> None:
    state.stock_size -= 1
    add_to_hand(state, seat, state.stock[state.stock_size])


@compiled
def start_turn(state: State) -> None:
    draw(state, state.table.to_play)
    state.phase, state.old_rows = LAYING, state.row_count
    clear_new_row(state)


@compiled
def end_turn(state: State) -> None:
    if state.stock_size == 0:
        score_hands(state, True)
    else:
        state.table.to_play = 1 - state.table.to_play
        start_turn(state)


@compiled
def points_of(cards: int) -> int:
    points = 0
    while cards:
        points += POINTS[lowest_bit(cards)]
        cards &= cards - 1
    return points


@compiled
def score_hands(state: State, stock_ran_out: bool) -> None:
    for seat in range(PLAYERS):
        state.table.points[seat] = points_of(state.hands[seat]) + points_of(state.doubles[seat])
    end_deal(state.table, stock_ran_out)


@compiled
def running_points(state: State, seat: int) -> float:
    return float(state.hand_sizes[seat]) * AVERAGE_POINTS


@compiled
def match_is_over(state: State) -> bool:
    return bool(max(state.table.totals[0], state.table.totals[1]) > state.target)
