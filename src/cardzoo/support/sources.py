"""A user's file together with the modules beside it that it imports."""

import ast
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from cardzoo.support.settings import MAX_FILE_BYTES, read_bytes

MAX_SOURCE_BYTES = 50 * MAX_FILE_BYTES


def source_files(file: Path, source: bytes) -> dict[str, bytes]:
    """By their paths from the file's folder, the file itself first."""
    files, waiting, folder = {file.name: source}, [file.name], file.parent
    is_installed = str(folder) in (*site.getsitepackages(), site.getusersitepackages())
    while waiting and not is_installed:
        for each in _files_imported(importer := waiting.pop(), files[importer]):
            if each not in files and (folder / each).is_file():
                files[each] = read_bytes(folder / each, MAX_SOURCE_BYTES)
                waiting.append(each)
    return files


def parsed(source: bytes) -> ast.Module | None:
    """None, if it is no Python. Loading it says what is wrong."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):  # a null byte, or endless nesting
        return ast.parse(source)
    return None


def _files_imported(importer: str, source: bytes) -> Iterator[str]:
    """Every file that its `import` statements could mean, whether or not it exists."""
    modules: list[list[str]] = []
    for node in ast.walk(tree) if (tree := parsed(source)) else ():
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
