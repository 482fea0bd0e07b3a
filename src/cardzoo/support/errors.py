"""The errors that bad input raises, and the matching of names as people type them."""

import difflib
import re
import warnings
from collections.abc import Collection, Iterable


class CardzooError(ValueError):
    """Bad input. The message names the cause, and the command line prints it without a traceback."""


class IllegalActionError(CardzooError):
    """An action that the mask forbids."""


def plain(name: str) -> str:
    """A name in lower case, with `-`, `_` and spaces alike."""
    return re.sub(r"[-_\s]+", "_", name.strip().lower())


def match_name(kind: str, name: object, valid: Iterable[str]) -> str:
    """The valid name that `name` spells, or an error that gives the nearest ones."""
    names = {plain(each): each for each in valid}
    if (typed := plain(str(name))) not in names:
        raise unknown_name(kind, name, names.values())
    return names[typed]


def warn_of_unknown(kind: str, names: Iterable[object], valid: Collection[str]) -> None:
    """For where an error would be too much, as Gymnasium's and PettingZoo's checkers pass made-up options."""
    for name in names:
        if name not in valid:
            warnings.warn(f"Ignored: {unknown_name(kind, name, valid)}", stacklevel=4)


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> CardzooError:
    names = {plain(each): each for each in valid}
    nearest = [repr(names[each]) for each in difflib.get_close_matches(plain(str(name))[:100], names)]
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    return CardzooError(f"unknown {kind} {name!r:.100}.{hint} Choose from: {', '.join(names.values())}")
