"""Games in which the caller holds one seat and bots hold the others."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.opponents import LEARNER, OPPONENT, Bot, Opponents
from cardzoo.envs.core import flow
from cardzoo.envs.core.chance import Purpose, below, key_from, mix
from cardzoo.envs.core.game import Observer, Rules
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY, Table, same_side, seat_after
from cardzoo.envs.engine.engine import Engine, NumEnvs
from cardzoo.envs.jit.compiler import compiled, kernel
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked_value

# Where the learner sits down: in the episode's seat, in the one that is to play, or where it sat.
IN_TURN, AT_MOVE, AS_BEFORE = range(3)


class Report(NamedTuple):
    """Where each game stands for the learner."""

    observations: Array
    masks: Array
    rewards: Array
    done: Array
    seats: Array
    points: Array
    illegal: Array

    def info_arrays(self) -> dict[str, Any]:
        return {
            "action_mask": self.masks,
            "seat": self.seats,
            "points": self.points,
            "illegal_action": self.illegal,
        }

    def info(self, row: int) -> dict[str, Any]:
        return {
            key: each[row] if each.ndim > 1 else each.item(row) for key, each in self.info_arrays().items()
        }


def _as_it_is(bot: Bot) -> Bot:
    return bot


class OneSeat:
    """The games behind the Gymnasium, vector and Stable-Baselines3 envs, with their bots and seeds.

    `opponent` and `partner` are what `make_bot` takes, or lists with one for each slot. The games keep the
    `history` that is asked for, or more if a bot reads more.
    """

    def __init__(
        self,
        spec: Spec,
        num_envs: int,
        seed: int | None,
        threads: int,
        illegal: str,
        opponent: Any,
        partner: Any,
        history: int = 0,
        make_bot: Callable[[Any], Bot] = _as_it_is,
    ) -> None:
        count = checked_value("num_envs", num_envs, NumEnvs)
        self.raises = common.raises_on_illegal(illegal)
        self.lineup = Opponents(spec, count, make_bot)
        self.lineup.replace("partner", partner, np.arange(count))
        self.lineup.replace("opponent", opponent, np.arange(count))
        self.games = Engine(spec, count, seed, threads, max(history, self.lineup.history))
        self.seats = np.zeros(count, np.int64)
        # By slot: the key of its deals, and how far apart the numbers of its episodes lie.
        self._keys, self._strides = np.full(count, self.games.key), np.full(count, count)

    def swap(self, role: str, agents: Any, slots: Array) -> None:
        """Hands the opponent's or the partner's seats in those slots to others, from their next move."""
        self.lineup.replace(role, agents, slots, self.games)
        self._seat(slots, AS_BEFORE)
        self.games.memories.drop_blank()

    def reseed(self, seed: Any, rows: Array) -> None:
        """With one seed, slot i of n is to play its episodes i, i + n, and so on.

        With a seed for each slot, it is to play all episodes of its own, or to go on if that is None.
        """
        games, count = self.games, len(self.seats)
        if not isinstance(seed, list | tuple | range) and np.ndim(seed) == 0:
            self._keys[rows] = games.key = key_from(seed, Purpose.DEALS)
            self._strides[rows], games.episodes[rows] = count, rows - count
            return
        if len(seed) != count:
            raise CardzooError(f"expected one seed, or a list of {count}, not of {len(seed)}")
        seeded = [row for row in rows.tolist() if seed[row] is not None]
        self._keys[seeded] = [key_from(seed[row], Purpose.DEALS) for row in seeded]
        self._strides[seeded], games.episodes[seeded] = 1, -1

    def restart(self, rows: Array) -> None:
        """Starts the next episode in those games, and plays up to the learner's first move."""
        self.games.start(rows, self.games.episodes[rows] + self._strides[rows], self._keys[rows])
        self._sit_down(rows)

    def seat_alone(self, resumed: bool) -> None:
        """Follows `games.reset_alone`. In a resumed position the learner takes the seat that is to play."""
        self._keys[0] = self.games.key
        self._seat(self.games.rows, AT_MOVE if resumed else IN_TURN)

    def restore(self, saved: dict[str, Any]) -> None:
        """Continues from `games.saved()`, in games that were made with the same seed."""
        self.games.restore(saved)
        self._sit_down(self.games.rows)

    def step(self, actions: Array, rows: Array | None = None) -> list[int]:
        """Plays the learner's actions and the bots' replies, and returns the games that it forfeited.

        There is an action for every game, also if only some `rows` are played.
        """
        games = self.games
        rows, actions = (games.rows, actions) if rows is None else (rows, actions[rows])
        if illegal := games.illegal_moves(rows, actions):
            common.forfeit_or_raise(games, illegal, self.raises)
        games.step(rows, actions)
        self.lineup.play(games, rows)
        return [row for row, _ in illegal]

    def report(self, fresh: Array, forfeited: Sequence[int] = ()) -> Report:
        """Takes the rewards, except in the games marked `fresh`: their result waits for their first step."""
        games, count = self.games, len(self.seats)
        report = Report(
            *games.empty_observations(count),
            rewards=np.zeros(count),
            done=np.zeros(count, np.bool_),
            seats=self.seats.copy(),
            points=np.zeros(count, np.int64),
            illegal=np.zeros(count, np.int64),
        )
        game = games.spec.game
        games.run(
            _report(game.rules, game.observer(games.spec.observation)), (), games.rows, fresh, *report[:6]
        )
        for row in forfeited:
            report.illegal[row] = 1
        return report._replace(observations=report.observations.astype(common.ONE_SEAT_DTYPE, copy=False))

    def masks(self) -> Array:
        """The learner's legal actions. It is to move in every game that is not over."""
        return self.games.masks(self.games.rows)

    def history(self, length: int) -> Array:
        return self.games.history(self.games.rows, self.seats, length)

    def state(self) -> Array:
        return self.games.state(self.games.rows, seats=self.seats).astype(common.ONE_SEAT_DTYPE, copy=False)

    def action_features(self) -> Array:
        """A row for each 1 in the masks. A finished game's mask is all ones, and its rows are zero."""
        games = self.games
        features, live = games.action_features(games.rows), games.tables["to_play"] != NOBODY
        if live.all():
            return features
        is_real = live.repeat(self.masks().sum(axis=1))
        padded = np.zeros((len(is_real), features.shape[1]), features.dtype)
        padded[is_real] = features
        return padded

    def _sit_down(self, rows: Array) -> None:
        self._seat(rows, IN_TURN)
        self.lineup.play(self.games, rows)

    def _seat(self, rows: Array, where: int) -> None:
        games = self.games
        loop = _seat(games.spec.game.rules)
        loop(games.states, self._keys, games.episodes, self.lineup.allies, self.seats, where, rows)


@compiled
def _place_in_turn(table: Table, key: int, episode: int) -> int:
    """Each run of `players` episodes has the learner first, second and so on once, in a random rotation."""
    return (
        episode + below(mix(mix(key, flow.SEATING), episode // table.players), table.players)
    ) % table.players


@kernel
def _seat(rules: Rules) -> Callable[..., None]:
    def loop(
        states: Array, keys: Array, episodes: Array, allies: Array, seats: Array, where: int, rows: Array
    ) -> None:
        for row in rows:
            table = states[row].table
            if where == IN_TURN:
                place = _place_in_turn(table, keys[row], episodes[row])
                seats[row] = seat_after(table, table.dealer, place + 1)
            elif where == AT_MOVE:
                seats[row] = max(table.to_play, 0)
            for seat in range(table.players):
                table.owners[seat] = allies[row] if same_side(table, seat, seats[row]) else OPPONENT
            table.owners[seats[row]] = LEARNER

    return loop


@kernel
def _report(rules: Rules, observer: Observer) -> Callable[..., None]:
    def loop(
        states: Array,
        rows: Array,
        fresh: Array,
        observed: Array,
        masks: Array,
        rewards: Array,
        done: Array,
        seats: Array,
        points: Array,
    ) -> None:
        for index in range(len(rows)):
            state, seat = states[rows[index]], seats[index]
            flow.write_observation(observer, state, seat, observed[index], masks[index])
            points[index] = state.table.totals[seat]
            if not fresh[index]:
                rewards[index], done[index] = state.table.rewards[seat], state.table.to_play == NOBODY
                state.table.rewards[seat] = 0

    return loop
