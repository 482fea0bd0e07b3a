"""Games in plain text: the rules, what a seat sees, and the reading of an answer."""

import inspect
import itertools
import json
from typing import cast

import numpy as np

from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD
from cardzoo.envs.core.history import DEALT
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.core.wording import NOTATION, Event, Move, Wording, who
from cardzoo.envs.core.zones import View
from cardzoo.envs.engine import Engine
from cardzoo.envs.text.answers import read
from cardzoo.support.errors import CardzooError

LATEST_MOVES = 50  # a whole deal of La Malilla

INSTRUCTION = 'Choose one of the legal moves. You may think first, but end with "Answer:" and the move.'

_SAID_ELSEWHERE = ("format", "to_play", "dealer", "totals", "last_points", "deals_done", "actions")


def rules_text(spec: Spec) -> str:
    """Paragraphs with a blank line between them."""
    return "\n\n".join(_wording(spec).rules(spec))


def describe(games: Engine, row: int, seat: int) -> str:
    """What the seat sees, the latest moves, and its legal moves under their action numbers."""
    spec, view = games.spec, games.position(row, seat)
    parts = [
        _opening(view, seat, spec),
        _latest_moves(games, row, seat),
        _wording(spec).situation(view, seat, spec),
        _closing(games, row, view, seat),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def prompt(games: Engine, row: int, complaint: str = "") -> str:
    """What a text agent is sent. The rules come first, so that a server can reuse its work on them."""
    situation = describe(games, row, _mover(games, row))
    return f"{rules_text(games.spec)}\n\n{situation}\n\n{complaint}{INSTRUCTION}"


def parse_action(games: Engine, row: int, text: str) -> int:
    """The legal action that an answer names."""
    if not isinstance(text, str):
        raise CardzooError(f"an answer must be a string, not {text!r:.60}")
    seat, rules = _mover(games, row), games.spec.game.rules
    names = tuple(map(rules.action_name, range(rules.NUM_ACTIONS)))
    return read(text, _moves(games, row, games.position(row, seat)), names)


def move_text(games: Engine, row: int, action: object) -> str:
    """A legal action as the prompt words it."""
    moves, number = _moves(games, row, games.position(row, _mover(games, row))), games.checked_action(action)
    if number not in moves:
        raise games.illegal_action_error(row, number)
    return moves[number].words


def _mover(games: Engine, row: int) -> int:
    if (seat := int(games.tables["to_play"][row])) == NOBODY or not games.legal_actions(row):
        raise CardzooError("there is no player to move: the episode is over, or needs a reset")
    return seat


def _wording(spec: Spec) -> Wording:
    return cast(Wording, spec.game.text or _PlainWording())


def _moves(games: Engine, row: int, view: View) -> dict[int, Move]:
    legal = sorted(games.legal_actions(row))
    return dict(zip(legal, _wording(games.spec).moves(view, legal, games.spec), strict=True))


def _opening(view: View, seat: int, spec: Spec) -> list[str]:
    partner = f" Seat {(seat + 2) % spec.players} is your partner." if spec.teams else ""
    lines = [
        f"You are seat {seat} of seats 0 to {spec.players - 1}, which play in that order.{partner} "
        f"Seat {view['dealer']} dealt.",
    ]
    if spec.options.match and view["to_play"] is not None:
        lines.append(f"This is deal {view['deals_done'] + 1} of the match. Totals so far: {_totals(view)}.")
    return lines


def _totals(view: View) -> str:
    return ", ".join(f"seat {seat} has {total}" for seat, total in enumerate(view["totals"]))


def _latest_moves(games: Engine, row: int, seat: int) -> list[str]:
    # Counted from seat 0, the history's seats are the table's own numbers.
    (history,) = games.history(np.array([row]), np.zeros(1, np.int64), min(LATEST_MOVES, games.history_kept))
    events = [event for event in map(Event._make, history.tolist()) if event.action != DEALT]
    told = zip(events, _wording(games.spec).recount(events, games.spec), strict=True)
    lines = [
        f"  {who(mover, seat, games.spec)} {', '.join(words for _, words in turn)}."
        for mover, turn in itertools.groupby(told, lambda pair: pair[0].seat)
    ]
    return ["The latest moves, oldest first:", *lines] if lines else []


def _closing(games: Engine, row: int, view: View, seat: int) -> list[str]:
    if view["to_play"] is None:
        return [f"The game is over. Points: {_totals(view)}."]
    if view["to_play"] != seat:
        return [f"Seat {view['to_play']} is to move."]
    moves = _moves(games, row, view)
    return ["Your legal moves:", *(f"  {action}: {move.words}" for action, move in moves.items())]


class _PlainWording:
    """For a game that has no words of its own."""

    def rules(self, spec: Spec) -> list[str]:
        rules = spec.game.rules
        aim = f"The aim of {spec.game.name} is to score {'more' if rules.GAIN > 0 else 'fewer'} points"
        length = "a whole match" if spec.options.match else "one deal"
        paragraphs = [f"{aim} than your opponents. There are {spec.players} players, who play {length}."]
        return [*paragraphs, *filter(None, [inspect.getdoc(rules)])]

    def situation(self, view: View, seat: int, spec: Spec) -> list[str]:
        lines = [f"{key}: {json.dumps(value)}" for key, value in view.items() if key not in _SAID_ELSEWHERE]
        return [NOTATION, "What you see, with null for a hidden card:", *lines]

    def recount(self, events: list[Event], spec: Spec) -> list[str]:
        return [
            f"chose to {spec.game.rules.action_name(action)}"
            + "".join(f" ({CARD_NAMES[card]})" for card in cards if card != NO_CARD)
            for _, action, *cards in events
        ]

    def moves(self, view: View, legal: list[int], spec: Spec) -> list[Move]:
        return [Move(spec.game.rules.action_name(action)) for action in legal]
