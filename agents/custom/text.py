"""An agent that is asked for its moves in plain text, such as a language model."""

import copy
import dataclasses
import inspect
import math
import time
import uuid
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from cardzoo.agents.custom.calls import Call, abandoned, is_async
from cardzoo.agents.custom.loading import FileFunction, find_bot, users_traceback
from cardzoo.agents.custom.user import UsersAgent, hashed
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.envs.text import prompts
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked

Ask = Callable[[str], str | Awaitable[str | None] | None]

COUNTS = ("calls", "unusable", "timeouts", "random_moves")
ASYNC_CONCURRENCY = 32
QUOTED = 200  # characters of an unusable answer
TIMEOUT = 300.0
STUCK_SECONDS = 600  # for which calls that timed out may keep all others from starting

Concurrency = Annotated[int, Meta(ge=1, le=1024)]
Retries = Annotated[int, Meta(ge=0, le=100)]
Timeout = Annotated[float, Meta(gt=0, le=86_400)]


class CutOff(str):
    """A reply that the server did not let the model finish. No move is read from it."""


@dataclass(frozen=True)
class TextSettings:
    concurrency: Concurrency
    retries: Retries = 2
    timeout: Timeout | None = TIMEOUT


@dataclass
class Transcript:
    """A text agent's `counts` in some games, and by row all the replies for its latest decisions."""

    counts: Counter[str] = dataclasses.field(default_factory=Counter)
    replies: dict[int, list[str]] = dataclasses.field(default_factory=dict)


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
        concurrency: The most calls in flight, timed-out ones too: by default 32 if `ask` is async, or else 1.
        retries: How often a decision is asked again after an unusable answer, before a random move is made.
        timeout: The seconds after which a call counts as unanswered, or None for no limit.
        name: The name to report.
        seed: Decides the random moves in `act` and `act_batch`. A tournament uses its own seed.
    """
    if isinstance(ask, str):
        agent = TextAgent(find_bot(ask, given=1), name or f"text:{ask}", seed)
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

    history = prompts.LATEST_MOVES
    independent = True
    checkable = False
    unfit_for_sampling = "a text agent has no probabilities"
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
        self._transcript: Transcript | None = None
        self._caller = uuid.uuid4().hex  # shared by its copies, as a worker gets a new one with each block

    def makeup(self) -> tuple[object, ...]:
        return *super().makeup(), self.settings.retries, self.settings.timeout

    @property
    def games_at_once(self) -> int:
        return self.settings.concurrency

    def with_settings(self, **settings: object) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _rng=copy.deepcopy(self._rng))
        twin.settings = checked(TextSettings, dataclasses.asdict(self.settings) | settings, "setting")
        return twin

    def writing(self, transcript: Transcript) -> Self:
        """A twin that also writes into the transcript, however many threads play with this one."""
        twin = self.with_settings()
        twin._transcript = transcript
        return twin

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        if self._transcript:
            self._transcript.replies = {row: [] for row in rows.tolist()}
        legal = map(games.legal_actions, rows)
        actions = np.array([moves[hashed(noise[[index]]) % len(moves)] for index, moves in enumerate(legal)])
        with self._own_imports():
            self._ask_all(games, deque(_Question(*each) for each in enumerate(rows.tolist())), actions)
        return actions

    def _ask_all(self, games: Engine, waiting: deque[_Question], actions: Array) -> None:
        """Writes each usable answer over the random move in `actions`."""
        running: dict[Call, _Question] = {}
        try:
            while waiting or running:
                while waiting and len(running) + len(abandoned(self._caller)) < self.settings.concurrency:
                    question = waiting.popleft()
                    running[self._start(games, question)] = question
                if not running and not self._await_room(games, waiting[0]):
                    self._count("timeouts")
                    self._ask_again(waiting.popleft(), waiting)
                for call in _ended(running):
                    question = running.pop(call)
                    if (action := self._read(games, question, call)) is None:
                        self._ask_again(question, waiting)
                    else:
                        actions[question.index] = action
        finally:
            for call in running:
                call.abandon(self._caller)

    def _ask_again(self, question: _Question, waiting: deque[_Question]) -> None:
        if question.failures < self.settings.retries:
            question.failures += 1
            waiting.append(question)
        else:
            self._count("random_moves")

    def _await_room(self, games: Engine, question: _Question) -> bool:
        """Whether, within the time limit, enough abandoned calls end for a new one to start."""
        deadline = time.monotonic() + (self.settings.timeout or math.inf)
        while len(calls := abandoned(self._caller)) >= self.settings.concurrency:
            if (now := time.monotonic()) > max(calls.values()) + STUCK_SECONDS:
                cause = "cannot be asked: its calls that timed out never end. Give its client a time limit"
                raise self._failure(games, question.row, cause)
            if now >= deadline:
                return False
            wait(calls, min(1.0, deadline - now), FIRST_COMPLETED)
        return True

    def _start(self, games: Engine, question: _Question) -> Call:
        prompt = prompts.prompt(games, question.row, question.complaint)
        timeout, is_alone = self.settings.timeout, self.settings.concurrency == 1
        question.deadline = time.monotonic() + (timeout or math.inf)
        self._count("calls")
        return Call(self._code, prompt, is_async(self._code) or (is_alone and timeout is None))

    def _read(self, games: Engine, question: _Question, call: Call) -> int | None:
        if not call.done():
            call.abandon(self._caller)
            self._count("timeouts")
            return None
        if (error := call.exception()) is not None:
            raise self._failure(
                games, question.row, f"raised an exception:\n{users_traceback(error)}"
            ) from error
        answer = "" if call.result() is None else call.result()  # as when a model refuses
        if not isinstance(answer, str):
            raise self._failure(games, question.row, f"must return a string, not {answer!r:.100}")
        if self._transcript:
            self._transcript.replies[question.row].append(str(answer))
        try:
            if isinstance(answer, CutOff):
                raise CardzooError("it was cut off before its end, so be briefer")
            return prompts.parse_action(games, question.row, answer)
        except CardzooError as reason:
            self._count("unusable")
            question.complaint = (
                f"Your last answer ended {answer[-QUOTED:]!r}. It cannot be used: {reason}.\n"
            )
            return None

    def _count(self, what: str) -> None:
        self.counts[what] += 1
        if self._transcript:
            self._transcript.counts[what] += 1


def _ended(running: dict[Call, _Question]) -> list[Call]:
    """Waits until a call has returned or run out of time, and lists all that have."""
    # A second at a time, since Windows lets no Ctrl-C into a wait.
    seconds = min([1.0, *(question.deadline - time.monotonic() for question in running.values())])
    wait(running, max(seconds, 0.0), FIRST_COMPLETED)
    now = time.monotonic()
    return [call for call, question in running.items() if call.done() or question.deadline <= now]
