"""Says how to install what an optional feature needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from cardzoo.support.errors import CardzooError


class MissingExtraError(CardzooError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs cardzoo's {extra!r} extra ({error.name} is not installed). "
            f'In a checkout of cardzoo, run: pip install -c constraints.txt ".[{extra}]"'
        ) from None
