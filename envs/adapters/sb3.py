"""Any game as a natively batched Stable-Baselines3 VecEnv."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import Wrapper, spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.one_seat import OneSeat
from cardzoo.envs.adapters.opponents import ROLES
from cardzoo.envs.adapters.simulator import checked_rows
from cardzoo.envs.adapters.slots import BY_SLOT, Slots
from cardzoo.envs.jit.structs import Array


class OneSeatVecEnv(Slots, VecEnv):
    """One seat in each of many games. `cardzoo.make_sb3_env` makes one.

    Only the step that ends an episode has an info: the Gymnasium env's, `terminal_observation`, and
    `episode` as a `Monitor` gives it.
    """

    def __init__(
        self,
        one_seat: OneSeat,
        render_mode: str | None = None,
        show_all_cards: bool = False,
        history: int = 0,
    ) -> None:
        Slots.__init__(self, one_seat, render_mode, show_all_cards, history)
        actions: spaces.Space[Any] = spaces.Discrete(self._games.spec.game.rules.NUM_ACTIONS)
        VecEnv.__init__(self, len(self._games.rows), common.box(self.observation_layout), actions)
        self.metadata = common.RENDERING.copy()
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._made_at = time.time()

    def reset(self) -> Array:
        given = self._options
        self._reset_options()
        for options in given:
            common.checked_reset_options(options, ())
        # Stable-Baselines3 hands each slot its own seed, but the first decides them all.
        if self._seeds[0] is not None:
            self._one_seat.reseed(self._seeds[0], self._games.rows)
        self._reset_seeds()
        return self._restart(self._games.rows)

    def step_async(self, actions: Array) -> None:
        self._actions = self._games.checked_actions(actions)

    def step_wait(self) -> VecEnvStepReturn:
        self._require_reset()
        forfeited = self._one_seat.step(self._actions)
        report = self._one_seat.report(np.zeros(self.num_envs, np.bool_), forfeited)
        self._returns += report.rewards
        self._lengths += 1
        observations = report.observations
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        finished, seconds = np.flatnonzero(report.done), round(time.time() - self._made_at, 6)
        for row in finished.tolist():
            infos[row] = report.info(row) | {
                "terminal_observation": observations[row].copy(),
                "TimeLimit.truncated": False,
                "episode": {
                    "r": round(self._returns.item(row), 6),
                    "l": self._lengths.item(row),
                    "t": seconds,
                },
            }
        if len(finished):
            observations = self._restart(finished)
        return observations, report.rewards.astype(np.float32), report.done, infos

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name in BY_SLOT:
            return self._picked(self._by_slot(method_name, *args, **kwargs), indices)
        return [getattr(self, method_name)(*args, **kwargs) for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute, such as "opponent", for each of those slots."""
        value = getattr(self, attr_name)
        return self._picked(list(value) if attr_name in ROLES else [value] * self.num_envs, indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Sets "opponent" or "partner" in those slots to one agent, or to a list with one for each."""
        common.check_settable(attr_name)
        self._set(attr_name, value, self._slots(indices))

    def env_is_wrapped(
        self, wrapper_class: type[Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return self._render_all()

    def render(self, mode: str | None = None) -> Any:
        """The first game."""
        return self._render(
            0, int(self._one_seat.seats[0]), common.checked_render_mode(mode) or self.render_mode
        )

    def close(self) -> None:
        """There is nothing to release."""

    def _slots(self, indices: VecEnvIndices) -> Array:
        if indices is None:
            return self._games.rows
        return checked_rows(list(indices) if isinstance(indices, Iterable) else indices, self.num_envs)

    def _picked(self, values: list[Any], indices: VecEnvIndices) -> list[Any]:
        return values if indices is None else [values[slot] for slot in self._slots(indices)]

    def _require_reset(self) -> None:
        if not self._started:
            raise AssertionError("reset() needs to be called first.")

    def _restart(self, rows: Array) -> Array:
        self._one_seat.restart(rows)
        self._returns[rows] = self._lengths[rows] = 0
        return self._look()

    def _restore(self, saved: dict[str, Any]) -> Array:
        self._one_seat.restore(saved)
        return self._look()

    def _look(self) -> Array:
        self._started = True
        return self._one_seat.report(fresh=np.ones(self.num_envs, np.bool_)).observations
