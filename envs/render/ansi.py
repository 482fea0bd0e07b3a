"""A scene as coloured text. A block is a list of lines."""

import itertools
import textwrap

from click import style, unstyle

from cardzoo.envs.core.zones import BACK, EMPTY, TIGHT, Spot, Zone
from cardzoo.envs.render.naming import RED_SIGNS, SIGNS, with_signs
from cardzoo.envs.render.scene import Panel, Scene

WIDTH = 80
ROOM = WIDTH - 4  # inside a frame
CARD_WIDTH = 3

Lines = list[str]


def as_text(scene: Scene) -> str:
    *others, own = map(_panel, scene.panels)
    centre = _flow([_zone(zone) for group in scene.centre for zone in group], ROOM, 3)
    lines = [style(scene.title, bold=True), *textwrap.wrap(" · ".join(scene.subtitle), WIDTH)]
    lines += [*_flow(others, WIDTH, 1), *(f"  {line}" for line in centre), *own]
    lines += [f"Last move: {scene.last_move}"] * bool(scene.last_move)
    lines += [*scene.count, style(scene.status, bold=True)]
    return "\n".join(line.rstrip() for line in lines)


def _panel(panel: Panel) -> Lines:
    colour = "yellow" if panel.to_play else "green"
    name = style(f"{'▶ ' * panel.to_play}{panel.name}", colour, bold=True)
    lines = _padded(
        [name, *filter(None, [panel.note]), *_flow([_zone(zone) for zone in panel.zones], ROOM, 3)]
    )
    edge, side = "─" * (_width(lines) + 2), style("│", colour)
    return [
        style(f"╭{edge}╮", colour),
        *(f"{side} {line} {side}" for line in lines),
        style(f"╰{edge}╯", colour),
    ]


def _zone(zone: Zone) -> Lines:
    cards = [[_card(spot, narrow=zone.step == TIGHT)] for spot in zone.spots]
    if zone.columns:
        cards = [_padded(card, CARD_WIDTH) for card in cards]
    lines = _flow(cards, zone.columns * (CARD_WIDTH + 1) if zone.columns else ROOM, 1)
    return [style(zone.caption, dim=True), *lines] if zone.caption else lines


def _card(spot: Spot, narrow: bool) -> str:
    if spot.face == EMPTY:
        return style("··", dim=True)
    if spot.face == BACK:
        return style("▒" if narrow else "▒▒", "blue")
    shown = spot.face if spot.face == "JK" else SIGNS.get(spot.face) or with_signs(spot.face)
    paper = "bright_cyan" if spot.is_tinted else "bright_white"
    return style(shown, "red" if shown[-1] in RED_SIGNS else "black", paper)


def _flow(blocks: list[Lines], room: int, gap: int) -> Lines:
    """Blocks side by side, going on below where there is no room."""
    done: Lines = []
    beside: Lines = []
    for block in blocks:
        left = _width(beside) + gap if beside else 0
        if left + _width(block) > room:
            done, beside, left = done + beside, [], 0
        pairs = itertools.zip_longest(beside, block, fillvalue="")
        beside = [_padded([old], left)[0] + new for old, new in pairs]
    return done + beside


def _padded(block: Lines, least: int = 0) -> Lines:
    width = max(least, _width(block))
    return [line + " " * (width - len(unstyle(line))) for line in block]


def _width(block: Lines) -> int:
    return max((len(unstyle(line)) for line in block), default=0)
