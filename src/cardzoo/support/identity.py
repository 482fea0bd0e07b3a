"""A digest of Python objects that is the same in every process. A pickle's bytes are not."""

import functools
import hashlib
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from cardzoo.support.sources import source_files

LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
# A global or a class's attribute of such a type is as often a log or a cache as a setting. Replaying a deal
# shows whether it matters.
_VARIABLES = (list, dict, set, deque)


def digest(value: object) -> str:
    return _digest(value, {}).hex()


def is_users(module: ModuleType | None) -> bool:
    """Whether its code is neither ours nor an installed library's. A notebook has no file."""
    name, file = getattr(module, "__name__", "__main__"), getattr(module, "__file__", None)
    if name.partition(".")[0] in ("cardzoo", *sys.stdlib_module_names):
        return False
    return file is None or not file.startswith(LIBRARIES)


def _digest(value: Any, seen: dict[int, tuple[object, bytes]]) -> bytes:
    """`seen` keeps each object alive, so that no other gets its id."""
    if type(value) in (type(None), bool, int, float, complex, str):
        return hashlib.sha256(ascii(value).encode()).digest()
    if type(value) in (bytes, bytearray):
        return hashlib.sha256(value).digest()
    if id(value) not in seen:
        seen[id(value)] = value, b"itself"
        parts = [_digest(part, seen) for part in _parts(value)]
        whole = b"".join(sorted(parts) if isinstance(value, set | frozenset) else parts)
        seen[id(value)] = value, hashlib.sha256(type(value).__name__.encode() + whole).digest()
    return seen[id(value)][1]


def _parts(value: Any) -> list[Any]:
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    if type(value) in (list, tuple, set, frozenset):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, np.ndarray):
        return [str(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()]
    if torch and isinstance(value, torch.Tensor):
        numbers = value.detach().cpu().to_dense().contiguous().view(-1)
        return [str(value.dtype), tuple(value.shape), numbers.view(torch.uint8).numpy()]
    if isinstance(value, ModuleType | type | FunctionType | CodeType):
        return list(_code_parts(value))
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if hasattr(type(value), "makeup"):
        return list(value.makeup())
    if torch and isinstance(value, torch.nn.Module):  # it is played in `eval` mode, whatever it is in now
        return [type(value), {name: each for name, each in vars(value).items() if name != "training"}]
    with suppress(Exception):  # such as a lock or a connection, of which only the type can be seen
        if "__wrapped__" in getattr(value, "__dict__", ()):  # compiled or cached
            return [value.__wrapped__]
        reduced = value.__reduce_ex__(4)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    return [type(value)]


def _code_parts(value: ModuleType | type | FunctionType | CodeType) -> Iterator[Any]:
    if isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, ModuleType):
        file = Path(getattr(value, "__file__", None) or "")
        is_source = is_users(value) and file.suffix == ".py" and file.is_file()
        yield source_files(file, file.read_bytes()) if is_source else value.__name__
    elif not is_users(sys.modules.get(value.__module__)):
        yield from (value.__module__, value.__qualname__, getattr(value, "__wrapped__", None))
    elif isinstance(value, type):
        own = {name: each for name, each in vars(value).items() if callable(each) or name[:2] != "__"}
        yield from (value.__name__, value.__bases__, _constants(own))
    else:
        used = {name: value.__globals__.get(name) for name in _names_in(value.__code__)}
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, _constants(used))
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # not yet filled
                yield cell.cell_contents


def _constants(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in values.items() if not isinstance(each, _VARIABLES)}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
