"""Hints during a deal, and the review after it."""

from cardzoo.agents.base import Agent
from cardzoo.arena.advice import advice_in
from cardzoo.table.course import Course
from cardzoo.table.offers import Json, Offer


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
