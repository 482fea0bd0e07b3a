"""The table of La Malilla, for drawing and for play by clicks."""

from cardzoo.envs.core.cards import CARD_NAMES, SUIT_LETTERS, SUIT_NAMES, suit_of
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import (
    Area,
    Clicks,
    View,
    Zone,
    Zoning,
    counted,
    fan,
    hand,
    hand_key,
    place,
    stock,
)
from cardzoo.envs.la_malilla.pack import STRENGTH
from cardzoo.envs.la_malilla.rules import NAME_FAVORITO

TITLE = "La Malilla"
TABLES = {
    "4 players in teams": {"players": 4, "teams": True},
    "4 players, each alone": {"players": 4, "teams": False},
    "3 players": {"players": 3},
    "2 players": {"players": 2},
}


def lay_out(view: View, legal: list[int], spec: Spec) -> Zoning:
    seats = [
        Area([hand(seat, _sorted(cards))], _winnings(view["tricks"][seat], view["taken"][seat]))
        for seat, cards in enumerate(view["hands"])
    ]
    shared = [stock(view["stock"])] * (spec.players == 2) + [place("Trumps", view["trump_card"])]
    if view["favorito"] is None:
        suits = [place(name.title(), name, f"suit:{name}") for name in SUIT_NAMES]
        return Zoning(seats, [shared, suits], "name the favorito, the suit that counts double")
    shared.append(place("Favorito", SUIT_NAMES[SUIT_LETTERS.index(view["favorito"])]))
    finished = bool(view["last_trick"]) and not view["trick"]
    return Zoning(
        seats,
        [[*shared, fan("Last trick", view["last_trick"])], _trick(view, finished)],
        "play a card" if view["trick"] else "lead a card",
        linger=finished,
    )


def _sorted(cards: list[str]) -> list[str]:
    """By suit, and from low to high."""
    if not all(cards):
        return cards
    numbers = sorted(map(CARD_NAMES.index, cards), key=lambda card: (suit_of(card), STRENGTH[card]))
    return [CARD_NAMES[card] for card in numbers]


def _winnings(tricks: int, points: int) -> str:
    return f"{counted(tricks, 'trick')} worth {points}"


def _trick(view: View, finished: bool) -> list[Zone]:
    """A finished trick stays until the next lead."""
    players = len(view["hands"])
    cards, leader = (view["last_trick"], view["last_leader"]) if finished else (view["trick"], view["leader"])
    zones = []
    for turn, card in enumerate(cards + [None] * (players - len(cards))):
        seat = (leader + turn) % players
        zones.append(place(f"Seat {seat}" + (" ★" if finished and seat == view["last_winner"] else ""), card))
    return zones


def clicks(view: View, legal: list[int], spec: Spec) -> dict[int, list[Clicks]]:
    if view["favorito"] is None:
        return {action: [(f"suit:{SUIT_NAMES[action - NAME_FAVORITO]}",)] for action in legal}
    seat = view["to_play"]
    cards = _sorted(view["hands"][seat])
    return {action: [(hand_key(seat, cards.index(CARD_NAMES[action])),)] for action in legal}


def narrate(before: View, action: int, after: View) -> str:
    if action >= NAME_FAVORITO:
        return f"named {SUIT_NAMES[action - NAME_FAVORITO]} as favorito"
    told = f"{'played' if before['trick'] else 'led'} {CARD_NAMES[action]}"
    if after["trick"]:
        return told
    points = counted(sum(after["taken"]) - sum(before["taken"]), "point")
    return f"{told}, and seat {after['last_winner']} took the trick for {points}"


def count(view: View, spec: Spec) -> list[str]:
    threshold, lines = spec.blank_states(1)[0].threshold, []
    for seat in range(spec.players):
        side = range(seat % 2, spec.players, 2) if spec.teams else [seat]
        tricks, points = (sum(view[key][each] for each in side) for key in ("tricks", "taken"))
        if tricks == sum(view["tricks"]):
            verdict = "all of them, so every point counts"
        else:
            verdict = f"less the threshold of {threshold}" if points > threshold else f"not over {threshold}"
        lines.append(f"{'the team took' if spec.teams else 'took'} {_winnings(tricks, points)}, {verdict}")
    return lines
