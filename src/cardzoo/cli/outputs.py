"""A command's files: checked before it starts on its work, and written after it."""

import itertools
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import click

from cardzoo.support.errors import CardzooError
from cardzoo.training.runs.files import RUN_FILES

CHECKPOINT_MARK = b'"checkpoint":"cardzoo evaluate"'


def check_outputs(outputs: dict[str, Path], inputs: Iterable[str] = ()) -> None:
    """`outputs` are by flag. None may be unwritable, or the same file as another or as one of `inputs`."""
    for flag, path in outputs.items():
        _check_writable(flag, path)
    places = {flag: path.resolve() for flag, path in outputs.items()}
    for one, other in itertools.combinations(places, 2):
        if places[one] == places[other]:
            raise CardzooError(f"{one} and {other} name the same file, {outputs[one]}")
    needed = {Path(os.path.realpath(each)) for each in inputs}
    for flag, place in places.items():
        in_a_run = place.parent in needed and (place.suffix == ".safetensors" or place.name in RUN_FILES)
        if place in needed or in_a_run:
            raise CardzooError(f"{flag} would overwrite {outputs[flag]}, which this command reads")
        if flag != "--checkpoint" and _is_checkpoint(place):
            raise CardzooError(f"{flag} would overwrite {outputs[flag]}, which is a tournament's checkpoint")


def _is_checkpoint(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return CHECKPOINT_MARK in file.read(100)


def beside_existing(outputs: dict[str, Path]) -> dict[str, Path]:
    """For partial results, which must not replace whole ones."""
    places = {
        flag: path.with_stem(f"{path.stem}.partial") for flag, path in outputs.items() if _holds_data(path)
    }
    for flag, place in places.items():
        tell(f"{outputs[flag]} stays as it was, and {flag} goes to {place}")
    return outputs | places


def _holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def files_of(name: str) -> list[str]:
    """Every stretch between colons, with or without a label, and every argument. Any may be a file's path."""
    files = [quoted for _, quoted in re.findall(r"""(["'])(.+?)\1""", name)]
    for parts in (name.split(":"), name.partition("=")[2].split(":")):
        files += [
            ":".join(parts[start:stop]) for stop in range(len(parts) + 1) for start in range(min(stop, 3))
        ]
    return list(filter(None, files))


def write_outputs(outputs: dict[str, Path], writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Both are by flag. A file that fails is named, and costs none of the others."""
    failures = []
    for flag, write in writers.items():
        try:
            if flag in outputs:
                write(outputs[flag])
        except CardzooError as error:
            failures.append(f"{flag}: {error}")
        except Exception as error:  # such as a plot that memory cannot hold
            failures.append(f"{flag}: cannot write {outputs[flag]}: {error!r}")
    if failures:
        raise CardzooError("\n".join(failures))


def tell(message: str) -> None:
    """On standard error. Where nobody reads that any more, the files are still wanted."""
    with suppress(BrokenPipeError):
        click.echo(message, err=True)


def _check_writable(flag: str, path: Path) -> None:
    try:
        if path.is_fifo():
            return  # closing it would tell its reader that all has been written
        is_new = not path.exists()
        path.open("a").close()
        if is_new:
            path.resolve().unlink()
        elif path.is_file():  # its successor is written beside it
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise CardzooError(f"{flag}: cannot write {path}: {error.strerror}") from None
