"""The one way to load a user's code: a function or a class, from a file or a module."""

import functools
import hashlib
import inspect
import linecache
import os
import sys
import tokenize
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from cardzoo.agents.custom.arguments import Arguments, is_bot, split_arguments
from cardzoo.agents.custom.neighbours import Folder
from cardzoo.support.errors import CardzooError, match_name
from cardzoo.support.identity import digest
from cardzoo.support.settings import read_bytes
from cardzoo.support.sources import MAX_SOURCE_BYTES, source_files

Function = Callable[..., Any]


@dataclass(frozen=True)
class FileFunction:
    """A function or class in a user's file. It carries the source, so it runs where the file is missing."""

    path: str
    source: bytes
    name: str
    beside: tuple[tuple[str, bytes], ...] = ()  # the modules that it imports, by their paths from its folder

    def makeup(self) -> tuple[object, ...]:
        files = (("", self.source), *sorted(self.beside))
        return self.name, [(name, source.replace(b"\r\n", b"\n")) for name, source in files]

    def find(self) -> Function:
        return _function_of(self._loaded()[0], self.name, self.path)

    def running(self) -> AbstractContextManager[None]:
        """Within it, the file's `import` statements find the modules beside it."""
        linecache.cache.update(_lines_of(self.path, self.source, self.beside))
        return self._loaded()[1].running()

    def _loaded(self) -> tuple[ModuleType, Folder]:
        return _run_source(self.path, self.source, self.beside)


@dataclass(frozen=True, kw_only=True)
class FileCall(FileFunction):
    """The same with arguments. What it makes of them does not travel, and is made again where it plays."""

    arguments: Arguments
    given: int
    files: tuple[bytes, ...]  # the digests of those that the arguments name

    def makeup(self) -> tuple[object, ...]:
        return *super().makeup(), self.arguments, self.files

    def find(self) -> Function:
        return self._made

    @functools.cached_property
    def _made(self) -> Function:
        code = super().find()
        with _loading(f"{self.name} in {self.path}"), self.running():
            made: Function = self.arguments.applied(code, self.given)
        return made

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_made"}


def find_bot(name: str, given: int) -> Function | FileFunction:
    """`find_function`, for a name that may end in arguments. A call of the bot has `given` of its own."""
    address, arguments = split_arguments(name)
    found = find_function(address)
    if arguments is None:
        return found
    with _loading(name):
        if not isinstance(found, FileFunction):
            made: Function = arguments.applied(found, given)
            return made
        files = tuple(map(_file_digest, arguments.files()))
    return FileCall(**vars(found), arguments=arguments, given=given, files=files)


def _file_digest(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def find_function(address: str) -> Function | FileFunction:
    """The function or class at `file.py:name` or `module:name`."""
    place, _, name = (part.strip() for part in address.rpartition(":"))
    if not place or not name:
        raise CardzooError(f"name a function as FILE.py:FUNCTION or MODULE:FUNCTION, not {address!r:.100}")
    if place.lower().endswith(".py"):
        path = Path(os.path.expanduser(place))  # noqa: PTH111 (pathlib raises if there is no such user)
        source = read_bytes(path, MAX_SOURCE_BYTES)
        try:
            decode_source(source)
        except (SyntaxError, UnicodeDecodeError):
            raise CardzooError(f"cannot load {path}: it is not UTF-8 text; save it as UTF-8") from None
        _, *beside = source_files(path.resolve(), source).items()
        return FileFunction(str(path.resolve()), source, name, tuple(beside))
    if not all(part.isidentifier() for part in place.split(".")):
        raise CardzooError(f"{place!r:.100} is neither a .py file nor the name of a module")
    folder = Folder.at(Path.cwd(), {})
    with _loading(place), folder.loading():
        module = import_module(place)
    if folder.clashes(place):  # a worker gets the function by its module's name alone
        raise CardzooError(f"another module is named {place!r} too: rename one, or write {place}.py:{name}")
    return _function_of(module, name, place)


@functools.cache
def _run_source(path: str, source: bytes, beside: tuple[tuple[str, bytes], ...]) -> tuple[ModuleType, Folder]:
    """Runs a file once in each process, as an import would, under a name that hides no other module."""
    module = ModuleType(f"cardzoo_bot_{digest((path, source, beside))[:16]}")
    module.__file__, folder = path, Folder.at(Path(path).parent, dict(beside))
    sys.modules[module.__name__] = module
    with _loading(path), folder.loading():
        linecache.cache.update(_lines_of(path, source, beside))
        exec(compile(source, path, "exec"), vars(module))
    return module, folder


@functools.cache
def _lines_of(path: str, source: bytes, beside: tuple[tuple[str, bytes], ...]) -> dict[str, Any]:
    """For `linecache`: a traceback shows the lines that run, although the files be edited or absent."""
    entries = {}
    for name, text in ((Path(path).name, source), *beside):
        with suppress(SyntaxError, UnicodeDecodeError):  # importing it says what is wrong
            file = str(Path(path).parent / name)
            entries[file] = (len(text), None, [f"{line}\n" for line in decode_source(text).split("\n")], file)
    return entries


@contextmanager
def _loading(place: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise CardzooError(f"cannot load {place}:\n{users_traceback(error)}") from None


def _function_of(module: ModuleType, name: str, place: str) -> Function:
    functions = {key: value for key, value in vars(module).items() if is_bot(value)}
    if not functions:
        raise CardzooError(f"{place} has no function {name!r:.100}, nor any other")
    if name not in functions:
        name = match_name(f"function in {place}:", name, functions)
    function: Function = functions[name]
    return function


def users_traceback(error: BaseException) -> str:
    """The traceback from the first line of the user's own code."""
    report = traceback.TracebackException.from_exception(error)
    ours = (
        str(Path(__file__).parents[1]),
        inspect.getfile(contextmanager),
        inspect.getfile(import_module),
        tokenize.__file__,
    )
    while report.stack and report.stack[0].filename.startswith((*ours, "<frozen ")):
        del report.stack[0]
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith("<frozen importlib")]
    return "".join(report.format()).rstrip()
