"""Krambambuli in words."""

from cardzoo.envs.core.cards import CARD_NAMES, PACK
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.wording import NOTATION, Event, Move, card_words, listed, who
from cardzoo.envs.core.zones import View, counted
from cardzoo.envs.engine import Engine
from cardzoo.envs.krambambuli.rows import LEFT
from cardzoo.envs.krambambuli.rules import COMPLETE, END_TURN, FIRST_END, HAND_SIZE, LAY_ANOTHER, action_name
from cardzoo.envs.krambambuli.state import State


def rules(spec: Spec) -> list[str]:
    romme = spec.options.melds == "romme"
    sources = (
        "at least one of them from your hand. The others may come from your hand or from the ends of your "
        "own rows"
        if romme
        else "at least one from your hand and at least one from an end of one of your own rows"
    )
    paragraphs = [
        "The aim of Krambambuli is to get rid of your cards first, and to leave your opponent with as many "
        "penalty points as you can.",
        f"There are 2 players and two packs without jokers. Each player gets {HAND_SIZE} cards, and the rest "
        "is the stock.",
        "Cards are laid in open rows, and each row has an owner. A row is all of one suit, in any order and "
        "with doubles allowed, or all of one rank with no suit twice. A card fits a row if the row stays "
        "like that.",
        "Your turn starts by drawing a card. Then you must lay one card from your hand. If it fits no row, "
        "it starts a row of yours. Otherwise it must go on either end of a row that it fits. If that row "
        "was your opponent's, you have robbed it, and it is now yours.",
        "Then you may build any number of new rows, card by card from left to right. A new row has at least "
        f"three cards, {sources}. A row gives up an end card only while three cards stay in it. Rows that "
        "you robbed or built in this turn count too. A row that you begin must be completed.",
        'When your hand is empty and no row is unfinished, you call "Krambambuli" and score 0. Your opponent '
        "scores the cards left in their hand: two to nine their number, and a ten, jack, queen, king or ace "
        "10. If a turn should start and the stock is empty, both players score their hands.",
    ]
    if romme:
        paragraphs.insert(
            -1,
            "Whenever you could end your turn, you may instead lay another card from your hand, and rob with "
            "it too. It must go on a row that was there when your turn began.",
        )
    if spec.options.match:
        paragraphs.append(f"The match ends when a total exceeds {spec.options.target}. The lower total wins.")
    return paragraphs


def situation(view: View, seat: int, spec: Spec) -> list[str]:
    lines = [
        NOTATION,
        f"Your hand: {listed(view['hands'][seat])}",
        f"Your opponent holds {counted(len(view['hands'][1 - seat]), 'card')}.",
        f"Stock: {counted(len(view['stock']), 'card')}",
        "Rows, each from left to right:" if view["rows"] else "There are no rows yet.",
    ]
    for index, row in enumerate(view["rows"]):
        owner = "yours" if row["owner"] == seat else "your opponent's"
        is_new = view["to_play"] is not None and index >= len(view["rows"]) - view["rows_this_turn"]
        lines.append(f"  row {index + 1}, {owner}{', new in this turn' * is_new}: {listed(row['cards'])}")
    if view["to_play"] is not None:
        lines.append(f"{who(view['to_play'], seat, spec)} {_task(view)}.")
    return lines


def _task(view: View) -> str:
    if view["held"]:
        return f"is laying {view['held']}, and must choose a row's end for it"
    if view["new_row"]:
        sources = " and the ".join(view["new_row_from"])
        return f"is building a new row, so far from the {sources}: {listed(view['new_row'])}"
    if not is_laying(view):
        return "has laid this turn's card, and may build new rows"
    return "must choose a card to lay. If it fits a row, the next move chooses where it goes"


def recount(events: list[Event], spec: Spec) -> list[str]:
    return [_recount(event, before) for event, before in zip(events, [None, *events], strict=False)]


def _recount(event: Event, before: Event | None) -> str:
    if event.action >= COMPLETE:
        told = {COMPLETE: "completed the new row", END_TURN: "ended the turn", LAY_ANOTHER: "went on laying"}
        return told[event.action]
    card, end = card_words(event.card), CARD_NAMES[event.action % PACK]
    if event.action < FIRST_END:
        return f"played {card} from the hand"
    if card != end:
        return f"put {card} next to {end}"
    if before is None or before.action == event.card:  # it may have been laid beside its double
        return f"used a row's end that showed {end}"
    return f"took {card} from a row for a new row"


def is_laying(view: View) -> bool:
    return bool(not view["laid"] or view["laying_another"])


def state_of(view: View, spec: Spec) -> State:
    """What fits, and which end an action means, is for the rules to say, so they are shown the view."""
    games = Engine(spec, 1, seed=0)
    games.load(0, view)
    state: State = games.states[0]
    return state


def end_of(state: State, action: int) -> tuple[int, int]:
    """The row and the side that the action means."""
    return int(state.end_rows[action - FIRST_END]), int(state.end_sides[action - FIRST_END])


def moves(view: View, legal: list[int], spec: Spec) -> list[Move]:
    state = state_of(view, spec)
    return [_move(view, state, action) for action in legal]


def _move(view: View, state: State, action: int) -> Move:
    if action == COMPLETE:
        return Move(action_name(action), ["complete", "finish row"])
    if action == END_TURN:
        return Move(action_name(action), ["turn", "end", "pass", "done"], "finish")
    if action == LAY_ANOTHER:
        return Move(action_name(action), ["another"])
    if action >= FIRST_END:
        return _end_move(view, action, *end_of(state, action))
    card = CARD_NAMES[action]
    if is_laying(view):
        return Move(f"lay {card}", [card], "put down")
    return Move(f"{_building(view)} {card} from the hand", [card], "add put use lay build")


def _end_move(view: View, action: int, index: int, side: int) -> Move:
    card, row = CARD_NAMES[action % PACK], f"row {index + 1}"
    end = f"the {'left' if side == LEFT else 'right'} end of {row}"
    if not view["held"]:
        return Move(f"{_building(view)} {card} from {end}", [card, row], "add put use take build table")
    robs = view["rows"][index]["owner"] != view["to_play"]
    words = f"put {view['held']} on {end} next to {card}{' and rob it' * robs}"
    # The card that is being laid says nothing about where it should go.
    return Move(words, [row] if card == view["held"] else [row, card], "add lay place beside side")


def _building(view: View) -> str:
    return "extend the new row with" if view["new_row"] else "start a new row with"
