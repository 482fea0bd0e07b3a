"""Plays a `Policy`, and checks what it answers."""

import functools
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cardzoo.agents.custom.loading import users_traceback
from cardzoo.agents.custom.policy import Policy, Turn
from cardzoo.agents.custom.user import UsersAgent, as_array
from cardzoo.agents.failure import BotError
from cardzoo.envs.core.game import OBSERVATIONS
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.history import WHOLE_DEAL, checked_length
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError, match_name
from cardzoo.support.limits import MAX_MEMORY
from cardzoo.support.settings import checked_value


class PolicyAgent(UsersAgent):
    """Plays a `Policy`, given as an object or as a class whose objects need no arguments."""

    def __init__(self, origin: Any, name: str, seed: int | None = None) -> None:
        super().__init__(origin, name, seed)
        policy = self._code
        if type(policy).decide is Policy.decide:
            raise CardzooError(f"the bot {name} has no method decide(self, turn)")
        if isinstance(getattr(policy, "observations", None), str):
            raise CardzooError(
                f"the bot {name} has `observations`, and the attribute is called `observation`"
            )
        try:
            self.observation = match_name("observation", policy.observation, OBSERVATIONS)
            self.history = WHOLE_DEAL if policy.history == WHOLE_DEAL else checked_length(policy.history)
            self.memory: int = checked_value(
                "memory", policy.memory, Annotated[int, Meta(ge=0, le=MAX_MEMORY)]
            )
        except CardzooError as error:
            raise CardzooError(f"the bot {name}: {error}") from None
        if self.memory:
            self.unfit_for_search = "it needs its memory, and a sampled world lacks that of the other seats"
            self.unfit_for_sampling = "it would lose its memory. Draw with turn.rng in decide"
        self.explains = type(policy).probabilities is not Policy.probabilities

    @functools.cached_property
    def _code(self) -> Any:
        code = self._find()
        try:
            with self._own_imports():
                return code() if isinstance(code, type) else code
        except (Exception, SystemExit) as error:
            raise CardzooError(f"cannot make the bot {self.name}:\n{users_traceback(error)}") from None

    def memory_size(self, spec: Spec) -> int:
        return self.memory

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        answer, memory = self.ask(self._code.decide, games, rows, noise)
        actions = self._actions(games, rows, answer)
        self._remember(games, rows, as_array(memory))
        return actions

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        if not self.explains:
            return super().distribution(games, rows, noise)
        answer, masks = as_array(self.ask(self._code.probabilities, games, rows, noise)[0]), games.masks(rows)
        if answer.shape != masks.shape or answer.dtype.kind not in "fiub":
            cause = (
                f"must give probabilities of shape {masks.shape}, not {answer.shape} of type {answer.dtype}"
            )
            raise self._failure(games, int(rows[0]), cause)
        chances = answer.astype(np.float64)
        sound = (chances >= 0).all(axis=1) & (np.abs((chances * masks).sum(axis=1) - 1) < 1e-2)
        if not (sound := sound & (chances.sum(axis=1) < 1.01)).all():
            cause = (
                "gave probabilities that are NaN or negative, or do not add up to 1 over the legal actions"
            )
            raise self._failure(games, int(rows[sound.argmin()]), cause)
        shares: Array = chances * masks / (chances * masks).sum(axis=1, keepdims=True)
        return shares

    def ask(self, method: Any, games: Engine, rows: Array, noise: Array) -> tuple[Any, Any]:
        """What a method of the policy makes of a turn, and the memory that it leaves."""

        def call(rows: Array, noise: Array) -> tuple[Any, Any]:
            turn = Turn(games, rows, noise, self.observation, self.history)
            turn.memory = self.memory_in(games)[rows, turn.seats]
            try:
                return method(turn), turn.memory
            finally:
                turn._source = None

        found: tuple[Any, Any] = self._ask(games, rows, noise, call)
        return found

    def _actions(self, games: Engine, rows: Array, answer: object) -> Array:
        return self._all_legal(games, rows, answer)

    def _remember(self, games: Engine, rows: Array, memory: Array) -> None:
        if memory.shape != (len(rows), self.memory):
            cause = f"must leave turn.memory in the shape {(len(rows), self.memory)}, not {memory.shape}"
            raise self._failure(games, int(rows[0]), cause)
        self._refuse_nan(games, rows, memory, "wrote NaN into its memory")
        self.memory_in(games)[rows, games.movers(rows)] = memory

    def _failure(self, games: Engine, row: int, cause: str) -> BotError:
        recipe = "play the same games with the same seed, since a position does not hold the bot's memory"
        return BotError.of(games, row, self.name, cause, recipe if self.memory else "")
