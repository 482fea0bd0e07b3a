"""Users' functions as agents. They get copies of what their seat has seen, and nothing else."""

import functools
import inspect
import sys
from typing import Any

import numpy as np

from cardzoo.agents.loading import FileFunction, Function
from cardzoo.agents.policy import PolicyAgent, is_policy
from cardzoo.agents.user import UsersAgent, as_array, hashed
from cardzoo.envs.core.records import Array
from cardzoo.envs.engine import Engine
from cardzoo.envs.history import WHOLE_DEAL
from cardzoo.support.errors import CardzooError


class FunctionAgent(UsersAgent):
    """A function of two arguments. It gets those of the `extras` that it has a parameter for."""

    arguments: str
    extras: tuple[str, ...]

    def __init__(self, origin: Function | FileFunction, name: str, seed: int | None = None) -> None:
        super().__init__(origin, name, seed)
        signature = _signature_of(self._code)
        self._takes = [extra for extra in self.extras if extra in list(signature.parameters)[2:]]
        try:
            signature.bind(None, None, **dict.fromkeys(self._takes))
        except TypeError as error:
            wanted = f"({self.arguments}), and may take {' and '.join(self.extras)}"
            raise CardzooError(f"the bot {name} must take {wanted}: {error}") from None

    def _chance(self, noise: Array) -> dict[str, Any]:
        return {"rng": np.random.default_rng(hashed(noise))} if "rng" in self._takes else {}


class ViewAgent(FunctionAgent):
    """`function(view, legal_actions) -> action`, called for one decision at a time."""

    arguments, extras = "view, legal_actions", ("rng", "history")
    block_deals = 20
    independent = True

    def __init__(self, origin: Function | FileFunction, name: str, seed: int | None = None) -> None:
        super().__init__(origin, name, seed)
        self.history = WHOLE_DEAL if "history" in self._takes else 0

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions, call = np.zeros(len(rows), np.int64), functools.partial(self._call, self._code, games)
        for index in np.flatnonzero(games.tables["num_legal"][rows]).tolist():
            one = slice(index, index + 1)
            actions[index] = self._legal(games, rows[index], self._ask(games, rows[one], noise[one], call))
        return actions

    def _call(self, function: Function, games: Engine, rows: Array, noise: Array) -> Any:
        seats, extras = games.movers(rows), self._chance(noise)
        if self.history:
            extras["history"] = games.history(rows, seats, WHOLE_DEAL)[0]
        return function(games.position(rows[0], int(seats[0])), games.legal_actions(rows[0]), **extras)


class BatchedAgent(FunctionAgent):
    """`function(observations, action_masks) -> actions`, called for many games at once."""

    arguments, extras = "observations, action_masks", ("rng",)

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        if (live := games.tables["num_legal"][rows] > 0).any():
            answer = self._ask(
                games, rows[live], noise[live], functools.partial(self._call, self._code, games)
            )
            actions[live] = self._actions(games, rows[live], answer)
        return actions

    def _call(self, function: Function, games: Engine, rows: Array, noise: Array) -> Any:
        return function(*games.observe(rows, games.movers(rows), "features"), **self._chance(noise))

    def _actions(self, games: Engine, rows: Array, answer: object) -> Array:
        return self._all_legal(games, rows, answer)


class ModuleAgent(BatchedAgent):
    """A torch module. It gets tensors, and returns the actions or a score for every action."""

    unfit_for_sampling = "a module's scores need not be probabilities. Write a Policy that gives them"

    def _call(self, function: Any, games: Engine, rows: Array, noise: Array) -> Any:
        torch, modes = sys.modules["torch"], {part: part.training for part in function.modules()}
        device = next((parameter.device for parameter in function.parameters()), "cpu")
        arrays = games.observe(rows, games.movers(rows), "features")
        try:
            with torch.no_grad():
                tensors = (torch.from_numpy(array).to(device) for array in arrays)
                return function.eval()(*tensors, **self._chance(noise))
        finally:
            for part, training in modes.items():
                part.training = training

    def _actions(self, games: Engine, rows: Array, answer: object) -> Array:
        scores, masks = as_array(answer), games.masks(rows)
        if scores.shape != masks.shape or scores.dtype.kind != "f":
            return self._all_legal(games, rows, answer)
        scores = np.where(masks, scores.clip(min=np.finfo(scores.dtype).min), -np.inf)
        self._refuse_nan(games, rows, scores, "returned NaN")
        actions: Array = scores.argmax(axis=1)
        return actions


def wrap_code(origin: Any, name: str | None, seed: int | None, batched: bool = False) -> UsersAgent:
    """The agent for a function, module or policy, with its own name if it has no address.

    A function is a batched one if its second parameter is named after masks.
    """
    code = origin.find() if isinstance(origin, FileFunction) else origin
    kind: type[UsersAgent]
    if is_policy(code):
        kind = PolicyAgent
    elif _is_module(code) and (batched or _takes_masks(code)):
        kind = ModuleAgent
    else:
        kind = BatchedAgent if batched or _takes_masks(code) else ViewAgent
    return kind(origin, name or getattr(code, "__name__", type(code).__name__), seed)


def _is_module(code: object) -> bool:
    # Whoever made a module has imported torch, and nobody else should wait for that.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(code, torch.nn.Module)


def _takes_masks(function: Function) -> bool:
    return any("mask" in name for name in list(_signature_of(function).parameters)[1:2])


def _signature_of(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function.forward if _is_module(function) else function)
    except ValueError:  # compiled extensions may have none
        return inspect.signature(lambda first, second: None)
