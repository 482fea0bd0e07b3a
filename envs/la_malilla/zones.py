"""The table of La Malilla, for drawing and for play by clicks."""

from cardzoo.envs.core.cards import CARD_NAMES, SUIT_LETTERS, SUIT_NAMES, suit_of
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import (
    Area,
    Clicks,
    Guide,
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
from cardzoo.envs.la_malilla.rules import NAME_FAVORITO, max_deals

TITLE = "La Malilla"
TABLES = {
    "4 players in teams": {"players": 4, "teams": True},
    "4 players, each alone": {"players": 4, "teams": False},
    "3 players": {"players": 3},
    "2 players": {"players": 2},
}


def lay_out(view: View, legal: list[int], spec: Spec) -> Zoning:
    centre, task = _centre(view, spec)
    seats = [
        Area([hand(seat, _sorted(cards))], _winnings(view["tricks"][seat], view["taken"][seat]))
        for seat, cards in enumerate(view["hands"])
    ]
    options, usual = spec.options, int(spec.blank_states(1)[0].match_deals)
    extra = _deals_after_a_tie(view, spec, usual)
    return Zoning(
        seats,
        centre,
        task,
        linger=_trick_is_finished(view),
        match_length=f"of {usual} deals" + f", and {extra} more after a tie" * bool(extra),
        house_rules=["who cannot follow suit must trump"] * options.must_trump
        + ["trumps and blanks are discarded first"] * (options.discard == "blank"),
        stage=f"trick {sum(view['tricks']) + 1}" if view["favorito"] else "before the first trick",
        sequel=f"The match is tied, so {extra} more deals are played"
        if extra and view["deals_done"] == usual
        else "",
    )


def _deals_after_a_tie(view: View, spec: Spec, usual: int) -> int:
    """0 until the usual deals have ended in a tie."""
    done, totals = view["deals_done"], view["totals"]
    was_tied = done > usual or (done == usual and totals[0] == totals[1])
    return max_deals(spec.options) - usual if was_tied else 0


def _centre(view: View, spec: Spec) -> tuple[list[list[Zone]], str]:
    """The shared zones, and the mover's task."""
    shared = [stock(view["stock"])] * (spec.players == 2) + [place("Trumps", view["trump_card"])]
    if view["favorito"] is None:
        suits = [place(name.title(), name, f"suit:{name}") for name in SUIT_NAMES]
        return [shared, suits], "name the favorito, the suit that counts double"
    shared.append(place("Favorito", SUIT_NAMES[SUIT_LETTERS.index(view["favorito"])]))
    story = f": seat {view['last_leader']} led, seat {view['last_winner']} took it" * bool(view["last_trick"])
    shared.append(fan(f"Last trick{story}", view["last_trick"]))
    return [shared, _trick(view)], "play a card" if view["trick"] else "lead a card"


def _trick_is_finished(view: View) -> bool:
    return bool(view["last_trick"]) and not view["trick"]


def _sorted(cards: list[str]) -> list[str]:
    """By suit, and from low to high."""
    if not all(cards):
        return cards
    numbers = sorted(map(CARD_NAMES.index, cards), key=lambda card: (suit_of(card), STRENGTH[card]))
    return [CARD_NAMES[card] for card in numbers]


def _winnings(tricks: int, points: int) -> str:
    return f"{counted(tricks, 'trick')} worth {points}"


def _trick(view: View) -> list[Zone]:
    """A finished trick stays until the next lead."""
    players, finished = len(view["hands"]), _trick_is_finished(view)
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


def guide(view: View, legal: list[int], spec: Spec) -> Guide:
    seat, reason = view["to_play"], _duty(view, legal)
    reasons = {hand_key(seat, index): reason for index in range(len(view["hands"][seat]))}
    return Guide({action: _move(view, action) for action in legal}, reasons)


def _move(view: View, action: int) -> str:
    if action >= NAME_FAVORITO:
        return f"name {SUIT_NAMES[action - NAME_FAVORITO]} as favorito"
    return f"{'play' if view['trick'] else 'lead'} {CARD_NAMES[action]}"


def _duty(view: View, legal: list[int]) -> str:
    """What keeps the mover from playing the other cards, if there are any."""
    if not view["trick"]:
        return "First name the favorito."
    led, trumps = (suit_of(CARD_NAMES.index(card)) for card in (view["trick"][0], view["trump_card"]))
    suits = set(map(suit_of, legal))
    if suits == {led}:
        return f"You must follow suit: {SUIT_NAMES[led]} were led."
    if suits == {trumps}:
        return f"You have no {SUIT_NAMES[led]}, so you must trump."
    return f"You have no {SUIT_NAMES[led]}, so you must play a trump or a card that is worth no points."


def narrate(before: View, action: int, after: View) -> str:
    if action >= NAME_FAVORITO:
        return f"named {SUIT_NAMES[action - NAME_FAVORITO]} as favorito"
    told = f"{'played' if before['trick'] else 'led'} {CARD_NAMES[action]}"
    if after["trick"]:
        return told
    points = counted(sum(after["taken"]) - sum(before["taken"]), "point")
    draws = "".join(
        f". Seat {seat} drew {card}"
        for seat, cards in enumerate(after["hands"])
        for card in cards
        if card and card not in before["hands"][seat]
    )
    return f"{told}, and seat {after['last_winner']} took the trick for {points}{draws}"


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
