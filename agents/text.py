"""An agent that is asked for its moves in plain text, such as a language model."""

import copy
import dataclasses
import inspect
import math
import time
import weakref
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cardzoo.agents.calls import is_async, start_call
from cardzoo.agents.loading import FileFunction, find_function, users_traceback
from cardzoo.agents.user import UsersAgent, hashed
from cardzoo.envs import text
from cardzoo.envs.core.records import Array
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked

Ask = Callable[[str], str | Awaitable[str | None] | None]

COUNTS = ("calls", "unusable", "timeouts", "random_moves")
ASYNC_CONCURRENCY = 32
QUOTED = 200  # characters of an unusable answer

INSTRUCTION = 'Choose one of the legal moves. You may think first, but end with "Answer:" and the move.'


@dataclass(frozen=True)
class TextSettings:
    concurrency: Annotated[int, Meta(ge=1, le=1024)]
    retries: Annotated[int, Meta(ge=0, le=100)] = 2
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = 300.0


def text_agent(
    ask: Ask | str,
    *,
    concurrency: int | None = None,
    retries: int = TextSettings.retries,
    timeout: float | None = TextSettings.timeout,
    name: str | None = None,
    seed: int | None = None,
) -> "TextAgent":
    """An agent that gets the rules and its situation as a prompt, and answers in text.

    Args:
        ask: `ask(prompt) -> str`, plain or async, or its address as "FILE.py:FUNCTION".
        concurrency: The most calls at once: by default 32 of an async `ask`, and 1 of a plain one.
        retries: How often a decision is asked again after an unusable answer, before a random move is made.
        timeout: The seconds after which a call counts as unanswered, or None for no limit.
        name: The name to report.
        seed: Decides the random moves in `act` and `act_batch`. A tournament uses its own seed.
    """
    if isinstance(ask, str):
        agent = TextAgent(find_function(ask), name or f"text:{ask}", seed)
    elif callable(ask):
        agent = TextAgent(ask, name or str(getattr(ask, "__name__", type(ask).__name__)), seed)
    else:
        raise CardzooError(f"ask must be a function of a prompt, not {ask!r:.60}")
    concurrency = agent.settings.concurrency if concurrency is None else concurrency
    return agent.with_settings(concurrency=concurrency, retries=retries, timeout=timeout)


@dataclass
class _Question:
    index: int
    row: int
    failures: int = 0
    complaint: str = ""
    deadline: float = math.inf


class TextAgent(UsersAgent):
    """Made by `text_agent`.

    Attributes:
        settings: Its `concurrency`, `retries` and `timeout`.
        counts: In this process so far: the `calls` of `ask`, the `unusable` answers, the `timeouts`, and the
            `random_moves` that stood in for an answer.
    """

    history = text.LATEST_MOVES
    independent = True
    unfit_for_search = "it would be asked thousands of times for each decision"

    def __init__(self, ask: Ask | FileFunction, name: str, seed: int | None = None) -> None:
        super().__init__(ask, name, seed)
        try:
            with suppress(ValueError):  # compiled code may have no signature
                inspect.signature(self._code).bind("")
        except TypeError as error:
            raise CardzooError(f"the text agent {name} must take just a prompt: {error}") from None
        self.settings = TextSettings(ASYNC_CONCURRENCY if is_async(self._code) else 1)
        self.counts: Counter[str] = Counter()

    @property
    def games_at_once(self) -> int:
        return self.settings.concurrency

    def with_settings(self, **settings: object) -> "TextAgent":
        twin = object.__new__(TextAgent)
        vars(twin).update(vars(self), _rng=copy.deepcopy(self._rng))
        twin.settings = checked(TextSettings, dataclasses.asdict(self.settings) | settings, "setting")
        return twin

    def counts_in(self, games: Engine) -> Counter[str]:
        """Its share of `counts` in those games alone, however many threads play with it."""
        return _counts.setdefault(games, {}).setdefault(self, Counter())

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        questions: deque[_Question] = deque()
        for index, row in enumerate(rows.tolist()):
            if legal := sorted(games.legal_actions(row)):
                actions[index] = legal[hashed(noise[index : index + 1]) % len(legal)]
            if len(legal) > 1:
                questions.append(_Question(index, row))
        self._ask_all(games, questions, actions)
        return actions

    def _ask_all(self, games: Engine, waiting: deque[_Question], actions: Array) -> None:
        """Writes each usable answer over the random move in `actions`."""
        running: dict[Future[Any], _Question] = {}
        try:
            while waiting or running:
                while waiting and len(running) < self.settings.concurrency:
                    question = waiting.popleft()
                    running[self._start(games, question)] = question
                for call in _ended(running):
                    question = running.pop(call)
                    if (action := self._read(games, question, call)) is not None:
                        actions[question.index] = action
                    elif question.failures < self.settings.retries:
                        question.failures += 1
                        waiting.append(question)
                    else:
                        self._count(games, "random_moves")
        finally:
            for call in running:
                call.cancel()

    def _start(self, games: Engine, question: _Question) -> Future[Any]:
        # The rules come first, so that a server can reuse its work on them.
        situation = text.describe(games, question.row, int(games.tables["to_play"][question.row]))
        prompt = f"{text.rules_text(games.spec)}\n\n{situation}\n\n{question.complaint}{INSTRUCTION}"
        timeout, is_alone = self.settings.timeout, self.settings.concurrency == 1
        question.deadline = time.monotonic() + (timeout or math.inf)
        self._count(games, "calls")
        return start_call(self._code, prompt, is_async(self._code) or (is_alone and timeout is None))

    def _read(self, games: Engine, question: _Question, call: Future[Any]) -> int | None:
        if call.cancel():
            self._count(games, "timeouts")
            return None
        if (error := call.exception()) is not None:
            raise self._failure(
                games, question.row, f"raised an exception:\n{users_traceback(error)}"
            ) from error
        answer = "" if call.result() is None else call.result()  # as when a model refuses
        if not isinstance(answer, str):
            raise self._failure(games, question.row, f"must return a string, not {answer!r:.100}")
        try:
            return text.parse_action(games, question.row, answer)
        except CardzooError as reason:
            self._count(games, "unusable")
            question.complaint = (
                f"Your last answer ended {answer[-QUOTED:]!r}. It cannot be used: {reason}.\n"
            )
            return None

    def _count(self, games: Engine, what: str) -> None:
        self.counts[what] += 1
        self.counts_in(games)[what] += 1


_counts: weakref.WeakKeyDictionary[Engine, dict[TextAgent, Counter[str]]] = weakref.WeakKeyDictionary()


def _ended(running: dict[Future[Any], _Question]) -> list[Future[Any]]:
    """Waits until a call has returned or run out of time, and lists all that have."""
    # A second at a time, since Windows lets no Ctrl-C into a wait.
    seconds = min(1.0, *(question.deadline - time.monotonic() for question in running.values()))
    wait(running, max(seconds, 0.0), FIRST_COMPLETED)
    now = time.monotonic()
    return [call for call, question in running.items() if call.done() or question.deadline <= now]
