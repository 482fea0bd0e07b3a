"""Positions of Six."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import JOKER, NO_CARD, rank_of
from cardzoo.envs.core.positions import (
    Card,
    CommonKeys,
    Count,
    Pack,
    Pile,
    card_name,
    card_names,
    card_number,
    put,
    require,
    require_deal_of_match,
    require_length,
)
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.six import rules
from cardzoo.envs.six.state import FACE_DOWN, SLOTS, State, sees_held


@dataclass(frozen=True, kw_only=True)
class Position(CommonKeys):
    grids: Annotated[list[Pile], Meta(description="six cards for each seat")]
    face_up: Annotated[list[list[bool]], Meta(description="six truth values for each seat")]
    discards: Annotated[Pile, Meta(description="the discard pile")]
    held: Annotated[Card, Meta(description="the card that the mover has drawn or taken, or null")]
    stock: Annotated[Pile | None, Meta(description="the stock; if left out, all the other cards")] = None
    held_from: Annotated[
        Literal["stock", "discards"] | None,
        Meta(description="where the held card came from; if left out, a held card is from the stock"),
    ] = None
    must_turn_up: Annotated[bool, Meta(description="in golf: the mover has thrown a drawn card away")] = False
    turns: Annotated[Count, Meta(description="the turns played, without the opening")] = 0
    recycled: Annotated[
        list[str], Meta(description="the discards that were shuffled back and have not been seen since")
    ] = field(default_factory=list)


def write_position(state: State, seat: int | None) -> dict[str, Any]:
    everything = seat is None
    players = state.table.players
    face_up = (state.shown[:players] != FACE_DOWN).tolist()
    held_from = "stock" if state.held_from_stock else "discards"
    return {
        "grids": [
            [card_name(card, everything or up) for card, up in zip(grid, ups, strict=True)]
            for grid, ups in zip(state.grids[:players].tolist(), face_up, strict=True)
        ],
        "face_up": face_up,
        "stock": card_names(state.stock[: state.stock_size].tolist(), everything),
        "discards": card_names(state.discards[: state.discards_size].tolist()),
        "held": card_name(state.held, seat is None or sees_held(state, seat)),
        "held_from": None if state.held == NO_CARD else held_from,
        "must_turn_up": bool(state.must_turn_up),
        "turns": int(state.turns),
        "recycled": card_names(np.repeat(np.arange(JOKER + 1), state.recycled).tolist()),
    }


def read_position(state: State, position: Position, rng: np.random.Generator) -> None:
    players = state.table.players
    by_seat: dict[str, list[Any]] = {"grids": position.grids, "face_up": position.face_up}
    for key, grids in by_seat.items():
        require_length(key, grids, players, "lists, one for each seat")
        for seat, grid in enumerate(grids):
            require_length(f"{key}[{seat}]", grid, SLOTS, "slots")

    pack = Pack((min(card, JOKER) for card in range(rules.pack_size(state))), rng)
    cards = [pack.take(f"grids[{seat}]", grid) for seat, grid in enumerate(position.grids)]
    discards = pack.take("discards", position.discards)
    holds = position.held is not None or position.held_from is not None
    held = pack.take("held", [position.held] if holds else [])
    stock = pack.stock(position.stock)

    state.grids[:players] = cards
    state.stock_size, state.discards_size = put(state.stock, stock), put(state.discards, discards)
    state.held = held[0] if holds else NO_CARD
    state.held_from_stock = holds and position.held_from != "discards"
    state.must_turn_up, state.turns = position.must_turn_up, position.turns
    hidden = stock + held * bool(state.held_from_stock)
    for seat, slot in np.ndindex(players, SLOTS):
        card, face_up = cards[seat][slot], position.face_up[seat][slot]
        state.shown[seat, slot] = rank_of(card) if face_up else FACE_DOWN
        if not face_up:
            state.face_down[seat] += 1
            hidden.append(card)
    for card in hidden:
        state.unseen[rank_of(card)] += 1
    # History that an edit has contradicted is dropped, but only where everybody can see the contradiction.
    recycled = Counter(card_number("recycled", name) for name in position.recycled) & Counter(hidden)
    for card, copies in recycled.items():
        state.recycled[card] = copies
        state.recycled_ranks[rank_of(card)] += copies
    _check_turn(state)


def _check_turn(state: State) -> None:
    table, holds = state.table, state.held != NO_CARD
    require_deal_of_match(table, rules.GOLF_DEALS if state.golf else rules.MAX_DEALS)
    most = rules.TURNS_A_PLAYER * table.players
    require(state.turns < most + (table.to_play == NOBODY), "turns", f"a deal ends after {most} turns")
    if table.to_play == NOBODY:
        return
    require(state.face_down[table.to_play], "face_up", "the seat to play has closed, so the deal is over")
    require(state.golf or not state.must_turn_up, "must_turn_up", "only golf has this step")
    require(not (holds and rules.is_turning_up(state)), "held", "the seat to play must turn a card up first")
    took_too_late = holds and not state.held_from_stock and not state.golf and rules.is_last_round(state)
    require(not took_too_late, "held_from", "in the last round the discard may not be taken")
