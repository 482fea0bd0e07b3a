"""Runs tasks on any `concurrent.futures.Executor`, and makes one of local processes that stop at once."""

import itertools
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from queue import Empty, SimpleQueue
from typing import Annotated, Any, ParamSpec, TypeVar

from msgspec import Meta

from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_WORKERS
from cardzoo.support.streams import print_to_stderr_for_good

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

Workers = Annotated[int, Meta(ge=1, le=MAX_WORKERS)]

TASKS_AHEAD = 1024
SECONDS_TO_STOP = 2.0
SECONDS_A_WAIT = 0.2  # on Windows, Ctrl-C is noticed only when a wait for a lock ends
MAX_WORKERS_ON_WINDOWS = 61  # a process there can wait for no more at once

# A worker holds this between tasks. If it died while sending a result, its pool would wait for ever.
_between_tasks = threading.Lock()


def as_finished(
    function: Callable[[T], R], tasks: Iterable[T | None], executor: Executor | None
) -> Generator[tuple[T, R]]:
    """Each task with its result, as soon as there is one. Closing it cancels the rest.

    The tasks before one that fails are still finished, so that the same error comes with any workers.
    A None among the tasks means that no more are known until another result has been handed out.
    """
    if executor is None:
        yield from ((task, function(task)) for task in tasks if task is not None)
        return
    numbered, failure = enumerate(tasks), None
    waiting: dict[Future[R], tuple[int, T]] = {}
    ended: SimpleQueue[Future[R]] = SimpleQueue()
    try:
        while True:
            for number, task in itertools.islice(numbered, 0 if failure else TASKS_AHEAD - len(waiting)):
                if task is None:
                    break
                waiting[future := executor.submit(function, task)] = number, task
                future.add_done_callback(ended.put)
            if not waiting:
                break
            if (future := _next_of(ended)) not in waiting:
                continue
            number, task = waiting.pop(future)
            if (error := future.exception()) is None:
                yield task, future.result()
            elif isinstance(error, BrokenExecutor):
                waiting.clear()  # the executor is failing them all
                raise error
            else:
                failure = error
                for later in [each for each, (place, _) in waiting.items() if place > number]:
                    later.cancel()
                    del waiting[later]
        if failure:
            raise failure
    except BrokenExecutor:
        raise CardzooError(
            "a worker process died. A bot may have crashed it, memory may have run out, or a script "
            'may have started workers outside `if __name__ == "__main__":`'
        ) from None
    finally:
        for future in waiting:
            future.cancel()


def _next_of(queue: SimpleQueue[T]) -> T:
    while True:
        with suppress(Empty):
            return queue.get(timeout=SECONDS_A_WAIT)


class LocalWorkers(ProcessPoolExecutor):
    """Spawned processes that drop their work when the `with` block is left, or this process dies."""

    def __init__(self, workers: int) -> None:
        if sys.platform == "win32" and workers > MAX_WORKERS_ON_WINDOWS:
            warnings.warn(f"Windows allows {MAX_WORKERS_ON_WINDOWS} workers, not {workers}", stacklevel=1)
            workers = MAX_WORKERS_ON_WINDOWS
        context = multiprocessing.get_context("spawn")
        self._theirs, self._lifeline = context.Pipe(duplex=False)
        super().__init__(workers, context, _start_worker, (self._theirs,))

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        with _ctrl_c_blocked():  # this is where the workers are started
            return super().submit(_run_task, function, args, kwargs)

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        # The executor has no public way to its processes before Python 3.14.
        processes: list[BaseProcess] = list((self._processes or {}).values())
        try:
            # First, since Python 3.11's executor trips over cancelled tasks when it finds a worker dead.
            self.shutdown(wait=False, cancel_futures=True)
            for process in processes if kind is None else ():
                while not wait([process.sentinel], SECONDS_A_WAIT):
                    pass
        finally:
            self._stop(processes)

    def _stop(self, processes: list[BaseProcess]) -> None:
        deadline = time.monotonic() + SECONDS_TO_STOP + 1
        try:
            self._lifeline.close()
            self._theirs.close()
            for process in processes:
                wait([process.sentinel], max(deadline - time.monotonic(), 0))
        finally:
            # Native code that keeps the GIL does not let its process see that the lifeline is cut.
            for process in processes:
                process.kill()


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
    print_to_stderr_for_good()
    _between_tasks.acquire()
    threading.Thread(target=exit_when_cut, daemon=True).start()


def _run_task(function: Callable[..., R], args: tuple[Any, ...], kwargs: dict[str, Any]) -> R:
    _between_tasks.release()
    try:
        return function(*args, **kwargs)
    finally:
        _between_tasks.acquire()
