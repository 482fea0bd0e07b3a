"""Lets a user's file import the modules beside it, even if another user's file has some of the same names.

Python keeps one module for each name. The first folder to import `helper` gets that name, as usual. Any other
folder's `helper` is imported under a name of its own, which the `import` statements of that folder lead to.
"""

import builtins
import functools
import hashlib
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from cardzoo.support.errors import CardzooError

_NEVER_A_USERS = {*sys.stdlib_module_names, "__main__", "cardzoo", ""}

_appended: set[str] = set()  # to `sys.path`, by us
_folders: dict[str, "Folder"] = {}
_owners: dict[str, "Folder"] = {}  # of top-level modules, by the name under which they are imported


class Folder:
    """The folder of a user's file. Code that runs with its `builtins` imports from it first."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.builtins = vars(builtins) | {"__import__": self._import}
        self._search = [path]
        self._path_before: list[str] | None = None
        self._prefixes: dict[str, str] = {}
        self._package = f"cardzoo_folder_{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}"

    @classmethod
    def at(cls, path: Path) -> "Folder":
        if str(path) not in _folders:
            if _Finder not in sys.meta_path:
                sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
            if len(_folders) == 1:
                sys.addaudithook(_guard_unpickling)
            _folders[str(path)] = cls(str(path))
        return _folders[str(path)]

    @contextmanager
    def loading(self, by_name: bool = False) -> Iterator[None]:
        """What a file adds to `sys.path` while it loads counts as part of its folder.

        A worker imports a module that is given `by_name` without us, so its folder goes before the others.
        """
        if self.path not in sys.path:
            others = [index for index, entry in enumerate(sys.path) if by_name and entry in _appended]
            sys.path.insert(min(others, default=len(sys.path)), self.path)
            _appended.add(self.path)
        self._path_before = sys.path.copy()
        try:
            yield
        finally:
            self._adopt_new_paths()
            self._path_before = None

    def name_for(self, name: str) -> str:
        """The name under which this folder's code gets the module that it calls `name`."""
        top = name.partition(".")[0]
        if top not in self._prefixes:
            self._adopt_new_paths()
            self._prefixes[top] = self._prefix_for(top)
        return self._prefixes[top] + name

    def clash(self, name: str, use: str) -> CardzooError:
        top = name.partition(".")[0]
        return CardzooError(
            f"the module {top!r} in {self.path} has the same name as {_place(_usual_spec(top))}, "
            f"and {use} cannot tell them apart: rename one"
        )

    def _adopt_new_paths(self) -> None:
        if self._path_before is not None:
            known = {*self._path_before, *self._search}
            self._search[:0] = [entry for entry in sys.path if entry not in known]

    def _prefix_for(self, top: str) -> str:
        own = None if top in _NEVER_A_USERS else PathFinder.find_spec(top, self._search)
        if own is None:
            return ""
        usual = _usual_spec(top)
        if usual is None or _place(usual) == _place(own):
            _owners[top] = self
            return ""
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(_place(usual).parts)
        # A directory without `__init__.py` may just hold data or logs.
        may_be_data = own.origin is None and usual.origin is not None and top not in _owners
        if is_installed or may_be_data:
            return ""
        if self._package not in sys.modules:
            spec = ModuleSpec(self._package, None, is_package=True)
            spec.submodule_search_locations = self._search
            sys.modules[self._package], _owners[self._package] = importlib.util.module_from_spec(spec), self
        return f"{self._package}."

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        own_name = name if level else self.name_for(name)
        module = builtins.__import__(own_name, globals, locals, fromlist, level)
        if module is importlib:
            return self._importlib
        if own_name == name or fromlist:
            return module
        return sys.modules[self.name_for(name.partition(".")[0])]

    @functools.cached_property
    def _importlib(self) -> ModuleType:
        def import_module(name: str, package: str | None = None) -> ModuleType:
            return importlib.import_module(name if name.startswith(".") else self.name_for(name), package)

        stand_in = ModuleType("importlib")
        vars(stand_in).update(
            vars(importlib), import_module=import_module, __getattr__=functools.partial(getattr, importlib)
        )
        return stand_in


def is_taken(name: str) -> bool:
    """Whether some folder's code has imported a module of its own under that plain name."""
    return name.partition(".")[0] in _owners


def _usual_spec(top: str) -> ModuleSpec | None:
    """What a plain import gives."""
    return (
        getattr(sys.modules[top], "__spec__", None) if top in sys.modules else importlib.util.find_spec(top)
    )


def _place(spec: Any) -> Path:
    return Path(spec.origin or next(iter(spec.submodule_search_locations or []), "")).resolve()


class _Finder:
    """Gives a folder's modules its builtins, so that their imports are treated alike."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        folder = _owners.get(name.partition(".")[0])
        spec = PathFinder.find_spec(name, path, target) if folder else None
        if folder and spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _owners[self.name.partition(".")[0]].builtins
        super().exec_module(module)


def _guard_unpickling(event: str, arguments: tuple[Any, ...]) -> None:
    """A pickle names its classes' modules, and would silently get another folder's."""
    if event == "pickle.find_class":
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if isinstance(folder := getattr(frame.f_builtins.get("__import__"), "__self__", None), Folder):
                if folder.name_for(arguments[0]) != arguments[0]:
                    raise folder.clash(arguments[0], "a pickle")
                return
