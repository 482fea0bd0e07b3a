"""Finds the games that installed packages offer, and imports an object by its address, `MODULE:NAME`."""

import functools
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from cardzoo.support.errors import CardzooError, plain

GROUP = "[cardzoo.games]"


class PlugIn(NamedTuple):
    """An entry point, `NAME = MODULE:GAME`. A later version of a game is entered as `NAME-v1`."""

    name: str
    version: int
    address: str


@functools.cache
def plug_ins(folders: tuple[str, ...]) -> list[PlugIn]:
    """Those installed in the folders. None is imported.

    Gymnasium must know their ids after `import cardzoo`, which `importlib.metadata` would slow by a seventh.
    """
    found = []
    for section in filter(None, _sections(folders)):
        entries = re.findall(r"^ *(\w[^=\n]*?)(?:-v(\d{1,9}))? *= *(\S+)", section, re.MULTILINE)
        found += [PlugIn(plain(name), int(version or 0), address) for name, version, address in entries]
    return sorted(set(found))


def _sections(folders: tuple[str, ...]) -> Iterator[str]:
    """Our group's lines in each package's entry points. pathlib would double the time."""
    for folder in folders:
        with suppress(OSError):
            names = os.listdir(folder or ".")  # noqa: PTH208
            for about in (name for name in names if name.endswith((".dist-info", ".egg-info"))):
                if os.access(path := f"{folder or '.'}/{about}/entry_points.txt", os.R_OK):
                    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                        yield file.read().decode(errors="replace").partition(GROUP)[2].partition("\n[")[0]


def imported(address: str) -> object:
    """The object at `MODULE:NAME`. A module that is not installed may lie in the current folder."""
    module, _, name = (part.strip() for part in address.partition(":"))
    if module.endswith(".py") or not all(part.isidentifier() for part in (*module.split("."), name)):
        raise CardzooError(
            f"name a game as MODULE:GAME, such as cardzoo_kuhn:game, not {address!r:.100}. "
            "The module must be installed, on PYTHONPATH or in the current folder"
        )
    package = module.partition(".")[0]
    try:
        if package not in sys.modules and not find_spec(package):
            here = str(Path.cwd())
            if PathFinder.find_spec(package, [here]):
                sys.path.append(here)  # for good, since workers start with this path
        return getattr(import_module(module), name)
    except (Exception, SystemExit) as error:
        raise CardzooError(f"cannot load the game {address}: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    """The error, with the last line of a module's own top level that led to it."""
    said = "".join(traceback.format_exception_only(error)).strip()
    lines = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    where = f" ({lines[-1].filename}, line {lines[-1].lineno})" if lines else ""
    return f"{error if isinstance(error, CardzooError) else said}{where}"
