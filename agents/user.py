"""Users' own functions as agents. They get copies of what their seat has seen, and nothing else."""

import copy
import functools
import hashlib
import inspect
from typing import Any

import cloudpickle
import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.failure import BotError
from cardzoo.agents.loading import FileFunction, Function, users_traceback
from cardzoo.envs.core.records import Array
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError


class UsersAgent(Agent):
    """A function of two arguments. One that also takes `rng` gets a generator seeded for the decision."""

    arguments: str

    def __init__(self, function: Function | FileFunction, name: str, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self._origin = function
        if isinstance(function, FileFunction):
            self.sha256 = hashlib.sha256(function.source).hexdigest()
        signature = signature_of(self._function)
        self._takes_rng = "rng" in signature.parameters
        try:
            signature.bind(None, None, **self._keywords(np.zeros(1, np.int64)))
        except TypeError as error:
            raise CardzooError(
                f"the bot {name} must take ({self.arguments}), and may take rng: {error}"
            ) from None

    @functools.cached_property
    def _function(self) -> Function:
        return self._origin.find() if isinstance(self._origin, FileFunction) else self._origin

    def _keywords(self, noise: Array) -> dict[str, Any]:
        if not self._takes_rng:
            return {}
        # A generator shows its seed, and the noise itself could be traced back to the deal.
        digest = hashlib.sha256(noise.astype("<i8").tobytes()).digest()
        return {"rng": np.random.default_rng(int.from_bytes(digest[:16]))}

    def _call(self, games: Engine, row: int, noise: Array, *arguments: object) -> Any:
        function, keywords = self._function, self._keywords(noise)
        try:
            return function(*arguments, **keywords)
        except (Exception, SystemExit) as error:
            raise self._failure(games, row, f"raised an exception:\n{users_traceback(error)}") from error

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

    def _failure(self, games: Engine, row: int, cause: str) -> BotError:
        advise = [games.spec.game.name, "--agent", self.name, *games.spec.flags()]
        return BotError(f"the bot {self.name} {cause}", games.position(row), int(games.episodes[row]), advise)

    def _state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_function"}

    def __getstate__(self) -> bytes:
        # Unlike pickle, cloudpickle takes lambdas and functions from a notebook.
        return bytes(cloudpickle.dumps(self._state()))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __deepcopy__(self, memo: dict[int, Any]) -> "UsersAgent":
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(self._state(), memo))
        return twin


class ViewAgent(UsersAgent):
    """`function(view, legal_actions) -> action`, called for one decision at a time."""

    arguments = "view, legal_actions"
    block_deals = 20

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        for index, row in enumerate(rows.tolist()):
            if legal := games.legal_actions(row):
                view = games.position(row, int(games.tables["to_play"][row]))
                answer = self._call(games, row, noise[index : index + 1], view, legal)
                actions[index] = self._legal(games, row, answer)
        return actions


class PolicyAgent(UsersAgent):
    """`function(observations, action_masks) -> actions`, called for many games at once."""

    arguments = "observations, action_masks"

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        live = games.tables["num_legal"][rows] > 0
        if live.any():
            actions[live] = self._checked(games, rows[live], self._ask(games, rows[live], noise[live]))
        return actions

    def _ask(self, games: Engine, rows: Array, noise: Array) -> object:
        observations, masks = games.observe(rows, games.tables["to_play"][rows])
        try:
            return self._call(games, int(rows[0]), noise, observations, masks)
        except BotError as failure:
            culprit = self._fails_alone(games, rows, noise, type(failure.__cause__))
            raise (culprit or failure) from (culprit or failure).__cause__

    def _fails_alone(self, games: Engine, rows: Array, noise: Array, kind: type) -> BotError | None:
        """The failure in the first game that is enough to cause it, whose position is the one to save."""
        for row, its_noise in zip(rows[:, None], noise[:, None], strict=True):
            try:
                self._call(games, int(row[0]), its_noise, *games.observe(row, games.tables["to_play"][row]))
            except BotError as failure:
                if isinstance(failure.__cause__, kind):
                    return failure
        return None

    def _checked(self, games: Engine, rows: Array, answer: object) -> Array:
        try:
            actions = np.asarray(answer)
        except (ValueError, TypeError, RuntimeError):
            actions = np.asarray(None)
        if actions.shape != rows.shape or actions.dtype.kind not in "iu":
            found = f"{type(answer).__name__} of shape {actions.shape} and type {actions.dtype}"
            cause = f"must return an integer for each of the {len(rows)} games, not a {found}"
            raise self._failure(games, int(rows[0]), cause)
        tables = games.tables
        listed = np.arange(tables["legal"].shape[1]) < tables["num_legal"][rows, None]
        is_legal = ((tables["legal"][rows] == actions[:, None]) & listed).any(axis=1)
        for index in np.flatnonzero(~is_legal):
            self._legal(games, int(rows[index]), actions[index])
        return actions


def wrap_function(function: Function, seed: int | None) -> UsersAgent:
    """A function handed in from Python. It is a batched one if its second parameter is named after masks."""
    name = getattr(function, "__name__", type(function).__name__)
    is_batched = any("mask" in each for each in list(signature_of(function).parameters)[1:2])
    return (PolicyAgent if is_batched else ViewAgent)(function, name, seed)


def signature_of(function: Function) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # compiled extensions may have none
        return inspect.signature(lambda first, second: None)
