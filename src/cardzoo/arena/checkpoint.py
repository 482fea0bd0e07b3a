"""The blocks that tournaments have finished, as JSON Lines: what is played, and then a line for each block.

Lines are appended, since writing the whole file after each block would take ever longer.
"""

import json
import os
import warnings
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from cardzoo.agents.user import UsersAgent
from cardzoo.arena.blocks import Played
from cardzoo.arena.plan import TournamentPlan, address_of
from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole
from cardzoo.support.settings import MAX_FILE_BYTES, check_version

CHECKPOINT_FORMAT = 1
KIND = "cardzoo evaluate"


class Checkpoint:
    """Reads the file, or starts it. One that belongs to other plans is refused, and left as it is.

    Attributes:
        finished: For each plan, the blocks that the file held, by their first deal.
    """

    def __init__(self, path: str | os.PathLike[str], plans: Sequence[TournamentPlan]) -> None:
        self._path = Path(path).absolute()  # a bot may change the working folder
        self._identities = [plan.identity() for plan in plans]
        self.finished: list[dict[int, Played]] = [{} for _ in plans]
        header = _line({"format": CHECKPOINT_FORMAT, "checkpoint": KIND, "tournaments": self._identities})
        try:
            if self._path.exists() and not self._path.is_file():
                raise CardzooError(f"a checkpoint must be a plain file, and {path} is not")
            with self._path.open("a+b") as file:
                file.seek(0)
                first = file.readline(MAX_FILE_BYTES)
                if not (is_new := first != header and header.startswith(first)):
                    self._check_header(first)
                    self._read_blocks(file)
        except OSError as error:
            raise CardzooError(f"cannot use the checkpoint {path}: {error.strerror}") from None
        if is_new:
            write_whole(self._path, header)
        if any(self.finished):
            _warn_of_objects(path, plans[0])

    def add(self, tournament: int, first_deal: int, played: Played) -> None:
        block = {"tournament": tournament, "first_deal": first_deal, **played.as_lists()}
        try:
            with self._path.open("ab") as file:
                file.write(_line(block | {"crc32": zlib.crc32(_line(block))}))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise CardzooError(f"cannot write {self._path}: {error.strerror}") from error

    def _check_header(self, line: bytes) -> None:
        header = _parsed(line)
        if header.get("checkpoint") != KIND or not line.endswith(b"\n"):
            raise self._refusal(f"is not a checkpoint of {KIND}")
        try:
            check_version(header, CHECKPOINT_FORMAT)
        except CardzooError as error:
            raise self._refusal(f"has another {error}") from None
        stored = header.get("tournaments")
        if not isinstance(stored, list) or not all(isinstance(each, dict) for each in stored):
            raise self._refusal("is damaged in line 1")
        for theirs, ours in zip(stored, self._identities, strict=False):
            for key, value in ours.items():
                if theirs.get(key) != value:
                    cause = _difference(key, theirs.get(key), value)
                    raise self._refusal(f"is the checkpoint of another tournament: {cause}")
        if len(stored) != len(self._identities):
            raise self._refusal(f"is the checkpoint of {len(stored)} tables, not {len(self._identities)}")

    def _read_blocks(self, file: BinaryIO) -> None:
        for number, line in enumerate(iter(file.readline, b""), start=2):
            if not line.endswith(b"\n"):  # cut off in mid-write
                file.truncate(file.tell() - len(line))
                return
            if line.strip():
                block = _parsed(line)
                if block.pop("crc32", None) != zlib.crc32(_line(block)):
                    raise CardzooError(
                        f"{self._path} is damaged in line {number}. Delete that line to play its deals again"
                    )
                self.finished[block["tournament"]][block["first_deal"]] = Played.from_lists(block)

    def _refusal(self, cause: str) -> CardzooError:
        return CardzooError(f"{self._path} {cause}. Name another file, or delete it to start afresh")


def _warn_of_objects(path: str | os.PathLike[str], plan: TournamentPlan) -> None:
    """An object's attributes cannot be compared, since many change as it plays."""
    for name, agent, given in zip(plan.names, plan.agents, plan.given, strict=True):
        if isinstance(agent, UsersAgent) and address_of(given) is None:
            warnings.warn(
                f"continuing {path}, which knows the Python object {name} only by its name and source: "
                "if its settings or weights have changed, the figures mix two agents",
                stacklevel=1,
            )


def _difference(key: str, theirs: Any, ours: Any) -> str:
    """The first part in which two values differ."""
    if isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        theirs, ours = dict(enumerate(theirs)), dict(enumerate(ours))
    if isinstance(theirs, dict) and isinstance(ours, dict):
        part = next(each for each in ours | theirs if theirs.get(each, ...) != ours.get(each, ...))
        return _difference(f"{key}.{part}", theirs.get(part), ours.get(part))
    return f"it has {key} = {json.dumps(theirs):.300}, and this one {json.dumps(ours):.300}"


def _line(values: dict[str, Any]) -> bytes:
    return f"{json.dumps(values, separators=(',', ':'))}\n".encode()


def _parsed(line: bytes) -> dict[str, Any]:
    """Empty, if the line holds no JSON object."""
    try:
        values = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}
