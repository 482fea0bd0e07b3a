"""Shows a run's progress on standard error: a bar on a terminal, or else a line for each measurement."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from cardzoo.training.loop import Loop


def _status(loop: Loop) -> str:
    last = loop.history[-1]
    left = timedelta(seconds=round(loop.seconds * (1 / loop.progress - 1))) if loop.progress else "?"
    return (
        f"{left} left, {loop.steps:,} steps, "
        f"{last.points:+.1f} points and {last.win_rate:.0%} wins against {loop.opponent.name}"
    )


@contextmanager
def progress_display(visible: bool) -> Iterator[Callable[[Loop], None]]:
    console = Console(stderr=True, quiet=not visible, highlight=False)
    columns = BarColumn(16), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, disable=not (visible and console.is_terminal)) as bar:
        task, lines = bar.add_task("starting", total=1), 0

        def show(loop: Loop) -> None:
            nonlocal lines
            bar.update(task, completed=loop.progress, description=_status(loop))
            if not console.is_terminal and lines < len(loop.history):
                lines = len(loop.history)
                console.print(f"{loop.progress:4.0%} {_status(loop)}", markup=False, soft_wrap=True)

        yield show
