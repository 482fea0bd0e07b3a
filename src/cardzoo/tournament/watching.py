"""Times a user's agent in a guard's process, and blames it for whatever goes wrong while it is asked."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.text import TextAgent
from cardzoo.agents.failure import BotError
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.compiler import on_compiling
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.guards import StoppedError, board

R = TypeVar("R")

SECONDS_TO_LOAD = 30.0  # at least
SECONDS_TO_WARM_UP = 1.0  # for an agent's first decision in a process
SECONDS_FOR_PROMPTS = 5.0

_warm: set[int] = set()


def is_users(agent: Agent) -> bool:
    """Whether it has a user's code or weights, and so can fail."""
    return not agent.is_built_in or agent.sha256 is not None


def announce_loading(timeout: float, note: object) -> None:
    _spare_the_compiler()
    board.announce(max(timeout, SECONDS_TO_LOAD), note)


@functools.cache
def _spare_the_compiler() -> None:
    on_compiling(board.pause)


class _Note(NamedTuple):
    """Enough to name a failure after the process is gone."""

    place: int
    name: str
    episode: int
    state: bytes  # of the first game that the agent was asked about
    decisions: int  # 0 while it loads
    is_whole: bool  # whether that state is all that the agent was given


class Watched(Agent):
    """Stands in for the tournament's agent at `place`, in games that have been started."""

    sees_forced_moves = True

    def __init__(self, agent: Agent, place: int, timeout: float, games: Engine) -> None:
        super().__init__(agent.name, seed=0)
        self._agent, self._place, self._timeout = agent, place, timeout
        self._has_past = bool(agent.history or agent.memory_size(games.spec))
        announce_loading(timeout, self._note(games, 0, decisions=0))
        self._blamed(games, 0, lambda: agent.check(games.spec))

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        if self._agent.independent and not isinstance(self._agent, TextAgent):
            alone = zip(rows[:, None], noise[:, None], strict=True)
            return np.concatenate([self._timed(games, *each) for each in alone])
        return self._timed(games, rows, noise)

    def _timed(self, games: Engine, rows: Array, noise: Array) -> Array:
        seconds, first = self._timeout * len(rows), int(rows[0])
        if isinstance(self._agent, TextAgent):  # it times its own calls, unless one keeps the GIL
            tries, limit = self._agent.settings.retries + 1, self._agent.settings.timeout or math.inf
            seconds = SECONDS_FOR_PROMPTS + 2 * tries * limit * len(rows)
        if self._place not in _warm:
            _warm.add(self._place)
            seconds += SECONDS_TO_WARM_UP
        board.announce(seconds, self._note(games, first, len(rows)))
        return self._blamed(games, first, lambda: self._agent.choose(games, rows, noise))

    def _note(self, games: Engine, row: int, decisions: int) -> _Note:
        state, is_whole = games.states[row : row + 1].tobytes(), decisions == 1 and not self._has_past
        return _Note(self._place, self.name, int(games.episodes[row]), state, decisions, is_whole)

    def _blamed(self, games: Engine, row: int, call: Callable[[], R]) -> R:
        try:
            result = call()
        except BotError as error:
            error.place = self._place
            raise
        except Exception as error:  # such as a network that has diverged
            failure = BotError.of(games, row, self.name, f"failed: {error!r:.2000}")
            failure.place = self._place
            raise failure from None
        board.announce()
        return result


def failure_of(stop: StoppedError, spec: Spec, timeout: float) -> CardzooError:
    """What a guard's end means."""
    if (note := stop.note) is None:
        return CardzooError(f"a worker {stop} while no bot was being asked. Memory may have run out")
    games = Engine(spec, 1, seed=0)
    games.states[:], games.episodes[0] = np.frombuffer(note.state, games.states.dtype), note.episode
    cause = f"{stop} as it was loaded" if note.decisions == 0 else str(stop)
    if stop.timed_out and note.decisions:
        cause = f"ran out of time: the timeout is {timeout:g} s a decision"
    cause += f", in a call for {note.decisions} games, of which this is the first" * (note.decisions > 1)
    failure = BotError.of(
        games, 0, note.name, cause, "" if note.is_whole else "run the same tournament again"
    )
    failure.place = note.place
    return failure
