"""The games as OpenSpiel's. Each state is a simulator of one game."""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from cardzoo.envs.adapters.listed_deals import dealt, lists_deals, refuse_later_chance
from cardzoo.envs.adapters.recall import SEEN_ALONE, Recall
from cardzoo.envs.adapters.simulator import Simulator
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import COLUMNS
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.history import WHOLE_DEAL, checked_length
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_HISTORY

DEFAULT_HISTORY = 64  # rows: a whole deal of La Malilla, with the seat's own cards
SEED_BYTES = 4  # unless a game lists its deals, each is a chance node, and together they decide every shuffle
UNSET = -1  # OpenSpiel's parameters cannot be None


def load_game(spec: Spec, history: int) -> "OpenSpielGame":
    return _registered(spec.game)(_parameters(spec, history))


class OpenSpielGame(pyspiel.Game):  # type: ignore[misc]
    """Made by `cardzoo.make_openspiel`."""

    cards: Game

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        options = dict(parameters)
        reward, observation = options.pop("reward"), options.pop("observation")
        self.history_rows: int = checked_length(options.pop("history"))
        for name, default in _optional(self.cards).items():
            if options[name] == default and (default == UNSET or _is_filled_in(name, parameters)):
                del options[name]
        self.spec = spec = Spec.of(self.cards, options, reward, (), observation)
        if spec.reward == "dense":
            raise CardzooError(
                "reward='dense' pays a seat on the others' turns too, and OpenSpiel's learners read rewards "
                "only at their own. Use reward='score', which pays the same sum at the end"
            )
        rules = self.cards.rules
        best = spec.forfeit_penalty / 2
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.NUM_ACTIONS,
            max_chance_outcomes=len(_chances(spec)),
            num_players=spec.players,
            min_utility=-best,
            max_utility=best,
            utility_sum=0.0,
            max_game_length=MAX_HISTORY * (rules.max_deals(spec.options) if spec.options.match else 1),
        )
        kind = _game_type(spec, range(spec.players, spec.players + 1))
        super().__init__(kind, info, _parameters(spec, self.history_rows))

    def new_initial_state(self) -> "OpenSpielState":
        return OpenSpielState(self)

    def state_at(self, position: Mapping[str, Any], seed: int | None = None) -> "OpenSpielState":
        """The state at a position or a view. `seed` decides the cards that a view hides."""
        state = OpenSpielState(self)
        state.begin(Simulator.at(self.spec, [position], seed, None))
        return state

    def max_chance_nodes_in_history(self) -> int:
        return 1 if lists_deals(self.spec) else SEED_BYTES

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "_Observer | None":
        """A seat's own cards with the public ones. Any other kind gets None, as OpenSpiel expects."""
        if isinstance(kind, dict):  # OpenSpiel's own call when no kind is asked for
            kind, params = None, kind
        kind = kind or pyspiel.IIGObservationType(perfect_recall=False)
        if params:
            raise CardzooError(f"an observer has no parameters, and got {params!r:.60}")
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
        return _Observer(self.spec, self.history_rows if kind.perfect_recall else None)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.spec, self.history_rows)


class OpenSpielState(pyspiel.State):  # type: ignore[misc]
    """OpenSpiel clones and serialises a state through its attributes."""

    def __init__(self, game: OpenSpielGame) -> None:
        super().__init__(game)
        self.spec, self.seed_bytes = game.spec, b""
        self.dealer = game.spec.players - 1  # of a listed deal, so that player 0 moves first
        self.is_listed_deal = False
        self.paid = np.zeros(game.spec.players)

    def begin(self, sim: Simulator, recall: Recall | None = None) -> None:
        self.sim, self.recall = sim, recall or Recall(sim, keeps_views=lists_deals(self.spec))

    def current_player(self) -> int:
        if not self.is_dealt():
            return int(pyspiel.PlayerId.CHANCE)
        seat = int(self.sim.seats[0])
        return int(pyspiel.PlayerId.TERMINAL) if seat == NOBODY else seat

    def is_terminal(self) -> bool:
        return self.current_player() == int(pyspiel.PlayerId.TERMINAL)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(enumerate(_chances(self.spec)))

    def _legal_actions(self, player: int) -> list[int]:
        return list(np.flatnonzero(self.sim.action_masks[0]).tolist())

    def _apply_action(self, action: int) -> None:
        if self.is_terminal():
            raise CardzooError("the game is over")
        if not self.is_dealt():
            self._apply_chance(action)
            return
        self.paid = self.paid + _zero_sum(self.sim.step([action])[0][0])
        self.recall.follow(action)
        if self.is_listed_deal:
            refuse_later_chance(self.sim._games)

    def _apply_chance(self, outcome: int) -> None:
        count = len(self.spec.game.listed_deals) if lists_deals(self.spec) else 256
        if not 0 <= outcome < count:
            raise CardzooError(f"the chance outcomes are 0 to {count - 1}, not {outcome}")
        if lists_deals(self.spec):
            self.is_listed_deal = True
            self.begin(Simulator(dealt(self.spec, [_deals(self.spec.game)[outcome]], self.dealer)))
            return
        self.seed_bytes += bytes([outcome])
        if len(self.seed_bytes) == SEED_BYTES:
            games = Engine(self.spec, 1, int.from_bytes(self.seed_bytes), history=WHOLE_DEAL)
            games.start_next(games.rows)
            self.begin(Simulator(games))

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return self.spec.game.rules.action_name(action)
        return f"deal {_deals(self.spec.game)[action]}" if lists_deals(self.spec) else f"seed byte {action}"

    def returns(self) -> list[float]:
        return list(self.paid.tolist()) if self.is_terminal() else [0.0] * self.spec.players

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "OpenSpielState":
        """Its `history()` starts empty, since the true one holds the seed of the deal."""
        state: OpenSpielState = self.get_game().new_initial_state()
        if self.is_dealt():
            world = self.sim.resample(player, seed=int(sampler() * 2**53))
            state.begin(world, self.recall.in_world(world, player))
            state.paid = self.paid
        return state

    def is_dealt(self) -> bool:
        return hasattr(self, "sim")

    def __str__(self) -> str:
        return json.dumps(self.sim.position(0)) if self.is_dealt() else f"chance {list(self.seed_bytes)}"


class _Observer:
    """A seat's observation. With `history`, it is an information state."""

    def __init__(self, spec: Spec, history: int | None) -> None:
        self._history = history
        self._bits = np.arange(max(spec.game.rules.NUM_ACTIONS, 64).bit_length() + 1)
        size, self._players = spec.observation_layout.size, spec.players
        self.tensor = np.zeros(size + (history or 0) * COLUMNS * len(self._bits), np.float32)
        self.dict = {"observation": self.tensor[:size]}
        if history:
            self.dict["history"] = self.tensor[size:].reshape(history, COLUMNS, -1)

    def set_from(self, state: OpenSpielState, player: int) -> None:
        self.tensor.fill(0)
        if not state.is_dealt():
            return
        games = state.sim._games  # a simulator shows the mover's observation alone
        self.dict["observation"][:] = games.observe(games.rows, np.array([player]))[0][0]
        if self._history:
            rows: Array = state.recall.rows(player)[::-1][: self._history].astype(np.int64)
            rows[:, 0] = (rows[:, 0] - player) % self._players
            self.dict["history"][: len(rows)] = (rows - SEEN_ALONE)[:, :, None] >> self._bits & 1

    def string_from(self, state: OpenSpielState, player: int) -> str:
        if not state.is_dealt():
            return f"seat {player}"
        recalled = "" if self._history is None else state.recall.text(player)
        return f"seat {player}{recalled}\n{json.dumps(state.sim.view(0, player), separators=(',', ':'))}"


def _chances(spec: Spec) -> list[float]:
    """Those of a chance node's outcomes."""
    return list(spec.game.listed_deals.values()) if lists_deals(spec) else [1 / 256] * 256


@functools.cache
def _deals(game: Game) -> list[tuple[int, ...]]:
    return list(game.listed_deals)


def _zero_sum(rewards: Array) -> Array:
    """A third is rounded in float32, by more than OpenSpiel allows."""
    exact = rewards.astype(np.float64)
    exact[np.abs(exact).argmin()] -= exact.sum()
    return exact


@functools.cache
def _registered(game: Game) -> type[OpenSpielGame]:
    """OpenSpiel finds a serialised state's game by its name."""
    kind = type(f"OpenSpielGame_{game.name}", (OpenSpielGame,), {"cards": game})
    players = [count for count in range(1, 10) if _can_seat(game, count)]
    pyspiel.register_game(_game_type(Spec.of(game, {}), range(players[0], players[-1] + 1)), kind)
    return kind


def _can_seat(game: Game, players: int) -> bool:
    try:
        Spec.of(game, {"players": players})
    except CardzooError:
        return False
    return True


def _game_type(spec: Spec, players: range) -> Any:
    kinds, usual = pyspiel.GameType, Spec.of(spec.game, {}, observation="raw")
    return kinds(
        short_name=f"cardzoo_{spec.game.name}",
        long_name=spec.game.env_id,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=players[-1],
        min_num_players=players[0],
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(usual, DEFAULT_HISTORY) | _optional(spec.game),
    )


def _parameters(spec: Spec, history: int) -> dict[str, Any]:
    ours = {"reward": spec.reward, "observation": spec.observation, "history": history}
    return _optional(spec.game) | spec.options_dict() | ours


def _optional(game: Game) -> dict[str, Any]:
    """The options whose defaults depend on others, with the defaults that OpenSpiel is told.

    A default also fixes the parameter's type, so a truth value's is that of the usual table.
    """
    usual = game.rules.Options()
    found = {
        each.name: getattr(usual, each.name) for each in dataclasses.fields(usual) if each.default is None
    }
    return {name: value if isinstance(value, bool) else UNSET for name, value in found.items()}


def _is_filled_in(name: str, parameters: Mapping[str, Any]) -> bool:
    """OpenSpiel lists a game string's own parameters first, and then the defaults, in alphabetical order."""
    names = list(parameters)
    from_there = names[names.index(name) :]
    return from_there == sorted(from_there)
