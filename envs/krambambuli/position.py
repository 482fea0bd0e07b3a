"""Positions of Krambambuli."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD, PACK
from cardzoo.envs.core.positions import (
    Card,
    CommonKeys,
    Count,
    Pack,
    Pile,
    card_name,
    card_names,
    put,
    require,
    require_length,
)
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.jit.bits import has_bit
from cardzoo.envs.krambambuli.building import spare_cards
from cardzoo.envs.krambambuli.resampling import bring_needed_forward
from cardzoo.envs.krambambuli.rows import COPIES, RIGHT, SAME_SUIT, Row, begin_row, end_cards, put_card
from cardzoo.envs.krambambuli.state import (
    BUILDING,
    LAYING,
    LAYING_ANOTHER,
    MAX_ROWS,
    PLACING,
    PLAYERS,
    State,
    add_row,
    add_to_hand,
    copies_in_hand,
    fitting_cards,
)


@dataclass(frozen=True)
class WrittenRow:
    owner: Annotated[int, Meta(ge=0, le=PLAYERS - 1)]
    cards: Pile


@dataclass(frozen=True, kw_only=True)
class Position(CommonKeys):
    hands: Annotated[list[Pile], Meta(description="each seat's hand; the mover has already drawn")]
    rows: Annotated[
        list[WrittenRow], Meta(description="the rows, oldest first: `owner`, and `cards` from left to right")
    ]
    held: Annotated[Card, Meta(description="the card that is being laid, or null")]
    new_row: Annotated[Pile, Meta(description="the cards of the unfinished row")]
    stock: Annotated[Pile | None, Meta(description="the stock; if left out, all the other cards")] = None
    laid: Annotated[
        bool, Meta(description="this turn's card is chosen; a held card or an unfinished row implies it")
    ] = False
    laying_another: Annotated[bool, Meta(description="with `romme`: the mover must choose one more card")] = (
        False
    )
    new_row_from: Annotated[
        list[Literal["hand", "table"]] | None,
        Meta(description="what the unfinished row has drawn on; if left out, inferred as below"),
    ] = None
    rows_this_turn: Annotated[Count, Meta(description="how many of the rows were begun in this turn")] = 0


def write_position(state: State, seat: int | None) -> dict[str, Any]:
    return {
        "hands": [card_names(_hand(state, owner), seat in (None, owner)) for owner in range(PLAYERS)],
        "stock": card_names(state.stock[: state.stock_size].tolist(), seat is None),
        "rows": [{"owner": int(row.owner), "cards": _names(row)} for row in state.rows[: state.row_count]],
        "held": card_name(state.held),
        "new_row": _names(state.new_row),
        "laid": bool(state.phase != LAYING),
        "laying_another": bool(state.phase == LAYING_ANOTHER),
        "new_row_from": ["hand"] * bool(state.used_hand) + ["table"] * bool(state.used_table),
        "rows_this_turn": int(state.row_count - state.old_rows),
    }


def _hand(state: State, seat: int) -> list[int]:
    return [card for card in range(PACK) for _ in range(copies_in_hand(state, seat, card))]


def _names(row: Row) -> Pile:
    return card_names(row.cards[: row.length].tolist())


def read_position(state: State, position: Position, rng: np.random.Generator) -> None:
    require_length("hands", position.hands, PLAYERS, "lists, one for each seat")
    count = len(position.rows)
    require(count <= MAX_ROWS, "rows", f"a table has at most {MAX_ROWS} rows, not {count}")
    pack = Pack(list(range(PACK)) * COPIES, rng)
    hands = [pack.take(f"hands[{seat}]", hand) for seat, hand in enumerate(position.hands)]
    rows = {f"rows[{index}]": row.cards for index, row in enumerate(position.rows)}
    piles = {key: pack.take(key, names) for key, names in (rows | {"new_row": position.new_row}).items()}
    held = pack.take("held", [] if position.held is None else [position.held])
    # A named card of the stock must not be used up for a null in a row.
    written_stock = None if position.stock is None else pack.take("stock", position.stock)

    owners = [row.owner for row in position.rows] + [state.table.to_play]
    structs = [*state.rows[: len(rows)], state.new_row]
    for row, owner, (key, cards) in zip(structs, owners, piles.items(), strict=True):
        require(cards or key == "new_row", key, "a row needs at least one card")
        _read_row(row, owner, key, cards, pack)
    stock = pack.whole_stock(written_stock)

    for row in structs[:-1]:
        add_row(state, row)
    state.held = held[0] if held else NO_CARD
    for cards in (*piles.values(), held):
        np.add.at(state.shown, cards, 1)
    _read_turn(state, position)
    _read_hands(state, position, hands, stock)
    _check_turn(state)


def _read_row(row: Row, owner: int, key: str, cards: list[int], pack: Pack) -> None:
    """A null becomes a card that fits the named ones."""
    begin_row(row, owner)
    for card in cards:
        if card != NO_CARD:
            cause = "a row is of one suit, or of one rank with no suit twice"
            require(has_bit(row.fits, card), key, f"{CARD_NAMES[card]} does not fit: {cause}")
            put_card(row, RIGHT, card)
    for place, card in enumerate(cards):
        if card == NO_CARD:
            # Only a suit is sure to have room for all the nulls.
            suit = int(row.fits & SAME_SUIT[row.cards[0]]) if row.length else 0
            drawn = [NO_CARD]
            pack.fill(key, drawn, (each for each in range(PACK) if has_bit(suit or row.fits, each)))
            cards[place] = drawn[0]
            put_card(row, RIGHT, drawn[0])
    put(row.cards, cards)


def _read_turn(state: State, position: Position) -> None:
    holds, length = state.held != NO_CARD, len(position.new_row)
    another = position.laying_another
    require(not (holds and length), "held", "no card can be laid while a row is unfinished")
    require(state.romme or not another, "laying_another", 'only melds="romme" has this step')
    require(not (another and (holds or length)), "laying_another", "a card is held or a row is unfinished")
    laid = position.laid or length > 0
    state.phase = PLACING if holds else LAYING_ANOTHER if another else BUILDING if laid else LAYING

    begun = position.rows_this_turn
    require(begun <= state.row_count, "rows_this_turn", f"there are only {state.row_count} rows")
    require(not begun or state.phase != LAYING, "rows_this_turn", "no card has been laid in this turn")
    state.old_rows = state.row_count - begun

    # Only open cards may decide this: the opponent sees the result.
    may_lack_table_card = state.romme or _table_can_add(state)
    usual = ["hand", "table"] if may_lack_table_card else ["table", "hand"]
    sources = set(position.new_row_from or usual[:length])
    require(len(sources) <= length, "new_row_from", f"the unfinished row has {length} cards")
    state.used_hand, state.used_table = "hand" in sources, "table" in sources
    possible = not length or state.used_table or may_lack_table_card or state.table.to_play == NOBODY
    require(possible, "new_row_from", "the row needs a card from the table, and no row can give one")


def _table_can_add(state: State) -> bool:
    """Whether one of the mover's rows can give up an end that fits the unfinished row."""
    return any(
        spare_cards(state, index) > 0 and end_cards(state.rows[index]) & state.new_row.fits
        for index in range(state.row_count)
    )


def _read_hands(state: State, position: Position, hands: list[list[int]], stock: list[int]) -> None:
    """Where they can, the nulls in the mover's hand become cards with which the turn can go on."""
    mover, nulls = state.table.to_play, []
    for seat, (names, cards) in enumerate(zip(position.hands, hands, strict=True)):
        for name, card in zip(names, cards, strict=True):
            if name is None and seat == mover:
                nulls.append(card)
            else:
                add_to_hand(state, seat, card)
    free = [place for place in range(len(stock)) if position.stock is None or position.stock[place] is None]
    pool = np.array(nulls + [stock[place] for place in free], np.int64)
    bring_needed_forward(state, pool, len(pool), len(nulls))
    for card in pool[: len(nulls)]:
        add_to_hand(state, mover, card)
    state.stock_size = put(state.stock, stock)
    state.stock[free] = pool[len(nulls) :]


def _check_turn(state: State) -> None:
    if state.table.to_play == NOBODY:
        return
    holds = state.held != NO_CARD
    for seat in range(PLAYERS):
        busy = seat == state.table.to_play and (holds or state.new_row.length > 0)
        require(state.hand_sizes[seat] or busy, f"hands[{seat}]", "the hand is empty, so the deal is over")
    fits = not holds or has_bit(fitting_cards(state), state.held)
    require(fits, "held", "the card fits no row that was there when the turn began")
