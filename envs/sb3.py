"""Any game as a natively batched Stable-Baselines3 VecEnv."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Wrapper, spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from cardzoo.envs import common
from cardzoo.envs.core.records import Array
from cardzoo.envs.one_seat import OneSeat


class OneSeatVecEnv(common.GameEnv, VecEnv):
    """One seat in each of many games. `cardzoo.make_sb3_env` makes one.

    Only the step that ends an episode has an info: the Gymnasium env's, and `terminal_observation`.
    """

    def __init__(self, engine: OneSeat, render_mode: str | None = None, show_all_cards: bool = False) -> None:
        self._engine, self._games = engine, engine.games
        self.render_mode = common.checked_render_mode(render_mode)
        self.show_all_cards = show_all_cards
        actions: spaces.Space[Any] = spaces.Discrete(self._games.spec.game.rules.NUM_ACTIONS)
        super().__init__(len(self._games.rows), common.box(self.observation_layout), actions)
        self.metadata = common.RENDERING.copy()
        self._masks: Array | None = None

    def reset(self) -> Array:
        given = self._options
        self._reset_options()
        for options in given:
            common.refuse_single_game_options(options)
        # Stable-Baselines3 hands each slot its own seed, but the first decides them all.
        if self._seeds[0] is not None:
            self._games.reseed(self._seeds[0])
        self._reset_seeds()
        return self._restart(self._games.rows)

    def step_async(self, actions: Array) -> None:
        self._actions = self._games.checked_actions(actions)

    def step_wait(self) -> VecEnvStepReturn:
        self.action_masks()
        forfeited = self._engine.step(self._actions)
        report = self._engine.report(np.zeros(self.num_envs, np.bool_), forfeited)
        observations, self._masks = report.observations, report.masks
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        finished = np.flatnonzero(report.done)
        for row in finished.tolist():
            infos[row] = report.info(row)
            infos[row] |= {"terminal_observation": observations[row].copy(), "TimeLimit.truncated": False}
        if len(finished):
            observations = self._restart(finished)
        return observations, report.rewards.astype(np.float32), report.done, infos

    def action_masks(self) -> Array:
        """The legal actions in each game."""
        if self._masks is None:
            raise AssertionError("reset() needs to be called first.")
        return self._masks

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        return [getattr(self, method_name)(*args, **kwargs) for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        seats = self._engine.seats.tolist()
        return [self._render(row, seat, self.render_mode) for row, seat in enumerate(seats)]

    def render(self, mode: str | None = None) -> Any:
        """The first game."""
        return self._render(
            0, int(self._engine.seats[0]), common.checked_render_mode(mode) or self.render_mode
        )

    def close(self) -> None:
        """There is nothing to release."""

    def _restart(self, rows: Array) -> Array:
        self._engine.restart(rows)
        return self._look()

    def _restore(self, saved: dict[str, Any]) -> Array:
        self._games.restore(saved)
        self._engine.sit_down(self._games.rows, at_move=False)
        return self._look()

    def _look(self) -> Array:
        report = self._engine.report(fresh=np.ones(self.num_envs, np.bool_))
        self._masks = report.masks
        return report.observations
