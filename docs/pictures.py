"""Makes the README's animation and the picture of each game's page: python docs/pictures.py"""

from pathlib import Path

from PIL import Image

import cardzoo
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.gif import as_gif
from cardzoo.envs.render.picture import as_picture
from cardzoo.envs.render.scene import Scene
from cardzoo.registry import find_game

IMAGES = Path(__file__).parent / "images"
BOT, SEAT, SEED = "heuristic", 0, 0
ANIMATED_GAME, ANIMATED_STEPS = "la_malilla", 18
PICTURED_PART = 0.55  # of the seat's moves have been made


def scenes(game: str) -> list[Scene]:
    """A deal between bots, as one seat sees it."""
    spec, bot = Spec.of(find_game(game), {}), cardzoo.make_agent(BOT)
    course = Course(spec, SEED, 0, SEAT, [BOT] * spec.players)
    games, seen = course.games, [course.scene()]
    while not course.is_over:
        course.play(int(bot.choose(games, games.rows, games.bots_noise(games.rows))[0]))
        seen.append(course.scene())
    return seen


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    for game in cardzoo.GAMES:
        own_moves = [scene for scene in scenes(game) if scene.task]
        picture = as_picture(own_moves[int(PICTURED_PART * len(own_moves))])
        small = picture.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
        small.save(IMAGES / f"{game}.png", optimize=True)
    (IMAGES / "table.gif").write_bytes(as_gif(scenes(ANIMATED_GAME)[:ANIMATED_STEPS]))
