"""A stretch of a run as a task for any executor. It carries all that it needs, and touches no disk."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cardzoo.support.errors import CardzooError
from cardzoo.support.extras import needs_extra
from cardzoo.training.runs.config import RunConfig
from cardzoo.training.runs.folder import RunFolder
from cardzoo.training.runs.origins import Origins

if TYPE_CHECKING:
    from cardzoo.training.runs.loop import Loop

# Training draws from torch's and NumPy's global generators, so a process trains one run at a time.
one_at_a_time = threading.RLock()  # a trainer may run a study of its own


@dataclass(frozen=True)
class Leg:
    """Training for about `seconds`, from the checkpoint in `files` if there is one."""

    config: RunConfig
    origins: Origins
    path: Path  # only for messages
    files: dict[str, bytes]
    seconds: float


@dataclass(frozen=True)
class Trained:
    """What a leg brings back. `files` are the run folder's, in the order in which they are safe to write."""

    files: dict[str, bytes]
    progress: float = 0.0
    curve: tuple[tuple[int, float], ...] = ()  # steps and points, once the run is finished
    selected_steps: int | None = None
    failure: str | None = None


def train_leg(leg: Leg) -> Trained:
    with needs_extra("train"):
        from cardzoo.training.runs.run import carry_out

    folder = _FolderInMemory(leg.path, leg.files)
    started: float | None = None

    def pause_in_time(loop: "Loop") -> None:
        nonlocal started
        if started is None:
            started = loop.seconds
        elif loop.seconds - started >= leg.seconds:
            loop.stopped = True

    try:
        with one_at_a_time:
            loop = carry_out(leg.config, folder, leg.origins, True, pause_in_time)
    except CardzooError as error:
        return Trained(folder.written, failure=str(error))
    curve = tuple((row.steps, row.points) for row in loop.measurements if loop.progress == 1)
    return Trained(folder.written, loop.progress, curve, loop.selected_steps)


class _FolderInMemory(RunFolder):
    def __init__(self, path: Path, files: dict[str, bytes]) -> None:
        super().__init__(path, path)
        self._files = files
        self.written: dict[str, bytes] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        yield

    def holds(self, name: str) -> bool:
        return name in self._files

    def read(self, name: str) -> bytes | None:
        return self._files.get(name)

    def write(self, name: str, contents: bytes, is_last: bool = True) -> None:
        self.written[name] = contents
