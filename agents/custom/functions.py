"""Users' functions as agents. Each kind is an adapter onto `Policy`."""

import functools
import inspect
import sys
from typing import Any

import numpy as np

from cardzoo.agents.custom.loading import FileFunction
from cardzoo.agents.custom.policy import Policy, Turn
from cardzoo.agents.custom.policy_agent import PolicyAgent
from cardzoo.agents.custom.user import as_array
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.history import WHOLE_DEAL
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError


class _OfBatches(Policy):
    """`function(observations, action_masks) -> actions`. It gets the `extras` that it has parameters for."""

    arguments: str = "observations, action_masks"
    extras: tuple[str, ...] = ("rng",)

    def __init__(self, function: Any, name: str) -> None:
        signature = _signature_of(function)
        self.function = function
        self.takes = [extra for extra in self.extras if extra in list(signature.parameters)[2:]]
        self.history = WHOLE_DEAL if "history" in self.takes else 0
        try:
            signature.bind(None, None, **dict.fromkeys(self.takes))
        except TypeError as error:
            wanted = f"({self.arguments}), and may take {' and '.join(self.extras)}"
            raise CardzooError(f"the bot {name} must take {wanted}: {error}") from None

    def decide(self, turn: Turn) -> Any:
        return self.function(turn.observations, turn.action_masks, **self.extras_of(turn))

    def extras_of(self, turn: Turn) -> dict[str, Any]:
        return {extra: turn.rng if extra == "rng" else turn.history[0] for extra in self.takes}


class _OfViews(_OfBatches):
    """`function(view, legal_actions) -> action`, for a turn of one decision."""

    arguments, extras = "view, legal_actions", ("rng", "history")

    def decide(self, turn: Turn) -> Any:
        return self.function(turn.view(0), np.flatnonzero(turn.action_masks).tolist(), **self.extras_of(turn))


class _OfTensors(_OfBatches):
    """A torch module, which is played in `eval` mode."""

    def decide(self, turn: Turn) -> Any:
        torch, modes = sys.modules["torch"], {part: part.training for part in self.function.modules()}
        device = next((parameter.device for parameter in self.function.parameters()), "cpu")
        tensors = [torch.from_numpy(array).to(device) for array in (turn.observations, turn.action_masks)]
        try:
            with torch.no_grad():
                return self.function.eval()(*tensors, **self.extras_of(turn))
        finally:
            for part, training in modes.items():
                part.training = training


class BatchedAgent(PolicyAgent):
    adapter: type[_OfBatches] = _OfBatches
    sees_forced_moves = True

    @functools.cached_property
    def _code(self) -> Any:
        return self.adapter(self._find(), self.name)


class ViewAgent(BatchedAgent):
    adapter, block_deals, independent = _OfViews, 20, True

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        answers = (
            self.ask(self._code.decide, games, *one)[0]
            for one in zip(rows[:, None], noise[:, None], strict=True)
        )
        return np.array([self._legal(games, row, answer) for row, answer in zip(rows, answers, strict=True)])


class ModuleAgent(BatchedAgent):
    """Its module returns the actions, or a score for every action."""

    adapter = _OfTensors
    unfit_for_sampling = "a module's scores need not be probabilities. Write a Policy that gives them"

    def _actions(self, games: Engine, rows: Array, answer: object) -> Array:
        scores, masks = as_array(answer), games.masks(rows)
        if scores.shape != masks.shape or scores.dtype.kind != "f":
            return self._all_legal(games, rows, answer)
        scores = np.where(masks, scores.clip(min=np.finfo(scores.dtype).min), -np.inf)
        self._refuse_nan(games, rows, scores, "returned NaN")
        actions: Array = scores.argmax(axis=1)
        return actions


def wrap_code(origin: Any, name: str | None, seed: int | None, batched: bool = False) -> PolicyAgent:
    """The agent for a function, module or policy, with its own name if it has no address.

    A function is a batched one if its second parameter is named after masks.
    """
    code = origin.find() if isinstance(origin, FileFunction) else origin
    kind: type[PolicyAgent] = ViewAgent
    if isinstance(code, Policy) or (isinstance(code, type) and issubclass(code, Policy)):
        kind = PolicyAgent
    elif hasattr(code, "decide") and (isinstance(code, type) or not callable(code)):
        raise CardzooError(
            f"the bot {name or code} has a method decide, so derive its class from cardzoo.Policy"
        )
    elif batched or any("mask" in name for name in list(_signature_of(code).parameters)[1:2]):
        kind = ModuleAgent if _is_module(code) else BatchedAgent
    return kind(origin, name or getattr(code, "__name__", type(code).__name__), seed)


def _is_module(code: object) -> bool:
    # Whoever made a module has imported torch, and nobody else should wait for that.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(code, torch.nn.Module)


def _signature_of(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function.forward if _is_module(function) else function)
    except ValueError:  # compiled extensions may have none
        return inspect.signature(lambda first, second: None)
