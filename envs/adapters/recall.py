"""All that each seat has seen of one game, in order: what makes an information state."""

import copy
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from cardzoo.envs.adapters.simulator import Simulator
from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD
from cardzoo.envs.core.history import COLUMNS, DEALT
from cardzoo.envs.core.positions import CommonKeys
from cardzoo.envs.jit.structs import Array

SEEN_ALONE = DEALT - 1  # as a row's action: its card came to the seat, unseen by the others


class Recall:
    """Follows a game on a copy of its own, but only when it is asked, so that rollouts pay nothing.

    A seat's rows are those of the public history, with rows between them for its own cards. With
    `keeps_views`, its text also holds each change in its view. That is long, but forgets nothing.
    """

    def __init__(self, sim: Simulator, keeps_views: bool) -> None:
        self._sim, self._players = copy.copy(sim), len(sim.view(0, 0)["totals"])
        self._actions: tuple[int, ...] = ()
        self._texts, self._rows = [""] * self._players, [b""] * self._players
        self._deal, self._logged = -1, 0
        self._keeps_views = keeps_views
        self._views: list[dict[str, Any]] = [{}] * self._players
        self._take_note()

    def follow(self, action: int) -> None:
        self._actions += (action,)

    def text(self, seat: int) -> str:
        """Everything since the game's start."""
        self._catch_up()
        return self._texts[seat]

    def rows(self, seat: int) -> Array:
        """This deal so far."""
        self._catch_up()
        return np.frombuffer(self._rows[seat], np.int16).reshape(-1, COLUMNS)

    def in_world(self, world: Simulator, seat: int) -> "Recall":
        """In a game that was resampled for the seat, the others recall public moves and their new cards."""
        self._catch_up()
        twin = Recall(world, self._keeps_views)
        twin._texts[seat], twin._rows[seat] = self._texts[seat], self._rows[seat]
        return twin

    def _catch_up(self) -> None:
        for action in self._actions:
            # The history leaves out a deal's last move, since the next deal starts at once.
            self._texts[self._sim.seats[0]] += f"[{action}] "
            self._sim.step([action])
            self._take_note()
        self._actions = ()

    def _take_note(self) -> None:
        views = [self._sim.view(0, seat) for seat in range(self._players)]
        if views[0]["deals_done"] != self._deal and (views[0]["to_play"] is not None or self._deal < 0):
            self._start_deal(views[0])
        (history,) = self._sim.history
        public, self._logged = history[self._logged :].tolist(), len(history)
        for row in public:
            row[0] = (row[0] + (views[0]["to_play"] or 0)) % self._players
        for seat, view in enumerate(views):
            own = tuple(_seen_alone(view, views[seat - 1]))
            rows = public + [[seat, SEEN_ALONE, card, NO_CARD] for card in _new(own, self._own[seat])]
            self._own[seat] = own
            self._rows[seat] += np.array(rows, np.int16).tobytes()
            self._texts[seat] += "".join(map(_written, rows))
            if self._keeps_views:
                self._texts[seat] += _changes(self._views[seat], view)
        self._views = views

    def _start_deal(self, view: dict[str, Any]) -> None:
        self._deal, self._logged = view["deals_done"], 0
        self._own: list[tuple[int, ...]] = [()] * self._players
        self._rows = [b""] * self._players
        self._texts = [f"{text}\ndeal {self._deal} at {view['totals']}: " for text in self._texts]

    def __deepcopy__(self, memo: object) -> "Recall":
        twin = copy.copy(self)
        for name in ("_sim", "_texts", "_rows", "_own"):
            setattr(twin, name, copy.copy(getattr(self, name)))
        return twin


def _seen_alone(mine: Any, theirs: Any) -> Iterator[int]:
    """The cards of one view that lie where another view has null."""
    if theirs is None and isinstance(mine, str) and mine in CARD_NAMES:
        yield CARD_NAMES.index(mine)
    elif mine != theirs and isinstance(mine, dict) and isinstance(theirs, dict):
        yield from _seen_alone(list(mine.values()), list(theirs.values()))
    elif mine != theirs and isinstance(mine, list) and isinstance(theirs, list):
        for pair in zip(mine, theirs, strict=False):
            yield from _seen_alone(*pair)


def _changes(before: dict[str, Any], view: dict[str, Any]) -> str:
    changed = [
        key for key in view if key not in CommonKeys.__dataclass_fields__ and view[key] != before.get(key)
    ]
    return "".join(f"{key}={json.dumps(view[key], separators=(',', ':'))} " for key in changed)


def _new(cards: tuple[int, ...], before: tuple[int, ...]) -> list[int]:
    new = list(cards)
    for card in before:
        if card in new:
            new.remove(card)
    return new


def _written(row: list[int]) -> str:
    seat, action, *cards = row
    what = {SEEN_ALONE: "got", DEALT: "dealt"}.get(action, action)
    return ":".join([str(seat), str(what), *(CARD_NAMES[card] for card in cards if card != NO_CARD)]) + " "
