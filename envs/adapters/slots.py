"""What the vector env and the VecEnv share: the members of a single env, for all slots at once."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.one_seat import OneSeat
from cardzoo.envs.adapters.opponents import ROLES
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

# The methods whose result has a part for each slot.
BY_SLOT = ("action_masks", "history", "state", "action_features")


class Slots(common.GameEnv):
    """Many games, each seen from the learner's seat."""

    def __init__(
        self, one_seat: OneSeat, render_mode: str | None, show_all_cards: bool, history: int
    ) -> None:
        self._one_seat, self._games, self._history = one_seat, one_seat.games, history
        self.render_mode = common.checked_render_mode(render_mode)
        self.show_all_cards = show_all_cards

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        """The space of one row of `state()`."""
        return common.box(self.state_layout)

    @property
    def opponent(self) -> Any:
        """Each slot's opponent, as it was given. Set it to have others take over at once."""
        return tuple(self._one_seat.lineup.given("opponent"))

    @opponent.setter
    def opponent(self, agents: Any) -> None:
        self._set("opponent", agents, self._games.rows)

    @property
    def partner(self) -> Any:
        """The same for the partners. Where one is None, the opponent holds that seat too."""
        return tuple(self._one_seat.lineup.given("partner"))

    @partner.setter
    def partner(self, agents: Any) -> None:
        self._set("partner", agents, self._games.rows)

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

    def _require_reset(self) -> None:
        raise NotImplementedError
