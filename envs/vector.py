"""Any game as a natively batched Gymnasium vector env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from cardzoo.envs import common
from cardzoo.envs.core.records import Array
from cardzoo.envs.one_seat import OneSeat, Report
from cardzoo.support.errors import CardzooError, match_name


class OneSeatVectorEnv(common.GameEnv, VectorEnv[Array, Array, Array]):
    """One seat in each of many games. `gymnasium.make_vec("cardzoo/Six-v0", num_envs=256)` makes one."""

    def __init__(
        self,
        engine: OneSeat,
        autoreset_mode: AutoresetMode | str,
        render_mode: str | None,
        show_all_cards: bool = False,
    ) -> None:
        self._engine, self._games = engine, engine.games
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(match_name("autoreset_mode", autoreset_mode, modes))
        self._mode = autoreset_mode
        self.metadata = {"autoreset_mode": self._mode, **common.RENDERING}
        self.render_mode = common.checked_render_mode(render_mode)
        self.show_all_cards = show_all_cards
        self.num_envs = len(self._games.rows)
        self.single_observation_space = common.box(self.observation_layout)
        self.single_action_space = spaces.Discrete(self._games.spec.game.rules.NUM_ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._done: Array | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """One seed serves all slots. `options["reset_mask"]` restarts only some of them."""
        common.refuse_single_game_options(options)
        chosen = np.ones(self.num_envs, np.bool_)
        if options and "reset_mask" in options:
            chosen = np.asarray(options["reset_mask"], np.bool_)
            if chosen.shape != self._started().shape or seed is not None:
                raise CardzooError(f"reset_mask needs {self.num_envs} truth values, and no seed")
        if seed is not None:
            self._games.reseed(seed)
            super().reset(seed=int(seed))
        self._engine.restart(np.flatnonzero(chosen))
        self._done = ~chosen if self._done is None else self._done & ~chosen
        report = self._engine.report(fresh=np.ones(self.num_envs, np.bool_))
        if self.render_mode == "human":
            self.render()
        return report.observations, _infos(report, chosen)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        fresh = self._started() & (self._mode == AutoresetMode.NEXT_STEP)
        forfeited = self._engine.step(self._games.checked_actions(actions))
        if fresh.any():
            self._engine.restart(np.flatnonzero(fresh))
        report = self._engine.report(fresh, forfeited)
        everywhere = np.ones(self.num_envs, np.bool_)
        observations, infos = report.observations, _infos(report, everywhere)
        self._done = report.done.copy()
        if self._mode == AutoresetMode.SAME_STEP and report.done.any():
            final = np.full(self.num_envs, None, object)
            for row in np.flatnonzero(report.done):
                final[row] = observations[row]
            self._engine.restart(np.flatnonzero(report.done))
            restarted = self._engine.report(fresh=everywhere)
            observations, infos = restarted.observations, _infos(restarted, everywhere)
            infos |= {"final_obs": final, "_final_obs": report.done.copy()}
            infos |= {"final_info": _infos(report, report.done), "_final_info": report.done.copy()}
        if self.render_mode == "human":
            self.render()
        return observations, report.rewards, report.done, np.zeros(self.num_envs, np.bool_), infos

    def action_masks(self) -> Array:
        """The legal actions in each game."""
        self._started()
        return self._games.observe(self._games.rows, self._engine.seats)[1]

    def render(self) -> tuple[Any, ...]:
        self._started()
        seats = self._engine.seats.tolist()
        return tuple(self._render(row, seat, self.render_mode) for row, seat in enumerate(seats))

    def _started(self) -> Array:
        """Which games the last step finished."""
        if self._done is None:
            raise ResetNeeded("Call envs.reset() first.")
        return self._done


def _infos(report: Report, present: Array) -> dict[str, Any]:
    values = report.info_arrays()
    return values | {f"_{key}": present.copy() for key in values}
