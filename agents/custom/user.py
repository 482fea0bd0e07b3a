"""What all agents that run a user's code share: finding it, its random numbers, and naming its failures."""

import copy
import functools
import hashlib
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from tokenize import TokenError
from typing import Any

import cloudpickle
import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.loading import FileFunction, users_traceback
from cardzoo.agents.failure import BotError
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError


class UsersAgent(Agent):
    """`origin` is the user's object itself, or where it is found in a file."""

    is_built_in = False

    def __init__(self, origin: Any, name: str, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self._origin = origin
        source = origin.source if isinstance(origin, FileFunction) else _source_of(origin)
        self.sha256 = hashlib.sha256(source).hexdigest() if source else None

    def makeup(self) -> tuple[object, ...]:
        # The digest of the source also tells apart the releases of an installed bot.
        return self._origin, None if isinstance(self._origin, FileFunction) else self.sha256

    def check(self, spec: Spec) -> None:
        self._code  # noqa: B018 (a copy in another process loads it now, and not in its first decision)

    @functools.cached_property
    def _code(self) -> Any:
        return self._find()

    def _find(self) -> Any:
        return self._origin.find() if isinstance(self._origin, FileFunction) else self._origin

    def _own_imports(self) -> AbstractContextManager[None]:
        return self._origin.running() if isinstance(self._origin, FileFunction) else nullcontext()

    def _ask(self, games: Engine, rows: Array, noise: Array, ask: Callable[[Array, Array], Any]) -> Any:
        """`ask(rows, noise)`. If it raises, halving the rows finds a game that is enough to cause that."""
        with self._own_imports():
            try:
                return ask(rows, noise)
            except (Exception, SystemExit) as error:
                culprits, failure = np.arange(len(rows)), error
            while len(culprits) > 1:
                first, second = np.array_split(culprits, 2)
                again = _raised(type(failure), ask, rows[first], noise[first])
                culprits, failure = (second, failure) if again is None else (first, again)
        cause = f"raised an exception:\n{users_traceback(failure)}"
        raise self._failure(games, int(rows[culprits[0]]), cause) from failure

    def _legal(self, games: Engine, row: int, answer: object) -> int:
        try:
            action = games.checked_action(answer)
        except (TypeError, CardzooError) as error:
            cause = f"{error!s:.200}; the legal actions are {games.legal_actions(row)}"
        else:
            if action in games.legal_actions(row):
                return action
            cause = str(games.illegal_action_error(row, action)).replace(f" in game {row}", "")
        raise self._failure(games, row, f"returned an illegal action: {cause}")

    def _all_legal(self, games: Engine, rows: Array, answer: object) -> Array:
        actions = as_array(answer)
        if actions.shape != rows.shape or actions.dtype.kind not in "iu":
            self._refuse_nan(games, rows, actions, "returned NaN")
            found = f"{type(answer).__name__} of shape {actions.shape} and type {actions.dtype}"
            cause = f"must return an integer for each of the {len(rows)} games, not a {found}"
            raise self._failure(games, int(rows[0]), cause)
        actions = actions.astype(np.int64)
        if games.count_illegal(rows, actions):
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                self._legal(games, row, action)
        return actions

    def _refuse_nan(self, games: Engine, rows: Array, numbers: Array, cause: str) -> None:
        if numbers.dtype.kind == "f" and numbers.shape[:1] == rows.shape and np.isnan(numbers).any():
            raise self._failure(games, int(rows[np.argwhere(np.isnan(numbers))[0, 0]]), cause)

    def _failure(self, games: Engine, row: int, cause: str) -> BotError:
        return BotError.of(games, row, self.name, cause)

    def _state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_code"}

    def __getstate__(self) -> bytes:
        # Unlike pickle, cloudpickle takes lambdas and functions from a notebook.
        return bytes(cloudpickle.dumps(self._state()))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __deepcopy__(self, memo: dict[int, Any]) -> "UsersAgent":
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(self._state(), memo))
        return twin


def hashed(noise: Array) -> int:
    """A seed that users may see. The noise itself could be traced back to the deal."""
    return int.from_bytes(hashlib.sha256(noise.astype("<i8").tobytes()).digest()[:16])


def as_array(answer: Any) -> Array:
    """A user's answer, a tensor on any device too. What is no array of numbers becomes one of None."""
    try:
        return np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
    except (ValueError, TypeError, RuntimeError):
        return np.asarray(None)


def _raised(kind: type, ask: Callable[[Array, Array], Any], rows: Array, noise: Array) -> Any:
    try:
        ask(rows, noise)
    except (Exception, SystemExit) as error:
        return error if isinstance(error, kind) else None
    return None


def _source_of(code: Any) -> bytes:
    has_own = inspect.isroutine(code) or inspect.isclass(code)
    try:
        return inspect.getsource(code if has_own else type(code)).encode()
    except (OSError, TypeError, SyntaxError, TokenError):  # typed at a prompt, compiled, or edited since
        return b""
