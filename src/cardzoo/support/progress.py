"""Shows progress on standard error: a bar on a terminal, and otherwise a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

SECONDS_BETWEEN_LINES = 10


class Show(Protocol):
    def __call__(self, share: float, status: str, line: bool | None = None) -> None:
        """`share` of the work is done. Without a terminal, `line` says whether to print; None, the clock."""


@contextmanager
def progress_display(visible: bool = True) -> Iterator[Show]:
    console = Console(stderr=True)
    columns = BarColumn(16), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    has_bar = visible and console.is_terminal
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not has_bar)
    task, last_line = bar.add_task("starting", total=1), time.monotonic()

    def show(share: float, status: str, line: bool | None = None) -> None:
        nonlocal last_line
        bar.update(task, completed=share, description=status)
        is_due = time.monotonic() > last_line + SECONDS_BETWEEN_LINES if line is None else line
        if visible and not has_bar and is_due:
            last_line = time.monotonic()
            with suppress(BrokenPipeError):  # the work is still wanted
                print(f"{share:4.0%} {status}", file=sys.stderr, flush=True)

    with bar:
        yield show


@contextmanager
def counting(verb: str, things: str) -> Iterator[Callable[[int, int], None]]:
    """A display for `progress(done, total)`, as in "Played 40 of 100 deals, 0:01:30 left"."""
    first: tuple[int, float] | None = None  # work that was done earlier says nothing of the pace

    with progress_display() as show:

        def progress(done: int, total: int) -> None:
            nonlocal first
            first = first or (done, time.monotonic())
            status = f"{verb} {done:,} of {total:,} {things}"
            if done > first[0]:
                left = (total - done) * (time.monotonic() - first[1]) / (done - first[0])
                status += f", {timedelta(seconds=round(left))} left"
            show(done / max(total, 1), status)

        yield progress
