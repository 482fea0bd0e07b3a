"""Compiles a game and its built-in agents while the person is still choosing or thinking."""

from collections.abc import Iterator
from contextlib import suppress

from cardzoo.agents.registry import make_agent
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.scene import zones_of
from cardzoo.support.errors import CardzooError
from cardzoo.web.coach import hint
from cardzoo.web.jobs import Job

# The likeliest to be needed come first. Two worlds run the same compiled code as any number.
REHEARSED = ("random", "expert", "heuristic", "greedy", "expert+search:2", "search:2", "random+search:2")
REHEARSED_STEPS = 12  # so that a search has others' moves to read


class WarmUp:
    """Works on the game that was last asked for. It runs no user's bot."""

    def __init__(self) -> None:
        self._wanted: Game | None = None
        self._done: set[str] = set()

    def start(self, game: Game) -> None:
        if self.is_compiling(game) and game != self._wanted:
            self._wanted = game
            Job(lambda: self._rehearse(game))

    def is_compiling(self, game: Game) -> bool:
        return game.name not in self._done

    def _rehearse(self, game: Game) -> None:
        with suppress(Exception):  # a plug-in's fault is reported when its game is played
            for _ in rehearsal(game):
                if game != self._wanted:
                    return
        self._done.add(game.name)


def rehearsal(game: Game) -> Iterator[None]:
    """Asks each agent for a hint in a game that nobody sees, and pauses after each."""
    spec = Spec.of(game, next(iter(zones_of(game).TABLES.values())))
    course, choices = Course(spec, 0, 0, None, ()), [0]
    while len(course.actions) < REHEARSED_STEPS and (legal := course.games.legal_actions(0)):
        choices += [len(course.actions)] * (len(legal) > 1)
        course.play(legal[0])
    course.go_to(course.actions[: choices[-1]])
    for name in REHEARSED:
        yield
        with suppress(CardzooError):  # it cannot play this game
            hint(course, make_agent(name))
