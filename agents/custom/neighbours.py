"""Lets a user's file import the modules beside it, even if another user's file has some of the same names.

Python keeps one module for each name. A folder joins the end of `sys.path`, which is all that most need. One
whose names clash puts its own modules in place for as long as its code runs, and the others back afterwards.
"""

import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Any

from cardzoo.support.identity import LIBRARIES

_folders: dict[Path, "Folder"] = {}
_appended: list[str] = []  # to `sys.path`, by us
_swapping = threading.RLock()


class Folder:
    """The folder of a user's file, with whatever the file adds to `sys.path` as it loads."""

    def __init__(self, path: Path) -> None:
        self._paths = [str(path)]
        self._sources: dict[str, bytes] = {}
        self._clashing: set[str] = set()
        self._modules: dict[str, ModuleType] = {}  # those whose names clash

    @classmethod
    def at(cls, path: Path, sources: Mapping[str, bytes]) -> "Folder":
        """One whose modules have these sources, whatever was imported before or is on the disk now."""
        folder = _folders.get(path)
        if folder is None or any(folder._sources.get(name, text) != text for name, text in sources.items()):
            if folder is not None:
                folder._retire()
                _drop_bytecode(path / name for name in sources)
            folder = _folders[path] = cls(path)
        missing = {name: text for name, text in sources.items() if name not in folder._sources}
        if any(
            not (path / name).is_file() or (path / name).read_bytes() != missing[name] for name in missing
        ):
            folder._copy(sources)
        folder._sources |= sources
        return folder

    def loading(self) -> AbstractContextManager[None]:
        # The file may be about to add a path, whose names nobody knows yet.
        invalidate_caches()
        return self._swapped(_names_in(self._paths + _appended), is_loading=True)

    def running(self) -> AbstractContextManager[None]:
        return self._swapped(self._clashing) if self._clashing else nullcontext()

    def clashes(self, name: str) -> bool:
        return name.partition(".")[0] in self._clashing

    @contextmanager
    def _swapped(self, names: Iterable[str], is_loading: bool = False) -> Iterator[None]:
        with _swapping:
            hidden = _take_out({name for name in names if self._is_foreign(_spec_in_use(name))})
            sys.modules.update(self._modules)
            before = sys.path.copy()
            sys.path[:] = during = [
                *(each for each in before if each.startswith(LIBRARIES)),
                *self._paths,
                *(each for each in before if each not in _appended),  # no other user's folder
            ]
            try:
                yield
            finally:
                self._paths[:0] = [str(Path(each).resolve()) for each in sys.path if each not in during]
                _appended.extend(each for each in self._paths if each not in before)
                sys.path[:] = [*before, *(each for each in self._paths if each not in before)]
                if is_loading:
                    own = _names_in(self._paths)
                    self._clashing |= {each for each in own if each in hidden or self._is_shadowed(each)}
                self._modules = _take_out(self._clashing)
                sys.modules.update(hidden)

    def _is_shadowed(self, name: str) -> bool:
        """Whether a plain import would find another user's module, or the one that a copy replaces."""
        plain = PathFinder.find_spec(name)
        own = _home(PathFinder.find_spec(name, self._paths))
        return bool(own) and _home(plain) != own and not _home(plain).startswith(LIBRARIES)

    def _is_foreign(self, spec: Any) -> bool:
        """Whether that module is another user's. A library's is never hidden."""
        home = _home(spec)
        return bool(home) and home not in self._paths and not home.startswith(LIBRARIES)

    def _retire(self) -> None:
        """Frees its names for the edited modules. Its bots go on with the old ones."""
        own = {name for name in _names_in(self._paths) if _home(_spec_in_use(name)) in self._paths}
        self._clashing |= own
        self._modules |= _take_out(own)

    def _copy(self, sources: Mapping[str, bytes]) -> None:
        self._copies = copies = tempfile.TemporaryDirectory(prefix="cardzoo-bot-")
        for name, text in sources.items():
            Path(copies.name, name).parent.mkdir(parents=True, exist_ok=True)
            Path(copies.name, name).write_bytes(text)
        self._paths.insert(0, str(Path(copies.name).resolve()))


def _drop_bytecode(files: Iterable[Path]) -> None:
    """Python would take it for current after an edit that keeps a file's size and second."""
    for file in files:
        with suppress(OSError):
            Path(cache_from_source(str(file))).unlink()


def _names_in(paths: list[str]) -> set[str]:
    names: set[str] = set()
    for path in paths:
        with suppress(OSError):
            names |= {each.name.removesuffix(".py") for each in Path(path).iterdir()}
    return {name for name in names if name.isidentifier()} - {*sys.stdlib_module_names, "__main__", "cardzoo"}


def _spec_in_use(name: str) -> Any:
    return getattr(sys.modules.get(name), "__spec__", None)


def _home(spec: Any) -> str:
    """The entry of `sys.path` under which a top-level module lies."""
    place = spec and next(iter(spec.submodule_search_locations or [spec.has_location and spec.origin]), None)
    return str(Path(place).parent.resolve()) if place else ""


def _take_out(names: set[str]) -> dict[str, ModuleType]:
    """Takes those modules out of `sys.modules`, with their submodules."""
    taken = [name for name in list(sys.modules) if name.partition(".")[0] in names] if names else []
    return {name: sys.modules.pop(name) for name in taken}
