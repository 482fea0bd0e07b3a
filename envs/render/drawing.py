"""Any game in any form. This is the one module of drawing that the envs use."""

import io
import json

import click
import numpy as np
from PIL import Image

from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.envs.render.ansi import as_text
from cardzoo.envs.render.picture import as_picture, text_as_picture
from cardzoo.envs.render.scene import scene_of


def text(games: Engine, row: int, seat: int | None) -> str:
    if games.spec.game.zones is None:
        return "\n".join(f"{key}: {json.dumps(value)}" for key, value in games.position(row, seat).items())
    return as_text(scene_of(games, row, seat))


def pixels(games: Engine, row: int, seat: int | None) -> Array:
    if games.spec.game.zones is None:
        return np.array(text_as_picture(text(games, row, seat)))
    return np.array(as_picture(scene_of(games, row, seat)))


def png(games: Engine, row: int, seat: int | None) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels(games, row, seat)).save(file, "PNG")
    return file.getvalue()


def show(games: Engine, row: int, seat: int | None) -> None:
    click.echo(f"{text(games, row, seat)}\n")


FORMS = {"ansi": text, "human": show, "rgb_array": pixels, "png": png}
