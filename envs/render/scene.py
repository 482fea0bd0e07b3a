"""A table as one seat sees it, with its names and score: what every form of drawing starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cardzoo.envs.core.game import Game, Zones
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.core.zones import View, Zone, Zoning, counted
from cardzoo.envs.engine import Engine
from cardzoo.envs.render.naming import Naming, with_signs
from cardzoo.envs.render.plain import PlainZones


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
        subtitle: How long the match lasts, the house rules, and the teams' totals.
        panels: The seats in the order of play, the viewer's last.
        task: What the mover has to do, if their cards are in view.
        stage, sequel: The zoning's.
        count: How a finished deal was scored, a line for each seat.
    """

    title: str
    subtitle: list[str]
    panels: list[Panel]
    has_teams: bool
    centre: list[list[Zone]]
    status: str
    task: str
    last_move: str
    linger: bool
    stage: str
    sequel: str
    count: list[str] = field(default_factory=list)


def zones_of(game: Game) -> Zones:
    return game.zones or PlainZones(game)


def title_of(spec: Spec) -> str:
    """Zones may offer `title(spec)`, for a variant that has a name of its own."""
    zones = zones_of(spec.game)
    return str(zones.title(spec)) if hasattr(zones, "title") else zones.TITLE


def scene_of(games: Engine, row: int, seat: int | None, naming: Naming | None = None) -> Scene:
    """The table from the seat's view, or with all cards shown."""
    spec, view, table = games.spec, games.position(row, seat), games.tables[row]
    zones, mover = zones_of(spec.game), view["to_play"]
    naming = naming or Naming(spec, (), seat or 0)
    # The legal actions would betray the mover's hand to anybody else.
    legal = games.legal_actions(row) if seat in (None, mover) else []
    zoning = zones.lay_out(view, legal, spec)
    seats = [(each + naming.viewer + 1) % spec.players for each in range(spec.players)]
    panels = [
        Panel(
            each,
            naming.heading(each),
            _note(spec, view, each, naming, zoning.seats[each].note),
            each == mover,
            _captioned(zoning.seats[each].zones, naming),
        )
        for each in seats
    ]
    task = naming.say(zoning.task) if legal else ""
    last_move = ""
    if table["last_mover"] != NOBODY:
        last_move = naming.say(f"Seat {table['last_mover']}: {games.action_name(table['last_action'])}")
    return Scene(
        title_of(spec) + f" · deal {view['deals_done'] + (mover is not None)}" * spec.options.match,
        _subtitle(spec, view, zoning, naming),
        panels,
        spec.teams,
        [_captioned(group, naming) for group in zoning.centre],
        _status(spec, view, task, naming),
        task,
        last_move,
        zoning.linger,
        zoning.stage,
        zoning.sequel,
    )


def with_count(scene: Scene, games: Engine, seat: int | None, naming: Naming, is_last: bool) -> Scene:
    """Adds how the deal that `games` has just finished was scored."""
    view = games.position(0, seat)
    sums = zip(zones_of(games.spec.game).count(view, games.spec), view["last_points"], strict=True)
    lines = [
        naming.say(f"Seat {each}: {how} → {counted(points, 'point')}")
        for each, (how, points) in enumerate(sums)
    ]
    result = f"The deal is over: {_result(games.spec, view['last_points'], naming)}"
    status = scene.status if is_last else ". ".join(filter(None, [result, scene.sequel]))
    return replace(scene, count=lines, status=status)


def _captioned(zones: list[Zone], naming: Naming) -> list[Zone]:
    return [replace(zone, label=naming.say(zone.label, briefly=True)) for zone in zones]


def _status(spec: Spec, view: View, task: str, naming: Naming) -> str:
    mover = view["to_play"]
    if mover is None:
        whole = "match" if spec.options.match else "game"
        return f"The {whole} is over: {_result(spec, view['totals'], naming)}"
    whose = "Your turn" if mover == naming.person else naming.say(f"Seat {mover} to play")
    return f"{whose}: {task}" if task else whose


def _subtitle(spec: Spec, view: View, zoning: Zoning, naming: Naming) -> list[str]:
    if not spec.options.match:
        return zoning.house_rules
    parts = [f"match {zoning.match_length}".strip(), *zoning.house_rules]
    if spec.teams:
        own, other = naming.viewer, (naming.viewer + 1) % spec.players
        parts += [f"{_team(seat, naming)} {view['totals'][seat]}" for seat in (own, other)]
    return parts


def _team(seat: int, naming: Naming) -> str:
    if naming.person is None:
        return naming.say(f"seat {seat % 2} and seat {seat % 2 + 2}")
    return "your team" if seat in (naming.person, naming.partner) else "the opponents"


def _note(spec: Spec, view: View, seat: int, naming: Naming, games_note: str) -> str:
    notes = [
        f"score {view['totals'][seat]}" * (spec.options.match or any(view["totals"])),
        "dealer" * (seat == view["dealer"]),
        "partner" * (spec.teams and abs(seat - naming.viewer) == 2 and seat != naming.partner),
        with_signs(games_note),
    ]
    return " · ".join(filter(None, notes))


def _result(spec: Spec, points: Sequence[int], naming: Naming) -> str:
    best, *others = sorted(set(points), key=lambda each: -spec.game.rules.GAIN * each)
    if not others:
        return f"level at {counted(best, 'point')}"
    winners = [f"seat {seat}" for seat, each in enumerate(points) if each == best]
    who = _team(points.index(best), naming) if spec.teams else naming.say(" and ".join(winners))
    return f"{who} won, with {counted(best, 'point')} to {' and '.join(map(str, others))}"
