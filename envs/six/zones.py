"""The table of Six, for drawing and for play by clicks."""

from cardzoo.envs.core.cards import CARD_NAMES, rank_of
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import (
    BACK,
    Area,
    Clicks,
    Guide,
    Spot,
    View,
    Zone,
    Zoning,
    counted,
    pile,
    place,
    stock,
)
from cardzoo.envs.six.rules import COLUMN_POINTS, COLUMNS, DRAW, RANK_POINTS, SLOTS, TAKE, THROW
from cardzoo.envs.six.text import PLACES

TITLE = "Six"
TABLES = {f"{players} players": {"players": players} for players in (2, 3, 4, 5)}


def title(spec: Spec) -> str:
    return "Golf" if spec.options.variant == "golf" else TITLE


def lay_out(view: View, legal: list[int], spec: Spec) -> Zoning:
    held = view["held"] or (view["held_from"] and BACK)
    centre = [stock(view["stock"], "stock"), place("Drawn", held)]
    centre.append(pile("Discards", view["discards"], "discards"))
    golf, deals = spec.options.variant == "golf", spec.game.rules.max_deals(spec.options)
    return Zoning(
        [_area(view, seat) for seat in range(spec.players)],
        [centre],
        _task(view, legal),
        match_length=f"of {deals} deals"
        if golf
        else f"until somebody has {counted(spec.options.target, 'point')}",
        house_rules=["six-card Golf"] * golf,
    )


def _area(view: View, seat: int) -> Area:
    cards, face_up = view["grids"][seat], view["face_up"][seat]
    spots = [Spot(card or BACK, f"slot:{seat}:{slot}", not face_up[slot]) for slot, card in enumerate(cards)]
    return Area([Zone("", spots, columns=COLUMNS)])


def _task(view: View, legal: list[int]) -> str:
    if view["held_from"]:
        task = "swap the drawn card for one of the six" + (
            ", or put it on the discards" if THROW in legal else ""
        )
    elif DRAW in legal:
        task = "draw from the stock" + (", or take the discard" if TAKE in legal else "")
    else:
        task = "turn a card up"
    return task + (" (last turn)" if any(map(all, view["face_up"])) else "")


def clicks(view: View, legal: list[int], spec: Spec) -> dict[int, list[Clicks]]:
    piles = {DRAW: "stock", TAKE: "discards", THROW: "discards"}
    return {action: [(piles.get(action, f"slot:{view['to_play']}:{action}"),)] for action in legal}


def guide(view: View, legal: list[int], spec: Spec) -> Guide:
    moves = {action: _move(view, action) for action in legal}
    return Guide(moves, _reasons(view, legal), may_take_back=view["held_from"] == "discards")


def _move(view: View, action: int) -> str:
    if action == DRAW:
        return "draw from the stock"
    if action >= SLOTS:
        return (
            f"take the discarded {view['discards'][-1]}" if action == TAKE else f"throw {view['held']} away"
        )
    if not view["held_from"]:
        return f"turn up the {PLACES[action]} card"
    seat = view["to_play"]
    old = view["grids"][seat][action] if view["face_up"][seat][action] else "card"
    return f"swap {view['held']} for the {PLACES[action]} {old}"


def _reasons(view: View, legal: list[int]) -> dict[str, str]:
    if view["held_from"]:
        return {
            "stock": "You have drawn already.",
            "discards": "A card from the discards must be swapped in.",
        }
    slots = [f"slot:{view['to_play']}:{slot}" for slot in range(SLOTS)]
    if DRAW not in legal:
        piles = dict.fromkeys(("stock", "discards"), "First turn up one of your cards.")
        return piles | dict.fromkeys(slots, "That card is face up already.")
    discards = (
        "In the last turn you must draw from the stock." if view["discards"] else "Nothing is discarded yet."
    )
    return {"discards": discards} | dict.fromkeys(slots, "First take a card, then choose its place.")


def narrate(before: View, action: int, after: View) -> str:
    seat = before["to_play"]
    if action == DRAW:
        return "drew from the stock" if before["stock"] else "shuffled the discards, and drew from them"
    if action == TAKE:
        return f"took the discarded {after['held']}"
    if action == THROW:
        return f"threw {after['discards'][-1]} away"
    card = after["grids"][seat][action]
    told = f"swapped {card} in for {after['discards'][-1]}" if before["held_from"] else f"turned up {card}"
    closes = sum(after["face_up"][seat]) == SLOTS and not any(map(all, before["face_up"]))
    return told + (", which closes the deal" if closes and after["to_play"] is not None else "")


def count(view: View, spec: Spec) -> list[str]:
    golf = int(spec.options.variant == "golf")
    return [
        " + ".join(_column(golf, *grid[column::COLUMNS]) for column in range(COLUMNS))
        for grid in view["grids"]
    ]


def _column(golf: int, upper: str, lower: str) -> str:
    top, bottom = (rank_of(CARD_NAMES.index(card)) for card in (upper, lower))
    if top == bottom:
        return f"pair {upper} {lower} ({COLUMN_POINTS[golf, top, bottom]:g})"
    return f"{upper} ({RANK_POINTS[golf, top]}) + {lower} ({RANK_POINTS[golf, bottom]})"
