"""The arguments at the end of an agent's name, as in `bots.py:Net('a.pt', greedy=True)`."""

import ast
import re
from typing import Any, NamedTuple

from cardzoo.support.errors import CardzooError

# Where they start: after a file's function, since its folder may have brackets too, or else after any colon.
_STARTS = (re.compile(r"\.py\s*:[\w\s-]+\(", re.IGNORECASE), re.compile(r":[^(]*\("))


class Arguments(NamedTuple):
    positional: tuple[Any, ...]
    keywords: dict[str, Any]


def split_arguments(name: str) -> tuple[str, Arguments | None]:
    """The name without them. They are read as literals, and never run."""
    start = next((found.end() - 1 for pattern in _STARTS if (found := pattern.search(name))), None)
    if start is None or not name.endswith(")"):
        return name, None
    try:
        call = ast.parse(f"f{name[start:]}", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise ValueError
        keywords = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords if each.arg}
        if len(keywords) < len(call.keywords):
            raise ValueError
        return name[:start].strip(), Arguments(tuple(map(ast.literal_eval, call.args)), keywords)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise CardzooError(
            f"the arguments {name[start:]:.200} must be Python literals, each given once, "
            "as in ('a.pt', greedy=True). Text needs quotes"
        ) from None
