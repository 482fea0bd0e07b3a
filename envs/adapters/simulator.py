"""Copies of games to try things out in: the engine's public face."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from cardzoo.envs.adapters import common
from cardzoo.envs.core import flow
from cardzoo.envs.core.chance import Purpose, key_from, keys_under
from cardzoo.envs.core.game import Rules
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.history import WHOLE_DEAL, checked_length
from cardzoo.envs.jit.compiler import kernel
from cardzoo.envs.jit.structs import Array, scratch
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_GAMES
from cardzoo.support.settings import checked_value

MAX_TURNS = 10**9  # no deal has as many


class Player(Protocol):
    def check_games(self, games: Engine) -> None: ...

    def memory_size(self, spec: Spec) -> int: ...

    def play_out(self, games: Engine, turns: Array) -> None: ...


class NoSuchGameError(CardzooError, IndexError):
    """A row that the simulator does not have."""


class Simulator(common.GameEnv):
    """Games, hidden cards and all, that can be copied, resampled and played on. None ever restarts.

    `env.simulator()`, `batch.simulator()`, `turn.sample()` and `cardzoo.make_simulator` make one.
    `len(sim)` counts its games, and `sim[rows]` copies some of them; rows may repeat.
    Its arrays are computed when they are asked for, and belong to the player to move in each game.
    """

    def __init__(self, games: Engine, remembering: tuple[tuple[Any, Player], ...] = ()) -> None:
        self._games = games
        self._remembering = remembering  # the agents that `play_out` made, where they keep a memory
        self._seen: tuple[Array, Array] | None = None

    @classmethod
    def of(
        cls,
        games: Engine,
        rows: Array,
        *,
        reward: str | None = None,
        observation: str | None = None,
        history: int | None = None,
    ) -> "Simulator":
        """Copies those games. Each keyword that is not None replaces their own."""
        spec = games.spec if reward is None else games.spec.paying(reward)
        copies = games.take(rows, history if history in (None, WHOLE_DEAL) else checked_length(history))
        copies.respec(spec if observation is None else spec.observed(observation))
        return cls(copies)

    @classmethod
    def at(cls, spec: Spec, positions: Any, seed: int | None, history: int | None) -> "Simulator":
        if isinstance(positions, Mapping):
            positions = [positions]
        if isinstance(positions, str) or not isinstance(positions, Iterable):
            raise CardzooError(f"positions must be a list of positions or views, not {positions!r:.60}")
        positions = positions if hasattr(positions, "__len__") else list(positions)
        if not 1 <= len(positions) <= MAX_GAMES:
            raise CardzooError(f"a simulator takes 1 to {MAX_GAMES:,} positions, not {len(positions):,}")
        games = Engine(spec, len(positions), seed, history=WHOLE_DEAL if history is None else history)
        games.start_next(games.rows)
        for row, position in enumerate(positions):
            try:
                games.load(row, position, keep_random_state=seed is None)
            except CardzooError as error:
                raise CardzooError(f"positions[{row}]: {error}") from None
        return cls(games)

    def __len__(self) -> int:
        return len(self._games.rows)

    def __getitem__(self, rows: ArrayLike | slice) -> "Simulator":
        return Simulator(self._games.take(checked_rows(rows, len(self))), self._remembering)

    def __copy__(self) -> "Simulator":
        return self[:]

    @property
    def seats(self) -> Array:
        """The seat to move in each game, or -1 where the episode is over."""
        seats: Array = self._games.tables["to_play"].copy()
        return seats

    @property
    def deals_done(self) -> Array:
        """The deals that each game has finished. In a match, the next one starts by itself."""
        deals: Array = self._games.tables["deals_done"].copy()
        return deals

    @property
    def observations(self) -> Array:
        """Each mover's observation. A finished game has seat 0's."""
        return self._look()[0]

    @property
    def action_masks(self) -> Array:
        """Each mover's legal actions. A finished game's mask is all ones."""
        return self._games.masks(self._games.rows) if self._seen is None else self._seen[1]

    @property
    def history(self) -> Array:
        """The latest rows of each deal, with rows of -1 in front. A copy of an env keeps the whole deal."""
        return self._games.history(self._games.rows, self._games.movers(self._games.rows))

    def action_features(self) -> Array:
        """A row for each legal action of the unfinished games, in the order of `np.nonzero(masks)`."""
        return self._games.action_features(self._games.rows)

    def state(self) -> Array:
        """Everything, hidden cards too. Each row starts with the mover's observation."""
        return self._games.state(self._games.rows)

    def running_margins(self) -> Array:
        """Each seat's margin in the deal so far, in points, as the "dense" reward estimates it."""
        margins = np.empty((len(self), self._spec.players))
        _running_margins(self._spec.game.rules)(self._games.states, margins)
        return margins

    def position(self, game: int) -> dict[str, Any]:
        """One game as a JSON-ready dict."""
        return self._games.position(checked_row(game, len(self)))

    def view(self, game: int, seat: int) -> dict[str, Any]:
        """That position as the seat sees it."""
        return self._games.position(checked_row(game, len(self)), self._games.checked_seat(seat))

    def resample(self, seats: ArrayLike, seed: int | None = None) -> "Simulator":
        """A copy in which all that a seat has not seen is dealt again, differently in each game.

        Args:
            seats: One seat, or one for each game. A finished game may have -1, as in `seats`.
            seed: Decides the cards. Without one, they differ from call to call.
        """
        observers = self._checked_seats(seats)
        keys = keys_under(key_from(seed, Purpose.RESAMPLE), self._games.rows)
        games = copy.deepcopy(self._games)
        games.resample_all(observers, keys)
        return Simulator(games, self._remembering)

    def step(self, actions: ArrayLike) -> tuple[Array, Array]:
        """Plays one action in each game. A finished game ignores its own; an illegal one changes no game.

        Returns:
            The rewards, of shape `(games, players)`, and which episodes are over.
        """
        games = self._games
        checked = np.where(self.seats == NOBODY, 0, games.checked_actions(actions))
        if illegal := games.illegal_moves(games.rows, checked):
            raise games.illegal_action_error(*illegal[0])
        self._seen = None
        games.step(games.rows, checked)
        return games.collect_rewards(), self.seats == NOBODY

    def play_out(self, agent: Any, seed: int | None = None, turns: ArrayLike | None = None) -> Array:
        """Lets an agent play every seat, each from what that seat sees, to the end of the deal.

        Args:
            agent: Whatever `cardzoo.make_agent` takes.
            seed: Decides the agent's chance, which differs from game to game.
            turns: Stops each game earlier, once the move has passed to another seat so many times: one
                number, or one for each game.

        Returns:
            The sum of the rewards on the way, of shape `(games, players)`.
        """
        games, player = self._games, self._player(agent)
        player.check_games(games)
        limits = np.asarray(MAX_TURNS if turns is None else turns)
        if limits.shape not in ((), (len(self),)) or limits.dtype.kind not in "iu" or (limits < 0).any():
            raise CardzooError(
                f"turns must be a whole number from 0, or one for each game, not {turns!r:.60}"
            )
        games.tables["bots_key"] = keys_under(key_from(seed, Purpose.AGENT), games.rows)
        self._seen = None
        player.play_out(games, np.full(len(self), np.minimum(limits, np.int64(MAX_TURNS)), np.int64))
        return games.collect_rewards()

    def __repr__(self) -> str:
        return f"<Simulator of {len(self):,} games of {self._games.spec}>"

    def _player(self, agent: Any) -> Player:
        """A memory belongs to one agent object, so a later call must find the same one."""
        for given, player in self._remembering:
            if given is agent or (isinstance(given, str) and given == agent):
                return player
        player = _make_agent()(agent)
        if player.memory_size(self._spec):
            self._remembering += ((agent, player),)
        return player

    def _look(self) -> tuple[Array, Array]:
        if self._seen is None:
            self._seen = self._games.observe(self._games.rows, self._games.movers(self._games.rows))
        return self._seen

    def _checked_seats(self, seats: ArrayLike) -> Array:
        given = np.asarray(seats)
        if given.ndim == 0:
            return np.full(len(self), self._games.checked_seat(given.item()), np.int64)
        if given.shape != (len(self),) or (given.dtype.kind not in "iu" and given.size):
            found = f"an array of shape {given.shape} and type {given.dtype}"
            raise CardzooError(f"expected one seat, or one for each of the {len(self)} games, not {found}")
        observers = np.where((given == NOBODY) & (self.seats == NOBODY), 0, given).astype(np.int64)
        for extreme in (observers.min(initial=0), observers.max(initial=0)):
            self._games.checked_seat(int(extreme))
        return observers


def checked_rows(rows: ArrayLike | slice, count: int) -> Array:
    """Any index that NumPy takes along one axis, as row numbers."""
    if isinstance(rows, slice):
        return np.arange(count)[rows].copy()
    if (size := len(rows) if isinstance(rows, range | list) else np.size(rows)) > MAX_GAMES:
        raise CardzooError(f"a simulator holds at most {MAX_GAMES:,} games, not {size:,}")
    given = np.atleast_1d(rows)
    if given.dtype == np.bool_ and given.shape == (count,):
        return np.flatnonzero(given)
    if given.ndim != 1 or (given.dtype.kind not in "iu" and given.size):
        raise CardzooError(
            f"rows must be whole numbers, a slice or {count} truth values, "
            f"not an array of shape {given.shape} and type {given.dtype}"
        )
    if len(outside := given[(given < -count) | (given >= count)]):
        raise NoSuchGameError(f"there is no game {outside[0]}: the rows are 0 to {count - 1}")
    return np.where(given < 0, given + count, given).astype(np.int64)


def checked_row(row: int, count: int) -> int:
    return int(checked_rows(checked_value("the game's row", row, int), count)[0])


@kernel
def _running_margins(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, margins: Array) -> None:
        gains = scratch(flow.BySeat).gains
        for row in range(len(states)):
            table = states[row].table
            for seat in range(table.players):
                points = (
                    table.points[seat] if table.to_play == NOBODY else rules.running_points(states[row], seat)
                )
                gains[seat] = rules.GAIN * points
            for seat in range(table.players):
                margins[row, seat] = flow.margin(table, gains, seat)

    return loop


def _make_agent() -> Callable[[Any], Player]:
    # Against the grain of the imports, so that `play_out` takes an agent's name.
    from cardzoo.agents.registry import make_agent

    return make_agent
