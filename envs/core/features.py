"""Flat arrays with named fields: observations, hidden state and action features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Slot, Struct
from cardzoo.support.errors import CardzooError


@dataclass(frozen=True)
class _Feature(Slot):
    description: str
    low: float
    high: float
    axes: tuple[str, ...] = ()


def feature(description: str, *shape: int, low: float = 0.0, high: float = 1.0) -> Any:
    """Declares a field of a struct of features. The description is the docs' text."""
    return _Feature(np.float32, shape, description, low, high)


def count(description: str, *shape: int, low: int = 0, high: int = 1, axes: str = "") -> Any:
    """Declares a field of a raw observation: whole numbers, stored as int8.

    `axes` may name what each axis runs over, as in "seat card". A network can then share its weights across
    those named `card`, `rank`, `suit` and `pile`.
    """
    if axes and len(axes.split()) != len(shape):
        raise CardzooError(f"the field {description!r} has {len(shape)} axes, so they cannot be {axes!r}")
    return _Feature(np.int8, shape, description, low, high, tuple(axes.split()))


_FLAGS = np.array([0, 1], np.float32)


@compiled
def flag(condition: bool) -> Any:
    """1 or 0. Assigning a truth value to a float compiles to a branch, which cards make unpredictable."""
    return _FLAGS[int(condition)]


@dataclass(frozen=True)
class Field:
    """One named part of a flat array: `array[..., start:stop]`, with values from `low` to `high`.

    `axes` names the axes of its `shape`, if the game does.
    """

    name: str
    start: int
    stop: int
    shape: tuple[int, ...]
    low: float
    high: float
    description: str
    axes: tuple[str, ...] = ()


class Layout:
    """The named fields of a flat array, in order."""

    def __init__(self, *structs: type[Struct]) -> None:
        fields, dtypes = [], set()
        self.size = 0
        for struct in structs:
            for name, slot in vars(struct).items():
                if isinstance(slot, _Feature):
                    start, self.size = self.size, self.size + int(np.prod(slot.shape))
                    dtypes.add(slot.dtype)
                    about = slot.shape, slot.low, slot.high, slot.description, slot.axes
                    fields.append(Field(name, start, self.size, *about))
        self.fields = tuple(fields)
        self.dtype = np.dtype(np.int8 if dtypes == {np.int8} else np.float32)

    def decode(self, flat: ArrayLike) -> dict[str, Array]:
        """Splits an array, or a batch of them, into its fields."""
        array = np.asarray(flat)
        if array.shape[-1:] != (self.size,):
            raise CardzooError(f"expected rows of {self.size} numbers, not an array of shape {array.shape}")
        return {
            field.name: array[..., field.start : field.stop].reshape(array.shape[:-1] + field.shape)
            for field in self.fields
        }

    def bounds(self) -> tuple[Array, Array]:
        """The lowest and the highest value of each number."""
        sizes = [field.stop - field.start for field in self.fields]
        low, high = np.array([(field.low, field.high) for field in self.fields], self.dtype).reshape(-1, 2).T
        return np.repeat(low, sizes), np.repeat(high, sizes)
