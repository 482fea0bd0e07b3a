"""Declares the fields of a game's state with who sees them. Positions and views follow from that."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD
from cardzoo.envs.core.positions import CommonKeys, Pack, card_number, require
from cardzoo.envs.jit.structs import Array, Slot
from cardzoo.support.errors import CardzooError, match_name

SeenBy = Literal["everybody", "owner", "nobody"]

EMPTY = ""  # in a position, a place that holds NO_CARD. Null is a hidden card
MAX_NUMBER = 1_000_000


@dataclass(frozen=True)
class Cards(Slot):
    seen_by: str


@dataclass(frozen=True)
class Numbers(Slot):
    low: int
    high: int


def pack(names: str) -> tuple[int, ...]:
    """The numbers of the cards in a text such as "JS QS KS". A card is `13 * suit + rank`, with aces low."""
    return tuple(card_number("pack", name) for name in names.split())


def cards(*shape: int, seen_by: SeenBy) -> Any:
    """Declares a field of `State`: a card, or an array of that shape. An empty place holds `NO_CARD`.

    Args:
        *shape: For "owner", the first number is that of the seats at the largest table.
        seen_by: "everybody", "owner" or "nobody". To turn a card up, move it to another field.
    """
    viewers = match_name("seen_by", seen_by, get_args(SeenBy))
    if viewers == "owner" and not shape:
        raise CardzooError("cards that their owners see need a shape, which starts with the number of seats")
    return Cards(np.int8, shape, viewers)


def numbers(*shape: int, low: int = 0, high: int = MAX_NUMBER) -> Any:
    """Declares a field of `State` that everybody sees: a whole number, or an array of that shape."""
    return Numbers(np.int64, shape, low, high)


class DeclaredPositions:
    """Positions with a key for each field of `cards` or `numbers`."""

    def __init__(self, slots: Mapping[str, Slot], all_cards: tuple[int, ...]) -> None:
        self._cards = {name: slot for name, slot in slots.items() if isinstance(slot, Cards)}
        self._numbers = {name: slot for name, slot in slots.items() if isinstance(slot, Numbers)}
        self._all_cards = all_cards
        keys = [*self._cards, *self._numbers]
        for name in keys:
            if name in CommonKeys.__dataclass_fields__:
                raise CardzooError(f"State.{name}: every position has a key of that name, so choose another")
        self.Position = dataclasses.make_dataclass(
            "Position", [(name, Any) for name in keys], bases=(CommonKeys,), frozen=True, kw_only=True
        )

    def write_position(self, state: Any, seat: int | None) -> dict[str, Any]:
        keys = {}
        for name, slot in self._cards.items():
            held = np.asarray(state[name])[_in_use(state, slot)]
            visible = np.full(held.shape, seat is None or slot.seen_by == "everybody")
            if slot.seen_by == "owner" and seat is not None:
                visible[seat] = True
            keys[name] = np.where(visible | (held == NO_CARD), _names(name, held), _NULL).tolist()
        return keys | {name: state[name].tolist() for name in self._numbers}

    def read_position(self, state: Any, position: Any, rng: np.random.Generator) -> None:
        for name, slot in self._numbers.items():
            given = _shaped(name, getattr(position, name), slot.shape)
            fits = all(type(number) is int and slot.low <= number <= slot.high for number in given.flat)
            require(fits, name, f"expected whole numbers from {slot.low:,} to {slot.high:,}")
            state[name] = given.astype(np.int64)
        rest, piles = Pack(self._all_cards, rng), []
        for name, field in self._cards.items():
            given = _shaped(
                name, getattr(position, name), np.asarray(state[name])[_in_use(state, field)].shape
            )
            fits = all(isinstance(card, str | None) for card in given.flat)
            require(
                fits, name, 'expected cards such as "AC", null for a hidden one, or "" for an empty place'
            )
            piles.append((name, given != EMPTY, rest.take(name, given[given != EMPTY].tolist())))
        rest.fill_all()
        for name, is_filled, pile in piles:
            places = np.full(self._cards[name].shape, NO_CARD)
            places[_in_use(state, self._cards[name])][is_filled] = pile
            state[name] = places


_NULL = np.array(None)
_NAMES = np.array([*CARD_NAMES, EMPTY], object)  # NO_CARD picks the last


def _in_use(state: Any, slot: Cards) -> Any:
    """An index that leaves out the places of seats that this table lacks."""
    return slice(state.table.players) if slot.seen_by == "owner" else ...


def _names(key: str, held: Array) -> Any:
    require(NO_CARD <= held.min() <= held.max() < len(CARD_NAMES), key, f"{held.tolist()} are not cards")
    return _NAMES[held]


def _shaped(key: str, value: object, shape: tuple[int, ...]) -> Array:
    given = np.array(value, object)
    wanted = f"lists of the shape {shape}" if shape else "one value"
    require(given.shape == shape, key, f"expected {wanted}, not {value!r:.60}")
    return given
