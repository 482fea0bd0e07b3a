"""The table of a game that describes none: its view's cards as they come, and a button for each move."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cardzoo.envs.core import actions_only
from cardzoo.envs.core.cards import CARD_NAMES
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.positions import CommonKeys
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import MAX_PLAYERS
from cardzoo.envs.core.zones import BUTTON, Area, Clicks, View, Zoning, fan
from cardzoo.envs.render.naming import capitalised, with_signs
from cardzoo.support.errors import CardzooError


@dataclass
class PlainZones:
    game: Game

    def __post_init__(self) -> None:
        self.TITLE = _label(self.game.name)

    @property
    def TABLES(self) -> dict[str, dict[str, int]]:  # noqa: N802
        tables = {}
        for players in range(2, MAX_PLAYERS + 1):
            with suppress(CardzooError):
                Spec.of(self.game, {"players": players})
                tables[f"{players} players"] = {"players": players}
        return tables

    def lay_out(self, view: View, legal: list[int], spec: Spec) -> Zoning:
        seats, centre, others = [Area([]) for _ in range(spec.players)], [], []
        for key, value in view.items():
            if key in CommonKeys.__dataclass_fields__:
                continue
            if _is_pile(value):
                centre.append(fan(_label(key), value))
            elif isinstance(value, list) and len(value) == spec.players and all(map(_is_pile, value)):
                for area, cards in zip(seats, value, strict=True):
                    area.zones.append(fan(_label(key), cards))
            else:
                others.append(with_signs(f"{key.replace('_', ' ')}: {json.dumps(value)}"))
        return Zoning(seats, [centre], "choose a move", house_rules=others)

    def clicks(self, view: View, legal: list[int], spec: Spec) -> dict[int, list[Clicks]]:
        labels = {action: capitalised(with_signs(self.game.rules.action_name(action))) for action in legal}
        are_distinct = len(set(labels.values())) == len(labels)
        return {
            action: [(BUTTON + (label if are_distinct else f"{label} ({action})"),)]
            for action, label in labels.items()
        }

    def narrate(self, before: View, action: int, after: View) -> str:
        # A game with a history of its own may keep a move secret.
        is_public = self.game.history is actions_only
        return f"chose to {self.game.rules.action_name(action)}" if is_public else "moved"

    def count(self, view: View, spec: Spec) -> list[str]:
        return ["this deal"] * spec.players


def _is_pile(value: Any) -> bool:
    return isinstance(value, list) and all(card is None or card in CARD_NAMES for card in value)


def _label(key: str) -> str:
    return capitalised(key.replace("_", " "))
