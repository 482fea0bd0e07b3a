"""Work that may take long or never end, such as a bot's move, done beside the requests."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Stopped(BaseException):
    """Ends a job's thread. Like Ctrl-C, it passes a bot's own `except Exception`."""


class Job(Generic[T]):
    """Runs `work` at once, on a thread that does not keep the program from ending.

    Args:
        interrupt: `stop` breaks into the work, so that a user's endless loop frees its core. Other work is
            left to end by itself, since Numba may be compiling for it.
    """

    def __init__(self, work: Callable[[], T], interrupt: bool = False) -> None:
        self._work, self._interrupt, self._started = work, interrupt, time.monotonic()
        self._ended = threading.Event()
        self._error: BaseException | None = None
        self.is_stopped = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the job has ended or was stopped within that time."""
        return self._ended.wait(seconds)

    def result(self) -> T:
        """What the work returned or raised."""
        if self._error is not None:
            raise self._error
        return self._result

    def stop(self) -> None:
        if self._interrupt and not self._ended.is_set():
            thread = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Stopped))
        self.is_stopped = True
        self._ended.set()

    def _run(self) -> None:
        try:
            self._result = self._work()
        except BaseException as error:
            self._error = error
        self._ended.set()
