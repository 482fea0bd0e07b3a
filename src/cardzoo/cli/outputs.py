"""Checks the files that a command will write, before it starts on its work."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from cardzoo.support.errors import CardzooError
from cardzoo.training.run_files import RUN_FILES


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


def _check_writable(flag: str, path: Path) -> None:
    try:
        if path.is_fifo():
            return  # closing it would tell its reader that all has been written
        is_new = not path.exists()
        path.open("a").close()
        if is_new:
            path.resolve().unlink()
    except OSError as error:
        raise CardzooError(f"{flag}: cannot write {path}: {error.strerror}") from None
