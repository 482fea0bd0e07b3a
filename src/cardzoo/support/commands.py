"""Commands that are printed for a user to run."""

import os
import re
import shlex
import sys
from collections.abc import Iterable


def as_command(arguments: Iterable[str | os.PathLike[str]]) -> str:
    """The arguments as one line, quoted for this platform's shell."""
    words = [os.fspath(argument) for argument in arguments]
    return " ".join(map(_for_windows, words)) if sys.platform == "win32" else shlex.join(words)


def _for_windows(word: str) -> str:
    # subprocess.list2cmdline quotes for programs, not for shells: it leaves & and ( bare.
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    escaped = re.sub(r'(\\*)("|\Z)', lambda found: 2 * found[1] + "\\" * len(found[2]) + found[2], word)
    return f'"{escaped}"'
