"""What the PettingZoo, Gymnasium, vector and batch adapters have in common."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError, match_name, unknown_name

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDERING: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}
# What every env takes beside rule options.
KEYWORDS = ("reward", "observation", "illegal", "render_mode", "show_all_cards")
# What can be changed in a one-seat env once it is made.
SETTABLE = ("opponent", "partner", "render_mode", "show_all_cards")
# The reset options of an env of one game.
STARTS = ("position", "episode")
# The type of a one-seat env's observations, raw ones too. Stable-Baselines3's buffers and Gymnasium's
# RescaleObservation keep scaled numbers in the space's own type, so integers would cut them off.
ONE_SEAT_DTYPE = np.float32


class GameFacts:
    """What is being played. Envs, batches, simulators and turns all have these members."""

    @property
    def _spec(self) -> Spec:
        raise NotImplementedError

    @property
    def game(self) -> str:
        """The game's name, such as "six"."""
        return self._spec.game.name

    @property
    def rule_options(self) -> dict[str, Any]:
        """Every rule option, as keywords for a maker."""
        return self._spec.options_dict()

    @property
    def reward_scale(self) -> int:
        """The margin in points that a "score" or "dense" reward of 1 stands for."""
        return self._spec.game.rules.REWARD_SCALE

    @property
    def forfeit_penalty(self) -> float:
        """What an illegal action costs each seat of the offender's side."""
        return self._spec.forfeit_penalty

    @property
    def observation_layout(self) -> Layout:
        """The named fields of an observation."""
        return self._spec.observation_layout

    @property
    def state_layout(self) -> Layout:
        """The named fields of `state()`."""
        return self._spec.state_layout

    @property
    def action_feature_layout(self) -> Layout:
        """The named fields of a row of `action_features()`."""
        return self._spec.game.action_feature_layout

    def action_name(self, action: int) -> str:
        """The action in words."""
        return self._spec.game.rules.action_name(self._spec.checked_action(action))


class GameEnv(GameFacts):
    """The members that do not depend on the adapter."""

    _games: Engine
    show_all_cards = False  # whether drawing also shows what the seat cannot see

    @property
    def _spec(self) -> Spec:
        return self._games.spec

    def _render(self, row: int, seat: int, mode: str | None) -> Any:
        if mode is None:
            warnings.warn("render() needs an env that was made with a render_mode.", stacklevel=3)
            return None
        return _draw(self._games, row, None if self.show_all_cards else seat, mode)

    def _png(self, seat: int) -> Any:
        return _draw(self._games, 0, None if self.show_all_cards else seat, "png")


def box(layout: Layout, dtype: Any = ONE_SEAT_DTYPE) -> spaces.Box:
    return spaces.Box(*layout.bounds(), dtype=dtype)


def raises_on_illegal(illegal: str) -> bool:
    return match_name("illegal", illegal, ("forfeit", "raise")) == "raise"


def forfeit_or_raise(games: Engine, moves: list[tuple[int, int]], raises: bool) -> None:
    """Deals with the illegal moves of one step."""
    if raises:
        raise games.illegal_action_error(*moves[0])
    # The text is constant, so that Python shows it once however often an unmasked learner errs.
    warnings.warn(
        "An illegal action forfeited the episode. Use the action mask, or illegal='raise' to find it.",
        stacklevel=3,
    )
    for row, _ in moves:
        games.forfeit(row)


def checked_reset_options(options: object, valid: Collection[str]) -> dict[str, Any]:
    """Those that are not None."""
    if not isinstance(options, Mapping | None):
        raise CardzooError(f"the reset options must be a dict, not {options!r:.60}")
    given = {key: value for key, value in (options or {}).items() if value is not None}
    for key in given:
        if key in valid:
            continue
        if key in STARTS:
            raise CardzooError(
                f"the reset option {key!r} needs an env of one game, such as gymnasium.make gives"
            )
        if not valid:
            raise CardzooError(f"this env takes no reset options, and got {key!r:.100}")
        raise unknown_name("reset option", key, valid)
    return given


def check_settable(name: str) -> None:
    if name not in SETTABLE:
        cause = unknown_name("setting", name, SETTABLE)
        raise CardzooError(f"this cannot be changed in an env that is already made: {cause}")


def checked_render_mode(render_mode: str | None) -> str | None:
    return None if render_mode is None else match_name("render_mode", render_mode, RENDER_MODES)


def _draw(games: Engine, row: int, seat: int | None, form: str) -> Any:
    # Pillow and Matplotlib wait until somebody wants to see a game.
    from cardzoo.envs.render.drawing import FORMS

    return FORMS[form](games, row, seat)
