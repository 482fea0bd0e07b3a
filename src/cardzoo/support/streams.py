"""Keeps what bots print off standard output, where the results go."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress

_STDOUT, _STDERR = 1, 2

# The streams are the whole process's, so the first thread to enter diverts them, and the last puts them back.
_lock, _diversion, _inside = threading.Lock(), ExitStack(), 0


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Those of native code and of child processes too."""
    global _inside
    try:
        with _lock:
            if (_inside := _inside + 1) == 1:
                _diversion.enter_context(_descriptor_diverted())
                _diversion.enter_context(redirect_stdout(sys.stderr))
        yield
    finally:
        with _lock:
            if (_inside := _inside - 1) == 0:
                _diversion.close()


def print_to_stderr_for_good() -> None:
    """For a process that only does another's work."""
    with suppress(OSError):  # a service may have no streams
        os.dup2(_STDERR, _STDOUT)
    sys.stdout = sys.stderr


@contextmanager
def _descriptor_diverted() -> Iterator[None]:
    with ExitStack() as undo:
        _flush()
        with suppress(OSError):
            undo.callback(os.close, original := os.dup(_STDOUT))
            os.dup2(_STDERR, _STDOUT)
            undo.callback(os.dup2, original, _STDOUT)
            undo.callback(_flush)
        yield


def _flush() -> None:
    """Python's buffer, and that of C's `printf`."""
    with suppress(OSError, ValueError):
        if sys.__stdout__:
            sys.__stdout__.flush()
    with suppress(OSError, AttributeError):
        _c_library().fflush(None)


@functools.cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
