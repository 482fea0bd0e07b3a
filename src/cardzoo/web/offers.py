"""Scenes and the moves on offer in them, as the page gets them."""

import itertools
from typing import Any

from cardzoo.envs.core.zones import IN_HAND, Guide, Zone
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.faces import FACES
from cardzoo.envs.render.naming import capitalised
from cardzoo.envs.render.scene import Scene, zones_of

Json = dict[str, Any]


class Offer:
    """What the mover can choose now, and why nothing else. It comes from the mover's view alone."""

    def __init__(self, course: Course) -> None:
        games, zones, self._naming = course.games, zones_of(course.spec.game), course.naming
        view, legal = games.position(0, course.mover), games.legal_actions(0)
        self._clicks = zones.clicks(view, legal, course.spec)
        if hasattr(zones, "guide"):
            self._guide: Guide = zones.guide(view, legal, course.spec)
        else:
            self._guide = Guide({action: games.action_name(action) for action in legal})
        self.may_take_back = self._guide.may_take_back

    def move(self, action: int) -> Json:
        """The action in words, and one way to click it."""
        words = capitalised(self._naming.say(self._guide.moves[action]))
        return {"move": words, "clicks": self._clicks[action][0]}

    def moves(self) -> list[Json]:
        return [
            self.move(action) | {"action": action, "clicks": way}
            for action, ways in self._clicks.items()
            for way in ways
        ]

    def reasons(self) -> dict[str, str]:
        first_clicks = {way[0] for ways in self._clicks.values() for way in ways}
        reasons = self._guide.reasons.items()
        return {key: self._naming.say(reason) for key, reason in reasons if key not in first_clicks}


def log_json(course: Course) -> Json:
    """The latest moves, and the steps at which a deal began or a bot took over."""
    handovers = [
        {"step": step, "text": f"{new} takes over from {old}"}
        for (_, before), (step, after) in itertools.pairwise(sorted(course.seatings.items()))
        for old, new in dict.fromkeys(zip(before, after, strict=True))
        if old != new
    ]
    steps = {"step": len(course.actions), "deal_starts": course.deal_starts}
    return steps | {"log": list(course.log), "handovers": handovers}


def scene_json(scene: Scene) -> Json:
    return vars(scene) | {
        "panels": [vars(panel) | {"zones": list(map(_zone, panel.zones))} for panel in scene.panels],
        "centre": [list(map(_zone, group)) for group in scene.centre],
    }


def _zone(zone: Zone) -> Json:
    spots = [
        vars(spot) | {"picture": FACES.index(spot.face), "tinted": spot.is_tinted} for spot in zone.spots
    ]
    return {
        "caption": zone.caption,
        "step": zone.step,
        "columns": zone.columns,
        "is_hand": zone.step == IN_HAND,
        "is_stack": len(spots) == 1 and (zone.count or 0) > 1,
        "spots": spots,
    }
