"""Games in which the caller holds one seat and bots hold the others."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from cardzoo.envs import common
from cardzoo.envs.core import flow
from cardzoo.envs.core.chance import below, mix
from cardzoo.envs.core.compiler import compiled, kernel
from cardzoo.envs.core.game import Observer, Rules
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY, Table, same_side, seat_after
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError

LEARNER, OPPONENT, PARTNER = range(3)


class Bot(Protocol):
    history: int

    def check(self, spec: Spec) -> None: ...

    def play_on(self, games: Engine, rows: Array, owner: int) -> int: ...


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
            "action_mask": self.masks[row],
            "seat": self.seats.item(row),
            "points": self.points.item(row),
            "illegal_action": self.illegal.item(row),
        }


class OneSeat:
    """The engine of the Gymnasium, vector and Stable-Baselines3 envs. Without a partner, `opponent` is it."""

    def __init__(
        self,
        spec: Spec,
        num_envs: int,
        seed: int | None,
        threads: int,
        illegal: str,
        opponent: Bot,
        partner: Bot | None,
        history: int = 0,
    ) -> None:
        if partner is not None and not spec.teams:
            raise CardzooError(f"partner: there are no teams in {spec}")
        self._bots = {OPPONENT: opponent} if partner is None else {OPPONENT: opponent, PARTNER: partner}
        for bot in self._bots.values():
            bot.check(spec)
        self._raises = common.raises_on_illegal(illegal)
        self.games = Engine(
            spec, num_envs, seed, threads, max(history, *(bot.history for bot in self._bots.values()))
        )
        self.seats = np.zeros(len(self.games.rows), np.int64)

    def restart(self, rows: Array) -> None:
        """Starts the next episode in those games, and plays up to the learner's first move."""
        self.games.start_next(rows)
        self.sit_down(rows, at_move=False)

    def sit_down(self, rows: Array, at_move: bool) -> None:
        """Seats the learner in started games: in the episode's seat, or else in the one that is to play."""
        games = self.games
        partner = PARTNER if PARTNER in self._bots else OPPONENT
        _seat(games.spec.game.rules)(
            games.states, games.key, games.episodes, self.seats, partner, at_move, rows
        )
        self._play_bots(rows)

    def step(self, actions: Array) -> list[int]:
        """Plays the learner's actions and the bots' replies, and returns the games that it forfeited."""
        games = self.games
        if illegal := games.illegal_moves(games.rows, actions):
            common.forfeit_or_raise(games, illegal, self._raises)
        games.step(games.rows, actions)
        self._play_bots(games.rows)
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
        if forfeited:
            report.illegal[list(forfeited)] = 1
        return report

    def _play_bots(self, rows: Array) -> None:
        while sum(bot.play_on(self.games, rows, owner) for owner, bot in self._bots.items()):
            if len(self._bots) == 1:
                return


@compiled
def _place_in_turn(table: Table, key: int, episode: int) -> int:
    """Each run of `players` episodes has the learner first, second and so on once, in a random rotation."""
    return (
        episode + below(mix(mix(key, flow.SEATING), episode // table.players), table.players)
    ) % table.players


@kernel
def _seat(rules: Rules) -> Callable[..., None]:
    def loop(
        states: Array, key: int, episodes: Array, seats: Array, partner: int, at_move: bool, rows: Array
    ) -> None:
        for row in rows:
            table = states[row].table
            place = _place_in_turn(table, key, episodes[row])
            learner = max(table.to_play, 0) if at_move else seat_after(table, table.dealer, place + 1)
            for seat in range(table.players):
                table.owners[seat] = partner if same_side(table, seat, learner) else OPPONENT
            table.owners[learner] = LEARNER
            seats[row] = learner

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
