"""Any game as a Gymnasium env: one seat against bots."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from cardzoo.envs import common
from cardzoo.envs.core.records import Array
from cardzoo.envs.one_seat import OneSeat

_FRESH, _STEPPED = np.array([True]), np.array([False])


class OneSeatEnv(common.GameEnv, gymnasium.Env[Array, Any]):
    """One seat of a card game against bots. `gymnasium.make("cardzoo/Six-v0")` makes one."""

    metadata = common.RENDERING.copy()

    def __init__(self, engine: OneSeat, render_mode: str | None = None, show_all_cards: bool = False) -> None:
        self._engine, self._games = engine, engine.games
        self._started = False
        self.render_mode = common.checked_render_mode(render_mode)
        self.show_all_cards = show_all_cards
        self.observation_space = common.box(self.observation_layout)
        self.action_space = spaces.Discrete(self._games.spec.game.rules.NUM_ACTIONS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Starts an episode as the AEC env does, and lets the bots play up to the learner's first move.

        In a resumed position the learner takes the seat that is to play.
        """
        resumed = self._games.reset_alone(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._engine.sit_down(self._games.rows, at_move=resumed)
        self._started = True
        report = self._engine.report(_FRESH)
        if self.render_mode == "human":
            self.render()
        return report.observations[0], report.info(0)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Plays the action and the bots' replies. The reward is all that the seat was paid meanwhile."""
        self._seat()
        forfeited = self._engine.step(np.array([self._games.checked_action(action)], np.int64))
        report = self._engine.report(_STEPPED, forfeited)
        if self.render_mode == "human":
            self.render()
        return report.observations[0], report.rewards.item(), report.done.item(), False, report.info(0)

    def action_masks(self) -> Array:
        """1 for each legal action and 0 for the others, as MaskablePPO asks for them."""
        self._seat()
        mask: Array = self._games.observe(self._games.rows, self._engine.seats)[1][0]
        return mask

    def position(self) -> dict[str, Any]:
        """Everything, hidden cards too, as a JSON-ready dict that `reset` can resume."""
        self._seat()
        return self._games.position(0)

    def view(self) -> dict[str, Any]:
        """The position as the learner sees it."""
        return self._games.position(0, self._seat())

    def render(self) -> Any:
        """The table as the learner sees it."""
        return self._render(0, self._seat(), self.render_mode)

    def _repr_png_(self) -> Any:
        """The picture that a notebook shows."""
        return self._png(self._seat()) if self._started else None

    def _seat(self) -> int:
        if not self._started:
            raise ResetNeeded("Call env.reset() first.")
        return int(self._engine.seats[0])
