"""Starts a call of a user's function, plain or async, so that the caller can give up on it."""

import asyncio
import functools
import inspect
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, cast

_starting_loop = threading.Lock()


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


class Call(Future[Any]):
    """A call that has started. It is done only once the function has really ended."""

    def __init__(self, function: Callable[[str], Any], argument: str, in_this_thread: bool) -> None:
        super().__init__()
        self._given_up: Future[None] = Future()
        if in_this_thread:
            self._run(function, argument)
        else:
            # An executor's threads are joined when Python exits, so one that hangs would hang that too.
            threading.Thread(target=self._run, args=(function, argument), daemon=True).start()

    def abandon(self, caller: str) -> None:
        """Cancels an async call. A plain one runs on. Until it ends, it is one of `abandoned(caller)`."""
        since = _abandoned.setdefault((os.getpid(), caller), {})
        since[self] = time.monotonic()
        self.add_done_callback(since.pop)
        self._given_up.set_result(None)

    def _run(self, function: Callable[[str], Any], argument: str) -> None:
        try:
            result = function(argument)
        except (Exception, SystemExit) as error:
            self.set_exception(error)
            return
        if inspect.isawaitable(result):
            asyncio.run_coroutine_threadsafe(self._await(result), _event_loop())
        else:
            self.set_result(result)

    async def _await(self, result: Awaitable[Any]) -> None:
        task = cast(asyncio.Task[None], asyncio.current_task())
        self._given_up.add_done_callback(lambda _: task.get_loop().call_soon_threadsafe(task.cancel))
        try:
            self.set_result(await result)
        except BaseException as error:  # SystemExit would stop the loop
            self.set_exception(error)


_abandoned: dict[tuple[int, str], dict[Future[Any], float]] = {}


def abandoned(caller: str) -> dict[Future[Any], float]:
    """The caller's abandoned calls that still run in this process, and when each was abandoned."""
    return _abandoned.get((os.getpid(), caller), {}).copy()


def _event_loop() -> asyncio.AbstractEventLoop:
    with _starting_loop:
        return _loop_of(os.getpid())


@functools.cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One loop for good, since clients bind themselves to it, in a thread, since a notebook has its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="cardzoo-ask").start()
    return loop
