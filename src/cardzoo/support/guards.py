"""Runs tasks in child processes, so that code which hangs or crashes costs only its own task.

Before a risky call, a task writes on a board how long the call may take, and a note of what it is. The parent
reads the board, since nothing in the child can be relied on once native code holds the GIL.
"""

import functools
import os
import pickle
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from math import inf
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self, TypeVar, cast

import cloudpickle

from cardzoo.support.errors import CardzooError
from cardzoo.support.streams import print_to_stderr_for_good

R = TypeVar("R")

SECONDS_BETWEEN_LOOKS = 0.02

_HEADER = struct.Struct("<qd?")  # the call's number, its seconds, and whether its clock is paused
# Not `multiprocessing`, which runs the user's script again, and which Dask's workers may not use.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[2:]; "
    "from cardzoo.support.guards import serve; serve()"
)


class StoppedError(CardzooError):
    """A child has died or been killed. `note` is that of the announced call, or None outside any."""

    def __init__(self, message: str, note: Any, timed_out: bool) -> None:
        super().__init__(message, note, timed_out)
        self.note, self.timed_out = note, timed_out

    def __str__(self) -> str:
        return str(self.args[0])


class Guards:
    """A child for each thread that runs a task, started when it is needed. They end with the `with` block."""

    def __init__(self) -> None:
        self._lock, self._is_open = threading.Lock(), True
        self._children: set[_Child] = set()
        self._idle: list[_Child] = []

    def run(self, function: Callable[..., R], *arguments: object) -> R:
        """`function(*arguments)` in a child, in the present folder."""
        try:
            task = cloudpickle.dumps((function, arguments))
        except Exception as error:
            raise _cannot_be_sent(error) from None
        child = self._take()
        try:
            succeeded, outcome = child.ask(pickle.dumps((Path.cwd(), task)))
        except BaseException:
            self._children.discard(child)
            child.stop()
            raise
        self._idle.append(child)
        if not succeeded:
            raise outcome
        return cast(R, outcome)

    def _take(self) -> "_Child":
        with self._lock:
            if not self._is_open:
                raise CardzooError("the tournament is over")
            if self._idle:
                return self._idle.pop()
            self._children.add(child := _Child())
            return child

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_open = False
        for child in self._children.copy():
            child.stop()

    def __reduce__(self) -> tuple[Any, ...]:
        return _guards_of_this_worker, ()


@functools.cache
def _guards_of_this_worker() -> Guards:
    """Its children end when it does."""
    return Guards()


def _cannot_be_sent(error: Exception) -> CardzooError:
    return CardzooError(
        f"a bot that is timed or may be disqualified plays in another process, and one cannot be sent there "
        f"({error!r:.300}). Name it as FILE.py:NAME"
    )


class _Child:
    def __init__(self) -> None:
        descriptor, self._path = tempfile.mkstemp(prefix="cardzoo-board-")
        self._board = FileIO(descriptor, "r+")
        self._board.write(_HEADER.pack(0, inf, False) + pickle.dumps(None))
        command = [sys.executable, "-P", "-c", _START, self._path, *map(str, sys.path)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._tasks = cast(IO[bytes], self._process.stdin)
        self._outcomes = _messages_from(cast(IO[bytes], self._process.stdout), at_the_end=lambda: None)

    def ask(self, task: bytes) -> Any:
        with suppress(OSError):  # it has died, which the wait finds out
            _send(self._tasks, task)
        call, waited = 0, 0.0
        while True:
            with suppress(Empty):
                return pickle.loads(self._outcomes.get(timeout=SECONDS_BETWEEN_LOOKS))
            status = self._process.poll()
            self._board.seek(0)
            number, seconds, paused = _HEADER.unpack_from(board := self._board.read())
            # Counted in looks, so that a machine that sleeps or is overloaded blames nobody.
            call, waited = number, (waited + SECONDS_BETWEEN_LOOKS * (not paused)) * (number == call)
            if status is not None or waited > seconds:
                cause = f"took longer than {seconds:g} s" if status is None else _death(status)
                raise StoppedError(cause, pickle.loads(board[_HEADER.size :]), timed_out=status is None)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for release in (self._tasks.close, self._board.close, Path(self._path).unlink):
            with suppress(OSError):
                release()


def _death(status: int) -> str:
    if status < 0:
        return f"crashed its process ({signal.strsignal(-status)})"
    return f"ended its process with the status {status}"


def _send(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _messages_from(pipe: IO[bytes], at_the_end: Callable[[], object]) -> SimpleQueue[bytes]:
    def read() -> None:
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
        at_the_end()

    messages: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=read, daemon=True).start()
    return messages


# The rest runs in the child.


class _Board:
    file: FileIO

    def __init__(self) -> None:
        self._number, self._seconds, self._pauses = 0, inf, 0
        self._lock = threading.Lock()

    def announce(self, seconds: float = inf, note: object = None) -> None:
        """What follows may take so long, until the next announcement. Without a note, nobody is to blame."""
        self._number, self._seconds = self._number + 1, seconds
        self._write(pickle.dumps(note))

    def pause(self, change: int) -> None:
        """+1 stops the clock, and -1 takes that back."""
        self._pauses += change
        self._write(b"")

    def _write(self, note: bytes) -> None:
        with self._lock:
            self.file.seek(0)
            self.file.write(_HEADER.pack(self._number, self._seconds, self._pauses > 0) + note)


board = _Board()


def serve() -> None:
    """Runs the tasks that come in on standard input, until the parent closes it or dies."""
    path = Path(sys.argv[1])
    del sys.argv[1:]
    board.file = FileIO(path, "r+")
    with suppress(OSError):  # Windows keeps an open file
        path.unlink()
    tasks = _messages_from(os.fdopen(os.dup(0), "rb"), at_the_end=lambda: os._exit(0))
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    print_to_stderr_for_good()
    try:
        while True:
            outcome = _outcome(*pickle.loads(tasks.get()))
            board.announce()
            _send(outcomes, cloudpickle.dumps(outcome))
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _outcome(folder: Path, task: bytes) -> tuple[bool, object]:
    os.chdir(folder)
    try:
        function, arguments = pickle.loads(task)
    except Exception as error:
        return False, _cannot_be_sent(error)
    try:
        return True, function(*arguments)
    except Exception as error:
        return False, error
