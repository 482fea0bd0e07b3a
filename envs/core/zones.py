"""What a game's table is described with. Text, pictures and the browser are all drawn from these.

Texts write a card as `TH` and a seat as `seat 2`. Each is put into a player's words when it is shown.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

View = dict[str, Any]
Clicks = tuple[str, ...]  # the keys that make one action, in order

# Faces besides the cards' names. A suit's name, such as "clubs", is a face too.
BACK, EMPTY = "back", "empty"
BUTTON = "button:"  # a key with this prefix is no spot, but a button with the rest as its label

# How far each card lies from the one before, in card widths.
APART, IN_HAND, FANNED, TIGHT = 1.1, 0.6, 0.36, 0.14


@dataclass(frozen=True)
class Spot:
    """A card, or the place for one.

    Attributes:
        key: Names it in clicks, and must not betray a hidden card.
        under: The key of the card that lies on it. A click on either means that card.
    """

    face: str
    key: str = ""
    face_down: bool = False
    under: str = ""

    @property
    def is_tinted(self) -> bool:
        """Whether its face is in sight only because all cards are shown."""
        return self.face_down and self.face != BACK


@dataclass(frozen=True)
class Zone:
    """Cards that lie together, from left to right and `columns` to a line."""

    label: str
    spots: list[Spot]
    step: float = APART
    columns: int | None = None
    count: int | None = None

    @property
    def caption(self) -> str:
        return self.label if self.count is None else f"{self.label} ({self.count})"


@dataclass(frozen=True)
class Area:
    """The zones in front of one seat."""

    zones: list[Zone]
    note: str = ""


@dataclass(frozen=True)
class Zoning:
    """A whole table.

    Attributes:
        centre: The shared zones, in groups that stay together.
        task: What the mover has to do, as in "draw a card".
        linger: The table shows something, such as a finished trick, that the next move will clear away.
        match_length: How long a match lasts, as in "to 100 points".
        house_rules: Those in force, in a few words each.
        stage: How far the deal has come, as in "trick 5". Without it, the mover's turns are counted.
        sequel: Why the match goes on after this deal, where that may surprise.
    """

    seats: list[Area]
    centre: list[list[Zone]]
    task: str
    linger: bool = False
    match_length: str = ""
    house_rules: list[str] = field(default_factory=list)
    stage: str = ""
    sequel: str = ""


@dataclass(frozen=True)
class Guide:
    """What the browser tells the mover. Zones may offer it as `guide(view, legal, spec)`.

    Attributes:
        moves: Each legal action as an order, as in "take the discarded 5H".
        reasons: By key, why a spot cannot be chosen. One is shown only if no move begins with that key.
        may_take_back: The mover's last action is part of an unfinished move, and has shown them nothing new.
    """

    moves: dict[int, str]
    reasons: dict[str, str] = field(default_factory=dict)
    may_take_back: bool = False


def pile(label: str, cards: Sequence[str | None], key: str = "") -> Zone:
    """The top card, with the number of cards."""
    return Zone(label, [Spot((cards[-1] or BACK) if cards else EMPTY, key)], count=len(cards))


def stock(cards: Sequence[str | None], key: str = "") -> Zone:
    """A pile that lies face down."""
    return Zone(
        "Stock", [Spot(cards[-1] or BACK, key, True) if cards else Spot(EMPTY, key)], count=len(cards)
    )


def place(label: str, face: str | None, key: str = "") -> Zone:
    """One card, or its empty place."""
    return Zone(label, [Spot(face or EMPTY, key)])


def fan(label: str, cards: Sequence[str | None], keys: dict[int, str] | None = None) -> Zone:
    """Overlapping cards, with keys by place. The empty fan's one spot has the place -1."""
    keys = keys or {}
    spots = [Spot(card or BACK, keys.get(index, "")) for index, card in enumerate(cards)]
    return Zone(label, spots or [Spot(EMPTY, keys.get(-1, ""))], FANNED)


def hand(seat: int, cards: Sequence[str | None]) -> Zone:
    """A seat's cards, each under its `hand_key`. None is a hidden card."""
    spots = [Spot(card or BACK, hand_key(seat, index)) for index, card in enumerate(cards)]
    return Zone("Hand", spots or [Spot(EMPTY)], IN_HAND if all(cards) else TIGHT, count=len(cards))


def hand_key(seat: int, index: int) -> str:
    """The key by which clicks name that card of a `hand`."""
    return f"hand:{seat}:{index}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if abs(number) == 1 else 's'}"
