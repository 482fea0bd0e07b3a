"""An episode as people follow it: each move told in words, and a halt at the end of each deal."""

import copy
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.history import WHOLE_DEAL
from cardzoo.envs.render.naming import Naming
from cardzoo.envs.render.scene import Scene, scene_of, with_count, zones_of

LOG_LINES = 100


class Course:
    """One episode, seen from `seat` or with all cards shown.

    Attributes:
        actions: Those played so far.
        seatings: The seats' names, by the number of actions from which on they hold.
        deal_starts: How many of them came before each deal.
        finished_deal: The deal that the last action ended, until `deal_on` clears it away.
    """

    def __init__(self, spec: Spec, seed: int, episode: int, seat: int | None, names: Sequence[str]) -> None:
        self.spec, self.seed, self.episode, self.seat = spec, seed, episode, seat
        self.seatings = {0: tuple(names)}
        self.games = Engine(spec, 1, seed, history=WHOLE_DEAL)
        self.go_to([])

    @property
    def names(self) -> tuple[str, ...]:
        return self.seatings[max(step for step in self.seatings if step <= len(self.actions))]

    @property
    def naming(self) -> Naming:
        return Naming(self.spec, self.names, self.seat or 0)

    @property
    def is_over(self) -> bool:
        return not self.games.legal_actions(0)

    @property
    def mover(self) -> int | None:
        """The seat that is to play, unless a finished deal is on show."""
        return None if self.finished_deal else int(self.games.tables["to_play"][0])

    @property
    def turn(self) -> int:
        """Which of the mover's turns in this deal it is, counted from 1."""
        turns = itertools.groupby([*self._movers[self.deal_starts[-1] :], self.mover])
        return sum(seat == self.mover for seat, _ in turns)

    def go_to(self, actions: Sequence[int]) -> None:
        """Starts again and plays those actions. Only the last few are told."""
        self.games.start(self.games.rows, np.array([self.episode], np.int64))
        self.finished_deal: Engine | None = None
        self.log: deque[str] = deque(maxlen=LOG_LINES)
        self.actions: list[int] = []
        self._movers: list[int] = []
        self.deal_starts = [0]
        for action in actions[:-LOG_LINES]:
            self._step(action)
        for action in actions[-LOG_LINES:]:
            self.play(action)

    def play(self, action: int) -> None:
        """Plays a legal action."""
        before, naming = self.games.position(0, self.seat), self.naming
        # A match deals again at once, so the end of a deal is seen in a copy that plays no match.
        single = copy.deepcopy(self.games)
        single.tables["match"] = False
        single.step(single.rows, np.array([action], np.int64))
        self._step(action)
        told = zones_of(self.spec.game).narrate(before, action, single.position(0, self.seat))
        self.log.append(naming.say(f"Seat {before['to_play']} {told}"))
        self.finished_deal = None if single.legal_actions(0) else single

    def _step(self, action: int) -> None:
        self._movers.append(int(self.games.tables["to_play"][0]))
        self.games.step(self.games.rows, np.array([action], np.int64))
        self.actions.append(action)
        if self.deals_done == len(self.deal_starts) and not self.is_over:
            self.deal_starts.append(len(self.actions))

    @property
    def deals_done(self) -> int:
        return int(self.games.tables["deals_done"][0])

    def deal_on(self) -> None:
        if not self.is_over:
            self.finished_deal = None

    def scene(self, reveal: bool = False) -> Scene:
        """The table now. `reveal` shows all cards."""
        seat = None if reveal else self.seat
        scene = scene_of(self.finished_deal or self.games, 0, seat, self.naming)
        scene = replace(scene, last_move=self.log[-1] if self.log else "")
        if self.finished_deal is None:
            return scene
        return with_count(scene, self.finished_deal, seat, self.naming, is_last=self.is_over)

    def scenes(self, actions: Sequence[int]) -> Iterator[tuple[Scene, int | None]]:
        """The table before each action, with that action, and at the end of each deal, with None."""
        for action in actions:
            yield self.scene(), action
            self.play(action)
            if self.finished_deal:
                yield self.scene(), None
                self.deal_on()
