"""New arrays for each step of a large batch, in memory that nobody refers to any more."""

import math
import weakref
from typing import Any

import numpy as np

from cardzoo.envs.jit.structs import Array

# The system clears every page of a large allocation, which costs as much as a step. Smaller ones are reused
# by the allocator itself.
_LARGE = 1 << 22  # bytes
_KEPT = 3  # for the step that the caller reads, the one before, and the one being written


class FreshArrays:
    """Arrays of one shape and type. Like those of `np.empty`, they hold anything and share no memory."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._lent: list[tuple[Array, weakref.ref[Array]]] = []

    def empty(self) -> Array:
        if self._bytes < _LARGE:
            return np.empty(self._shape, self._dtype)
        free = [index for index, (_, borrower) in enumerate(self._lent) if borrower() is None]
        memory = self._lent.pop(free[-1])[0] if free else np.empty(self._bytes, np.uint8)
        # Behind a memoryview, this array is the base of every view of it, and so lives as long as any does.
        borrower = np.frombuffer(memory.data, self._dtype)
        self._lent = [*self._lent, (memory, weakref.ref(borrower))][-_KEPT:]
        return borrower.reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return FreshArrays, (self._shape, self._dtype)
