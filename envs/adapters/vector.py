"""Any game as a natively batched Gymnasium vector env."""

from typing import Annotated, Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from msgspec import Meta

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.one_seat import OneSeat, Report
from cardzoo.envs.adapters.opponents import ROLES
from cardzoo.envs.adapters.slots import BY_SLOT, Slots
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError, match_name
from cardzoo.support.limits import MAX_STEPS
from cardzoo.support.settings import checked_value

StepLimit = Annotated[int, Meta(ge=1, le=MAX_STEPS)]


class OneSeatVectorEnv(Slots, VectorEnv[Array, Array, Array]):
    """One seat in each of many games. `gymnasium.make_vec("cardzoo/Six-v0", num_envs=256)` makes one."""

    def __init__(
        self,
        one_seat: OneSeat,
        autoreset_mode: AutoresetMode | str,
        render_mode: str | None,
        show_all_cards: bool = False,
        history: int = 0,
        max_episode_steps: int | None = None,
    ) -> None:
        super().__init__(one_seat, render_mode, show_all_cards, history)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(match_name("autoreset_mode", autoreset_mode, modes))
        self.metadata = {"autoreset_mode": autoreset_mode, **common.RENDERING}
        self._mode = autoreset_mode
        unlimited = max_episode_steps in (None, -1)  # as for gymnasium.make
        self._max_steps = (
            MAX_STEPS if unlimited else checked_value("max_episode_steps", max_episode_steps, StepLimit)
        )
        self.num_envs = len(self._games.rows)
        self.single_observation_space = common.box(self.observation_layout)
        self.single_action_space = Discrete(self._games.spec.game.rules.NUM_ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._steps = np.zeros(self.num_envs, np.int64)  # the learner's, in each slot's episode
        self._waiting = np.zeros(self.num_envs, np.bool_)  # ended, reported, and not yet restarted

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When a finished game restarts."""
        return self._mode

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Starts the next episodes. `options["reset_mask"]` picks the slots, and the others go on untouched.

        One `seed` spreads its episodes over the slots. With a list of seeds, each slot plays what a single
        env with its seed would.
        """
        options = common.checked_reset_options(options, ("reset_mask",))
        chosen = np.ones(self.num_envs, np.bool_)
        if "reset_mask" in options:
            chosen = np.asarray(options["reset_mask"], np.bool_)
            if chosen.shape != (self.num_envs,):
                raise CardzooError(f"reset_mask needs {self.num_envs} truth values, not {chosen.shape}")
        if not chosen.all():
            self._require_reset()
        if seed is not None:
            self._one_seat.reseed(seed, np.flatnonzero(chosen))
            first = next((each for each in np.ravel(seed).tolist() if each is not None), None)
            super().reset(seed=None if first is None else int(first))
        self._restart(chosen)
        self._started = True
        report = self._one_seat.report(fresh=np.ones(self.num_envs, np.bool_))
        if self.render_mode == "human":
            self.render()
        return report.observations, _infos(report, chosen)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Plays an action in each game. An episode's end is reported once, and its slot then takes none."""
        self._require_reset()
        idle, everywhere = self._waiting.copy(), np.ones(self.num_envs, np.bool_)
        playing = np.flatnonzero(~idle)
        if self._mode == AutoresetMode.DISABLED and not len(playing):
            raise ResetNeeded("Every game has ended, and autoreset is disabled: call envs.reset().")
        forfeited = self._one_seat.step(self._games.checked_actions(actions), playing)
        self._steps += ~idle
        if self._mode == AutoresetMode.NEXT_STEP and len(playing) < self.num_envs:
            self._restart(idle)
        report = self._one_seat.report(idle, forfeited)
        truncated = (self._steps >= self._max_steps) & ~idle
        ended = report.done | truncated
        self._waiting |= ended
        observations, infos = report.observations, _infos(report, everywhere)
        if self._mode == AutoresetMode.SAME_STEP and ended.any():
            final = np.full(self.num_envs, None, object)
            for row in np.flatnonzero(ended):
                final[row] = observations[row]
            self._restart(ended)
            restarted = self._one_seat.report(fresh=everywhere)
            observations, infos = restarted.observations, _infos(restarted, everywhere)
            infos |= {"final_obs": final, "_final_obs": ended.copy()}
            infos |= {"final_info": _infos(report, ended), "_final_info": ended.copy()}
        if self.render_mode == "human":
            self.render()
        return observations, report.rewards, report.done, truncated, infos

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each slot, what a single env's method of that name returns, or its attribute."""
        if name in ("reset", "step", "close"):
            raise CardzooError(f"{name} acts on all slots together: use envs.{name}() itself")
        if name in ROLES or name == "render":
            return tuple(self.render(*args, **kwargs) if name == "render" else getattr(self, name))
        if name in BY_SLOT:
            return tuple(self._by_slot(name, *args, **kwargs))
        member = getattr(self, f"single_{name}" if name in ("observation_space", "action_space") else name)
        return (member(*args, **kwargs) if callable(member) else member,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute, such as "opponent", for each slot."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Sets "opponent" or "partner" to one agent, or to a list with one for each slot."""
        common.check_settable(name)
        if name not in ROLES and isinstance(values, list | tuple):
            if len(values) != self.num_envs or any(each != values[0] for each in values):
                raise CardzooError(f"{name} has one value for all {self.num_envs} slots, not {values!r:.60}")
            values = values[0]
        self._set(name, values, self._games.rows)

    def render(self) -> tuple[Any, ...]:
        self._require_reset()
        return tuple(self._render_all())

    def _restart(self, chosen: Array) -> None:
        self._one_seat.restart(np.flatnonzero(chosen))
        self._steps[chosen], self._waiting[chosen] = 0, False


def _infos(report: Report, present: Array) -> dict[str, Any]:
    values = report.info_arrays()
    return values | {f"_{key}": present.copy() for key in values}
