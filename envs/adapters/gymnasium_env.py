"""Any game as a Gymnasium env: one seat against bots."""

from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium import spaces

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.lone_game import LoneGame
from cardzoo.envs.adapters.one_seat import OneSeat
from cardzoo.envs.adapters.simulator import Simulator
from cardzoo.envs.adapters.slots import Seated
from cardzoo.envs.engine.history import WHOLE_DEAL
from cardzoo.envs.jit.structs import Array
from cardzoo.envs.text.env_help import EnvHelp
from cardzoo.envs.text.prompts import describe, move_text, parse_action, prompt


class OneSeatEnv(Seated, gymnasium.Env[Array, Any]):
    """One seat of a card game against bots. `gymnasium.make("cardzoo/Six-v0")` makes one."""

    if not TYPE_CHECKING:
        __doc__ = EnvHelp(__doc__, lambda env: (env.observation_space, env.action_space))

    metadata = common.RENDERING.copy()

    def __init__(
        self,
        one_seat: OneSeat,
        render_mode: str | None = None,
        show_all_cards: bool = False,
        history: int = WHOLE_DEAL,
    ) -> None:
        super().__init__(one_seat, render_mode, show_all_cards, history)
        self._lone_game = LoneGame(one_seat)
        self.observation_space = common.box(self.observation_layout)
        self.action_space = spaces.Discrete(self._games.spec.game.rules.NUM_ACTIONS)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Where `set_attr` of Gymnasium's own vector envs arrives."""
        common.check_settable(name)
        return super().set_wrapper_attr(name, value, force=force)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Starts an episode as the AEC env does, and lets the bots play up to the learner's first move.

        In a resumed position the learner takes the seat that is to play.
        """
        resumed = self._games.reset_alone(seed, common.checked_reset_options(options, common.STARTS))
        super().reset(seed=None if seed is None else int(seed))
        self._one_seat.seat_alone(resumed)
        observation, _, _, _, info = self._lone_game.begin()
        self._started = True
        if self.render_mode == "human":
            self.render()
        return observation, info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Plays the action and the bots' replies. The reward is all that the seat was paid meanwhile."""
        self._require_reset()
        result = self._lone_game.step(self._games.checked_action(action))
        if self.render_mode == "human":
            self.render()
        return result

    def action_masks(self) -> Array:
        """1 for each legal action and 0 for the others, as MaskablePPO asks for them."""
        self._require_reset()
        mask: Array = self._one_seat.masks()[0]
        return mask

    def history(self) -> Array:
        """This deal's public moves, oldest first: the seat, counted from the learner, action and two cards.

        An env that was made with `history=N` gives the last N, with rows of -1 in front.
        """
        self._require_reset()
        rows: Array = self._one_seat.history(self._history)[0]
        return rows

    def state(self) -> Array:
        """Everything, hidden cards too, for a critic. It starts with the learner's observation."""
        self._require_reset()
        state: Array = self._one_seat.state()[0]
        return state

    def action_features(self) -> Array:
        """A row for each 1 in the mask, in ascending order of actions. After the end they are zero."""
        self._require_reset()
        return self._one_seat.action_features()

    def simulator(self, *, reward: str | None = None, history: int | None = None) -> Simulator:
        """A copy of the game, hidden cards and all, in which the caller plays every seat."""
        self._require_reset()
        return Simulator.of(self._games, self._games.rows, reward=reward, history=history)

    def position(self) -> dict[str, Any]:
        """Everything, hidden cards too, as a JSON-ready dict that `reset` can resume."""
        self._require_reset()
        return self._games.position(0)

    def view(self) -> dict[str, Any]:
        """The position as the learner sees it."""
        return self._games.position(0, self._seat())

    def describe(self) -> str:
        """In plain text: what the learner sees, the latest moves, and its legal moves."""
        return describe(self._games, 0, self._seat())

    def prompt(self) -> str:
        """Exactly what a text agent is sent for this decision: the rules, `describe` and an instruction."""
        self._require_reset()
        return prompt(self._games, 0)

    def move_text(self, action: int) -> str:
        """A legal action as that prompt words it."""
        self._require_reset()
        return move_text(self._games, 0, action)

    def parse_action(self, text: str) -> int:
        """The legal action that a text names. An unclear one raises a `CardzooError`."""
        self._require_reset()
        return parse_action(self._games, 0, text)

    def render(self) -> Any:
        """The table as the learner sees it."""
        return self._render(0, self._seat(), self.render_mode)

    def _repr_png_(self) -> Any:
        """The picture that a notebook shows."""
        return self._png(self._seat()) if self._started else None

    def _given(self, role: str) -> Any:
        return super()._given(role)[0]

    def _seat(self) -> int:
        self._require_reset()
        return int(self._one_seat.seats[0])
