"""What a seat sees in Six, and what is hidden. Seats are listed from the observer on, in order of play."""

from cardzoo.envs.core.cards import JOKER, NO_CARD, PACK, rank_of
from cardzoo.envs.core.features import count, feature
from cardzoo.envs.core.planes import DIGITS, mark_seat, write_digits, write_totals
from cardzoo.envs.core.table import MAX_PLAYERS, NOBODY, seat_after
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct
from cardzoo.envs.jit.vectors import copy_numbers
from cardzoo.envs.six import rules
from cardzoo.envs.six.rules import COLUMNS, MAX_DEALS, TURNS_A_PLAYER
from cardzoo.envs.six.state import JOKERS, KINDS, SLOTS, State, sees_held


class Observation(Struct):
    grids: Array = count(
        "each slot, one-hot: ace to king, joker, face down",
        MAX_PLAYERS,
        SLOTS,
        KINDS + 1,
        axes="seat pile=3 rank",
    )
    held: Array = count("the held card's rank, if seen", KINDS, axes="rank")
    discard: Array = count("the top discard's rank", KINDS, axes="rank")
    unseen: Array = count("unseen cards of each rank", KINDS, high=4, axes="rank")
    recycled: Array = count("those shuffled back into the stock", KINDS, high=4)
    stock: int = count("cards in the stock", high=PACK + JOKERS)
    opening: int = count("the mover turns up an opening card")
    must_turn_up: int = count("the mover turns one up after a throw")
    holding_drawn: int = count("the mover holds a drawn card")
    holding_taken: int = count("the mover holds the discard")
    last_round: int = count("somebody has closed")
    rounds: int = count("whole rounds played", high=TURNS_A_PLAYER)
    round_turns: int = count("turns played beyond those", high=MAX_PLAYERS - 1)
    mover: Array = count("the seat to play", MAX_PLAYERS)
    dealer: Array = count("the dealer", MAX_PLAYERS)
    players: int = count("the option", high=MAX_PLAYERS)
    golf: int = count("the variant is golf")
    match: int = count("the option")
    totals: Array = count("each seat's total, in digits", MAX_PLAYERS, DIGITS, low=-9, high=9)
    target: Array = count("the target, in digits", DIGITS, high=9)
    deals_done: int = count("finished deals", high=MAX_DEALS)


class Actions(Struct):
    """The layout of the action mask. A column's two slots count as one pile."""

    slot: Array = count("turn it up, or swap it", SLOTS, axes="pile=3")
    others: Array = count("draw, take the discard, throw the drawn card away", 3)


class Hidden(Struct):
    grid_ranks: Array = feature("every slot: (rank + 1) / 14", MAX_PLAYERS, SLOTS)
    grid_points: Array = feature("each seat's true points / 60", MAX_PLAYERS, low=-0.2)
    stock_cards: Array = feature("the stock from the top: (card + 1) / 53", PACK + JOKERS)
    discard_cards: Array = feature("the discards from the top: (card + 1) / 53", PACK + JOKERS)


@compiled
def observe(state: State, seat: int, out: Observation) -> None:
    table = state.table
    for place in range(table.players):
        owner = seat_after(table, seat, place)
        for slot in range(SLOTS):
            out.grids[place, slot, state.shown[owner, slot]] = 1
    observe_piles(state, seat, out)
    out.opening = table.to_play != NOBODY and rules.is_turning_up(state) and not state.must_turn_up
    out.must_turn_up, out.last_round = state.must_turn_up, rules.is_last_round(state)
    out.holding_drawn = state.held_from_stock
    out.holding_taken = (state.held != NO_CARD) & (not state.held_from_stock)
    out.rounds, out.round_turns = divmod(state.turns, table.players)
    mark_seat(table, seat, table.to_play, out.mover)
    mark_seat(table, seat, table.dealer, out.dealer)
    out.players, out.golf, out.match = table.players, state.golf, table.match
    if table.match:
        write_totals(table, seat, out.totals)
        write_digits(state.target, out.target)
        out.deals_done = min(table.deals_done, MAX_DEALS)


@compiled
def observe_piles(state: State, seat: int, out: Observation) -> None:
    copy_numbers(state.unseen, KINDS, out.unseen)
    copy_numbers(state.recycled_ranks, KINDS, out.recycled)
    out.stock = state.stock_size
    if state.discards_size > 0:
        out.discard[rank_of(state.discards[state.discards_size - 1])] = 1
    if sees_held(state, seat):
        rank = rank_of(state.held)
        out.held[rank] = 1
        out.unseen[rank] -= state.held_from_stock
        out.recycled[rank] -= state.held_from_stock & (state.recycled[state.held] > 0)


@compiled
def reveal(state: State, seat: int, out: Hidden) -> None:
    for place in range(state.table.players):
        grid = state.grids[seat_after(state.table, seat, place)]
        for slot in range(SLOTS):
            out.grid_ranks[place, slot] = (rank_of(grid[slot]) + 1) / KINDS
        points = 0.0
        for column in range(COLUMNS):
            points += rules.column_points(state, rank_of(grid[column]), rank_of(grid[column + COLUMNS]))
        out.grid_points[place] = points / 60
    for depth in range(state.stock_size):
        out.stock_cards[depth] = (state.stock[state.stock_size - 1 - depth] + 1) / (JOKER + 1)
    for depth in range(state.discards_size):
        out.discard_cards[depth] = (state.discards[state.discards_size - 1 - depth] + 1) / (JOKER + 1)
