"""How a deal of Six is likely to end after each move, from public knowledge alone.

The heuristic plays by this estimate, and the action features show its parts.
"""

import numpy as np

from cardzoo.envs.core.cards import rank_of
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, field, scratch
from cardzoo.envs.six import rules
from cardzoo.envs.six.rules import COLUMNS
from cardzoo.envs.six.state import FACE_DOWN, KINDS, SLOTS, State

# Fitted by play against `random`, a card counter and an earlier fit, so they are weights more than facts.
SWAP_RATE = 0.85  # the cards a turn that one column can choose from
FRESH_RATE = 0.45  # the same for a column that shows no card yet
PAIR_RATE = 2.2  # the same for a card that makes a pair, which no other column wants
RIVALRY = 3.4  # the points that a card would have saved in another column
PAIR_TURNS = 0.4  # the cards a turn among which a surplus of a rank tells
TURNS_A_CARD = 3.4  # how long a player takes over each face-down card
LAST_TURNS = 0.9  # the turns that come on top of those
LAST_DRAW = 2.3  # what the others' turn after closing is worth, in ordinary turns
FAIR_POINTS = 0.9  # what a face-up card may average without raising doubt
DOUBT = 0.06  # the skill lost for each point above that, and each round played
DAWDLING = 0.5  # how much longer a player without skill takes

TICKS_A_TURN = 4
MAX_TICKS = 12 * TICKS_A_TURN
PAIR_CHANCE = 3 / 53  # of drawing a given card's rank from a fresh pack


def _column_outlooks(golf: int) -> Array:
    """A column's expected final points by ticks left and its two ranks. FACE_DOWN indexes the last rank."""
    points = np.append(rules.RANK_POINTS[golf], rules.AVERAGE_POINTS[golf])
    chances = rules.RANK_COPIES[golf] / rules.RANK_COPIES[golf].sum()
    pairs = np.eye(KINDS + 1, KINDS, dtype=bool)
    outlook = points[:, None] + points
    outlook[:, :KINDS][pairs] = 0
    # A face-down card may be a pair already.
    outlook[FACE_DOWN, :KINDS] = outlook[:KINDS, FACE_DOWN] = outlook[:KINDS, :KINDS] @ chances
    outlook[FACE_DOWN, FACE_DOWN] = outlook[FACE_DOWN, :KINDS] @ chances
    pairing = pairs[:, None] | pairs
    rates = np.where(pairing, PAIR_RATE * PAIR_CHANCE, SWAP_RATE * chances) / TICKS_A_TURN
    rates[FACE_DOWN, FACE_DOWN] = FRESH_RATE * chances / TICKS_A_TURN
    outlooks = [outlook]
    for _ in range(MAX_TICKS):
        swapped = np.minimum(outlook[:, None, :KINDS], outlook[None, :, :KINDS])
        outlook = outlook - (rates * np.maximum(outlook[..., None] - swapped - RIVALRY, 0)).sum(axis=-1)
        outlooks.append(outlook)
    return np.array(outlooks, np.float32)


COLUMN_OUTLOOKS = np.array([_column_outlooks(0), _column_outlooks(1)])


class Future(Struct):
    """The rest of the deal, if this move turns a card up or if it does not."""

    ticks: int = field()  # the mover's time for improving
    others: float = field(np.float64)  # the others' mean final points
    own: float = field(np.float64)
    columns: Array = field(np.float64, COLUMNS)
    gift_weight: float = field(np.float64)


class Outlook(Struct):
    chances: Array = field(np.float64, KINDS)  # of each rank being the next card of the stock
    surplus: Array = field(np.float64, KINDS + 1)  # those chances, less PAIR_CHANCE
    hidden_extra: float = field(np.float64)  # a face-down card's points above the pack's average
    skill: float = field(np.float64)  # of the others, from 0 to 1, judged by their face-up cards
    gifts: Array = field(np.float64, KINDS + 1)  # what discarding each rank is worth to the next player
    waiting: Future = field(Future.dtype)
    hurrying: Future = field(Future.dtype)


class _Unseen(Struct):
    recycled: Array = field(np.int64, KINDS)
    unknown: Array = field(np.int64, KINDS)


@compiled
def look_ahead(state: State, out: Outlook) -> None:
    """Fills a zeroed outlook for the mover."""
    count_cards(state, out)
    out.skill = others_skill(state)
    face_down = int(state.face_down[state.table.to_play])
    foresee(state, out, face_down, out.waiting)
    foresee(state, out, face_down - 1, out.hurrying)
    weigh_gifts(state, out)


@compiled
def count_cards(state: State, out: Outlook) -> None:
    held = rank_of(state.held) if state.held_from_stock else FACE_DOWN
    cards = scratch(_Unseen)
    recycled = unknown = unknown_points = 0
    for rank in range(KINDS):
        cards.recycled[rank] = max(int(state.recycled_ranks[rank]) - int(rank == held), 0)
        cards.unknown[rank] = state.unseen[rank] - int(rank == held) - cards.recycled[rank]
        recycled += cards.recycled[rank]
        unknown += cards.unknown[rank]
        unknown_points += cards.unknown[rank] * rules.RANK_POINTS[state.golf, rank]
    if unknown > 0:
        out.hidden_extra = unknown_points / unknown - rules.AVERAGE_POINTS[state.golf]
    # Once the discards have been shuffled back, the stock holds nothing else.
    stock = cards.recycled if recycled > 0 else cards.unknown
    share = 1 / max(recycled if recycled > 0 else unknown, 1)
    for rank in range(KINDS):
        out.chances[rank] = share * stock[rank]
        out.surplus[rank] = out.chances[rank] - PAIR_CHANCE


@compiled
def others_skill(state: State) -> float:
    """Players who keep high cards round after round are not likely to improve much."""
    table = state.table
    excess = 0.0
    for place in range(1, table.players):
        seat = seat_after(table, table.to_play, place)
        face_down = int(state.face_down[seat])
        shown = rules.running_points(state, seat) - face_down * rules.AVERAGE_POINTS[state.golf]
        excess += shown / max(SLOTS - face_down, 1) - FAIR_POINTS
    doubt = DOUBT * excess / (table.players - 1) * state.turns / table.players
    return float(min(max(1 - doubt, 0.0), 1.0))


@compiled
def foresee(state: State, outlook: Outlook, face_down: int, out: Future) -> None:
    """The future in which the mover is left with so many face-down cards."""
    table = state.table
    last_round = rules.is_last_round(state)
    ending = last_round or face_down == 0
    turns = 0.0 if ending else turns_left(state, outlook, face_down)
    their_ticks = ticks_of((LAST_DRAW if ending else turns) * outlook.skill)
    out.ticks = ticks_of(turns)
    for column in range(COLUMNS):
        out.columns[column] = column_of(state, outlook, out.ticks, table.to_play, column)
        out.own += out.columns[column]
    for place in range(1, table.players):
        for column in range(COLUMNS):
            out.others += column_of(
                state, outlook, their_ticks, seat_after(table, table.to_play, place), column
            )
    out.others /= table.players - 1
    next_may_take = state.face_down[seat_after(table, table.to_play, 1)] > 0 and (state.golf or not ending)
    out.gift_weight = outlook.skill / (table.players - 1) if next_may_take else 0.0


@compiled
def turns_left(state: State, outlook: Outlook, face_down: int) -> float:
    """The mover's further turns. Whoever is nearest to closing sets the pace, and every rival adds to it."""
    table = state.table
    haste = 1 / face_down**2
    for place in range(1, table.players):
        haste += 1 / int(state.face_down[seat_after(table, table.to_play, place)]) ** 2
    turns = (LAST_TURNS + TURNS_A_CARD / np.sqrt(haste)) * (1 + DAWDLING * (1 - outlook.skill))
    return float(min(turns, (rules.TURNS_A_PLAYER * table.players - state.turns - 1) // table.players))


@compiled
def ticks_of(turns: float) -> int:
    return min(int(turns * TICKS_A_TURN + 0.5), MAX_TICKS)


@compiled
def column_outlook(state: State, outlook: Outlook, ticks: int, rank: int, other_rank: int) -> float:
    """A column's expected final points, allowing for the cards that are still to come."""
    points = COLUMN_OUTLOOKS[state.golf, ticks, rank, other_rank]
    surplus = outlook.surplus[rank] + outlook.surplus[other_rank]
    face_down = int(rank == FACE_DOWN) + int(other_rank == FACE_DOWN)
    pairing = max(points, 0.0) * min(surplus * ticks * (PAIR_TURNS / TICKS_A_TURN), 1.0)
    return float(points - pairing + face_down * outlook.hidden_extra)


@compiled
def column_of(state: State, outlook: Outlook, ticks: int, seat: int, column: int) -> float:
    return column_outlook(
        state, outlook, ticks, state.shown[seat, column], state.shown[seat, column + COLUMNS]
    )


@compiled
def weigh_gifts(state: State, out: Outlook) -> None:
    """A discard is a gift as far as it serves the next player better than a card from the stock."""
    if out.waiting.gift_weight == 0:
        return
    seat, ticks = seat_after(state.table, state.table.to_play, 1), out.waiting.ticks
    for slot in range(SLOTS):
        partner = state.shown[seat, rules.partner_slot(slot)]
        before = column_of(state, out, ticks, seat, slot % COLUMNS)
        for rank in range(KINDS):
            out.gifts[rank] = max(out.gifts[rank], before - column_outlook(state, out, ticks, rank, partner))
    from_stock = 0.0
    for rank in range(KINDS):
        from_stock += out.chances[rank] * out.gifts[rank]
    for rank in range(KINDS):
        out.gifts[rank] = max(out.gifts[rank] - from_stock, 0.0)
        out.gifts[FACE_DOWN] += out.chances[rank] * out.gifts[rank]


@compiled
def future_after(state: State, outlook: Outlook, slot: int) -> Future:
    return outlook.hurrying if state.shown[state.table.to_play, slot] == FACE_DOWN else outlook.waiting


@compiled
def swap_margin(state: State, outlook: Outlook, slot: int, rank: int) -> float:
    """The mover's expected margin after putting that rank in the slot."""
    seat = state.table.to_play
    old, partner = state.shown[seat, slot], state.shown[seat, rules.partner_slot(slot)]
    future = future_after(state, outlook, slot)
    column = column_outlook(state, outlook, future.ticks, rank, partner)
    own = future.own - future.columns[slot % COLUMNS] + column
    return float(future.others - own - future.gift_weight * outlook.gifts[old])


@compiled
def throw_margin(state: State, outlook: Outlook, rank: int) -> float:
    """The same after throwing that rank away, which in Golf turns a card up."""
    future = outlook.hurrying if state.golf else outlook.waiting
    return float(future.others - future.own - future.gift_weight * outlook.gifts[rank])


@compiled
def best_swap(state: State, outlook: Outlook, rank: int) -> tuple[int, float]:
    """The best slot for that rank, and its margin."""
    best, most = 0, -np.inf
    for slot in range(SLOTS):
        margin = swap_margin(state, outlook, slot, rank)
        if margin > most:
            best, most = slot, margin
    return best, most


@compiled
def draw_margin(state: State, outlook: Outlook) -> float:
    """The same after drawing from the stock and making the best of the card."""
    margin = 0.0
    for rank in range(KINDS):
        best = max(throw_margin(state, outlook, rank), best_swap(state, outlook, rank)[1])
        margin += outlook.chances[rank] * best
    return margin
