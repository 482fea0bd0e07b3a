"""Starts a call of a user's function, plain or async, so that the caller can give up on it."""

import asyncio
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

_starting_loop = threading.Lock()


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def start_call(function: Callable[[str], Any], argument: str, in_this_thread: bool) -> Future[Any]:
    """Cancelling the future cancels an async call. A plain one runs on, but holds nobody up."""
    outcome: Future[Any] = Future()

    def call() -> None:
        try:
            result = function(argument)
        except (Exception, SystemExit) as error:
            _settle(outcome.set_exception, error)
            return
        if inspect.isawaitable(result):
            task = asyncio.run_coroutine_threadsafe(_await(result, outcome), _event_loop())
            outcome.add_done_callback(lambda _: task.cancel())
        else:
            _settle(outcome.set_result, result)

    if in_this_thread:
        call()
    else:
        # An executor's threads are joined when Python exits, so one that hangs would hang that too.
        threading.Thread(target=call, daemon=True).start()
    return outcome


async def _await(result: Awaitable[Any], outcome: Future[Any]) -> None:
    try:
        _settle(outcome.set_result, await result)
    except BaseException as error:  # SystemExit would stop the loop
        _settle(outcome.set_exception, error)


def _settle(setter: Callable[[Any], None], value: object) -> None:
    with suppress(InvalidStateError):  # the caller has given up
        setter(value)


def _event_loop() -> asyncio.AbstractEventLoop:
    with _starting_loop:
        return _loop_of(os.getpid())


@functools.cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One loop for good, since clients bind themselves to it, in a thread, since a notebook has its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="cardzoo-ask").start()
    return loop
