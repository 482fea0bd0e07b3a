"""Finds the bots in a folder, and the bot in a file, without running anything."""

import ast
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import read_bytes
from cardzoo.support.sources import MAX_SOURCE_BYTES, parsed, source_files

USUAL_NAME = "bot"
MAX_DEPTH = 2  # of the folders within a folder, as in a study
MAX_FILES = 10_000

_MARKS_OF_A_RUN = ("best.safetensors", "latest.safetensors", "config.toml")


def holds_bots(path: str) -> bool:
    """Whether it is a folder, with none of a run's files."""
    # Unlike pathlib, os.path raises no error for a long name.
    return os.path.isdir(path) and not any(Path(path, name).exists() for name in _MARKS_OF_A_RUN)  # noqa: PTH112


def bots_in(folder: str) -> dict[str, str]:
    """Each Python file and run by its label, its path within the folder. A helper module is no bot."""
    paths: list[Path] = []
    try:
        for path in _candidates(Path(folder), MAX_DEPTH):
            paths.append(path)
            if len(paths) > MAX_FILES:
                raise CardzooError(f"{folder} holds more than the limit of {MAX_FILES:,} files")
    except OSError as error:
        raise CardzooError(f"cannot read {error.filename}: {error.strerror}") from None
    imported = {helper for path in paths if _is_python(path) for helper in _imported_by(path)}
    bots = [path.relative_to(folder) for path in paths if path not in imported or _has_a_bot(path)]
    if not bots:
        raise CardzooError(f"{folder} is no run folder, and holds no bots: no .py file, weights or run")
    stems = [path.with_suffix("") if Path(folder, path).is_file() else path for path in bots]
    labels = stems if len(set(stems)) == len(stems) else bots
    # Joined as text, so that a run in `.` cannot pass for a built-in name.
    return {label.as_posix(): os.path.join(folder, path) for label, path in zip(labels, bots, strict=True)}  # noqa: PTH118


def bot_in(file: str) -> str:
    """The name of a file's bot: `bot`, or else the only definition that can be one."""
    if not (tree := parsed(read_bytes(os.path.expanduser(file), MAX_SOURCE_BYTES))):  # noqa: PTH111
        return USUAL_NAME  # loading it says what is wrong
    functions = [each for each in tree.body if isinstance(each, ast.FunctionDef) and _is_public(each.name)]
    names = _likely_bots(tree) or [each.name for each in functions if len(each.args.args) >= 2]
    if len(names) != 1:
        found = (
            f"it may be {' or '.join(names):.200}"
            if names
            else "it has no function of (view, legal_actions) or Policy"
        )
        raise CardzooError(
            f"cannot tell the bot in {file}: {found}. Call it {USUAL_NAME}, or name it as in {file}:my_bot"
        )
    return names[0]


def _candidates(folder: Path, depth: int) -> Iterator[Path]:
    paths = sorted(path for path in folder.iterdir() if _is_public(path.name))
    has_code = any(map(_is_python, paths))
    for path in paths:
        if not path.is_dir():
            # Beside Python files, weights are those files' data.
            if _is_python(path) or (path.suffix.lower() == ".safetensors" and not has_code):
                yield path
            elif path.name.lower().endswith(".py.txt"):  # as Notepad saves it
                warnings.warn(f"{path} is left out: a bot's file must end in .py", stacklevel=1)
        elif _is_run(path):
            yield path
        elif depth and not (path / "pyvenv.cfg").exists():
            yield from _candidates(path, depth - 1)


def _is_run(folder: Path) -> bool:
    """Beside a bot, a single one of a run's files is that bot's data."""
    marks = sum((folder / name).exists() for name in _MARKS_OF_A_RUN)
    return marks > 1 or (marks == 1 and not any(map(_has_a_bot, filter(_is_python, folder.iterdir()))))


def _is_public(name: str) -> bool:
    return not name.startswith((".", "_"))


def _is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py" and not path.is_dir()


def _imported_by(file: Path) -> list[Path]:
    with suppress(CardzooError):  # loading it says what is wrong
        _, *beside = source_files(file, read_bytes(file, MAX_SOURCE_BYTES))
        return [file.parent / name for name in beside]
    return []


def _has_a_bot(file: Path) -> bool:
    with suppress(CardzooError):  # the bot that imports it is told so
        tree = parsed(read_bytes(file, MAX_SOURCE_BYTES))
        return bool(tree and _likely_bots(tree))
    return False


def _likely_bots(tree: ast.Module) -> list[str]:
    """What is called `bot`, or else the policies and functions of legal actions that no other one uses."""
    if usual := [name for node in tree.body for name in _names_bound(node) if name.lower() == USUAL_NAME]:
        return [USUAL_NAME if USUAL_NAME in usual else usual[0]]
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    bots = [node for node in definitions if _is_public(node.name) and _looks_like_a_bot(node)]
    names = ((node, name.id) for node in bots for name in ast.walk(node) if isinstance(name, ast.Name))
    used = {name for node, name in names if name != node.name}
    return list(dict.fromkeys(node.name for node in bots if node.name not in used))


def _names_bound(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.ImportFrom():
            return [alias.asname or alias.name for alias in node.names]
        case ast.Assign():
            return [target.id for target in node.targets if isinstance(target, ast.Name)]
    return []


def _looks_like_a_bot(node: ast.FunctionDef | ast.ClassDef) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(isinstance(each, ast.FunctionDef) and each.name == "decide" for each in node.body)
    return any("legal" in each.arg or "mask" in each.arg for each in node.args.args[1:2])
