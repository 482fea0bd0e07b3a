"""Positions: the keys that all games have, and the reading and writing of cards."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.table import MAX_PLAYERS, NOBODY, Table
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

POSITION_FORMAT = 1

Seat = Annotated[int, Meta(ge=0, le=MAX_PLAYERS - 1)]
Count = Annotated[int, Meta(ge=0, le=1_000_000)]
Points = list[Annotated[int, Meta(ge=-1_000_000, le=1_000_000)]]
Card = str | None
Pile = list[Card]

_CARD_NUMBERS = {name: card for card, name in enumerate(CARD_NAMES)}


@dataclass(frozen=True, kw_only=True)
class CommonKeys:
    to_play: Annotated[Seat | None, Meta(description="the seat to move, or null when the episode is over")]
    dealer: Annotated[Seat, Meta(description="the seat that dealt")]
    totals: Annotated[Points | None, Meta(description="each seat's points from finished deals")] = None
    last_points: Annotated[Points | None, Meta(description="each seat's points in the last of them")] = None
    deals_done: Annotated[Count, Meta(description="the number of finished deals")] = 0
    actions: Annotated[Count, Meta(description="the number of actions taken in this deal")] = 0
    random_state: Annotated[str | None, Meta(description="decides all later shuffles; not in a view")] = None
    history: Annotated[
        Any, Meta(description="this deal's public moves, each `[seat, action, card, card]`; not in a view")
    ] = field(default_factory=list)
    format: Annotated[Count, Meta(description="the version of the position format")] = POSITION_FORMAT


def require(condition: object, key: str, cause: str) -> None:
    """Refuses the position unless `condition` holds."""
    if not condition:
        raise CardzooError(f"{key}: {cause}")


def require_length(key: str, items: Sized, length: int, of: str) -> None:
    require(len(items) == length, key, f"expected {length} {of}, found {len(items)}")


def require_deal_of_match(table: Table, deals: int) -> None:
    """Refuses a deal in progress in a match that has ended after so many deals."""
    too_late = table.match and table.to_play != NOBODY and table.deals_done >= deals
    require(not too_late, "deals_done", f"the match is over after {deals} deals, so no seat is to play")


def write_table(table: Table, with_random_state: bool) -> dict[str, Any]:
    keys = {
        "format": POSITION_FORMAT,
        "to_play": None if table.to_play == NOBODY else int(table.to_play),
        "dealer": int(table.dealer),
        "totals": table.totals[: table.players].tolist(),
        "last_points": table.points[: table.players].tolist(),
        "deals_done": int(table.deals_done),
        "actions": int(table.actions),
    }
    if with_random_state:
        keys["random_state"] = f"{table.episode_key:016x}{table.stream:016x}"
    return keys


def read_table(table: Table, position: CommonKeys, keep_random_state: bool) -> None:
    players = int(table.players)
    for key, seat in (("to_play", position.to_play), ("dealer", position.dealer)):
        require(seat is None or seat < players, key, f"the seats are 0 to {players - 1}, not {seat}")
    for key, points, out in (
        ("totals", position.totals, table.totals),
        ("last_points", position.last_points, table.points),
    ):
        if points is not None:
            require_length(key, points, players, "numbers, one for each seat")
            require(not table.teams or points[:2] == points[2:], key, "partners carry the same points")
            out[:players] = points
    table.to_play = NOBODY if position.to_play is None else position.to_play
    table.dealer, table.deals_done, table.actions = position.dealer, position.deals_done, position.actions
    table.last_mover = NOBODY
    if (digits := position.random_state) is not None:
        require(re.fullmatch("[0-9a-fA-F]{32}", digits), "random_state", "expected 32 hexadecimal digits")
    if digits is not None and keep_random_state:
        table.episode_key, table.stream = (int(half, 16) & MAX_KEY for half in (digits[:16], digits[16:]))


def card_name(card: int, visible: object = True) -> Card:
    return CARD_NAMES[card] if visible and card != NO_CARD else None


def card_names(cards: Iterable[int], visible: object = True) -> Pile:
    return [card_name(card, visible) for card in cards]


def card_number(key: str, name: str) -> int:
    """A card from its name, in any letter case and with a ten as `T` or `10`."""
    card = _CARD_NUMBERS.get(name.strip().upper().replace("10", "T"))
    if card is None:
        raise CardzooError(f"{key}: {name!r:.20} is not a card; write rank then suit, as in AC, 10H or JK")
    return card


def put(target: Array, cards: Sequence[int]) -> int:
    """Writes a pile to the start of a state's array, and returns its size."""
    target[: len(cards)] = cards
    return len(cards)


class Pack:
    """Hands out the cards that a position names, each as often as the game has it."""

    def __init__(self, cards: Iterable[int], rng: np.random.Generator) -> None:
        self._all = Counter(cards)
        self._left = self._all.copy()
        self._piles: list[tuple[str, list[int]]] = []
        self._rng = rng

    def take(self, key: str, names: Sequence[Card]) -> list[int]:
        """The pile as card numbers. A null stands as NO_CARD until `fill` replaces it in that list."""
        pile = [NO_CARD if name is None else card_number(key, name) for name in names]
        for card in pile:
            if card != NO_CARD:
                name, copies = CARD_NAMES[card], self._all[card]
                require(copies, key, f"{name} is not in this game's pack")
                times = "twice" if copies == 1 else f"more than {copies} times"
                require(self._left[card], key, f"{name} is in the position {times}")
                self._left[card] -= 1
        self._piles.append((key, pile))
        return pile

    def fill(self, key: str, pile: list[int], allowed: Iterable[int] | None = None) -> None:
        """Replaces one pile's nulls with random cards that are left, out of `allowed` if given."""
        wanted = set(self._all if allowed is None else allowed)
        cards = [card for card in self._shuffled() if card in wanted]
        for place, card in enumerate(pile):
            if card == NO_CARD:
                require(cards, key, "too many cards: no card of the pack is left for a null")
                pile[place] = cards.pop()
                self._left[pile[place]] -= 1

    def fill_all(self) -> list[int]:
        """Replaces all remaining nulls, and returns the cards that are still left, shuffled."""
        for key, pile in self._piles:
            if NO_CARD in pile:
                self.fill(key, pile)
        return self._shuffled()

    def stock(self, names: Sequence[Card] | None) -> list[int]:
        """Reads the stock after all other piles, and fills all nulls. A missing stock is all the rest."""
        return self.whole_stock(None if names is None else self.take("stock", names))

    def whole_stock(self, stock: list[int] | None) -> list[int]:
        """The same for a stock that was taken earlier, so that no null could use up one of its cards."""
        rest = self.fill_all()
        if stock is None:
            return rest
        missing = " ".join(CARD_NAMES[card] for card in sorted(rest))
        require(not missing, "stock", f"too few cards: the position lacks {missing}")
        return stock

    def _shuffled(self) -> list[int]:
        cards = sorted(self._left.elements())
        self._rng.shuffle(cards)
        return cards
