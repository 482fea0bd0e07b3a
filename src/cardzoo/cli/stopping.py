"""Ctrl-C and SIGTERM stop a command in the same way."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPPED_BY_CTRL_C = 128 + signal.SIGINT
STOPPED_BY_SIGTERM = 128 + signal.SIGTERM


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """SIGTERM raises KeyboardInterrupt. That, or an exit by `STOPPED_BY_CTRL_C`, gets its status."""
    terminated = False

    def stop(*_: object) -> None:
        nonlocal terminated
        if not terminated:  # `timeout` sends it twice, and the second must not cut the saving short
            terminated = True
            raise KeyboardInterrupt

    if threading.current_thread() is not threading.main_thread():  # no other may set a handler
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except (SystemExit, KeyboardInterrupt) as leaving:
        if getattr(leaving, "code", STOPPED_BY_CTRL_C) != STOPPED_BY_CTRL_C:
            raise
        # After an interrupt inside an `exec`, Python would exit by SIGINT. Another makes it forget.
        exec("")
        raise SystemExit(STOPPED_BY_SIGTERM if terminated else STOPPED_BY_CTRL_C) from None
    finally:
        signal.signal(signal.SIGTERM, before)
