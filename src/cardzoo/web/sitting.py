"""One game in the browser: a person against bots, bots alone, or a record."""

import copy
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from werkzeug.exceptions import Conflict, Forbidden, InternalServerError

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.user import UsersAgent
from cardzoo.agents.failure import BotError
from cardzoo.envs.engine import Engine
from cardzoo.envs.render.course import Course
from cardzoo.records.episodes import Episode
from cardzoo.support.errors import CardzooError
from cardzoo.web.coach import IN_RECORDS, DealReview, hint
from cardzoo.web.jobs import Job
from cardzoo.web.offers import Json, Offer, scene_json

T = TypeVar("T")

OVERDUE_SECONDS = 5  # a bot that has thought for so long may be hanging
MOVED_ON = "The game has moved on since, by an earlier click or in another tab."


class Sitting:
    """A person plays the course's seat, if it has one. Each other move is the next known one, or a bot's.

    Agents work on copies of the game, as jobs. So nobody holds `lock` while they think, and one that fails
    or is given up on leaves no trace.

    Attributes:
        version: Counts the changes. A request must name the version that it answers.
    """

    def __init__(self, course: Course, bots: Sequence[Agent]) -> None:
        self._course, self._bots, self._known = course, list(bots), list(course.actions)
        self.spec, self.lock = course.spec, threading.Lock()
        self.version = 0
        self.last_used = time.monotonic()
        names = [bot.name for bot in bots] or course.names
        self._recorded_names = [
            IN_RECORDS if seat == course.seat else name for seat, name in enumerate(names)
        ]
        self._to_take_back = 0  # so many of the person's last actions
        self._furthest: Engine | None = None  # while wound back: the latest game, with the bots' memory
        self._thought: Job[tuple[Engine, int]] | None = None
        self._hint: Job[Json] | None = None
        self._reviews: dict[int, DealReview] = {}
        self._bot_failed = False
        self._known_deal_starts = course.deal_starts

    @property
    def is_over(self) -> bool:
        return self._course.is_over

    @property
    def waits_for(self) -> str | None:
        course = self._course
        if course.mover is None:
            return None if course.is_over else "deal"
        if course.mover == course.seat:
            return "you"
        return "bot" if self._bots or len(course.actions) < len(self._known) else None

    def move(self, action: int) -> None:
        """The person's move."""
        course, games = self._course, self._course.games
        if self.waits_for != "you":
            raise Conflict("It is not your turn.")
        if games.checked_action(action) not in games.legal_actions(0):
            raise games.illegal_action_error(0, action)
        course.play(action)
        is_unfinished = self.waits_for == "you" and Offer(course).may_take_back
        self._to_take_back = self._to_take_back + 1 if is_unfinished else 0
        self._changed()

    def take_back(self) -> None:
        if not self._to_take_back:
            raise Conflict("There is no unfinished move to take back.")
        self._to_take_back -= 1
        self._course.go_to(self._course.actions[:-1])
        self._course.deal_on()
        self._changed()

    def think(self) -> Job[Any] | None:
        """Starts or finds the bot's work on the next move, if that needs any. `go_on` must wait for it."""
        course = self._course
        if self.waits_for in ("you", None):
            raise Conflict("It is your turn." if self.waits_for else "The game is over.")
        if course.mover is not None and len(course.actions) >= len(self._known) and not self._thought:
            bot, games = self._bots[course.mover], copy.deepcopy(self._furthest or course.games)
            self._thought = _job_of(
                course.names[course.mover],
                bot,
                lambda: (games, int(bot.choose(games, games.rows, games.bots_noise(games.rows))[0])),
            )
        return self._thought

    def go_on(self) -> None:
        """The next move that is not the person's, or the next deal."""
        course, thought = self._course, self._thought
        if course.mover is None:
            course.deal_on()
        elif thought is None:
            course.play(self._known[len(course.actions)])
        else:
            self._thought, self._bot_failed = None, True
            course.games, action = thought.result()
            self._furthest = None
            course.play(action)
            if course.seat is None:
                self._known.append(action)
        self._changed()

    def go_to(self, step: int, past_count: bool) -> None:
        """Where a deal has just ended, its count is shown, or with `past_count` the next deal."""
        course = self._course
        if course.seat is not None:
            raise Forbidden("A game that you play cannot be wound back.")
        if not 0 <= step <= len(self._known):
            raise CardzooError(f"the step must be from 0 to {len(self._known):,}")
        if self._bots and self._furthest is None:
            self._furthest, self._known_deal_starts = copy.deepcopy(course.games), course.deal_starts
        course.go_to(self._known[:step])
        if past_count:
            course.deal_on()
        self._changed()

    def stuck_bot(self) -> str | None:
        """The name of the bot that is to move, if it has failed or is overdue."""
        is_overdue = self._thought is not None and self._thought.seconds >= OVERDUE_SECONDS
        mover = self._course.mover
        return self._course.names[mover] if mover is not None and (self._bot_failed or is_overdue) else None

    def replace_bot(self, old_name: str, name: str, bot: Agent) -> None:
        """Gives `bot` all the seats of the old one."""
        bot.check(self.spec)
        names = list(self._course.names)
        for seat, each in enumerate(self._course.names):
            if each == old_name and seat != self._course.seat:
                self._recorded_names[seat] += f", then {bot.name}" * (name != old_name)
                names[seat], self._bots[seat] = name, bot
        self._course.seatings[len(self._course.actions)] = tuple(names)
        self._changed()

    def hint(self, name: str, agent: Agent) -> Job[Json]:
        course = copy.deepcopy(self._course)
        if course.mover is None or course.seat not in (None, course.mover):
            raise Conflict("There is no move of yours to give a hint on.")
        agent.check(course.spec)
        if self._hint:
            self._hint.stop()
        self._hint = _job_of(name, agent, lambda: hint(course, agent))
        return self._hint

    def review(self, deal: int) -> DealReview:
        """Starts or finds the review of a finished deal, counted from 1."""
        course = self._course
        if deal not in self._reviews:
            if IN_RECORDS not in self._recorded_names or not 1 <= deal <= course.deals_done:
                raise CardzooError("only a deal that a person has played to its end can be reviewed")
            start, end = [*course.deal_starts, len(course.actions)][deal - 1 : deal + 1]
            self._reviews[deal] = DealReview(self._episode(), course.names, range(start, end))
        return self._reviews[deal]

    def record(self) -> Episode:
        if self.waits_for and not self.stuck_bot():
            raise Forbidden("A record tells every card, so it can be had only when the game is over.")
        return self._episode()

    def close(self) -> None:
        for review in self._reviews.values():
            review.stop()
        self._changed()

    def shown(self) -> Json:
        """All that the page gets. Until the episode is over, it comes from the person's view alone."""
        course = self._course
        offer = Offer(course) if self.waits_for == "you" else None
        return {
            "version": self.version,
            "game": course.spec.game.name,
            "options": course.spec.options_dict(),
            "watching": course.seat is None,
            "is_record": not self._bots,
            "names": course.names,
            "step": len(course.actions),
            "steps": max(len(self._known), len(course.actions)),
            "deal_starts": max(self._known_deal_starts, course.deal_starts, key=len),
            "waits_for": self.waits_for,
            "moves": offer.moves() if offer else [],
            "reasons": offer.reasons() if offer else {},
            "may_take_back": bool(self._to_take_back),
            "to_review": course.deals_done
            if course.finished_deal and IN_RECORDS in self._recorded_names
            else None,
            "log": list(course.log),
            "scene": scene_json(course.scene(reveal=course.is_over)),
        }

    def summary(self) -> Json:
        """A line for the list of games."""
        course = self._course
        scene = course.scene()
        return {
            "title": scene.title + " · a record" * (not self._bots),
            "players": list(dict.fromkeys(course.names)),
            "status": scene.status.partition(": ")[0] if self.waits_for else scene.status,
            "is_over": not self.waits_for,
        }

    def _episode(self) -> Episode:
        course = self._course
        totals = tuple(course.games.position(0)["totals"]) if course.is_over else None
        names, actions = tuple(self._recorded_names), tuple(course.actions)
        return Episode(course.spec, course.seed, course.episode, names, actions, totals)

    def _changed(self) -> None:
        """Whatever the agents were working on is out of date."""
        for job in (self._thought, self._hint):
            if job:
                job.stop()
        self._thought = self._hint = None
        self._bot_failed = False
        self.version += 1


def _job_of(name: str, agent: Agent, work: Callable[[], T]) -> Job[T]:
    """The cause of an agent's failure can name its cards, so it goes to the terminal and not to the page."""

    def discreetly() -> T:
        try:
            return work()
        except CardzooError as error:
            if isinstance(error, BotError):
                error.save_position()
            print(error, file=sys.stderr)
            raise InternalServerError(f"{name} failed to move. The terminal says why.") from None

    return Job(discreetly, interrupt=isinstance(agent, UsersAgent))
