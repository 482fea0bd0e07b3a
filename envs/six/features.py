"""What each legal action of Six would do, as far as the mover can tell."""

from cardzoo.envs.core.cards import NO_CARD, rank_of
from cardzoo.envs.core.compiler import compiled
from cardzoo.envs.core.features import feature
from cardzoo.envs.core.records import Array, Record, as_record
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.six import rules
from cardzoo.envs.six.observation import swap_gain
from cardzoo.envs.six.rules import DRAW, FACE_DOWN, SLOTS, TAKE, THROW, State


class ActionFeatures(Record):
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


@compiled
def describe_actions(state: State, rows: Array) -> None:
    seat = state.table.to_play
    for index in range(state.table.num_legal):
        action, out = state.table.legal[index], as_record(ActionFeatures, rows[index])
        if action == DRAW:
            out.draws = 1
        elif action == TAKE:
            out.takes = 1
            rank = rank_of(state.discards[state.discards_size - 1])
            describe_swap(state, best_slot(state, seat, rank), rank, out)
        elif action == THROW:
            out.throws = 1
            describe_discard(state, rank_of(state.held), out)
        elif state.held != NO_CARD:
            out.swaps = 1
            describe_swap(state, action, rank_of(state.held), out)
        else:
            out.turns_up = 1
            describe_swap(state, action, FACE_DOWN, out)


@compiled
def describe_swap(state: State, slot: int, rank: int, out: ActionFeatures) -> None:
    seat = state.table.to_play
    old, partner = state.shown[seat, slot], state.shown[seat, rules.partner_slot(slot)]
    gain = swap_gain(state, seat, slot, rank)
    out.gain = gain / 10
    out.new_points, out.new_unseen = rules.rank_points(state, rank) / 10, unseen(state, rank)
    out.partner_points, out.partner_unseen = rules.rank_points(state, partner) / 10, unseen(state, partner)
    out.old_face_down, out.partner_face_down = old == FACE_DOWN, partner == FACE_DOWN
    out.makes_pair = partner != FACE_DOWN and rank == partner
    out.breaks_pair = partner != FACE_DOWN and old == partner
    describe_discard(state, old, out)
    if old == FACE_DOWN and state.face_down[seat] == 1 and not rules.is_last_round(state):
        out.closes = 1
        out.closing_lead = (lead(state, seat) + gain) / 20


@compiled
def describe_discard(state: State, rank: int, out: ActionFeatures) -> None:
    out.old_points, out.old_unseen = rules.rank_points(state, rank) / 10, unseen(state, rank)
    if rank != FACE_DOWN:
        following = seat_after(state.table, state.table.to_play, 1)
        out.gift = swap_gain(state, following, best_slot(state, following, rank), rank) / 10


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
