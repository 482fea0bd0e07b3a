"""A scene as a picture of a fixed size."""

import functools
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw

from cardzoo.envs.core.zones import IN_HAND, Spot, Zone
from cardzoo.envs.render.faces import ASPECT, face_image, font
from cardzoo.envs.render.scene import Panel, Scene

SIZE = WIDTH, HEIGHT = 960, 640
CARD_WIDTHS = (72, 60, 50, 42, 36, 30, 24, 18)  # the first at which the table fits
GAP = 10
LINE = 20
NOTE_WIDTH = 190  # a seat's note may make its mat this wide

FELT, MAT, BAR, CHALK, FAINT, GOLD = "#1d6b45", "#185a3a", "#10301f", "#f4f1e6", "#bcd9c6", "#ffd45e"
TRAY = "#11452c"  # under an open hand, to tell it from the rows and piles beside it


@dataclass(frozen=True)
class _Box:
    """A rectangle that shows a text, a card or a mat, under the boxes that lie at (x, y) in it."""

    width: int
    height: int
    inside: Sequence[tuple[int, int, "_Box"]] = ()
    spot: Spot | None = None
    text: str = ""
    colour: str = ""
    fill: str = ""
    bold: bool = False


def as_picture(scene: Scene) -> Image.Image:
    image = Image.new("RGB", SIZE, FELT)
    subtitle = [_text(part, FAINT) for part in scene.subtitle]
    header = _flow(
        [_text(scene.title, CHALK, bold=True), *subtitle, _text(scene.status, GOLD, bold=True)],
        WIDTH,
        2 * GAP,
    )
    lines = [f"Last move: {scene.last_move}" if scene.last_move else "", *scene.count]
    footer = _stack([_paragraph(line, CHALK, WIDTH - 2 * GAP) for line in lines], 0)
    top, bottom = header.height + GAP, HEIGHT - footer.height - GAP
    for card_width in CARD_WIDTHS:
        bands = _bands(scene, card_width)
        spare = bottom - top - sum(band.height for band in bands)
        if spare >= GAP * (len(bands) + 1):
            break
    table = _stack(bands, max(spare // (len(bands) + 1), 0))
    _paint(image, table, (WIDTH - table.width) // 2, (top + bottom - table.height) // 2)
    for bar, y in ((header, 0), (footer, bottom)):
        image.paste(BAR, (0, y, WIDTH, y + bar.height + GAP))
        _paint(image, bar, (WIDTH - bar.width) // 2, y + GAP // 2)
    return image


def text_as_picture(text: str) -> Image.Image:
    """For a game that describes no table."""
    image = Image.new("RGB", SIZE, FELT)
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 110)]
    ImageDraw.Draw(image).multiline_text((GAP, GAP), "\n".join(lines), CHALK, font(14))
    return image


def _bands(scene: Scene, card_width: int) -> list[_Box]:
    room = WIDTH - 2 * GAP
    *others, own = (_panel(panel, card_width, room) for panel in scene.panels)
    groups = [_flow([_zone(zone, card_width, room) for zone in group], room, GAP) for group in scene.centre]
    above = _flow(others, room, GAP)
    if scene.has_teams and sum(panel.width + GAP for panel in others) > room + GAP:
        left, partner, right = others
        above = _stack([partner, _flow([left, right], room, GAP)], GAP // 2)
    return [above, _flow(groups, room, 5 * GAP), own]


def _panel(panel: Panel, card_width: int, room: int) -> _Box:
    room -= 2 * GAP
    zones = _flow([_zone(zone, card_width, room) for zone in panel.zones], room, GAP)
    name = _text(panel.name, GOLD if panel.to_play else CHALK, bold=True)
    width = max(zones.width, name.width, NOTE_WIDTH)
    note = _paragraph(panel.note, FAINT, width)
    content = _stack([_flow([name, note], width, GAP, 0), zones], 3)
    border = GOLD if panel.to_play else MAT
    return _Box(
        content.width + 2 * GAP, content.height + GAP + 3, [(GAP, 5, content)], colour=border, fill=MAT
    )


def _zone(zone: Zone, card_width: int, room: int) -> _Box:
    if zone.step != IN_HAND:
        return _cards(zone, card_width, room)
    cards = _cards(zone, card_width, room - GAP)
    return _Box(cards.width + GAP, cards.height + 4, [(GAP // 2, 0, cards)], colour=TRAY, fill=TRAY)


def _cards(zone: Zone, card_width: int, room: int) -> _Box:
    step, height = round(zone.step * card_width), round(card_width * ASPECT)
    columns = min(zone.columns or len(zone.spots), (room - card_width) // step + 1)
    cards = [
        (index % columns * step, index // columns * (height + 5), _Box(card_width, height, spot=spot))
        for index, spot in enumerate(zone.spots)
    ]
    lines = math.ceil(len(cards) / columns)
    spread = _Box(card_width + (columns - 1) * step, lines * (height + 5) - 5, cards)
    return _stack([_text(zone.caption, FAINT), spread], 0) if zone.caption else spread


@functools.lru_cache(4096)
def _text(text: str, colour: str, bold: bool = False) -> _Box:
    return _Box(math.ceil(font(14, bold).getlength(text)), LINE, text=text, colour=colour, bold=bold)


def _paragraph(text: str, colour: str, room: int) -> _Box:
    if (whole := _text(text, colour)).width <= room:
        return whole
    return _flow([_text(word, colour) for word in text.split()], room, 5, 0)


def _flow(boxes: Sequence[_Box], room: int, gap: int, line_gap: int = GAP // 2) -> _Box:
    """Boxes side by side on as many centred lines as they need."""
    lines: list[list[tuple[int, _Box]]] = [[]]
    x = 0
    for box in boxes:
        if lines[-1] and x + box.width > room:
            lines.append([])
            x = 0
        lines[-1].append((x, box))
        x += box.width + gap
    return _stack([_line(line) for line in lines], line_gap)


def _line(boxes: list[tuple[int, _Box]]) -> _Box:
    width = max((x + box.width for x, box in boxes), default=0)
    height = max((box.height for _, box in boxes), default=0)
    return _Box(width, height, [(x, height - box.height, box) for x, box in boxes])


def _stack(boxes: Sequence[_Box], gap: int) -> _Box:
    width, inside, y = max(box.width for box in boxes), [], 0
    for box in boxes:
        inside.append(((width - box.width) // 2, y, box))
        y += box.height + gap
    return _Box(width, y - gap, inside)


def _paint(image: Image.Image, box: _Box, x: int, y: int) -> None:
    if box.spot:
        face = face_image(box.spot.face, box.width, box.spot.is_tinted)
        image.paste(face, (x, y), face)
    elif box.text:
        ImageDraw.Draw(image).text((x, y + LINE // 2), box.text, box.colour, font(14, box.bold), "lm")
    elif box.fill:
        outline = (x, y, x + box.width, y + box.height)
        ImageDraw.Draw(image).rounded_rectangle(outline, 8, box.fill, box.colour, 2)
    for right, down, inner in box.inside:
        _paint(image, inner, x + right, y + down)
