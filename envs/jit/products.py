"""A layer's matrix products for many rows, which skip the zeros of their left factor.

Most of an observation is zero, and so is most of what a ReLU gives and of its gradient. All arrays are
contiguous and hold float32, and the width of a result is a multiple of LANES. No row depends on the others.
"""

from collections.abc import Callable

import numpy as np

from cardzoo.envs.jit.compiler import compiled, kernel
from cardzoo.envs.jit.sparse import BITS, BLOCKS, TOGETHER, add_rows, not_zero
from cardzoo.envs.jit.structs import Array, Struct, field, scratch

INLINE = False


class _Square(Struct):
    """Which numbers are not zero, in a square of the left factor. Its rows of the right stay in the cache."""

    rows: Array = field(np.int64, BITS)
    groups: Array = field(np.int64, BITS // TOGETHER)  # of the rows or the columns that are worked together


@compiled
def add_product(left: Array, right: Array, out: Array) -> None:
    """`out += left @ right`."""
    block, square = _block_of(out.shape[1]), scratch(_Square)
    for top in range(0, len(out), BITS):
        count = min(BITS, len(out) - top)
        for first in range(0, len(right), BITS):
            for group in range(len(square.groups)):
                square.groups[group] = 0
            for row in range(count):  # ahead of their use, so that no branch waits for them
                square.groups[row // TOGETHER] |= not_zero(left[top + row, first:])
            for column in range(0, out.shape[1], block):
                rows = right[first:, column:]
                for row in range(top, top + count, TOGETHER):
                    bits = square.groups[(row - top) // TOGETHER]
                    add_rows(bits, left[row:, first:], rows, block, out[row:, column:])


@compiled
def add_transposed_product(left: Array, right: Array, out: Array) -> None:
    """`out += left.T @ right`."""
    block, square, factors = _block_of(out.shape[1]), scratch(_Square), left.T
    for top in range(0, len(out), BITS):
        count = min(BITS, len(out) - top)
        for first in range(0, len(right), BITS):
            for row in range(BITS):
                square.rows[row] = not_zero(left[first + row, top:]) if first + row < len(right) else 0
            for group in range(len(square.groups)):
                bits, columns = 0, (1 << TOGETHER) - 1 << TOGETHER * group
                for row in range(BITS):
                    bits |= int(square.rows[row] & columns != 0) << row
                square.groups[group] = bits
            for column in range(0, out.shape[1], block):
                rows = right[first:, column:]
                for row in range(top, top + count, TOGETHER):
                    used = square.groups[(row - top) // TOGETHER]
                    if used:
                        add_rows(used, factors[row:, first:], rows, block, out[row:, column:])


@compiled
def apply_layer(left: Array, right: Array, starts: Array, start_rows: Array, relu: bool, out: Array) -> None:
    """`out = left @ right + starts[start_rows]`, or that through a ReLU."""
    for row in range(len(out)):
        start, total = starts[start_rows[row]], out[row]
        for column in range(len(total)):
            total[column] = start[column]
    add_product(left, right, out)
    sums = out.reshape(-1)
    for index in range(len(sums) if relu else 0):
        sums[index] = np.float32(0) if sums[index] < 0 else sums[index]


@kernel
def product() -> Callable[..., None]:
    def loop(left: Array, right: Array, starts: Array, start_rows: Array, relu: bool, out: Array) -> None:
        for top in range(0, len(out), BITS):
            tile = slice(top, top + BITS)
            apply_layer(left[tile], right, starts, start_rows[tile], relu, out[tile])

    return loop


@kernel
def transposed_product() -> Callable[..., None]:
    def loop(left: Array, right: Array, out: Array) -> None:
        for first in range(0, len(left), BITS):
            add_transposed_product(left[first : first + BITS], right[first : first + BITS], out)

    return loop


@kernel
def backwards() -> Callable[..., None]:
    def loop(
        outputs: Array, gradient: Array, start_rows: Array, relu: bool, of_sums: Array, of_starts: Array
    ) -> None:
        """From the gradient of `product`'s outputs, writes that of its sums, and adds that of its starts."""
        for row in range(len(outputs)):
            output, given = outputs[row], gradient[row]
            of_sum, of_start = of_sums[row], of_starts[start_rows[row]]
            for column in range(len(output)):
                of_sum[column] = given[column] * np.float32((output[column] > 0) | (not relu))
                of_start[column] += of_sum[column]

    return loop


@compiled
def _block_of(width: int) -> int:
    for block in BLOCKS:
        if width % block == 0:
            break
    return block
