"""A game with its options: all that decides what is played."""

import dataclasses
import functools
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.game import OBSERVATIONS, Game
from cardzoo.envs.core.table import REWARDS
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError, match_name, plain, unknown_name
from cardzoo.support.settings import checked, field_types


@dataclass(frozen=True)
class Spec:
    game: Game
    options: Any
    reward: str = "score"
    observation: str = "features"

    @classmethod
    def of(
        cls,
        game: Game,
        options: Mapping[str, object],
        reward: str = "score",
        keywords: Iterable[str] = (),
        observation: str = "features",
    ) -> "Spec":
        """Checks a user's options. An unknown one may be a slip for one of the maker's own `keywords`."""
        names = field_types(game.rules.Options)
        for key in options:
            if key not in names and plain(key) not in map(plain, names):
                raise unknown_name("option", key, [*names, *keywords])
        rules = checked(game.rules.Options, options, "option")
        return cls(game, rules).paying(reward).observed(observation)

    def observed(self, observation: str) -> "Spec":
        """The same game with that observation."""
        return dataclasses.replace(self, observation=match_name("observation", observation, OBSERVATIONS))

    def paying(self, reward: str) -> "Spec":
        """The same game with that reward."""
        return dataclasses.replace(self, reward=match_name("reward", reward, REWARDS))

    @property
    def observation_layout(self) -> Layout:
        return self.game.layout(self.observation)

    @property
    def state_layout(self) -> Layout:
        return self.game.state_layout(self.observation)

    @property
    def players(self) -> int:
        return int(self.options.players)

    @property
    def teams(self) -> bool:
        """Whether the even seats play against the odd ones."""
        return bool(getattr(self.options, "teams", False))

    @property
    def forfeit_penalty(self) -> float:
        """Twice the best return, so that it also outweighs what a dense reward has paid so far."""
        if self.reward == "win":
            return 2.0
        rules = self.game.rules
        deals = rules.max_deals(self.options) if self.options.match else 1
        return 2 * deals * rules.MAX_MARGIN / rules.REWARD_SCALE

    def checked_action(self, action: Any) -> int:
        """An action in the action space, legal or not."""
        if isinstance(action, bool | np.bool_) or not hasattr(action, "__index__"):
            raise TypeError(f"an action must be an integer, not {action!r}")
        number, count = operator.index(action), self.game.rules.NUM_ACTIONS
        if not 0 <= number < count:
            raise CardzooError(f"action {number} is outside the action space, 0 to {count - 1}")
        return number

    def options_dict(self) -> dict[str, Any]:
        """Every rule option, ready for JSON or TOML and for a maker's keywords."""
        return {name: value for name, value in dataclasses.asdict(self.options).items() if value is not None}

    def flags(self) -> list[str]:
        """Every rule option, as arguments of a command."""
        flags = []
        for name, value in self.options_dict().items():
            flags += ["--rule", f"{name}={str(value).lower() if isinstance(value, bool) else value}"]
        return flags

    def blank_states(self, count: int) -> Array:
        """States that hold the options and no cards."""
        return np.repeat(self._blank, count)

    @functools.cached_property
    def _blank(self) -> Array:
        states = np.zeros(1, self.game.rules.State.dtype)
        table = states[0].table
        table.players, table.teams, table.match = self.players, self.teams, self.options.match
        table.reward = REWARDS.index(self.reward)
        self.game.rules.configure(states[0], self.options)
        return states

    def __deepcopy__(self, memo: object) -> "Spec":
        return self

    def __str__(self) -> str:
        options = ", ".join(f"{name}={value}" for name, value in self.options_dict().items())
        return f"{self.game.env_id} ({options})"
