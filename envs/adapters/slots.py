"""What the one-seat envs share, and the members of a single env for all slots at once."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.one_seat import OneSeat
from cardzoo.envs.adapters.opponents import ROLES
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

# The methods whose result has a part for each slot.
BY_SLOT = ("action_masks", "history", "state", "action_features")


class Seated(common.GameEnv):
    """One game or many, each seen from the learner's seat."""

    def __init__(
        self, one_seat: OneSeat, render_mode: str | None, show_all_cards: bool, history: int
    ) -> None:
        self._one_seat, self._games, self._history = one_seat, one_seat.games, history
        self.render_mode = common.checked_render_mode(render_mode)
        self.show_all_cards, self._started = show_all_cards, False

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        """The space of one game's `state()`."""
        return common.box(self.state_layout)

    @property
    def opponent(self) -> Any:
        """The agent in the other seats as it was given, or each slot's. A new one takes over at once."""
        return self._given("opponent")

    @opponent.setter
    def opponent(self, agents: Any) -> None:
        self._one_seat.swap("opponent", agents, self._games.rows)

    @property
    def partner(self) -> Any:
        """The same for the partner's seat. With None, the opponent holds that too."""
        return self._given("partner")

    @partner.setter
    def partner(self, agents: Any) -> None:
        self._one_seat.swap("partner", agents, self._games.rows)

    def _given(self, role: str) -> Any:
        return tuple(self._one_seat.lineup.given(role))

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("Call reset() first.")


class Slots(Seated):
    """Many games."""

    def action_masks(self) -> Array:
        """The legal actions in each game."""
        self._require_reset()
        return self._one_seat.masks()

    def history(self) -> Array:
        """The latest rows of each deal, of shape `(num_envs, history, 4)`, with rows of -1 in front."""
        self._require_reset()
        return self._one_seat.history(self._history)

    def state(self) -> Array:
        """Everything, hidden cards too, for a critic. Each row starts with the learner's observation."""
        self._require_reset()
        return self._one_seat.state()

    def action_features(self) -> Array:
        """A row for each action in `np.nonzero(action_masks())`. Those of a finished game are zero."""
        self._require_reset()
        return self._one_seat.action_features()

    def _by_slot(self, method: str, *args: Any, **kwargs: Any) -> list[Any]:
        whole = getattr(self, method)(*args, **kwargs)
        if method == "action_features":
            return np.split(whole, self.action_masks().sum(axis=1).cumsum()[:-1])
        return list(whole)

    def _set(self, name: str, value: Any, slots: Array) -> None:
        if name in ROLES:
            self._one_seat.swap(name, value, slots)
            return
        if len(np.unique(slots)) < len(self._games.rows):
            raise CardzooError(f"{name} has one value for all slots, so it cannot be set in only some")
        setattr(self, name, common.checked_render_mode(value) if name == "render_mode" else value)

    def _render_all(self) -> list[Any]:
        seats = self._one_seat.seats.tolist()
        return [self._render(row, seat, self.render_mode) for row, seat in enumerate(seats)]
