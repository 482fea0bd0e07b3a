"""What a game's text is made of. A game's `text` module offers the functions of `Wording`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import View

NOTATION = "A card is written as its rank, with T for ten, and the first letter of its suit."


class Event(NamedTuple):
    """A move in the public history."""

    seat: int
    action: int
    card: int
    other_card: int


@dataclass(frozen=True)
class Move:
    """A legal action in words.

    Attributes:
        words: How it is listed.
        keys: An answer that does not repeat `words` must hold all the words of one of these.
        synonyms: Further words that such an answer may hold.
    """

    words: str
    keys: Sequence[str] = ()
    synonyms: str = ""


class Wording(Protocol):
    """Plain Python, from a view and the public history alone."""

    def rules(self, spec: Spec, /) -> list[str]:
        """The rules of just this table in paragraphs, the aim first."""

    def situation(self, view: View, seat: int, spec: Spec, /) -> list[str]:
        """The lines that say what the seat sees."""

    def recount(self, events: list[Event], spec: Spec, /) -> list[str]:
        """What each mover did, as in "took the discard 5H"."""

    def moves(self, view: View, legal: list[int], spec: Spec, /) -> list[Move]:
        """Each legal action, from the mover's view."""


def card_words(card: int) -> str:
    return "a card" if card == NO_CARD else CARD_NAMES[card]


def listed(cards: Iterable[str]) -> str:
    return " ".join(cards) or "none"


def who(other: int, seat: int, spec: Spec) -> str:
    """A seat's name at the start of a line, for the reader in `seat`."""
    is_partner = spec.teams and other % 2 == seat % 2
    return f"Seat {other}" + (" (you)" if other == seat else " (your partner)" if is_partner else "")
