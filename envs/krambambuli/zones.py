"""The table of Krambambuli, for drawing and for play by clicks."""

from cardzoo.envs.core.cards import CARD_NAMES, PACK
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import (
    BUTTON,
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
from cardzoo.envs.jit.bits import has_bit
from cardzoo.envs.krambambuli.rows import FULL_ROW, LEFT, POINTS, RIGHT
from cardzoo.envs.krambambuli.rules import COMPLETE, END_TURN, FIRST_END, LAY_ANOTHER, action_name
from cardzoo.envs.krambambuli.state import PLAYERS, State, fitting_cards
from cardzoo.envs.krambambuli.text import end_of, is_laying, state_of

TITLE = "Krambambuli"
TABLES = {f"{PLAYERS} players": {"players": PLAYERS}}
NEW_ROW = "new_row"
A_ROW = "a row is all of one suit, or of one rank with no suit twice"


def lay_out(view: View, legal: list[int], spec: Spec) -> Zoning:
    centre = [
        stock(view["stock"]),
        place("To lay", view["held"]),
        fan("New row", view["new_row"], {-1: NEW_ROW}),
    ]
    return Zoning(
        [_area(view, seat) for seat in range(PLAYERS)],
        [centre],
        _task(view, legal),
        match_length=f"until somebody has over {counted(spec.options.target, 'point')}",
        house_rules=["Rommé melds"] * (spec.options.melds == "romme"),
    )


def _area(view: View, seat: int) -> Area:
    rows = [_row(index, row["cards"]) for index, row in enumerate(view["rows"]) if row["owner"] == seat]
    return Area([*rows, hand(seat, view["hands"][seat])], counted(len(rows), "row"))


def _row(index: int, cards: list[str]) -> Zone:
    return fan("", cards, dict(enumerate(_row_keys(index, cards))))


def _row_keys(index: int, cards: list[str]) -> list[str]:
    ends = {0: _end_key(index, LEFT), len(cards) - 1: _end_key(index, RIGHT)}
    return [ends.get(depth, f"inside:{index}:{depth}") for depth in range(len(cards))]


def _end_key(index: int, side: int) -> str:
    return f"end:{index}:{side}"


def _task(view: View, legal: list[int]) -> str:
    if view["held"]:
        return f"put {view['held']} on an end of a row that it fits"
    if view["new_row"]:
        return (
            "complete the new row" if COMPLETE in legal else "add a hand card or a row's end to the new row"
        )
    if is_laying(view):
        return "choose a hand card to lay"
    choices = ["begin a new row"] * any(action < COMPLETE for action in legal)
    return ", or ".join([*choices, *["lay another card"] * (LAY_ANOTHER in legal), "end the turn"])


def _starts_a_row(view: View, state: State, card: int) -> bool:
    return is_laying(view) and not has_bit(fitting_cards(state), card)


def clicks(view: View, legal: list[int], spec: Spec) -> dict[int, list[Clicks]]:
    state, seat = state_of(view, spec), view["to_play"]

    def ways(action: int) -> list[Clicks]:
        if action >= COMPLETE:
            return [(BUTTON + action_name(action).capitalize(),)]
        if action >= FIRST_END:
            return [(_end_key(*end_of(state, action)),)]
        # A card is always laid by two clicks, although the rules leave this one no choice of a place.
        where = (NEW_ROW,) * _starts_a_row(view, state, action)
        cards = enumerate(view["hands"][seat])
        return [(hand_key(seat, index), *where) for index, card in cards if card == CARD_NAMES[action]]

    return {action: ways(action) for action in legal}


def guide(view: View, legal: list[int], spec: Spec) -> Guide:
    state, seat = state_of(view, spec), view["to_play"]
    reasons = {
        hand_key(seat, index): _why_not_from_hand(view, state, card)
        for index, card in enumerate(view["hands"][seat])
    }
    for index, row in enumerate(view["rows"]):
        for key, card in zip(_row_keys(index, row["cards"]), row["cards"], strict=True):
            reasons[key] = _why_not_in_row(view, state, index, card, is_end=key.startswith("end:"))
    if view["held"]:
        reasons[NEW_ROW] = f"{view['held']} fits a row, so it must go on one."
    # Nothing is drawn between the first card of a turn and its end.
    return Guide(
        {action: _move(view, state, action) for action in legal}, reasons, may_take_back=view["laid"]
    )


def _move(view: View, state: State, action: int) -> str:
    if action >= COMPLETE:
        return action_name(action)
    card, build = (
        CARD_NAMES[action % PACK],
        "extend the new row with" if view["new_row"] else "begin a new row with",
    )
    if action < FIRST_END:
        if is_laying(view):
            return f"lay {card} {'as a row of its own' if _starts_a_row(view, state, action) else 'on a row'}"
        return f"{build} {card} from the hand"
    index, side = end_of(state, action)
    row, end = view["rows"][index], "left" if side == LEFT else "right"
    if not view["held"]:
        return f"{build} {card} from the {end} of {' '.join(row['cards'])}"
    robs = ", and rob that row" * (row["owner"] != view["to_play"])
    return f"put {view['held']} on the {end} of {' '.join(row['cards'])}{robs}"


def _why_not_from_hand(view: View, state: State, card: str) -> str:
    if view["held"]:
        return f"First put {view['held']} on a row, or take it back."
    if view["laying_another"]:
        return f"{card} fits no row that was there when the turn began."
    return _why_not_built(state, card)


def _why_not_in_row(view: View, state: State, index: int, card: str, is_end: bool) -> str:
    if view["held"]:
        if index >= state.old_rows:
            return "That row was not there when the turn began."
        fits = has_bit(state.rows[index].fits, CARD_NAMES.index(view["held"]))
        return "Choose an end of this row." if fits else f"{view['held']} does not fit: {A_ROW}."
    if is_laying(view):
        return "First choose a hand card to lay."
    if view["rows"][index]["owner"] != view["to_play"]:
        return "Only your own rows give up cards."
    if len(view["rows"][index]["cards"]) <= FULL_ROW:
        return "Three cards must stay in a row."
    return _why_not_built(state, card) if is_end else "Only the ends of a row can be taken."


def _why_not_built(state: State, card: str) -> str:
    if not has_bit(state.new_row.fits, CARD_NAMES.index(card)):
        return f"{card} does not fit the new row: {A_ROW}."
    sources = "one from your hand" + " and one from your rows of four or more" * (not state.romme)
    return f"No new row can be completed with {card}. It needs three cards, with {sources}."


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
