"""A run folder, in which every file is whole at all times."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from safetensors.numpy import load, save

from cardzoo.agents.networks.weights import BEST
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole
from cardzoo.tournament.results import library_versions
from cardzoo.training.runs.config import RunConfig
from cardzoo.training.runs.files import (
    CHECKPOINT,
    CONFIG,
    CURVE,
    EVENTS,
    LATEST,
    METRICS,
    RUN_FILES,
    VERSIONS,
)
from cardzoo.training.runs.origins import checksum

CHECKPOINT_FORMAT = 3

_LIBRARIES = ("numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")
# No figure depends on these. On Windows, a file that is open in a spreadsheet cannot be replaced.
_VIEWED = (METRICS, CURVE, EVENTS)


class RunFolder:
    """`path` is for messages. Files go to `absolute`, which stays put if a bot calls `os.chdir`."""

    def __init__(self, path: Path, absolute: Path | None = None) -> None:
        self.path, self.absolute = path, absolute or path.absolute()

    def __truediv__(self, name: str) -> "RunFolder":
        return RunFolder(self.path / name, self.absolute / name)

    def reachable(self) -> Path:
        """The path as it was given, if that still leads here."""
        return self.path if self.path.absolute() == self.absolute else self.absolute

    def holds(self, name: str) -> bool:
        return os.path.lexists(self.absolute / name)

    def check_free(self, config: RunConfig) -> None:
        for name in (*RUN_FILES, BEST):
            if self.holds(name):
                raise CardzooError(
                    f"{self.path} already holds a run ({name}). "
                    "Continue it with --resume, or choose another --out"
                )
        for name, source in config.model_files.items():
            if self.read(name) not in (None, source):
                raise CardzooError(
                    f"the model's source would overwrite {self.path / name}: choose another --out"
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock however the process ends."""
        lock = FileLock(self.absolute / ".lock")
        try:
            self.absolute.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout:
            raise CardzooError(f"another run is writing to {self.path}") from None
        except OSError as error:
            raise CardzooError(f"cannot write to {self.path}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def read(self, name: str) -> bytes | None:
        file = self.absolute / name
        return file.read_bytes() if file.exists() else None

    def write(self, name: str, contents: bytes, is_last: bool = True) -> None:
        """A file that is open elsewhere waits for the next save, unless this one `is_last`."""
        try:
            (_extend if name == EVENTS else _replace)(self.absolute / name, contents)
        except (CardzooError, OSError) as error:
            cause = error.__cause__ or error
            failure = f"cannot write {self.path / name}: {getattr(cause, 'strerror', cause)}"
            if isinstance(cause, PermissionError) and self.holds(name):
                failure += ". Close the program that has it open"
                if not is_last:
                    return
                if name in _VIEWED:
                    warnings.warn(f"{failure}, and --resume brings it up to date", stacklevel=1)
                    return
            raise CardzooError(
                f"{failure}. What was saved before is intact, and --resume continues it"
            ) from None

    def write_config(self, config: RunConfig) -> None:
        for name, source in config.model_files.items():
            if self.read(name) != source:
                self.write(name, source)
        self.write(CONFIG, tomli_w.dumps(config.to_dict()).encode())
        self.write(VERSIONS, json.dumps(library_versions(_LIBRARIES), indent=2).encode())

    def write_checkpoint(self, arrays: dict[str, Array], data: dict[str, Any], is_last: bool = True) -> None:
        text = json.dumps({"format": CHECKPOINT_FORMAT} | data).encode()
        arrays = arrays | {"json": np.frombuffer(text, np.uint8)}
        self.write(CHECKPOINT, save(arrays | {"sha256": checksum(arrays)}), is_last)

    def read_checkpoint(self) -> tuple[dict[str, Array], dict[str, Any]] | None:
        """None if the run was stopped before it had saved anything."""
        file = self.path / CHECKPOINT
        if (contents := self.read(CHECKPOINT)) is None:
            if self.holds(LATEST) or self.holds(BEST):
                raise CardzooError(f"cannot resume without {file}; --init starts a new run from its weights")
            return None
        try:
            arrays = load(contents)
        except SafetensorError as error:
            raise CardzooError(f"{file} is truncated or damaged ({error})") from None
        if not np.array_equal(arrays.pop("sha256", ()), checksum(arrays)):
            raise CardzooError(f"{file} is damaged, or is not a run's checkpoint: its checksum is wrong")
        data = json.loads(arrays.pop("json").tobytes())
        if not 1 <= data["format"] <= CHECKPOINT_FORMAT:
            raise CardzooError(
                f"{file} has format {data['format']}; this cardzoo reads up to {CHECKPOINT_FORMAT}"
            )
        return arrays, data if "played_off" in data["loop"] else _upgraded(data)


def _upgraded(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Older ones know their best weights by the margin, and had played off once the budget was spent."""
    loop, config = checkpoint["loop"], checkpoint["config"]
    points = loop["best_points"]
    loop["best_steps"] = [row["steps"] for row in checkpoint["history"] if row["points"] == points][-1]
    spent = {"steps": loop["steps"], "minutes": loop["seconds"] / 60}
    loop["played_off"] = any(spent[budget] >= config[budget] for budget in spent.keys() & config.keys())
    return checkpoint


def _replace(file: Path, contents: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, contents)


def _extend(file: Path, contents: bytes) -> None:
    """Appends what the file lacks. A running TensorBoard keeps it open, and would never see a new one."""
    if file.exists() and contents.startswith(written := file.read_bytes()):
        with file.open("ab") as events:
            events.write(contents[len(written) :])
    else:
        _replace(file, contents)
