"""One game in the browser: a person against bots, bots alone, or a record."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from werkzeug.exceptions import Conflict, Forbidden, InternalServerError

from cardzoo.agents.base import Agent
from cardzoo.agents.failure import BotError
from cardzoo.arena.advice import advice_in
from cardzoo.arena.records import Episode
from cardzoo.envs.core.zones import IN_HAND, Clicks, Zone
from cardzoo.support.errors import CardzooError
from cardzoo.table.course import Course
from cardzoo.table.faces import FACES
from cardzoo.table.scene import Scene, with_signs, zones_of

Json = dict[str, Any]

IN_RECORDS = "human"  # the person's name there


class Sitting:
    """A person plays the course's seat, if it has one. Each other move is the next known one, or a bot's.

    Attributes:
        version: Counts the changes. A request must name the version that it answers.
    """

    def __init__(self, course: Course, bots: Sequence[Agent], known: Sequence[int] = ()) -> None:
        self._course, self._bots, self._known = course, bots, list(known)
        self.spec = course.spec
        self.version = 0
        self.last_used = time.monotonic()

    @property
    def is_over(self) -> bool:
        return self._course.is_over

    @property
    def _awaits_person(self) -> bool:
        return self._course.mover is not None and self._course.mover == self._course.seat

    def require_version(self, version: int) -> None:
        if version != self.version:
            raise Conflict("The game has moved on since, by an earlier click or in another tab.")

    def move(self, action: int) -> None:
        """The person's move."""
        if not self._awaits_person:
            raise Conflict("It is not your turn.")
        games = self._course.games
        if games.checked_action(action) not in games.legal_actions(0):
            raise games.illegal_action_error(0, action)
        self._course.play(action)
        self.version += 1

    def go_on(self) -> None:
        """The next move that is not the person's, or the next deal."""
        course, step = self._course, len(self._course.actions)
        if course.is_over or self._awaits_person:
            raise Conflict("The game is over." if course.is_over else "It is your turn.")
        if course.mover is None:
            course.deal_on()
        elif step < len(self._known):
            course.play(self._known[step])
        else:
            bot, games = self._bots[course.mover], course.games
            with _failure_of(bot):
                action = int(bot.choose(games, games.rows, games.bots_noise(games.rows))[0])
            course.play(action)
            if course.seat is None:
                self._known.append(action)
        self.version += 1

    def go_to(self, step: int) -> None:
        if self._course.seat is not None:
            raise Forbidden("A game that you play cannot be wound back.")
        if not 0 <= step <= len(self._known):
            raise CardzooError(f"the step must be from 0 to {len(self._known):,}")
        self._course.go_to(self._known[:step])
        self.version += 1

    def hint(self, agent: Agent) -> Json:
        course = self._course
        if course.mover is None or course.seat not in (None, course.mover):
            raise Conflict("There is no move of yours to give a hint on.")
        agent.check(course.spec)
        with _failure_of(agent):
            advice = advice_in(course.games, 0, agent)
        merit, clicks = advice.estimates or advice.probabilities, self._clicks()
        options = [
            {
                "move": with_signs(course.games.action_name(action)),
                "clicks": clicks[action][0],
                "estimate": advice.estimates.get(action),
                "probability": advice.probabilities.get(action),
            }
            for action in sorted(merit, key=lambda action: (action != advice.action, -merit[action]))
        ]
        move = with_signs(course.games.action_name(advice.action))
        return {"move": move, "clicks": clicks[advice.action][0], "options": options}

    def record(self) -> Episode:
        course = self._course
        if not course.is_over:
            raise Forbidden("A record tells every card, so it can be had only when the game is over.")
        totals = tuple(course.games.position(0)["totals"])
        names = tuple(IN_RECORDS if seat == course.seat else name for seat, name in enumerate(course.names))
        return Episode(course.spec, course.seed, course.episode, names, tuple(course.actions), totals)

    def shown(self) -> Json:
        """All that the page gets. Until the episode is over, it comes from the person's view alone."""
        course = self._course
        scene = course.scene(reveal=course.is_over)
        if self._awaits_person:
            scene = replace(scene, status=f"Your turn: {scene.task}")
        clicks = self._clicks() if self._awaits_person else {}
        return {
            "version": self.version,
            "game": course.spec.game.name,
            "watching": course.seat is None,
            "is_record": not self._bots,
            "step": len(course.actions),
            "steps": max(len(self._known), len(course.actions)),
            "waits_for": self._waits_for(),
            "moves": [{"action": action, "clicks": way} for action, ways in clicks.items() for way in ways],
            "log": list(course.log),
            "scene": _scene(scene),
        }

    def _waits_for(self) -> str | None:
        if self._course.mover is None:
            return None if self.is_over else "deal"
        return "you" if self._awaits_person else "bot"

    def _clicks(self) -> dict[int, list[Clicks]]:
        games = self._course.games
        view = games.position(0, self._course.mover)
        return zones_of(games.spec.game).clicks(view, games.legal_actions(0), games.spec)


@contextmanager
def _failure_of(agent: Agent) -> Iterator[None]:
    """The cause can name the bot's cards, so it goes to the terminal and not to the page."""
    try:
        yield
    except CardzooError as error:
        if isinstance(error, BotError):
            error.save_position()
        print(error, file=sys.stderr)
        raise InternalServerError(f"{agent.name} failed to move. The terminal says why.") from None


def _scene(scene: Scene) -> Json:
    return vars(scene) | {
        "panels": [vars(panel) | {"zones": list(map(_zone, panel.zones))} for panel in scene.panels],
        "centre": [list(map(_zone, group)) for group in scene.centre],
    }


def _zone(zone: Zone) -> Json:
    spots = [
        {"face": spot.face, "picture": FACES.index(spot.face), "key": spot.key, "tinted": spot.is_tinted}
        for spot in zone.spots
    ]
    return {
        "caption": zone.caption,
        "step": zone.step,
        "columns": zone.columns,
        "is_hand": zone.step == IN_HAND,
        "is_stack": len(spots) == 1 and (zone.count or 0) > 1,
        "spots": spots,
    }
