"""The one way to write a file: it appears whole, or the old one stays."""

import os
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cardzoo.support.errors import CardzooError

# On Windows, a file cannot be replaced while anybody reads it.
SECONDS_BETWEEN_TRIES = (0.05, 0.15, 0.3, 0.5)


def write_whole(path: str | os.PathLike[str], contents: bytes | Iterable[bytes]) -> None:
    """Replaces the file, or the one that a link names. Of two writers at once, the later one wins.

    Raises:
        CardzooError: It cannot be written. The message names the file, and the cause is the `OSError`.
    """
    chunks = [contents] if isinstance(contents, bytes) else contents
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
            with Path(path).open("wb") as file:
                file.writelines(chunks)
        else:
            _replace(Path(os.path.realpath(path)), chunks)
    except OSError as error:
        raise CardzooError(f"cannot write {path}: {error.strerror or error}") from error


def _replace(target: Path, chunks: Iterable[bytes]) -> None:
    # Unlike tempfile's, this file gets the permissions that the user's umask gives any new one.
    partial = target.with_name(f".cardzoo-{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # there is no old file, or the file system has no permissions
            shutil.copymode(target, partial)
        for pause in SECONDS_BETWEEN_TRIES:
            with suppress(PermissionError):
                partial.replace(target)
                return
            time.sleep(pause)
        partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()
