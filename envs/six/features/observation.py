"""The `features` observation of Six. Seats are listed from the observer on, in the order of play."""

from cardzoo.envs.core.cards import NO_CARD, PACK, rank_of
from cardzoo.envs.core.features import feature, flag
from cardzoo.envs.core.table import MAX_PLAYERS, seat_after
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct
from cardzoo.envs.six import rules
from cardzoo.envs.six.rules import COLUMNS
from cardzoo.envs.six.state import FACE_DOWN, JOKERS, KINDS, SLOTS, State, sees_held

OTHERS = MAX_PLAYERS - 1


class Observation(Struct):
    own_ranks: Array = feature("each own slot's rank, one-hot: ace to king, joker", SLOTS, KINDS)
    own_face_down: Array = feature("which own slots are face down", SLOTS)
    other_ranks: Array = feature("the others' slots: (rank + 1) / 14, or 0 if face down", OTHERS, SLOTS)
    next_pairs: Array = feature("the ranks that would give the next player a pair", KINDS)
    columns: Array = feature(
        "each seat's columns: points / 20, a face-down card as average", MAX_PLAYERS, COLUMNS, low=-0.2
    )
    face_down: Array = feature("each seat's face-down cards / 6", MAX_PLAYERS)
    held: Array = feature("the held card's rank, one-hot, if the observer sees it", KINDS)
    discard: Array = feature("the top discard's rank, one-hot", KINDS)
    swap_gains: Array = feature(
        "points saved / 10 by putting the held card, or else the top discard, in each slot",
        SLOTS,
        low=-2.5,
        high=2.5,
    )
    unseen: Array = feature("cards of each rank that are face down or in the stock / 4", KINDS)
    recycled: Array = feature("those of them that were shuffled back into the stock / 4", KINDS)
    mover: Array = feature("the seat to play, one-hot", MAX_PLAYERS)
    turning_up: float = feature("the mover must turn a card up")
    holding_drawn: float = feature("the mover holds a card from the stock")
    holding_taken: float = feature("the mover holds the discard")
    last_round: float = feature("somebody has closed the deal")
    stock: float = feature("cards in the stock / 54")
    turns: float = feature("turns played / the most that a deal can have")
    seated: Array = feature("which other seats exist", OTHERS)
    golf: float = feature("the variant is golf")
    match: float = feature("the episode is a match")
    totals: Array = feature("each seat's total / the target (golf: / 100)", MAX_PLAYERS, low=-2.0, high=2.0)
    target: float = feature("in a match, the target / 1,000, at most 1")
    deals_done: float = feature("in a match, the finished deals / the most that it can have")


@compiled
def observe(state: State, seat: int, out: Observation) -> None:
    table = state.table
    observe_grids(state, seat, out)
    for rank in range(KINDS):
        out.unseen[rank] = state.unseen[rank] * 0.25
        out.recycled[rank] = state.recycled_ranks[rank] * 0.25

    offered = FACE_DOWN
    if state.discards_size > 0:
        offered = rank_of(state.discards[state.discards_size - 1])
        out.discard[offered] = 1
    if sees_held(state, seat):
        offered = rank_of(state.held)
        out.held[offered] = 1
        if state.held_from_stock:
            out.unseen[offered] -= 0.25
            out.recycled[offered] -= 0.25 * (state.recycled[state.held] > 0)
    if offered != FACE_DOWN:
        for slot in range(SLOTS):
            out.swap_gains[slot] = swap_gain(state, seat, slot, offered) * 0.1

    out.turning_up = flag(table.to_play >= 0 and rules.is_turning_up(state))
    out.holding_drawn = flag(state.held_from_stock)
    out.holding_taken = flag(state.held != NO_CARD and not state.held_from_stock)
    out.last_round = flag(rules.is_last_round(state))
    out.stock = state.stock_size * (1 / (PACK + JOKERS))
    out.turns = state.turns / (rules.TURNS_A_PLAYER * table.players)
    out.golf = state.golf
    if table.match:
        observe_match(state, seat, out)


@compiled
def observe_grids(state: State, seat: int, out: Observation) -> None:
    table = state.table
    for slot in range(SLOTS):
        rank = state.shown[seat, slot]
        out.own_face_down[slot] = flag(rank == FACE_DOWN)
        out.own_ranks[slot, max(rank, 0)] = flag(rank != FACE_DOWN)
    for place in range(table.players):
        owner = seat_after(table, seat, place)
        out.face_down[place] = state.face_down[owner] * (1 / SLOTS)
        out.mover[place] = flag(owner == table.to_play)
        for column in range(COLUMNS):
            top, bottom = state.shown[owner, column], state.shown[owner, column + COLUMNS]
            out.columns[place, column] = rules.column_points(state, top, bottom) * 0.05
        if place > 0:
            out.seated[place - 1] = 1
            for slot in range(SLOTS):
                out.other_ranks[place - 1, slot] = (state.shown[owner, slot] + 1) * (1 / KINDS)
    following = seat_after(table, seat, 1)
    for slot in range(SLOTS):
        rank = state.shown[following, slot]
        unpaired = (rank != FACE_DOWN) & (rank != state.shown[following, rules.partner_slot(slot)])
        out.next_pairs[rank] = max(out.next_pairs[rank], flag(unpaired))


@compiled
def observe_match(state: State, seat: int, out: Observation) -> None:
    table = state.table
    scale = rules.DEFAULT_TARGET if state.golf else state.target
    for place in range(table.players):
        out.totals[place] = min(max(table.totals[seat_after(table, seat, place)] / scale, -2.0), 2.0)
    out.match = 1
    out.target = min(state.target / 1000, 1.0)
    out.deals_done = min(table.deals_done / (rules.GOLF_DEALS if state.golf else rules.MAX_DEALS), 1.0)


@compiled
def swap_gain(state: State, seat: int, slot: int, rank: int) -> float:
    """The running points that the seat saves by putting that rank in the slot."""
    partner = state.shown[seat, rules.partner_slot(slot)]
    before = rules.column_points(state, state.shown[seat, slot], partner)
    return before - rules.column_points(state, rank, partner)
