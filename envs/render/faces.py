"""The cards' faces, for pictures and for the browser."""

import functools
from pathlib import Path

import matplotlib
from PIL import Image, ImageChops, ImageDraw, ImageFont

from cardzoo.envs.core.cards import CARD_NAMES, SUIT_NAMES
from cardzoo.envs.core.zones import BACK, EMPTY
from cardzoo.envs.render.naming import RED_SIGNS, SIGNS

FACES = (*CARD_NAMES, *SUIT_NAMES, BACK, EMPTY)
ASPECT = 1.4

# Faces are drawn at this size and then scaled down.
WIDTH, HEIGHT = 250, 350
CORNER = 22
INDEX_X, INDEX_WIDTH = 46, 70  # the rank and suit stay inside the strip that a fan leaves in sight
FIELD_X, FIELD_Y = 164, 175  # the middle of the pips
FIELD = (FIELD_X - 72, 18, FIELD_X + 72, HEIGHT - 19)  # framed, or the index would count as one more pip

PAPER, EDGE, RED, BLACK = "#fffdf7", "#77736a", "#c8202b", "#1c1c22"
BLUE, TINT, GOLD, CREAM, PURPLE = "#27488f", "#a9c0f0", "#f6e3ae", "#f8efd6", "#6b32a8"
FIGURES = {"J": "♞", "Q": "♛", "K": "♚"}

# By rank: the heights of the pips in the two outer columns, and in the middle one, from -1 to 1.
_THIRDS = (-1, -1 / 3, 1 / 3, 1)
PIPS: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "2": ((), (-1, 1)),
    "3": ((), (-1, 0, 1)),
    "4": ((-1, 1), ()),
    "5": ((-1, 1), (0,)),
    "6": ((-1, 0, 1), ()),
    "7": ((-1, 0, 1), (-0.5,)),
    "8": ((-1, 0, 1), (-0.5, 0.5)),
    "9": (_THIRDS, (0,)),
    "T": (_THIRDS, (-2 / 3, 2 / 3)),
}


@functools.cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which has the suits and comes with Matplotlib."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size)


@functools.cache
def face_image(face: str, width: int, tinted: bool = False) -> Image.Image:
    image = _full_size(face).resize((width, round(width * ASPECT)), Image.Resampling.LANCZOS)
    return ImageChops.multiply(image, Image.new("RGBA", image.size, TINT)) if tinted else image


def face_sheet(width: int) -> Image.Image:
    """All of FACES side by side."""
    sheet = Image.new("RGBA", (width * len(FACES), round(width * ASPECT)))
    for index, face in enumerate(FACES):
        sheet.paste(face_image(face, width), (index * width, 0))
    return sheet


@functools.cache
def _full_size(face: str) -> Image.Image:
    image = Image.new("RGBA", (WIDTH, HEIGHT))
    draw, outline = ImageDraw.Draw(image), (2, 2, WIDTH - 3, HEIGHT - 3)
    if face == EMPTY:
        draw.rounded_rectangle(outline, CORNER, "#00000022", "#ffffff55", 6)
        return image
    draw.rounded_rectangle(outline, CORNER, PAPER, EDGE, 4)
    if face == BACK:
        _back(draw)
    elif face == "JK":
        for line, letter in enumerate("JOKER"):
            draw.text((INDEX_X, 46 + 64 * line), letter, PURPLE, font(72, bold=True), "mm")
        draw.text((FIELD_X, FIELD_Y), "★", PURPLE, font(160), "mm")
    elif face in SUIT_NAMES:
        draw.text((WIDTH / 2, FIELD_Y), SIGNS[face], _ink(SIGNS[face]), font(230), "mm")
    else:
        _index(image, face[0], SIGNS[face[1]])
        _field(draw, face[0], SIGNS[face[1]])
    return image


def _ink(sign: str) -> str:
    return RED if sign in RED_SIGNS else BLACK


def _back(draw: ImageDraw.ImageDraw) -> None:
    draw.rounded_rectangle((14, 14, WIDTH - 15, HEIGHT - 15), CORNER - 8, BLUE)
    for x in range(50, WIDTH - 25, 50):
        for y in range(50, HEIGHT - 25, 50):
            draw.regular_polygon((x, y, 20), 4, 45, "#5877bd")


def _index(image: Image.Image, rank: str, sign: str) -> None:
    text, letters = rank.replace("T", "10"), font(96, bold=True)
    mask = Image.new("L", (round(letters.getlength(text)), 120))
    ImageDraw.Draw(mask).text((0, 0), text, 255, letters)
    mask = mask.resize((min(mask.width, INDEX_WIDTH + 8), mask.height))
    image.paste(_ink(sign), (INDEX_X - mask.width // 2 + 2, 4), mask)
    ImageDraw.Draw(image).text((INDEX_X + 2, 152), sign, _ink(sign), font(94), "mm")


def _field(draw: ImageDraw.ImageDraw, rank: str, sign: str) -> None:
    ink = _ink(sign)
    draw.rounded_rectangle(FIELD, 10, GOLD if rank in FIGURES else CREAM, ink, 3)
    if rank in FIGURES:
        draw.text((FIELD_X, FIELD_Y - 46), FIGURES[rank], ink, font(160), "mm")
        draw.text((FIELD_X, FIELD_Y + 82), sign, ink, font(96), "mm")
    elif rank in PIPS:
        outer, middle = PIPS[rank]
        for column, heights in ((-1, outer), (0, middle), (1, outer)):
            for height in heights:
                draw.text((FIELD_X + 39 * column, FIELD_Y + 118 * height), sign, ink, font(62), "mm")
    else:
        draw.text((FIELD_X, FIELD_Y), sign, ink, font(160), "mm")
