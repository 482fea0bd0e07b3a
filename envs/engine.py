"""Any number of games in progress: the engine behind every env, agent and tournament."""

import copy
import operator
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np
from msgspec import Meta

from cardzoo.envs.core import kernels
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.positions import read_table, write_table
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import MAX_PLAYERS, NOBODY, same_side
from cardzoo.envs.threads import in_threads
from cardzoo.support.errors import CardzooError, IllegalActionError
from cardzoo.support.limits import MAX_THREADS
from cardzoo.support.settings import checked, checked_value

T = TypeVar("T")

NumEnvs = Annotated[int, Meta(ge=1, le=1_048_576)]
Threads = Annotated[int, Meta(ge=1, le=MAX_THREADS)]
Episode = Annotated[int, Meta(ge=0, le=10**15)]


class Engine:
    """An array of states. Methods take `rows`, an int64 array that picks games out of it."""

    def __init__(self, spec: Spec, count: int, seed: int | None = None, threads: int = 1) -> None:
        count = checked_value("num_envs", count, NumEnvs)
        self.spec = spec
        self.threads: int = checked_value("threads", threads, Threads)
        self.states = spec.blank_states(count)
        self.rows = np.arange(count, dtype=np.int64)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """After this, `start_next` gives slot i of n the episodes i, i + n, and so on."""
        self.key = key_from(seed, Purpose.DEALS)
        self.episodes = self.rows - len(self.rows)

    @property
    def tables(self) -> Array:
        """The `Table` records, as in `games.tables["to_play"]`."""
        return self.states["table"]

    def run(self, loop: Callable[..., T], shared: tuple[Any, ...], *by_row: Array) -> list[T]:
        """Calls `loop(states, *shared, *by_row)`, with the rows split among the threads."""
        if self.threads == 1:
            return [loop(self.states, *shared, *by_row)]
        return in_threads(self.threads, loop, (self.states, *shared), by_row)

    def start(self, rows: Array, episodes: Array) -> None:
        self.episodes[rows] = episodes
        self.run(kernels.start(self.spec.game.rules), (self.key,), rows, episodes)

    def start_next(self, rows: Array) -> None:
        self.start(rows, self.episodes[rows] + len(self.rows))

    def step(self, rows: Array, actions: Array) -> None:
        """Plays actions that are known to be legal. Finished games ignore theirs."""
        self.run(kernels.step(self.spec.game.rules), (), rows, actions)

    def observe(self, rows: Array, seats: Array) -> tuple[Array, Array]:
        """The observations and action masks of those seats."""
        observed, masks = self.empty_observations(len(rows))
        self.run(kernels.observe(self.spec.game.observations), (), rows, seats, observed, masks)
        return observed, masks

    def empty_observations(self, count: int) -> tuple[Array, Array]:
        game = self.spec.game
        return (
            np.empty((count, game.observation_layout.size), np.float32),
            np.empty((count, game.rules.NUM_ACTIONS), np.int8),
        )

    def state(self, rows: Array) -> Array:
        """Everything, relative to the seat to play, or to seat 0 when the episode is over."""
        game = self.spec.game
        to_play = self.tables["to_play"][rows]
        out = np.zeros((len(rows), game.state_layout.size), np.float32)
        loop = kernels.reveal(game.observations)
        self.run(loop, (game.observation_layout.size,), rows, np.maximum(to_play, 0), out)
        out[:, -MAX_PLAYERS:] = to_play[:, None] == np.arange(MAX_PLAYERS)
        return out

    def hidden(self, rows: Array, columns: Array) -> Array:
        """Those columns of what the mover's observation leaves out, for a critic."""
        game = self.spec.game
        out = np.empty((len(rows), len(columns)), np.float32)
        if len(columns):
            whole = np.empty((len(rows), game.hidden_layout.size), np.float32)
            self.run(kernels.reveal_columns(game.observations), (columns,), rows, whole, out)
        return out

    def action_features(self, rows: Array) -> Array:
        """A row for each legal action, game by game and in ascending order of actions."""
        game = self.spec.game
        counts = self.tables["num_legal"][rows]
        out = np.zeros((counts.sum(), game.action_feature_layout.size), np.float32)
        self.run(kernels.describe_actions(game.features), (out,), rows, counts.cumsum())
        return out

    def bots_noise(self, rows: Array) -> Array:
        """A random number for each game's next decision, decided by the seed, episode, seat and step."""
        noise = np.empty(len(rows), np.int64)
        kernels.bots_noise(self.spec.game.rules)(self.states, rows, noise)
        return noise

    def owners_turn(self, rows: Array, owner: int) -> Array:
        """Those of the rows in which one of the owner's seats is to move."""
        tables = self.tables
        to_play = tables["to_play"][rows]
        chosen: Array = rows[(to_play != NOBODY) & (tables["owners"][rows, to_play] == owner)]
        return chosen

    def legal_actions(self, row: int) -> list[int]:
        table = self.tables[row]
        return list(table["legal"][: table["num_legal"]].tolist())

    def action_name(self, action: object) -> str:
        return self.spec.game.rules.action_name(self.checked_action(action))

    def checked_action(self, action: Any) -> int:
        """An action in the action space, legal or not."""
        if isinstance(action, bool | np.bool_) or not hasattr(action, "__index__"):
            raise TypeError(f"an action must be an integer, not {action!r}")
        number, count = operator.index(action), self.spec.game.rules.NUM_ACTIONS
        if not 0 <= number < count:
            raise CardzooError(f"action {number} is outside the action space, 0 to {count - 1}")
        return number

    def checked_actions(self, actions: object) -> Array:
        """An int64 array with one action for each game."""
        array = np.asarray(actions)
        if array.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {array.dtype}")
        if array.shape != self.rows.shape:
            raise CardzooError(f"expected {len(self.rows)} actions, not an array of shape {array.shape}")
        return np.ascontiguousarray(array, np.int64)

    def illegal_moves(self, rows: Array, actions: Array) -> list[tuple[int, int]]:
        """The row and the action wherever the mask forbids it. One outside the action space raises."""
        if not sum(self.run(kernels.count_illegal(self.spec.game.rules), (), rows, actions)):
            return []
        moves = zip(rows.tolist(), map(self.checked_action, actions.tolist()), strict=True)
        return [(row, action) for row, action in moves if action not in (self.legal_actions(row) or [action])]

    def illegal_action_error(self, row: int, action: int) -> IllegalActionError:
        legal = ", ".join(f"{each} ({self.action_name(each)})" for each in self.legal_actions(row))
        where = f" in game {row}" if len(self.rows) > 1 else ""
        return IllegalActionError(
            f"action {action} ({self.action_name(action)}) is illegal{where}; the legal actions are {legal}"
        )

    def forfeit(self, row: int) -> None:
        """Ends the episode at the cost of the side to play."""
        table = self.states[row].table
        guilty = np.array([same_side(table, table.to_play, seat) for seat in range(table.players)])
        shares = np.where(guilty, -1.0, guilty.sum() / (~guilty).sum())
        table.rewards[: table.players] += self.spec.forfeit_penalty * shares
        table.to_play, table.num_legal = NOBODY, 0

    def position(self, row: int, seat: int | None = None) -> dict[str, Any]:
        """The whole position, or the seat's view of it."""
        state = self.states[row]
        common = write_table(state.table, with_random_state=seat is None)
        return common | self.spec.game.positions.write_position(state, seat)

    def reset_alone(self, seed: int | None, options: object) -> bool:
        """Resets an env's one game, and says whether it resumed a position. An error changes nothing."""
        options = options if isinstance(options, dict) else {}
        if options.get("position") is None and options.get("episode") is None:
            if seed is not None:
                self.reseed(seed)
            self.start_next(self.rows)
            return False
        trial = copy.deepcopy(self)
        if seed is not None:
            trial.reseed(seed)
        if options.get("episode") is not None:
            trial.episodes[0] = checked_value("episode", options["episode"], Episode) - 1
        trial.start_next(trial.rows)
        if options.get("position") is not None:
            trial.load(0, options["position"], keep_random_state=seed is None)
        vars(self).update(vars(trial))
        return options.get("position") is not None

    def load(self, row: int, position: object, keep_random_state: bool = True) -> None:
        """Replaces a started game with a position. Its streams stand in for a missing random state."""
        game = self.spec.game
        states = self.spec.blank_states(1)
        table = states[0].table
        for name in ("episode_key", "stream", "bots_key", "owners"):
            table[name] = self.tables[row][name]
        try:
            keys = checked(game.positions.Position, position, "key")
            read_table(table, keys, keep_random_state)
            game.positions.read_position(states[0], keys, np.random.default_rng(table.stream))
        except CardzooError as error:
            raise CardzooError(f"bad position: {error}") from None
        kernels.list_legal(game.rules)(states, 0)
        self.states[row] = states[0]

    def resample(self, row: int, seat: int, seed: int | None) -> None:
        """Replaces all that the seat has not seen, later episodes included."""
        self.key = key_from(seed, Purpose.RESAMPLE)
        kernels.resample(self.spec.game.rules)(self.states, row, seat, self.key)

    def saved(self) -> dict[str, Any]:
        """The games in progress as JSON-ready data. Unlike a state's bytes, positions outlast a release."""
        return {
            "episodes": self.episodes.tolist(),
            "positions": [self.position(row) for row in range(len(self.rows))],
            "rewards": self.tables["rewards"].tolist(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """Continues from `saved`, in games that were made with the same seed."""
        self.start(self.rows, np.array(saved["episodes"], np.int64))
        for row, position in enumerate(saved["positions"]):
            self.load(row, position)
        self.tables["rewards"] = saved["rewards"]

    def __deepcopy__(self, memo: object) -> "Engine":
        twin = object.__new__(Engine)
        # NumPy would copy the records field by field, ten times more slowly.
        states = np.frombuffer(bytearray(self.states.view(np.uint8)), self.states.dtype)
        vars(twin).update(vars(self), states=states, episodes=self.episodes.copy())
        return twin
