"""The source of a user's model, as a run folder keeps it."""

import hashlib
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from cardzoo.agents.custom.loading import FileFunction, find_function
from cardzoo.agents.networks.weights import Weights, weights_file
from cardzoo.agents.torch.definitions import module_defining
from cardzoo.support.errors import CardzooError
from cardzoo.support.sources import source_files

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
        return cls(name, str(file.parent), source_files(file, source), handed_in)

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
        return self._file().find()

    def running(self) -> AbstractContextManager[None]:
        return self._file().running() if self.handed_in is None else nullcontext()

    def _file(self) -> FileFunction:
        (file, source), *beside = self.files.items()
        return FileFunction(str(Path(self.folder, file)), source, self.name, tuple(beside))

    def __getstate__(self) -> dict[str, Any]:
        # A worker may be unable to import the class's module, but it can always run the source.
        return vars(self) | {"handed_in": cloudpickle.dumps(None if self.files else self.handed_in)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, handed_in=cloudpickle.loads(state["handed_in"]))


def kept_source(path: str | Path, weights: Weights) -> ModelSource:
    """The source beside the weights at that path."""
    if ":" not in (address := str(weights.header.model)):
        raise CardzooError(f"{path} was trained with the Python class {address}, whose source was not kept")
    source = ModelSource.at(kept := str(weights_file(path).parent / address))
    if source.sha256 != weights.header.model_sha256:
        raise CardzooError(
            f"the source in {source.folder} has changed since {path} was trained. Put it back, or start a "
            f"new run from the weights, with --init {path} --model {kept}"
        )
    return source
