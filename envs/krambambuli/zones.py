"""The table of Krambambuli, for drawing and for play by clicks."""

from cardzoo.envs.core.cards import CARD_NAMES, PACK
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import (
    BUTTON,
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
from cardzoo.envs.engine import Engine
from cardzoo.envs.krambambuli.rows import LEFT, POINTS, RIGHT
from cardzoo.envs.krambambuli.rules import COMPLETE, END_TURN, FIRST_END, LAY_ANOTHER, action_name
from cardzoo.envs.krambambuli.state import PLAYERS

TITLE = "Krambambuli"
TABLES = {f"{PLAYERS} players": {"players": PLAYERS}}


def lay_out(view: View, legal: list[int], spec: Spec) -> Zoning:
    centre = [stock(view["stock"]), place("To lay", view["held"]), fan("New row", view["new_row"])]
    return Zoning([_area(view, seat) for seat in range(PLAYERS)], [centre], _task(view))


def _area(view: View, seat: int) -> Area:
    rows = [_row(index, row["cards"]) for index, row in enumerate(view["rows"]) if row["owner"] == seat]
    return Area([*rows, hand(seat, view["hands"][seat])], counted(len(rows), "row"))


def _row(index: int, cards: list[str]) -> Zone:
    return fan("", cards, {0: _end_key(index, LEFT), len(cards) - 1: _end_key(index, RIGHT)})


def _end_key(index: int, side: int) -> str:
    return f"end:{index}:{side}"


def _task(view: View) -> str:
    if view["held"]:
        return f"put {view['held']} on an end of a row that it fits"
    if view["new_row"]:
        return "add hand cards or row ends to the new row, then complete it"
    if view["laid"] and not view["laying_another"]:
        return "build a new row if there is one, or end the turn"
    return "choose a hand card to lay"


def clicks(view: View, legal: list[int], spec: Spec) -> dict[int, list[Clicks]]:
    # Which end an action means is for the rules to say, so they are shown the view.
    games = Engine(spec, 1, seed=0)
    games.load(0, view)
    state, seat = games.states[0], view["to_play"]

    def keys(action: int) -> list[str]:
        if action >= COMPLETE:
            return [BUTTON + action_name(action).capitalize()]
        if action >= FIRST_END:
            return [_end_key(state.end_rows[action - FIRST_END], state.end_sides[action - FIRST_END])]
        cards = enumerate(view["hands"][seat])
        return [hand_key(seat, index) for index, card in cards if card == CARD_NAMES[action]]

    return {action: [(key,) for key in keys(action)] for action in legal}


def narrate(before: View, action: int, after: View) -> str:
    is_out = after["to_play"] is None and not after["hands"][before["to_play"]]
    return _narrate(before, action, after) + (': "Krambambuli!"' if is_out else "")


def _narrate(before: View, action: int, after: View) -> str:
    if action == COMPLETE:
        return f"completed the row {' '.join(before['new_row'])}"
    if action >= END_TURN:
        return "went on to lay another card" if action == LAY_ANOTHER else "ended the turn"
    card = CARD_NAMES[action % PACK]
    if after["new_row"]:
        return f"put {card} from {'the hand' if action < FIRST_END else 'a row'} into a new row"
    if action < FIRST_END:
        return f"chose {card} to lay" if after["held"] else f"started a row with {card}"
    old = next(old for old, new in zip(before["rows"], after["rows"], strict=True) if old != new)
    row = " ".join(old["cards"])
    if old["owner"] == before["to_play"]:
        return f"added {before['held']} to {row}"
    return f"robbed {row} with {before['held']}"


def count(view: View, spec: Spec) -> list[str]:
    return [_count(cards) for cards in view["hands"]]


def _count(cards: list[str]) -> str:
    if not cards:
        return "no card left"
    if not all(cards):
        return f"the worth of {counted(len(cards), 'card')} left in the hand"
    return " + ".join(f"{card} ({POINTS[CARD_NAMES.index(card)]})" for card in cards)
