"""The table of Six, for drawing and for play by clicks."""

from cardzoo.envs.core.cards import CARD_NAMES, rank_of
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import BACK, Area, Clicks, Spot, View, Zone, Zoning, pile, place, stock
from cardzoo.envs.six.rules import COLUMN_POINTS, COLUMNS, DRAW, RANK_POINTS, SLOTS, TAKE, THROW

TITLE = "Six"
TABLES = {f"{players} players": {"players": players} for players in (2, 3, 4, 5)}


def lay_out(view: View, legal: list[int], spec: Spec) -> Zoning:
    held = view["held"] or (view["held_from"] and BACK)
    centre = [stock(view["stock"], "stock"), place("Held", held)]
    centre.append(pile("Discards", view["discards"], "discards"))
    return Zoning([_area(view, seat) for seat in range(spec.players)], [centre], _task(view, legal))


def _area(view: View, seat: int) -> Area:
    cards, face_up = view["grids"][seat], view["face_up"][seat]
    spots = [Spot(card or BACK, f"slot:{seat}:{slot}", not face_up[slot]) for slot, card in enumerate(cards)]
    return Area([Zone("", spots, columns=COLUMNS)])


def _task(view: View, legal: list[int]) -> str:
    if view["held_from"]:
        task = "swap the held card into the grid" + (", or discard it" if THROW in legal else "")
    elif DRAW in legal:
        task = "draw from the stock" + (", or take the discard" if TAKE in legal else "")
    else:
        task = "turn a card up"
    return task + (" (last turn)" if any(map(all, view["face_up"])) else "")


def clicks(view: View, legal: list[int], spec: Spec) -> dict[int, list[Clicks]]:
    piles = {DRAW: "stock", TAKE: "discards", THROW: "discards"}
    return {action: [(piles.get(action, f"slot:{view['to_play']}:{action}"),)] for action in legal}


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
