"""Any game as a PettingZoo AEC env."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.env_logger import EnvLogger

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.simulator import Simulator
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine, kernels
from cardzoo.envs.engine.history import WHOLE_DEAL
from cardzoo.envs.jit.compiler import without_dispatch
from cardzoo.envs.jit.structs import Array
from cardzoo.envs.text.env_help import EnvHelp
from cardzoo.envs.text.prompts import describe, move_text, parse_action, prompt
from cardzoo.support.errors import match_name

Observation = dict[str, Array]

_INT8 = np.dtype(np.int8)
_API_TESTS_OPTIONS = {"options": 1}  # PettingZoo's api_test resets every env with these
_FLAT = {
    "agents",
    "possible_agents",
    "rewards",
    "_cumulative_rewards",
    "terminations",
    "truncations",
    "metadata",
}
_KERNELS = {"_step_alone", "_observe_alone"}
_CONSTANT = {*_KERNELS, "observation_spaces", "state_space", "_dtype"}


class _NeedsReset:
    """Stands in for an attribute until `reset` sets it, at no cost afterwards."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, env: object, owner: type) -> Any:
        raise AttributeError(f"{self._name} cannot be accessed before reset")


class CardEnv(common.GameEnv, AECEnv[str, Observation, Any]):
    """A card game for the agents `player_0`, `player_1` and so on. `cardzoo.make_env` makes one."""

    if not TYPE_CHECKING:
        __doc__ = EnvHelp(
            __doc__, lambda env: (env.observation_space("player_0"), env.action_space("player_0"))
        )
        agents, agent_selection, rewards = _NeedsReset(), _NeedsReset(), _NeedsReset()
        terminations, truncations, infos = _NeedsReset(), _NeedsReset(), _NeedsReset()

    def __init__(
        self,
        game: Game,
        /,
        *,
        reward: str = "score",
        observation: str = "features",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        show_all_cards: bool = False,
        **options: Any,
    ) -> None:
        spec = Spec.of(game, options, reward, common.KEYWORDS, observation)
        self._games = Engine(spec, 1, history=WHOLE_DEAL)
        self._raises = common.raises_on_illegal(illegal)
        self.render_mode = common.checked_render_mode(render_mode)
        self.show_all_cards, self._watched = show_all_cards, self.render_mode == "human"
        self.metadata = {"name": game.env_id, "is_parallelizable": False, **common.RENDERING}
        self.possible_agents = [f"player_{seat}" for seat in range(self._games.spec.players)]
        self._num_actions, self._observation_size = game.rules.NUM_ACTIONS, spec.observation_layout.size
        self._dtype = spec.observation_layout.dtype
        self._started = self._live = self._stepped = self._rewarded = False
        # The mover's observation, which comes with each step. It is handed out only once.
        self._prepared: Observation | None = None

    # Spaces are built on first use, which keeps making and copying an env cheap.
    @functools.cached_property
    def observation_spaces(self) -> dict[str, spaces.Space[Any]]:  # type: ignore[override]
        return {
            agent: spaces.Dict(
                observation=common.box(self.observation_layout, self._dtype),
                action_mask=spaces.Box(0, 1, (self._num_actions,), np.int8),
            )
            for agent in self.possible_agents
        }

    @functools.cached_property
    def action_spaces(self) -> dict[str, spaces.Space[Any]]:  # type: ignore[override]
        return {agent: spaces.Discrete(self._num_actions) for agent in self.possible_agents}

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        return common.box(self.state_layout, self.state_layout.dtype)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Starts the next episode, or the first of `seed`.

        `options` may hold a `"position"` to resume, or the number of the `"episode"` to play.
        """
        options = None if options == _API_TESTS_OPTIONS else options
        self._games.reset_alone(seed, common.checked_reset_options(options, common.STARTS))
        self._started = self._live = self._stepped = True
        self._prepared = None
        self.agents = self.possible_agents.copy()
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.agent_selection = self.agents[0]
        self._collect()

    def step(self, action: Any) -> None:
        self._stepped = True
        # A wrapper may have ended the mover's episode, which the game knows nothing of.
        if (
            not self._live
            or not self.agents
            or self.truncations[self.agent_selection]
            or self.terminations[self.agent_selection]
        ):
            self._step_without_a_game(action)
            return
        if type(action) is not int or not 0 <= action < self._num_actions:
            action = self._games.checked_action(action)
        observation, mask = np.empty(self._observation_size, self._dtype), np.empty(self._num_actions, _INT8)
        result = self._step_alone(self._games.states, self._games.logs, action, observation, mask)
        if result == kernels.ILLEGAL:
            self._forfeit(action)
            return
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._prepared = {"observation": observation, "action_mask": mask}
        if result >= kernels.TEND + NOBODY:
            self._games.make_room()
            self._collect()
            return
        if self._rewarded:
            self.rewards, self._rewarded = dict.fromkeys(self.agents, 0.0), False
        self.agent_selection = self.possible_agents[result]
        if self._watched:
            self.render()

    def observe(self, agent: str) -> Observation:
        if (prepared := self._prepared) is not None and agent == self.agent_selection:
            self._prepared = None
            return prepared
        if not self._started:
            EnvLogger.error_observe_before_reset()
        observation, mask = np.empty(self._observation_size, self._dtype), np.empty(self._num_actions, _INT8)
        self._observe_alone(self._games.states, self._seat(agent), observation, mask)
        return {"observation": observation, "action_mask": mask}

    def agent_iter(self, max_iter: int = 2**63) -> "_Turns":  # type: ignore[override]
        if not self._started:
            EnvLogger.error_agent_iter_before_reset()
        return _Turns(self, max_iter)

    def state(self) -> Array:
        """Everything, hidden cards too, as one flat array for a critic."""
        if not self._started:
            EnvLogger.error_state_before_reset()
        state: Array = self._games.state(self._games.rows)[0]
        return state

    def action_features(self) -> Array:
        """A row for each legal action of the player to move, in ascending order of actions."""
        return self._started_games().action_features(self._games.rows)

    def history(self, agent: str) -> Array:
        """This deal's public moves, oldest first: the seat, counted from the agent, action and two cards."""
        games = self._started_games()
        rows: Array = games.history(games.rows, np.array([self._seat(agent)], np.int64))[0]
        return rows

    def simulator(self, *, reward: str | None = None, history: int | None = None) -> Simulator:
        """A copy of the game, hidden cards and all. It may have another reward, or less history."""
        return Simulator.of(self._started_games(), self._games.rows, reward=reward, history=history)

    def position(self) -> dict[str, Any]:
        """Everything, as a JSON-ready dict that `reset(options={"position": ...})` resumes."""
        return self._started_games().position(0)

    def view(self, agent: str) -> dict[str, Any]:
        """The position with null for each card that the agent cannot see, and no random state."""
        return self._started_games().position(0, self._seat(agent))

    def describe(self, agent: str) -> str:
        """In plain text: what the agent sees, the latest moves, and its legal moves."""
        return describe(self._started_games(), 0, self._seat(agent))

    def prompt(self) -> str:
        """Exactly what a text agent is sent for this decision: the rules, `describe` and an instruction."""
        return prompt(self._started_games(), 0)

    def move_text(self, action: int) -> str:
        """A legal action as that prompt words it."""
        return move_text(self._started_games(), 0, action)

    def parse_action(self, text: str) -> int:
        """The legal action that a text names. An unclear one raises a `CardzooError`."""
        return parse_action(self._started_games(), 0, text)

    def resample(self, agent: str, seed: int | None = None) -> "CardEnv":
        """A copy that differs only in what the agent has not seen, and in all future shuffles."""
        twin = copy.deepcopy(self)
        twin._started_games().resample(self._seat(agent), seed)
        return twin

    def render(self) -> Any:
        """The table as the selected agent sees it."""
        if not self._started:
            EnvLogger.error_render_before_reset()
        return self._render(0, self._seat(self.agent_selection), self.render_mode)

    def _repr_png_(self) -> Any:
        """The picture that a notebook shows."""
        return self._png(self._seat(self.agent_selection)) if self._started else None

    def close(self) -> None:
        """There is nothing to release."""

    @functools.cached_property
    def _step_alone(self) -> Callable[..., int]:
        game = self._spec.game
        loop = kernels.step_alone(game.rules, game.history, game.observer(self._spec.observation))
        return self._direct(loop, self._games.states, self._games.logs)

    @functools.cached_property
    def _observe_alone(self) -> Callable[..., int]:
        game = self._spec.game
        loop = kernels.observe_alone(game.rules, game.observer(self._spec.observation))
        return self._direct(loop, self._games.states)

    def _direct(self, loop: Callable[..., Any], *arrays: Array) -> Callable[..., Any]:
        return without_dispatch(loop, *arrays, 0, np.empty(1, self._dtype), np.empty(1, _INT8))

    def _collect(self, offender: str | None = None) -> None:
        """Takes the rewards, the score and the next mover from the game."""
        table = self._games.tables
        paid = table["rewards"]
        self.rewards, self._rewarded = dict(zip(self.agents, paid.tolist()[0], strict=False)), True
        paid.fill(0)
        self._accumulate_rewards()
        self.infos = {
            agent: {"points": total, "illegal_action": int(agent == offender)}
            for agent, total in zip(self.agents, table["totals"].tolist()[0], strict=False)
        }
        if (to_play := table["to_play"].item()) == NOBODY:
            self._live, self._prepared = False, None
            self.terminations = dict.fromkeys(self.agents, True)
        else:
            self.agent_selection = self.possible_agents[to_play]
        if self._watched:
            self.render()

    def _forfeit(self, action: int) -> None:
        common.forfeit_or_raise(self._games, [(0, action)], self._raises)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._collect(offender=self.agent_selection)

    def _step_without_a_game(self, action: Any) -> None:
        if not self._started:
            EnvLogger.error_step_before_reset()
        elif not self.agents:
            EnvLogger.warn_step_after_terminated_truncated()
        else:
            if self._live and action is None:  # a wrapper has stopped this seat, and the others need it
                self._live = False
                self.truncations.update(
                    {agent: True for agent in self.agents if not self.terminations[agent]}
                )
            self._was_dead_step(action)

    def _seat(self, agent: str) -> int:
        if agent not in self.possible_agents:
            agent = match_name("agent", agent, self.possible_agents)
        return self.possible_agents.index(agent)

    def _started_games(self) -> Engine:
        if not self._started:
            raise AssertionError("reset() needs to be called first.")
        return self._games

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _KERNELS}

    def __deepcopy__(self, memo: dict[int, Any]) -> "CardEnv":
        # Search copies envs all the time, and most of one is flat or never changes.
        twin = memo[id(self)] = object.__new__(type(self))
        for name, value in vars(self).items():
            if name == "_prepared":
                value = None
            elif name == "infos":
                value = {agent: info.copy() for agent, info in value.items()}
            elif name in _FLAT:
                value = value.copy()
            elif name not in _CONSTANT and not isinstance(value, int | str | None):
                value = copy.deepcopy(value, memo)
            setattr(twin, name, value)
        return twin


class _Turns:
    """What `agent_iter` returns."""

    def __init__(self, env: CardEnv, max_iter: int) -> None:
        self._env, self._max_iter = env, max_iter

    def __iter__(self) -> Iterator[str]:
        env = self._env
        env._stepped = True
        for _ in range(self._max_iter):
            if not env.agents:
                return
            if not env._stepped:
                raise AssertionError("need to call step() or reset() in a loop over `agent_iter`")
            env._stepped = False
            yield env.agent_selection
