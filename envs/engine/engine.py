"""Any number of games in progress: the engine behind every env, agent and tournament."""

import copy
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.game import ShufflingRules
from cardzoo.envs.core.positions import read_table, write_table
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import MAX_PLAYERS, NOBODY, REWARDS, same_side
from cardzoo.envs.engine import kernels
from cardzoo.envs.engine.history import FIRST_ROWS, WHOLE_DEAL, checked_length, checked_rows, empty_logs
from cardzoo.envs.engine.memories import Memories
from cardzoo.envs.engine.threads import in_threads
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError, IllegalActionError, warn_of_unknown
from cardzoo.support.limits import MAX_GAMES, MAX_HISTORY, MAX_THREADS
from cardzoo.support.settings import checked, checked_value

T = TypeVar("T")

NumEnvs = Annotated[int, Meta(ge=1, le=MAX_GAMES)]
Threads = Annotated[int, Meta(ge=1, le=MAX_THREADS)]
EpisodeNumber = Annotated[int, Meta(ge=0, le=10**15)]


class Engine:
    """An array of states. Methods take `rows`, an int64 array that picks games out of it.

    `history` is how many of a deal's latest rows are kept, or WHOLE_DEAL. Where a method takes an
    `observation`, None stands for the spec's.
    """

    def __init__(
        self, spec: Spec, count: int, seed: int | None = None, threads: int = 1, history: int = 0
    ) -> None:
        count = checked_value("num_envs", count, NumEnvs)
        self.spec = spec
        self.threads: int = checked_value("threads", threads, Threads)
        self.history_kept = history if history == WHOLE_DEAL else checked_length(history)
        self.logs = empty_logs(count, FIRST_ROWS if self.history_kept == WHOLE_DEAL else self.history_kept)
        self.states = spec.blank_states(count)
        self.rows = np.arange(count, dtype=np.int64)
        self.memories = Memories()
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """After this, `start_next` gives slot i of n the episodes i, i + n, and so on."""
        self.key = key_from(seed, Purpose.DEALS)
        self.episodes = self.rows - len(self.rows)

    @property
    def tables(self) -> Array:
        """The `Table` structs, as in `games.tables["to_play"]`."""
        return self.states["table"]

    def run(self, loop: Callable[..., T], shared: tuple[Any, ...], *by_row: Array) -> list[T]:
        """Calls `loop(states, *shared, *by_row)`, with the rows split among the threads."""
        if self.threads == 1:
            return [loop(self.states, *shared, *by_row)]
        return in_threads(self.threads, loop, (self.states, *shared), by_row)

    def start(self, rows: Array, episodes: Array, keys: Array | None = None) -> None:
        """Deals those episodes of the engine's key, or of a key for each game."""
        self.episodes[rows] = episodes
        game, keys = self.spec.game, np.full(len(rows), self.key) if keys is None else keys
        self.run(kernels.start(game.rules, game.history), (self.logs,), rows, keys, episodes)
        self.memories.forget(rows)

    def start_next(self, rows: Array) -> None:
        self.start(rows, self.episodes[rows] + len(self.rows))

    def step(self, rows: Array, actions: Array) -> None:
        """Plays actions that are known to be legal. Finished games ignore theirs."""
        loop = kernels.step(self.spec.game.rules, self.spec.game.history)
        if any(self.run(loop, (self.logs, self.room), rows, actions)):
            self.make_room()

    @property
    def room(self) -> int:
        """The rows at which a log is full, and needs `make_room` before the next move. A ring never is."""
        return self.logs.shape[1] if self.history_kept == WHOLE_DEAL else WHOLE_DEAL

    def make_room(self, rows: int = 0) -> None:
        """Lets every log take another move, and at least that many rows."""
        if (longest := max(int(self.tables["logged"].max(initial=0)), rows)) >= self.room:
            old, self.logs = self.logs, empty_logs(len(self.rows), 2 * longest)
            self.logs[:, : old.shape[1]] = old

    def collect_rewards(self) -> Array:
        """What each seat has been paid since the last call."""
        paid = self.tables["rewards"][:, : self.spec.players]
        rewards: Array = paid.astype(np.float32)
        paid[:] = 0
        return rewards

    def movers(self, rows: Array) -> Array:
        """The seat to play, or seat 0 where the episode is over."""
        seats: Array = np.maximum(self.tables["to_play"][rows], 0)
        return seats

    def observe(self, rows: Array, seats: Array, observation: str | None = None) -> tuple[Array, Array]:
        """The observations and action masks of those seats."""
        game = self.spec.game
        observed, masks = self.empty_observations(len(rows), observation)
        loop = kernels.observe(game.rules, game.observer(observation or self.spec.observation))
        self.run(loop, (), rows, seats, observed, masks)
        return observed, masks

    def empty_observations(self, count: int, observation: str | None = None) -> tuple[Array, Array]:
        game = self.spec.game
        layout = game.layout(observation or self.spec.observation)
        return np.empty((count, layout.size), layout.dtype), np.empty(
            (count, game.rules.NUM_ACTIONS), np.int8
        )

    def masks(self, rows: Array) -> Array:
        """The movers' action masks alone."""
        masks = np.empty((len(rows), self.spec.game.rules.NUM_ACTIONS), np.int8)
        self.run(kernels.masks(self.spec.game.rules), (), rows, masks)
        return masks

    def history(self, rows: Array, seats: Array, length: int | None = None) -> Array:
        """Each deal's last `length` rows as that seat numbers them, or all that are kept, padded in front."""
        length = self.history_kept if length is None else length
        self.require_history(length)
        if length == WHOLE_DEAL:
            length = int(self.tables["logged"][rows].max(initial=0))
        out = np.full((len(rows), length, self.logs.shape[2]), -1, np.int16)
        if length:
            self.run(kernels.latest_history(self.spec.game.rules), (self.logs,), rows, seats, out)
        return out

    def require_history(self, length: int, reader: str = "this") -> None:
        """Refuses games that would drop rows which the reader needs."""
        if (length := min(length, MAX_HISTORY)) > self.history_kept:
            raise CardzooError(
                f"{reader} needs more history than the {self.history_kept} rows that these games keep: "
                f"make them with history={length}"
            )

    def state(self, rows: Array, observation: str | None = None, seats: Array | None = None) -> Array:
        """Everything, by default relative to the seat to play, or to seat 0 when the episode is over."""
        game, seats = self.spec.game, self.movers(rows) if seats is None else seats
        observed, _ = self.observe(rows, seats, observation)
        out = np.zeros((len(rows), game.state_layout(observation or self.spec.observation).size), np.float32)
        out[:, : observed.shape[1]] = observed
        self.run(kernels.reveal(game.rules, game.observations), (observed.shape[1],), rows, seats, out)
        out[:, -MAX_PLAYERS:] = self.tables["to_play"][rows, None] == np.arange(MAX_PLAYERS)
        return out

    def hidden(self, rows: Array, columns: Array) -> Array:
        """Those columns of what the mover does not see, for a critic."""
        game = self.spec.game
        out = np.empty((len(rows), len(columns)), np.float32)
        if len(columns):
            whole = np.empty((len(rows), game.hidden_layout.size), np.float32)
            self.run(kernels.reveal_columns(game.rules, game.observations), (columns,), rows, whole, out)
        return out

    def action_features(self, rows: Array) -> Array:
        """A row for each legal action, game by game and in ascending order of actions."""
        game = self.spec.game
        counts = self.tables["num_legal"][rows]
        out = np.zeros((counts.sum(), game.action_feature_layout.size), np.float32)
        if game.features is not None:
            self.run(kernels.describe_actions(game.rules, game.features), (out,), rows, counts.cumsum())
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
        return self.spec.checked_action(action)

    def checked_seat(self, seat: object) -> int:
        number: int = checked_value("a seat", seat, Annotated[int, Meta(ge=0, le=self.spec.players - 1)])
        return number

    def checked_actions(self, actions: object) -> Array:
        """An int64 array with one action for each game."""
        array = np.asarray(actions)
        if array.dtype.kind not in "iu" and array.size:
            raise TypeError(f"actions must be integers, not {array.dtype}")
        if array.shape != self.rows.shape:
            raise CardzooError(f"expected {len(self.rows)} actions, not an array of shape {array.shape}")
        return np.ascontiguousarray(array, np.int64)

    def count_illegal(self, rows: Array, actions: Array) -> int:
        return sum(self.run(kernels.count_illegal(self.spec.game.rules), (), rows, actions))

    def illegal_moves(self, rows: Array, actions: Array) -> list[tuple[int, int]]:
        """The row and the action wherever the mask forbids it. One outside the action space raises."""
        if not self.count_illegal(rows, actions):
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
        position = common | self.spec.game.positions.write_position(state, seat)
        if seat is None:
            log, logged = self.logs[row], int(state.table.logged)
            latest = np.arange(max(logged - len(log), 0), logged)
            position["history"] = log[latest % max(len(log), 1)].tolist()
        return position

    def reset_alone(self, seed: int | None, options: object) -> bool:
        """Resets an env's one game, and says whether it resumed a position. An error changes nothing."""
        options = options if isinstance(options, dict) else {}
        warn_of_unknown("reset option", options, ("position", "episode"))
        if options.get("position") is None and options.get("episode") is None:
            if seed is not None:
                self.reseed(seed)
            self.start_next(self.rows)
            return False
        trial = copy.deepcopy(self)
        if seed is not None:
            trial.reseed(seed)
        if options.get("episode") is not None:
            trial.episodes[0] = checked_value("episode", options["episode"], EpisodeNumber) - 1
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
            moves = checked_rows(keys.history, self.spec)
            game.positions.read_position(states[0], keys, np.random.default_rng(table.stream))
        except CardzooError as error:
            raise CardzooError(f"bad position: {error}") from None
        kernels.list_legal(game.rules)(states, 0)
        table.logged = min(len(moves), self.history_kept)
        self.make_room(int(table.logged))
        self.states[row], self.logs[row, : table.logged] = states[0], moves[len(moves) - table.logged :]

    def resample(self, seat: int, seed: int | None) -> None:
        """In an env's one game, replaces all that the seat has not seen, later episodes included."""
        self.key = key_from(seed, Purpose.RESAMPLE)
        self._resample(np.array([seat], np.int64), np.array([self.key], np.int64))

    def resample_all(self, seats: Array, keys: Array) -> None:
        """The same in every game, each by its own key. Nothing is left that follows from the real seed."""
        self.key, self.tables["bots_key"] = 0, keys
        self._resample(seats, keys)

    def _resample(self, seats: Array, keys: Array) -> None:
        self.run(kernels.resample(self.spec.game.rules), (), self.rows, seats, keys)
        self.memories.keep_only(seats)

    def shuffle_unseen(self, keys: Array) -> Array:
        """Replaces what nobody has seen, and the bots' noise, in each game by its own key.

        Says in which deals any chance is left. Rules that have no such shuffle keep each deal as it lies.
        """
        rules, has_chance = self.spec.game.rules, np.zeros(len(self.rows), np.bool_)
        self.tables["bots_key"] = keys
        if hasattr(rules, "shuffle_unseen"):
            self.run(kernels.shuffle_unseen(cast(ShufflingRules, rules)), (), self.rows, keys, has_chance)
        return has_chance

    def take(self, rows: Array, history: int | None = None) -> "Engine":
        """Copies of those games, which keep as much history as these, or less."""
        twin = copy.copy(self)
        # As bytes, since NumPy would copy the structs field by field, ten times more slowly.
        as_bytes = self.states.view(np.uint8).reshape(len(self.rows), self.states.itemsize)
        twin.states = as_bytes.take(rows, axis=0).reshape(-1).view(self.states.dtype)
        twin.rows, twin.episodes = np.arange(len(rows), dtype=np.int64), self.episodes[rows]
        twin.memories = self.memories.take(rows)
        if history is None or history == self.history_kept:
            twin.logs = self.logs.take(rows, axis=0)
            return twin
        self.require_history(history)
        history = min(history, MAX_HISTORY)
        logged = twin.tables["logged"]
        # A ring's row i is the latest whose number leaves i when divided by the ring's length.
        numbers = logged[:, None] - 1 - (logged[:, None] - 1 - np.arange(history)) % max(history, 1)
        twin.logs = self.logs[rows[:, None], numbers % max(self.logs.shape[1], 1)]
        twin.history_kept = history
        return twin

    def respec(self, spec: Spec) -> None:
        """Goes on under the same rules with another reward or observation, and with nothing paid so far."""
        self.spec = spec
        self.tables["reward"], self.tables["rewards"] = REWARDS.index(spec.reward), 0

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
        # Quicker than `take` for the one game of an env, which searches copy all the time.
        states = np.frombuffer(bytearray(self.states.view(np.uint8)), self.states.dtype)
        vars(twin).update(vars(self), states=states, episodes=self.episodes.copy(), logs=self.logs.copy())
        twin.memories = self.memories.take(self.rows)
        return twin
