"""The arguments at the end of an agent's name, as in `bots.py:Net('a.pt', greedy=True)`."""

import ast
import copy
import functools
import inspect
import os
import re
from typing import Any, NamedTuple

from cardzoo.support.errors import CardzooError

# Where they start: after a file's function, since its folder may have brackets too, or else after any colon.
_STARTS = (re.compile(r"\.py\s*:[\w\s-]+\(", re.IGNORECASE), re.compile(r":[^(]*\("))
# The last parameter that each call of a bot's function fills, as the manual names it.
_OF_A_BOT = re.compile(r"prompt|legal\w*|\w*masks?")
_SUPPLIED = ("rng", "history")  # to a function of a view, wherever it lists them


class Arguments(NamedTuple):
    positional: tuple[Any, ...]
    keywords: dict[str, Any]

    def makeup(self) -> tuple[object, ...]:
        return self.positional, sorted(self.keywords.items())

    def files(self) -> list[str]:
        """Those that name a file, such as a bot's weights."""
        values = (*self.positional, *(self.keywords[key] for key in sorted(self.keywords)))
        return [value for value in values if isinstance(value, str) and os.path.isfile(value)]  # noqa: PTH113

    def applied(self, code: Any, given: int) -> Any:
        """What a class or a factory makes of them.

        For a bot's function, they follow the `given` arguments of each of its calls.
        """
        positional, keywords = copy.deepcopy((self.positional, self.keywords))
        if not isinstance(code, type) and not self._suit_a_factory(
            signature := inspect.signature(code), given
        ):
            parameters = [
                each
                for place, each in enumerate(signature.parameters.values())
                if place < given or given == 1 or each.name not in _SUPPLIED
            ]
            _check_fit(signature.replace(parameters=parameters), *[None] * given, *positional, **keywords)
            names = [each.name for each in parameters[given:]]
            return functools.partial(code, **dict(zip(names, positional, strict=False)), **keywords)
        _check_fit(inspect.signature(code), *positional, **keywords)
        if not is_bot(made := code(*positional, **keywords)):
            raise TypeError(f"the call returned {made!r:.60}, which is no function or Policy")
        return made

    def _suit_a_factory(self, signature: inspect.Signature, given: int) -> bool:
        """Whether they are all that the function needs, and none would stand for a view or a prompt."""
        try:
            signature.bind(*self.positional, **self.keywords)
        except TypeError:
            return False
        last_given = list(signature.parameters)[given - 1 : given]
        return not any(map(_OF_A_BOT.fullmatch, last_given))


def _check_fit(signature: inspect.Signature, /, *positional: Any, **keywords: Any) -> None:
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        raise TypeError(f"{error}. It takes {signature}") from None


def is_bot(value: object) -> bool:
    return callable(value) or hasattr(type(value), "decide")  # as a `Policy` object has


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
