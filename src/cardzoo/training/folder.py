"""A run folder, in which every file is replaced whole or not at all."""

import hashlib
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from safetensors.numpy import load, save

from cardzoo.agents.weights import BEST
from cardzoo.arena.results import library_versions
from cardzoo.envs.core.records import Array
from cardzoo.support.errors import CardzooError
from cardzoo.training.run_files import CHECKPOINT, CONFIG, LATEST, RUN_FILES, VERSIONS
from cardzoo.training.settings import Plan

CHECKPOINT_FORMAT = 1

_LIBRARIES = ("numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def check_free(self) -> None:
        for name in (*RUN_FILES, BEST):
            if os.path.lexists(self.path / name):
                raise CardzooError(
                    f"{self.path} already holds a run ({name}). "
                    "Continue it with --resume, or choose another --out"
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock however the process ends."""
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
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
        file = self.path / name
        return file.read_bytes() if file.exists() else None

    def write(self, name: str, contents: bytes) -> None:
        target = self.path / name
        partial = self.path / ".partial"
        try:
            target.parent.mkdir(exist_ok=True)
            with partial.open("wb") as file:
                file.write(contents)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise CardzooError(
                f"cannot write {target}: {error.strerror}. "
                "What was saved before is intact, and --resume continues it"
            ) from None

    def write_plan(self, plan: Plan) -> None:
        self.write(CONFIG, tomli_w.dumps(plan.as_config()).encode())
        self.write(VERSIONS, json.dumps(library_versions(_LIBRARIES), indent=2).encode())

    def write_checkpoint(self, arrays: dict[str, Array], data: dict[str, Any]) -> None:
        text = json.dumps({"format": CHECKPOINT_FORMAT} | data).encode()
        arrays = arrays | {"json": np.frombuffer(text, np.uint8)}
        self.write(CHECKPOINT, save(arrays | {"sha256": _digest(arrays)}))

    def read_checkpoint(self) -> tuple[dict[str, Array], dict[str, Any]] | None:
        """None if the run was stopped before it had saved anything."""
        file = self.path / CHECKPOINT
        if (contents := self.read(CHECKPOINT)) is None:
            if self.read(LATEST) is not None:
                raise CardzooError(f"cannot resume without {file}; --init starts a new run from its weights")
            return None
        try:
            arrays = load(contents)
        except SafetensorError as error:
            raise CardzooError(f"{file} is truncated or damaged ({error})") from None
        if not np.array_equal(arrays.pop("sha256", ()), _digest(arrays)):
            raise CardzooError(f"{file} is damaged, or is not a run's checkpoint: its checksum is wrong")
        data = json.load(io.BytesIO(arrays.pop("json").tobytes()))
        if data["format"] != CHECKPOINT_FORMAT:
            raise CardzooError(f"{file} has format {data['format']}; this cardzoo reads {CHECKPOINT_FORMAT}")
        return arrays, data


def _digest(arrays: dict[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
