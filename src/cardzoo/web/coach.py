"""Hints during a deal, and the review after it."""

from collections.abc import Sequence

from cardzoo.agents.base import Agent
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.naming import PERSON
from cardzoo.records.episodes import Episode
from cardzoo.reviews.advice import advice_in
from cardzoo.reviews.mistakes import Mistake
from cardzoo.reviews.review import review
from cardzoo.support.errors import CardzooError
from cardzoo.web.jobs import Job
from cardzoo.web.offers import Json, Offer, scene_json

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
    """

    def __init__(self, episode: Episode, names: Sequence[str], steps: range) -> None:
        self._episode, self._names, self._steps = episode, names, steps
        self._done, self._is_wanted = 0.0, True
        self.job = Job(self._find_mistakes)

    def shown(self) -> Json:
        """The share that is done, and at last the mistakes."""
        return {"done": 1, "mistakes": self.job.result()} if self.job.wait(0) else {"done": self._done}

    def stop(self) -> None:
        self._is_wanted = False

    def _note_progress(self, done: int, total: int) -> None:
        if not self._is_wanted:
            raise CardzooError("the game was closed during its review")
        self._done = done / max(total, 1)

    def _find_mistakes(self) -> list[Json]:
        found = review(self._episode, IN_RECORDS, steps=self._steps, progress=self._note_progress)
        return list(map(self._with_its_table, found.mistakes[:MOST_MISTAKES]))

    def _with_its_table(self, mistake: Mistake) -> Json:
        episode = self._episode
        names = [PERSON if seat == mistake.seat else name for seat, name in enumerate(self._names)]
        course = Course(episode.spec, episode.seed, episode.episode, mistake.seat, names)
        course.go_to(episode.actions[: mistake.step])
        course.deal_on()
        offer = Offer(course)
        return {
            "step": mistake.step,
            "played": offer.move(mistake.action),
            "better": offer.move(mistake.better),
            "cost": mistake.cost,
            "cost_ci": mistake.cost_ci,
            "scene": scene_json(course.scene()),
        }
