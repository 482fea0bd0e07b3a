"""Games on disk, a file for each. Any number of servers may share a folder."""

import codecs
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from filelock import FileLock
from werkzeug.exceptions import Conflict, NotFound, TooManyRequests

from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole
from cardzoo.support.settings import check_version, read_bytes
from cardzoo.web.offers import Json

KEPT_FORMAT = 1
MAX_KEPT_GAMES = 1000
MAX_KEPT_BYTES = 50_000_000
LOCK_SECONDS = 5
KEY = re.compile("[0-9a-f]{24}")
MOVED_ON = "The game has moved on since, by an earlier click or in another tab."

Count = Annotated[int, msgspec.Meta(ge=0)]
T = TypeVar("T")


class Summary(msgspec.Struct):
    """A game's line in the list, which therefore needs to replay none. It tells no hidden card."""

    title: str
    players: list[str]
    status: str
    is_over: bool


class Memory(msgspec.Struct):
    """What a seat's bot remembers, as float32 numbers, and the digest of that bot's file."""

    sha256: str | None
    numbers: bytes


class Finding(msgspec.Struct):
    step: int
    seat: Count
    better: int
    cost: float
    cost_ci: tuple[float, float]


class Findings(msgspec.Struct):
    judge: str
    mistakes: list[Finding]


class _Versioned(msgspec.Struct):
    format: int


class _Listed(_Versioned):
    env_id: str
    summary: Summary


class Kept(_Listed, forbid_unknown_fields=True):
    """All that a game goes on from.

    Attributes:
        record: A line of a record, with every action so far.
        seat: The person's, if they play.
        seatings: The seats' names at the table, by the step from which on they hold.
        step: The one on show, and `at_count` whether a finished deal still lies there.
        to_take_back: How many of the last actions are an unfinished move.
        version: Counts the changes.
        memories: By seat.
        reviews: By deal.
    """

    record: msgspec.Raw
    is_record: bool
    seat: Count | None
    seatings: dict[Count, tuple[str, ...]]
    step: Count
    at_count: bool
    to_take_back: Count
    version: Count
    memories: dict[int, Memory]
    reviews: dict[int, Findings]


class GameFile:
    """It is replaced only while it holds what was last read or written here, so no server undoes another."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: bytes | None = None

    def has_changed(self) -> bool:
        return self._contents() != self._seen

    def read(self, kind: type[T]) -> T:
        self._seen = self._contents()
        if self._seen is None:
            raise NotFound("That game is not kept here. It was deleted, or lies in another folder.")
        data = self._seen.removeprefix(codecs.BOM_UTF8)
        try:
            check_version({"format": msgspec.json.decode(data, type=_Versioned).format}, KEPT_FORMAT)
            return msgspec.json.decode(data, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise CardzooError(f"{self.path} is damaged: {error}") from None
        except CardzooError as error:
            raise CardzooError(f"{self.path}: {error}") from None

    def write(self, kept: Kept) -> None:
        if len(data := msgspec.json.encode(kept) + b"\n") > MAX_KEPT_BYTES:
            raise CardzooError(f"it is larger than the limit of {MAX_KEPT_BYTES:,} bytes")
        with locked(self.path.parent):
            if self.has_changed():
                raise Conflict(MOVED_ON)
            write_whole(self.path, data)
            self._seen = data

    def delete(self) -> None:
        if os.path.lexists(self.path):
            with locked(self.path.parent):
                self.path.unlink(missing_ok=True)

    def _contents(self) -> bytes | None:
        # Unlike pathlib, os.path answers False in a folder that may not be read.
        return read_bytes(self.path, MAX_KEPT_BYTES) if os.path.isfile(self.path) else None  # noqa: PTH113


class Shelf:
    """The folder of kept games. It is made when the first is written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()  # a user's bot may change the working folder

    def file(self, key: str) -> GameFile:
        if not KEY.fullmatch(key):
            raise NotFound("No game has that address.")
        return GameFile(self.folder / f"{key}.json")

    def new_key(self) -> str:
        if len(self._keys()) >= MAX_KEPT_GAMES:
            raise TooManyRequests(
                f"{MAX_KEPT_GAMES:,} games are kept, which is the limit. Delete some under Games."
            )
        return secrets.token_hex(12)

    def summaries(self) -> list[Json]:
        """The last played first. A file that cannot be read has a `damage` in place of its summary."""
        games: list[Json] = []
        for key in self._keys():
            with suppress(OSError, NotFound):  # it has just been deleted
                file = self.file(key)
                game = {"key": key, "time": file.path.stat().st_mtime}
                try:
                    games.append(game | msgspec.structs.asdict(file.read(_Listed).summary))
                except CardzooError as error:
                    games.append(game | {"damage": str(error)})
        return sorted(games, key=lambda game: -game["time"])

    def _keys(self) -> list[str]:
        with suppress(OSError):
            return [path.stem for path in self.folder.glob("*.json") if KEY.fullmatch(path.stem)]
        return []


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other writers out. A new folder is private, since its files tell every card."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / ".lock", timeout=LOCK_SECONDS):
            yield
    except OSError as error:
        raise CardzooError(f"cannot write to the folder {folder}: {error.strerror or error}") from None
