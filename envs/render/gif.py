"""Scenes as an animated GIF."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import GifImagePlugin, Image

from cardzoo.envs.render.faces import face_sheet
from cardzoo.envs.render.picture import as_picture
from cardzoo.envs.render.scene import Scene

COLOURS = 127
UNCHANGED = COLOURS  # the transparent colour, through which the frame before shows
KEEP_FRAME = 1
MOVE_MS, LINGER_MS, COUNT_MS = 800, 1600, 5000


def as_gif(scenes: Iterable[Scene]) -> bytes:
    return b"".join(_chunks(scenes))


def _chunks(scenes: Iterable[Scene]) -> Iterator[bytes]:
    """Frame by frame, since Pillow's `save_all` would hold a whole match in memory."""
    palette = shown = None
    for scene in scenes:
        picture = as_picture(scene)
        palette = palette or _palette(picture)
        frame = picture.quantize(palette=palette, dither=Image.Dither.NONE)
        pixels = np.array(frame)
        if shown is None:
            frame.putpalette([*(palette.getpalette() or [])[: 3 * COLOURS], 0, 0, 0])
            yield from GifImagePlugin.getheader(frame, info={"loop": 0})[0]
        else:
            frame.frombytes(np.where(pixels == shown, UNCHANGED, pixels).tobytes())
        shown = pixels
        duration = COUNT_MS if scene.count else LINGER_MS if scene.linger else MOVE_MS
        yield from GifImagePlugin.getdata(
            frame, duration=duration, transparency=UNCHANGED, disposal=KEEP_FRAME
        )
    yield b";"


def _palette(picture: Image.Image) -> Image.Image:
    """The colours of a table and of all cards."""
    sample, faces = picture.copy(), face_sheet(16).resize((picture.width, 22))
    sample.paste(faces, (0, picture.height // 2), faces)
    return sample.quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
