"""Runs tasks on any `concurrent.futures.Executor`, and makes one of local processes that stop at once."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Annotated, Any, ParamSpec, TypeVar

from msgspec import Meta

from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_WORKERS

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

Workers = Annotated[int, Meta(ge=1, le=MAX_WORKERS)]

TASKS_AHEAD = 1024
SECONDS_TO_STOP = 2.0

# A worker holds this between tasks. If it died while sending a result, its pool would wait for ever.
_between_tasks = threading.Lock()


def in_order(function: Callable[[T], R], tasks: Iterable[T], executor: Executor | None) -> Generator[R]:
    """The results in the order of the tasks, never of their finishing. Closing it cancels the rest."""
    if executor is None:
        yield from map(function, tasks)
        return
    futures = (executor.submit(function, task) for task in tasks)
    waiting: deque[Future[R]] = deque()
    try:
        waiting.extend(itertools.islice(futures, TASKS_AHEAD))
        while waiting:
            yield waiting.popleft().result()
            waiting.extend(itertools.islice(futures, 1))
    except BrokenExecutor:
        raise CardzooError(
            "a worker process died. A bot may have crashed it, memory may have run out, or a script "
            'may have started workers outside `if __name__ == "__main__":`'
        ) from None
    finally:
        for future in waiting:
            future.cancel()


class LocalWorkers(ProcessPoolExecutor):
    """Spawned processes that drop their work when the `with` block is left, or this process dies."""

    def __init__(self, workers: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._theirs, self._lifeline = context.Pipe(duplex=False)
        super().__init__(workers, context, _start_worker, (self._theirs,))

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        with _ctrl_c_blocked():  # this is where the workers are started
            return super().submit(_run_task, function, args, kwargs)

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        if kind is not None:
            self._lifeline.close()
        self.shutdown(cancel_futures=True)
        self._lifeline.close()
        self._theirs.close()


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A new process inherits the block, which covers its imports, until it can ignore Ctrl-C by itself."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(lifeline: Connection) -> None:
    def exit_when_cut() -> None:
        wait([lifeline])
        _between_tasks.acquire(timeout=SECONDS_TO_STOP)
        os._exit(1)

    # Ctrl-C reaches the whole process group, and it is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _between_tasks.acquire()
    threading.Thread(target=exit_when_cut, daemon=True).start()


def _run_task(function: Callable[..., R], args: tuple[Any, ...], kwargs: dict[str, Any]) -> R:
    _between_tasks.release()
    try:
        return function(*args, **kwargs)
    finally:
        _between_tasks.acquire()
