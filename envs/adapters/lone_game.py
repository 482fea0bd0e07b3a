"""A Gymnasium env's step in one compiled call: the learner's move, the bots' replies and the observation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.one_seat import OneSeat
from cardzoo.envs.adapters.opponents import LEARNER, OPPONENT, PARTNER
from cardzoo.envs.core import flow
from cardzoo.envs.core import history as logged
from cardzoo.envs.core.game import History, Observer, Rules
from cardzoo.envs.core.table import NOBODY, is_legal
from cardzoo.envs.engine.bots import NOT_COMPILED, Running, seated_move
from cardzoo.envs.jit.compiler import kernel, without_dispatch
from cardzoo.envs.jit.structs import Array

Step = tuple[Array, float, bool, bool, dict[str, Any]]

# In place of the learner's action: none, or none at the start, where a result waits for the first step.
GO_ON, BEGIN = -1, -2
# Why the compiled call returned. For the last three it needs Python's help, and is called again.
LEARNERS_MOVE, ENDED, ILLEGAL, LOG_IS_FULL, PYTHONS_MOVE = range(5)

_NO_CODE = NOT_COMPILED.code
_INT8 = np.dtype(np.int8)


class LoneGame:
    """Steps a `OneSeat` of one game."""

    def __init__(self, one_seat: OneSeat) -> None:
        self._one_seat, spec = one_seat, one_seat.games.spec
        self._size, self._dtype = spec.observation_layout.size, spec.observation_layout.dtype
        self._num_actions = spec.game.rules.NUM_ACTIONS
        self._changes_seen: int | None = None

    def begin(self) -> Step:
        """Plays up to the learner's first move."""
        return self.step(BEGIN)

    def step(self, action: int) -> Step:
        one_seat = self._one_seat
        games, seat, illegal = one_seat.games, one_seat.seats.item(), 0
        observation, mask = np.empty(self._size, self._dtype), np.empty(self._num_actions, _INT8)
        if self._changes_seen != one_seat.lineup.changes:
            self._compile(observation, mask)
        while True:
            cause, reward, points = self._play(
                games.states, games.logs, games.room, self._bots, seat, action, observation, mask
            )
            if cause <= ENDED:
                break
            if cause == ILLEGAL:
                common.forfeit_or_raise(games, [(0, action)], one_seat.raises)
                illegal = 1
            elif cause == LOG_IS_FULL:
                games.make_room()
            else:
                one_seat.lineup.play(games, games.rows)
            action = min(action, GO_ON)
        info = {"action_mask": mask, "seat": seat, "points": points, "illegal_action": illegal}
        return observation.astype(common.ONE_SEAT_DTYPE, copy=False), reward, cause == ENDED, False, info

    def _compile(self, observation: Array, mask: Array) -> None:
        games, lineup = self._one_seat.games, self._one_seat.lineup
        game = games.spec.game
        self._bots = lineup.compiled(OPPONENT).running(), lineup.compiled(PARTNER).running()
        loop = _play(game.rules, game.history, game.observer(games.spec.observation))
        self._play = without_dispatch(loop, games.states, games.logs, 0, self._bots, 0, 0, observation, mask)
        self._changes_seen = lineup.changes

    def __reduce__(self) -> tuple[Any, ...]:
        # Addresses hold in one process alone, and a copy must not share the bots' work.
        return LoneGame, (self._one_seat,)


@kernel
def _play(rules: Rules, history: History, observer: Observer) -> Callable[..., tuple[int, float, int]]:
    def loop(
        states: Array,
        logs: Array,
        room: int,
        bots: tuple[Running, Running],
        seat: int,
        action: int,
        observation: Array,
        mask: Array,
    ) -> tuple[int, float, int]:
        """Returns the cause, the learner's reward and its points."""
        state, begins, reward = states[0], action == BEGIN, 0.0
        table = state.table
        if action >= 0 and table.to_play != NOBODY and not is_legal(table, action):
            return ILLEGAL, 0.0, 0
        while table.to_play != NOBODY:
            if action < 0:
                if table.owners[table.to_play] == LEARNER:
                    break
                bot = bots[table.owners[table.to_play] - OPPONENT]
                if bot[0] == _NO_CODE:
                    return PYTHONS_MOVE, 0.0, 0
                action = seated_move(rules, bot, state)
            logged.play(rules, history, state, action, logs[0])
            if table.logged >= room:
                return LOG_IS_FULL, 0.0, 0
            action = GO_ON
        flow.write_observation(observer, state, seat, observation, mask)
        if not begins:
            reward, table.rewards[seat] = float(table.rewards[seat]), 0
        return ENDED if table.to_play == NOBODY else LEARNERS_MOVE, reward, int(table.totals[seat])

    return loop
