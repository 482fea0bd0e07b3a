"""The source of a user's model, as a run folder keeps it."""

import ast
import hashlib
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import cloudpickle

from cardzoo.agents.loading import MAX_SOURCE_BYTES, FileFunction, find_function
from cardzoo.agents.pytorch.definitions import module_defining
from cardzoo.agents.weights import Weights, weights_file
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import read_bytes

MADE_FILE = "cardzoo_model.py"  # for a class that has no file to itself


@dataclass(frozen=True)
class ModelSource:
    """A class `name` in the first of `files`. The others are the modules beside it that it imports.

    A class that was handed in is used as it is, and has no files if its source cannot be had.
    """

    name: str
    folder: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    handed_in: Any = None

    @classmethod
    def at(cls, address: str) -> "ModelSource":
        """From `FILE.py:CLASS` or `MODULE:CLASS`. A file is read, and not yet run."""
        found = find_function(address)
        if not isinstance(found, FileFunction):
            return cls.of(found)
        return cls._with_imports(found.name, Path(found.path), found.source)

    @classmethod
    def of(cls, model: Any) -> "ModelSource":
        name, module = model.__name__, sys.modules.get(model.__module__)
        file = Path(getattr(module, "__file__", None) or "notebook").absolute()
        depth = model.__module__.count(".") + (file.stem == "__init__")
        # Running a script again would start its training again, so only what the class needs is kept of it.
        is_importable = model.__module__ != "__main__" and getattr(module, name, None) is model
        try:
            if is_importable and not depth and file.suffix == ".py":
                return cls._with_imports(name, file, file.read_bytes(), model)
            if is_importable and depth:
                stub = f"from {model.__module__} import {name}\n".encode()
                return cls._with_imports(name, file.parents[depth] / MADE_FILE, stub, model)
            return cls._with_imports(name, file.with_name(MADE_FILE), module_defining(model).encode(), model)
        except (OSError, ValueError, IndexError):
            return cls(name, handed_in=model)

    @classmethod
    def _with_imports(cls, name: str, file: Path, source: bytes, handed_in: Any = None) -> "ModelSource":
        files, waiting, folder = {file.name: source}, [file.name], file.parent
        is_installed = str(folder) in (*site.getsitepackages(), site.getusersitepackages())
        while waiting and not is_installed:
            for each in _files_imported(importer := waiting.pop(), files[importer]):
                if each not in files and (folder / each).is_file():
                    files[each] = read_bytes(folder / each, MAX_SOURCE_BYTES)
                    waiting.append(each)
        return cls(name, str(folder), files, handed_in)

    @property
    def address(self) -> str:
        """Where it is in a run folder, or the bare name if it is not kept."""
        return ":".join([*list(self.files)[:1], self.name])

    @property
    def sha256(self) -> str:
        texts = [self.files[name].replace(b"\r\n", b"\n") for name in sorted(self.files)]
        return hashlib.sha256(b"\0".join([self.name.encode(), *texts])).hexdigest()

    def find(self) -> Any:
        if self.handed_in is not None:
            return self.handed_in
        file, source = next(iter(self.files.items()))
        return FileFunction(str(Path(self.folder, file)), source, self.name).find()

    def __getstate__(self) -> dict[str, Any]:
        # A worker may be unable to import the class's module, but it can always run the source.
        return vars(self) | {"handed_in": cloudpickle.dumps(None if self.files else self.handed_in)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, handed_in=cloudpickle.loads(state["handed_in"]))


def kept_source(path: str | Path, weights: Weights) -> ModelSource:
    """The source beside the weights at that path."""
    if ":" not in (address := str(weights.header.model)):
        raise CardzooError(f"{path} was trained with the Python class {address}, whose source was not kept")
    return ModelSource.at(str(weights_file(path).parent / address))


def _files_imported(importer: str, source: bytes) -> Iterator[str]:
    """Every file that its `import` statements could mean, whether or not it exists."""
    modules: list[list[str]] = []
    with suppress(SyntaxError, ValueError):  # loading it says what is wrong
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                modules += [alias.name.split(".") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = PurePosixPath(importer).parts[: -node.level] if node.level else ()
                named = node.module.split(".") if node.module else []
                modules += [[*package, *named, alias.name] for alias in node.names]
    for parts in modules:
        if parts[0] != "cardzoo" and parts[0] not in sys.stdlib_module_names:
            for length in range(1, len(parts) + 1):
                yield from ("/".join(parts[:length]) + end for end in (".py", "/__init__.py"))
