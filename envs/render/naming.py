"""Cards and seats in a player's words."""

import re
from collections.abc import Sequence

from cardzoo.envs.core.cards import SUIT_LETTERS, SUIT_NAMES
from cardzoo.envs.core.spec import Spec

SIGNS = dict(zip(SUIT_LETTERS, "♣♦♥♠", strict=True)) | dict(zip(SUIT_NAMES, "♣♦♥♠", strict=True))
RED_SIGNS = "♦♥"
PERSON = "you"  # as a seat's name, the one who looks at the table
LONGEST_NAME, LONGEST_BRIEF_NAME = 28, 12
# By the number of players: where each sits, from the viewer on.
PLACES = {
    2: ("near", "far"),
    3: ("near", "left", "right"),
    4: ("near", "left", "opposite", "right"),
    5: ("near", "left", "far left", "far right", "right"),
}

_CARD = re.compile(r"\b([A2-9TJQK])([CDHS])\b")
_SEAT = re.compile(r"\b([Ss])eat (\d)\b")


def with_signs(text: str) -> str:
    """Writes the cards in a text as people do: `TH` becomes `10♥`."""
    return _CARD.sub(lambda card: card[1].replace("T", "10") + SIGNS[card[2]], text).replace("JK", "Joker")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


class Naming:
    """Calls the seats by their `names`, as the viewer would. Without names they keep their numbers."""

    def __init__(self, spec: Spec, names: Sequence[str], viewer: int) -> None:
        self._names, self.viewer = names, viewer
        self.person = viewer if names and names[viewer] == PERSON else None
        self.partner = (viewer + 2) % spec.players if spec.teams and self.person is not None else None

    def say(self, text: str, briefly: bool = False) -> str:
        """A text of the zones', with its cards and seats. `briefly` suits a caption over one card."""

        def name(found: re.Match[str]) -> str:
            return self._name(int(found[2]), briefly, begins_sentence=found[1] == "S")

        return _SEAT.sub(name, with_signs(text)) if self._names else with_signs(text)

    def heading(self, seat: int) -> str:
        bot = f" · {_shortened(self._names[seat], LONGEST_NAME)}" if seat == self.partner else ""
        return self.say(f"Seat {seat}") + bot

    def _name(self, seat: int, briefly: bool, begins_sentence: bool) -> str:
        names = self._names
        place = PLACES[len(names)][(seat - self.viewer) % len(names)]
        if seat == self.person:
            word = PERSON
        elif seat == self.partner:
            word = "partner" if briefly or begins_sentence else "your partner"
        elif names.count(names[seat]) == 1:
            return _shortened(names[seat], LONGEST_BRIEF_NAME if briefly else LONGEST_NAME)
        elif briefly:
            word = place
        else:
            return f"{_shortened(names[seat], LONGEST_NAME)} ({place})"
        return capitalised(word) if begins_sentence else word


def _shortened(name: str, longest: int) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in name[-longest - 1 :])
    return name if len(name) <= longest else f"…{name[1 - longest :]}"
