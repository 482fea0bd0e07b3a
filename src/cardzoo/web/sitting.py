"""One game in the browser: a person against bots, bots alone, or a record."""

import copy
import threading
from contextlib import suppress
from dataclasses import replace

import msgspec
from werkzeug.exceptions import Conflict, Forbidden

from cardzoo.agents.base import Agent
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.scene import Scene
from cardzoo.records.episodes import Episode
from cardzoo.support.errors import CardzooError
from cardzoo.web.bots import Bots, Decision, job_of
from cardzoo.web.coach import IN_RECORDS, DealReview, hint
from cardzoo.web.jobs import Job
from cardzoo.web.kept import KEPT_FORMAT, Findings, GameFile, Kept, Summary
from cardzoo.web.offers import Json, Offer, log_json, scene_json

OVERDUE_SECONDS = 5  # a bot that has thought for so long may be hanging


class Sitting:
    """A person plays the course's seat, if it has one. Each other move is the next known one, or a bot's.

    A record has no `bots`. Every change is written to `file` at once.

    Attributes:
        version: Counts the changes. A request must name the version that it answers.
        why_not_kept: Why the last change could not be written. The game goes on in memory.
    """

    def __init__(self, course: Course, bots: Bots | None, recorded_names: list[str], file: GameFile) -> None:
        self._course, self._bots, self._recorded_names, self.file = course, bots, recorded_names, file
        self.spec, self.lock = course.spec, threading.Lock()
        self.version, self.why_not_kept = 0, ""
        # Only a game that is watched can be wound back, and so have moves ahead.
        self._known = list(course.actions) if course.seat is None else []
        self._known_deal_starts = course.deal_starts
        self._to_take_back = 0  # so many of the person's last actions
        self._thought: Job[Decision] | None = None
        self._hint: Job[Json] | None = None
        self._reviews: dict[int, DealReview] = {}
        self._findings: dict[int, Findings] = {}
        self._bot_failed = False

    def begin(self) -> None:
        self._course.go_to([])
        self._keep()

    def resume(self, kept: Kept) -> None:
        self.version, self._to_take_back, self._findings = kept.version, kept.to_take_back, kept.reviews
        if kept.step < len(self._known):
            self._course.go_to(self._known[: kept.step])
        if not kept.at_count:
            self._course.deal_on()

    @property
    def waits_for(self) -> str | None:
        course = self._course
        if course.mover is None:
            return None if course.is_over else "deal"
        if course.mover == course.seat:
            return "you"
        return "bot" if self._bots or self._is_wound_back else None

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
        course, step = self._course, len(self._course.actions) - 1
        self._to_take_back -= 1
        course.seatings = {min(since, step): names for since, names in sorted(course.seatings.items())}
        course.go_to(course.actions[:step])
        course.deal_on()
        self._changed()

    def think(self) -> Job[Decision] | None:
        """Starts or finds the bot's work on the next move, if that needs any. `go_on` must wait for it."""
        course = self._course
        if self.waits_for in ("you", None):
            raise Conflict("It is your turn." if self.waits_for else "The game is over.")
        if self._bots and course.mover is not None and not self._is_wound_back and not self._thought:
            self._thought = self._bots.think(course.names[course.mover], course.games, course.mover)
        return self._thought

    def go_on(self) -> None:
        """The next move that is not the person's, or the next deal."""
        course, thought, seat = self._course, self._thought, self._course.mover
        if seat is None:
            course.deal_on()
        elif thought and self._bots:
            self._thought, self._bot_failed = None, True
            decision = thought.result()
            course.play(decision.action)
            if decision.memory.numbers:
                self._bots.memories[seat] = decision.memory
            if not f", then {self._recorded_names[seat]}".endswith(f", then {decision.by}"):
                self._recorded_names[seat] += f", then {decision.by}"
            if course.seat is None:
                self._known.append(decision.action)
        else:
            course.play(self._known[len(course.actions)])
        self._changed()

    def go_to(self, step: int, past_count: bool) -> None:
        """Where a deal has just ended, its count is shown, or with `past_count` the next deal."""
        course = self._course
        if course.seat is not None:
            raise Forbidden("A game that you play cannot be wound back.")
        if not 0 <= step <= len(self._known):
            raise CardzooError(f"the step must be from 0 to {len(self._known):,}")
        self._known_deal_starts = self._deal_starts
        course.go_to(self._known[:step])
        if past_count:
            course.deal_on()
        self._changed()

    def stuck_bot(self) -> str | None:
        """The name of the bot that is to move, if it has failed or is overdue."""
        is_overdue = self._thought is not None and self._thought.seconds >= OVERDUE_SECONDS
        mover = self._course.mover
        return self._course.names[mover] if mover is not None and (self._bot_failed or is_overdue) else None

    def absent_bot(self) -> str | None:
        """The name of a bot that has still to play, and that this server does not offer."""
        if not self._bots or self._course.is_over or self._is_wound_back:
            return None
        names = (name for seat, name in enumerate(self._course.names) if seat != self._course.seat)
        return next((name for name in names if not self._bots.is_on_offer(name)), None)

    def replace_bot(self, old_name: str, name: str) -> None:
        """Gives all the seats of the old bot to that one, which starts without a memory."""
        course, names = self._course, list(self._course.names)
        for seat, each in enumerate(course.names):
            if self._bots and each == old_name and seat != course.seat:
                names[seat] = name
                self._bots.memories.pop(seat, None)
        course.seatings[len(course.actions)] = tuple(names)
        self._changed()

    def hint(self, name: str, agent: Agent) -> Job[Json]:
        course = copy.deepcopy(self._course)
        if course.mover is None or course.seat not in (None, course.mover):
            raise Conflict("There is no move of yours to give a hint on.")
        agent.check(course.spec)
        if self._bots and name == course.names[course.mover] and not self._is_wound_back:
            self._bots.remind(agent, course.games, course.mover)
        if self._hint:
            self._hint.stop()
        self._hint = job_of(name, agent, lambda: hint(course, agent))
        return self._hint

    def review(self, deal: int) -> DealReview:
        """Starts or finds the review of a finished deal, counted from 1."""
        course = self._course

        def keep(findings: Findings) -> None:
            with self.lock, suppress(Conflict):
                self._findings[deal] = findings
                self._keep()

        if deal not in self._reviews:
            if not 1 <= deal <= self._deals_to_review:
                raise CardzooError("only a deal that a person has played to its end can be reviewed")
            steps = range(*[*course.deal_starts, len(course.actions)][deal - 1 : deal + 1])
            episode, seatings = self._episode(course.actions), dict(course.seatings)
            self._reviews[deal] = DealReview(episode, seatings, steps, self._findings.get(deal), keep)
        return self._reviews[deal]

    def record(self) -> Episode:
        if self.waits_for and not self.stuck_bot():
            raise Forbidden("A record tells every card, so it can be had only when the game is over.")
        return self._episode(self._course.actions)

    def close(self) -> None:
        for review in self._reviews.values():
            review.stop()
        self._stop_agents()

    def shown(self) -> Json:
        """All that the page gets. Until the episode is over, it comes from the person's view alone."""
        course = self._course
        offer = Offer(course) if self.waits_for == "you" else None
        return log_json(course) | {
            "version": self.version,
            "game": course.spec.game.name,
            "options": course.spec.options_dict(),
            "watching": course.seat is None,
            "is_record": not self._bots,
            "names": course.names,
            "absent_bot": self.absent_bot(),
            "why_not_kept": self.why_not_kept,
            "steps": len(self._all_actions),
            "deal_starts": self._deal_starts,
            "waits_for": self.waits_for,
            "moves": offer.moves() if offer else [],
            "reasons": offer.reasons() if offer else {},
            "may_take_back": bool(self._to_take_back),
            "deals_to_review": self._deals_to_review,
            "to_review": (course.finished_deal and self._deals_to_review) or None,
            "scene": scene_json(self._scene(reveal=course.is_over)),
        }

    def summary(self) -> Summary:
        scene, seatings = self._scene(), sorted(self._course.seatings.items())
        return Summary(
            title=scene.title + " · a record" * (not self._bots),
            players=list(dict.fromkeys(name for _, names in seatings for name in names)),
            status=scene.status.partition(": ")[0] if self.waits_for else scene.status,
            is_over=not self.waits_for,
        )

    @property
    def _is_wound_back(self) -> bool:
        return len(self._course.actions) < len(self._known)

    @property
    def _all_actions(self) -> list[int]:
        return self._known or self._course.actions

    @property
    def _deal_starts(self) -> list[int]:
        return max(self._known_deal_starts, self._course.deal_starts, key=len)

    @property
    def _deals_to_review(self) -> int:
        return self._course.deals_done if IN_RECORDS in self._recorded_names else 0

    def _scene(self, reveal: bool = False) -> Scene:
        scene = self._course.scene(reveal)
        if self.waits_for or self._course.is_over:
            return scene
        return replace(scene, status="The record breaks off here, before the end of its game")

    def _episode(self, actions: list[int]) -> Episode:
        course = self._course
        totals = tuple(course.games.position(0)["totals"]) if course.is_over else None
        names = tuple(self._recorded_names)
        return Episode(course.spec, course.seed, course.episode, names, tuple(actions), totals)

    def _stop_agents(self) -> None:
        for job in (self._thought, self._hint):
            if job:
                job.stop()
        self._thought = self._hint = None
        self._bot_failed = False

    def _changed(self) -> None:
        self._stop_agents()  # whatever they were working on is out of date
        self.version += 1
        self._keep()

    def _keep(self) -> None:
        course = self._course
        kept = Kept(
            format=KEPT_FORMAT,
            env_id=self.spec.game.env_id,
            summary=self.summary(),
            record=msgspec.Raw(self._episode(self._all_actions).to_json()),
            is_record=not self._bots,
            seat=course.seat,
            seatings=course.seatings,
            step=len(course.actions),
            at_count=course.finished_deal is not None,
            to_take_back=self._to_take_back,
            version=self.version,
            memories=self._bots.memories if self._bots else {},
            reviews=self._findings,
        )
        try:
            self.file.write(kept)
            self.why_not_kept = ""
        except CardzooError as error:
            self.why_not_kept = str(error)
