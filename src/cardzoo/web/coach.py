"""Hints during a deal, and the review after it."""

import re
from collections.abc import Callable
from contextlib import suppress

import msgspec

from cardzoo.agents.base import Agent
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.naming import PERSON, capitalised
from cardzoo.records.episodes import Episode
from cardzoo.reviews.advice import advice_in
from cardzoo.reviews.review import review
from cardzoo.support.errors import CardzooError
from cardzoo.web.jobs import Job
from cardzoo.web.kept import Finding, Findings
from cardzoo.web.offers import Json, Offer, log_json, scene_json

IN_RECORDS = "human"  # the person's name there
MOST_MISTAKES = 5


def hint(course: Course, agent: Agent) -> Json:
    """The agent's move, and all that it has figures for, best first."""
    advice, offer = advice_in(course.games, 0, agent), Offer(course)
    options = [
        offer.move(action)
        | {
            "estimate": advice.estimates.get(action),
            "error": advice.errors.get(action),
            "probability": advice.probabilities.get(action),
        }
        for action in advice.ranked
        if action in advice.estimates | advice.probabilities
    ]
    return offer.move(advice.action) | {"options": options}


class DealReview:
    """The person's worst decisions in the `steps` of one deal. Its `job` starts at once.

    The deal must be finished, since a cost depends on the cards that the others held.

    Args:
        seatings: The course's.
        earlier: What an earlier review of the deal found.
        keep: Is given what a new one finds.
    """

    def __init__(
        self,
        episode: Episode,
        seatings: dict[int, tuple[str, ...]],
        steps: range,
        earlier: Findings | None,
        keep: Callable[[Findings], None],
    ) -> None:
        self._episode, self._seatings, self._steps, self._keep = episode, seatings, steps, keep
        self._done, self._is_wanted = 0.0, True
        self.job = Job(lambda: self._report(earlier))

    def shown(self) -> Json:
        """The share that is done, and at last the judge and the mistakes."""
        return {"done": 1} | self.job.result() if self.job.wait(0) else {"done": self._done}

    def stop(self) -> None:
        self._is_wanted = False

    def _note_progress(self, done: int, total: int) -> None:
        if not self._is_wanted:
            raise CardzooError("the game was closed during its review")
        self._done = done / max(total, 1)

    def _report(self, earlier: Findings | None) -> Json:
        if earlier:
            with suppress(KeyError):  # damaged findings are found anew
                return self._with_tables(earlier)
        found = review(self._episode, IN_RECORDS, steps=self._steps, progress=self._note_progress)
        worst = msgspec.convert(found.mistakes[:MOST_MISTAKES], list[Finding], from_attributes=True)
        self._keep(findings := Findings(found.judge, worst))
        return self._with_tables(findings)

    def _with_tables(self, findings: Findings) -> Json:
        judge = re.sub(r"-v\d+$", "", findings.judge)
        return {"judge": judge, "mistakes": list(map(self._with_its_table, findings.mistakes))}

    def _with_its_table(self, mistake: Finding) -> Json:
        episode, seat = self._episode, mistake.seat
        if mistake.step not in self._steps or episode.agents[seat : seat + 1] != (IN_RECORDS,):
            raise KeyError(mistake.step)
        course = Course(episode.spec, episode.seed, episode.episode, seat, self._seatings[0])
        course.seatings = {
            step: (*names[:seat], PERSON, *names[seat + 1 :]) for step, names in self._seatings.items()
        }
        course.go_to(episode.actions[: mistake.step])
        course.deal_on()
        offer, scene = Offer(course), course.scene()
        return log_json(course) | {
            "stage": capitalised(scene.stage or f"your turn {course.turn}"),
            "played": offer.move(episode.actions[mistake.step]),
            "better": offer.move(mistake.better),
            "cost": mistake.cost,
            "cost_ci": mistake.cost_ci,
            "scene": scene_json(scene),
        }
