"""Tells one installed cardzoo from another, however each was installed."""

import functools
import hashlib
import importlib.util
import os
from collections.abc import Iterable
from pathlib import Path

TEXT, BINARY = (".py", ".pyi", ".toml", ".html", ".css", ".js"), (".safetensors",)
BESIDE_SRC = ("envs", "agents", "configs")  # in a checkout


@functools.cache
def file_digests() -> dict[str, str]:
    """Of each source and data file, by its path in the package.

    They are read once, because a process keeps running the code that it imported when the files change.
    """
    files: dict[str, Path] = {}
    for prefix, package in [("", "cardzoo"), *((f"{name}/", f"cardzoo.{name}") for name in BESIDE_SRC)]:
        spec = importlib.util.find_spec(package)
        assert spec and spec.origin
        folder = Path(spec.origin).parent
        files |= {prefix + file.relative_to(folder).as_posix(): file for file in _shipped(folder)}
    return {name: _digest(file) for name, file in files.items()}


def _shipped(folder: Path) -> Iterable[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        yield from (Path(parent, name) for name in names if name.endswith(TEXT + BINARY) and name[0] != ".")


def _digest(file: Path) -> str:
    contents = file.read_bytes()
    # Git may check text out with CRLF.
    return hashlib.sha256(contents.replace(b"\r\n", b"\n") if file.suffix in TEXT else contents).hexdigest()
