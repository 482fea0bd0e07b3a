"""What each legal action of Six would do, as far as the mover can tell."""

from cardzoo.envs.core.cards import NO_CARD, rank_of
from cardzoo.envs.core.features import feature
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, as_struct, scratch
from cardzoo.envs.six import rules
from cardzoo.envs.six.features.observation import swap_gain
from cardzoo.envs.six.features.outlook import (
    MAX_TICKS,
    Future,
    Outlook,
    best_swap,
    column_outlook,
    draw_margin,
    future_after,
    look_ahead,
    swap_margin,
    throw_margin,
)
from cardzoo.envs.six.rules import COLUMNS, DRAW, TAKE, THROW
from cardzoo.envs.six.state import FACE_DOWN, SLOTS, State

LIMIT = 4.0


class ActionFeatures(Struct):
    turns_up: float = feature("turns a card up")
    draws: float = feature("draws from the stock")
    takes: float = feature("takes the discard")
    swaps: float = feature("swaps the held card in")
    throws: float = feature("throws the drawn card away")
    gain: float = feature("points saved / 10; for taking, by the best swap", low=-2.5, high=2.5)
    new_points: float = feature("the points of the card that comes in / 10", low=-0.2)
    old_points: float = feature("the points of the card that goes out / 10", low=-0.2)
    partner_points: float = feature("the points of the column's other card / 10", low=-0.2)
    old_face_down: float = feature("the slot is face down")
    partner_face_down: float = feature("the column's other card is face down")
    makes_pair: float = feature("the card that comes in makes a pair")
    breaks_pair: float = feature("the card that goes out was in a pair")
    new_unseen: float = feature("unseen cards of the rank that comes in / 4")
    old_unseen: float = feature("unseen cards of the rank that goes out / 4")
    partner_unseen: float = feature("unseen cards of the other card's rank / 4")
    gift: float = feature("what the next player could save with the discarded card / 10", low=-2.5, high=2.5)
    closes: float = feature("closes the deal")
    closing_lead: float = feature("if so, the running points ahead of the others / 20", low=-4.0, high=4.0)
    outlook_gain: float = feature("the change in the expected final margin / 10", low=-LIMIT, high=LIMIT)
    column_outlook: float = feature("the column's expected final points / 10", low=-LIMIT, high=LIMIT)
    own_outlook: float = feature("the mover's expected final points / 20", low=-LIMIT, high=LIMIT)
    others_outlook: float = feature("the others' expected final points / 20", low=-LIMIT, high=LIMIT)
    gift_outlook: float = feature("the margin that the discard is expected to cost / 5", high=LIMIT)
    turns_left: float = feature("the mover's expected further turns / 12")
    face_down_left: float = feature("the mover's face-down cards afterwards / 6")
    fewest_face_down: float = feature("the fewest face-down cards of another seat / 6")
    others_skill: float = feature("how well the others seem to play, by their face-up cards")
    hidden_points: float = feature("a face-down card's expected points / 10", low=-0.21, high=1.01)
    pair_chance: float = feature("the chance that the stock's next card pairs one of the column afterwards")


@compiled
def describe_actions(state: State, rows: Array) -> None:
    outlook = scratch(Outlook)
    look_ahead(state, outlook)
    for index in range(state.table.num_legal):
        action, out = state.table.legal[index], as_struct(ActionFeatures, rows[index])
        describe_table(state, outlook, out)
        if action == DRAW:
            out.draws = 1
            describe_future(outlook, outlook.waiting, draw_margin(state, outlook), out)
        elif action == TAKE:
            out.takes = 1
            rank = rank_of(state.discards[state.discards_size - 1])
            describe_swap(state, outlook, best_swap(state, outlook, rank)[0], rank, out)
        elif action == THROW:
            out.throws = 1
            describe_throw(state, outlook, rank_of(state.held), out)
        elif state.held != NO_CARD:
            out.swaps = 1
            describe_swap(state, outlook, action, rank_of(state.held), out)
        else:
            out.turns_up = 1
            describe_swap(state, outlook, action, FACE_DOWN, out)


@compiled
def describe_table(state: State, outlook: Outlook, out: ActionFeatures) -> None:
    table = state.table
    fewest = SLOTS
    for place in range(1, table.players):
        fewest = min(fewest, int(state.face_down[seat_after(table, table.to_play, place)]))
    out.fewest_face_down, out.face_down_left = fewest / SLOTS, state.face_down[table.to_play] / SLOTS
    out.others_skill = outlook.skill
    out.hidden_points = (rules.AVERAGE_POINTS[state.golf] + outlook.hidden_extra) / 10


@compiled
def describe_swap(state: State, outlook: Outlook, slot: int, rank: int, out: ActionFeatures) -> None:
    seat = state.table.to_play
    old, partner = state.shown[seat, slot], state.shown[seat, rules.partner_slot(slot)]
    gain = swap_gain(state, seat, slot, rank)
    out.gain = gain / 10
    out.new_points, out.new_unseen = rules.rank_points(state, rank) / 10, unseen(state, rank)
    out.partner_points, out.partner_unseen = rules.rank_points(state, partner) / 10, unseen(state, partner)
    out.old_face_down, out.partner_face_down = old == FACE_DOWN, partner == FACE_DOWN
    out.makes_pair = partner != FACE_DOWN and rank == partner
    out.breaks_pair = partner != FACE_DOWN and old == partner
    if rank != partner:
        out.pair_chance = chance(outlook, rank) + chance(outlook, partner)
    future = future_after(state, outlook, slot)
    describe_future(outlook, future, swap_margin(state, outlook, slot, rank), out)
    column = column_outlook(state, outlook, future.ticks, rank, partner)
    out.column_outlook = limited(column / 10)
    out.own_outlook = limited((future.own - future.columns[slot % COLUMNS] + column) / 20)
    describe_discard(state, outlook, future, old, out)
    if old == FACE_DOWN:
        describe_turning_up(state, gain, out)


@compiled
def describe_throw(state: State, outlook: Outlook, rank: int, out: ActionFeatures) -> None:
    future = outlook.hurrying if state.golf else outlook.waiting
    describe_future(outlook, future, throw_margin(state, outlook, rank), out)
    describe_discard(state, outlook, future, rank, out)
    if state.golf:
        describe_turning_up(state, 0.0, out)


@compiled
def describe_future(outlook: Outlook, future: Future, margin: float, out: ActionFeatures) -> None:
    out.outlook_gain = limited((margin - outlook.waiting.others + outlook.waiting.own) / 10)
    out.own_outlook, out.others_outlook = limited(future.own / 20), limited(future.others / 20)
    out.turns_left = future.ticks / MAX_TICKS


@compiled
def describe_discard(state: State, outlook: Outlook, future: Future, rank: int, out: ActionFeatures) -> None:
    out.old_points, out.old_unseen = rules.rank_points(state, rank) / 10, unseen(state, rank)
    out.gift_outlook = limited(future.gift_weight * outlook.gifts[rank] / 5)
    if rank != FACE_DOWN:
        following = seat_after(state.table, state.table.to_play, 1)
        out.gift = swap_gain(state, following, best_slot(state, following, rank), rank) / 10


@compiled
def describe_turning_up(state: State, gain: float, out: ActionFeatures) -> None:
    seat = state.table.to_play
    out.face_down_left = (state.face_down[seat] - 1) / SLOTS
    if state.face_down[seat] == 1 and not rules.is_last_round(state):
        out.closes = 1
        out.closing_lead = (lead(state, seat) + gain) / 20


@compiled
def limited(number: float) -> float:
    return min(max(number, -LIMIT), LIMIT)


@compiled
def chance(outlook: Outlook, rank: int) -> float:
    return 0.0 if rank == FACE_DOWN else float(outlook.chances[rank])


@compiled
def best_slot(state: State, seat: int, rank: int) -> int:
    """Where that rank saves the seat the most running points."""
    best, most = 0, swap_gain(state, seat, 0, rank)
    for slot in range(1, SLOTS):
        gain = swap_gain(state, seat, slot, rank)
        if gain > most:
            best, most = slot, gain
    return best


@compiled
def unseen(state: State, rank: int) -> float:
    if rank == FACE_DOWN:
        return 0.0
    return float(state.unseen[rank] - int(state.held_from_stock and rank_of(state.held) == rank)) / 4


@compiled
def lead(state: State, seat: int) -> float:
    others = 0.0
    for place in range(1, state.table.players):
        others += rules.running_points(state, seat_after(state.table, seat, place))
    return others / (state.table.players - 1) - rules.running_points(state, seat)
