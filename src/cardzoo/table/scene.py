"""A table as one seat sees it, with its names and score: what every form of drawing starts from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cardzoo.envs.core.cards import SUIT_LETTERS, SUIT_NAMES
from cardzoo.envs.core.game import Game, Zones
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.core.zones import View, Zone, counted
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError

SIGNS = dict(zip(SUIT_LETTERS, "♣♦♥♠", strict=True)) | dict(zip(SUIT_NAMES, "♣♦♥♠", strict=True))
RED_SIGNS = "♦♥"
LONGEST_NAME = 28

_CARD = re.compile(r"\b([A2-9TJQK])([CDHS])\b")


@dataclass(frozen=True)
class Panel:
    seat: int
    name: str
    note: str
    to_play: bool
    zones: list[Zone]


@dataclass(frozen=True)
class Scene:
    """Its texts are ready to show.

    Attributes:
        panels: The seats in the order of play, the viewer's last.
        task: What the mover has to do, if their cards are in view.
        count: How a finished deal was scored, a line for each seat.
    """

    title: str
    panels: list[Panel]
    centre: list[list[Zone]]
    status: str
    task: str
    last_move: str
    linger: bool
    count: list[str] = field(default_factory=list)


def with_signs(text: str) -> str:
    """Writes the cards in a text as people do: `TH` becomes `10♥`."""
    return _CARD.sub(lambda card: card[1].replace("T", "10") + SIGNS[card[2]], text).replace("JK", "Joker")


def zones_of(game: Game) -> Zones:
    if game.zones is None:
        raise CardzooError(f"{game.env_id} describes no table to draw: its Game has no zones")
    return game.zones


def scene_of(games: Engine, row: int, seat: int | None, names: Sequence[str] = ()) -> Scene:
    """The table from the seat's view, or with all cards shown."""
    spec, view, table = games.spec, games.position(row, seat), games.tables[row]
    zones, mover = zones_of(spec.game), view["to_play"]
    # The legal actions would betray the mover's hand to anybody else.
    legal = games.legal_actions(row) if seat in (None, mover) else []
    zoning = zones.lay_out(view, legal, spec)
    seats = [(each + (seat or 0) + 1) % spec.players for each in range(spec.players)]
    panels = [
        Panel(
            each,
            f"Seat {each}" + (f" · {_shortened(names[each])}" if names else ""),
            _note(spec, view, each, seats[-1], zoning.seats[each].note),
            each == mover,
            zoning.seats[each].zones,
        )
        for each in seats
    ]
    task = with_signs(zoning.task) if legal else ""
    status = _result(spec, view["totals"]) if mover is None else f"Seat {mover} to play{task and ': '}{task}"
    last_move = ""
    if table["last_mover"] != NOBODY:
        last_move = f"Seat {table['last_mover']}: {with_signs(games.action_name(table['last_action']))}"
    deal = f" · deal {view['deals_done'] + (mover is not None)}" if spec.options.match else ""
    return Scene(zones.TITLE + deal, panels, zoning.centre, status, task, last_move, zoning.linger)


def with_count(scene: Scene, games: Engine, seat: int | None) -> Scene:
    """Adds how the deal that `games` has just finished was scored."""
    view = games.position(0, seat)
    sums = zip(zones_of(games.spec.game).count(view, games.spec), view["last_points"], strict=True)
    lines = [
        f"Seat {each}: {with_signs(how)} → {counted(points, 'point')}"
        for each, (how, points) in enumerate(sums)
    ]
    return replace(scene, count=lines)


def _shortened(name: str) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in name[-LONGEST_NAME - 1 :])
    return name if len(name) <= LONGEST_NAME else f"…{name[1 - LONGEST_NAME :]}"


def _note(spec: Spec, view: View, seat: int, viewer: int, games_note: str) -> str:
    notes = [
        f"score {view['totals'][seat]}",
        "dealer" * (seat == view["dealer"]),
        "partner" * (spec.teams and abs(seat - viewer) == 2),
        with_signs(games_note),
    ]
    return " · ".join(filter(None, notes))


def _result(spec: Spec, totals: list[int]) -> str:
    best = max(totals, key=lambda total: spec.game.rules.GAIN * total)
    leaders = [str(seat) for seat, total in enumerate(totals) if total == best]
    if len(leaders) == len(totals):
        return "The game is over, and level"
    who = f"seat {leaders[0]} wins" if len(leaders) == 1 else f"seats {' and '.join(leaders)} win"
    return f"The game is over: {who} with {counted(best, 'point')}"
