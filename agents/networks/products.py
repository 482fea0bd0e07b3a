"""A layer's matrix products for many rows, which skip the zeros of their left factor.

Most of an observation is zero, and so is most of what a ReLU gives and of its gradient. All arrays are
contiguous and hold float32, and the width of a result is a multiple of LANES. No row depends on the others.
"""

from collections.abc import Callable

import numpy as np

from cardzoo.envs.jit.compiler import compiled, kernel
from cardzoo.envs.jit.sparse import BITS, BLOCKS, add_rows, not_zero
from cardzoo.envs.jit.structs import Array, Struct, field, scratch

TILE = 128  # rows of a result that stay in the second cache, while BITS rows of a factor stay in the first


class _Tile(Struct):
    bits: Array = field(np.int64, TILE)


@kernel
def product() -> Callable[..., None]:
    def loop(left: Array, right: Array, starts: Array, start_rows: Array, relu: bool, out: Array) -> None:
        """`out = left @ right + starts[start_rows]`, or that through a ReLU."""
        width, block, bits = out.shape[1], _block_of(out.shape[1]), scratch(_Tile).bits
        for top in range(0, len(out), TILE):
            bottom = min(top + TILE, len(out))
            for row in range(top, bottom):
                start, total = starts[start_rows[row]], out[row]
                for column in range(width):
                    total[column] = start[column]
            for first in range(0, len(right), BITS):
                for row in range(top, bottom):  # ahead of their use, so that no branch waits for them
                    bits[row - top] = not_zero(left[row, first:])
                for column in range(0, width, block):
                    rows = right[first:, column:]
                    for row in range(top, bottom):
                        add_rows(bits[row - top], left[row, first:], rows, block, out[row, column:])
            for row in range(top, bottom if relu else top):
                total = out[row]
                for column in range(width):
                    total[column] = np.float32(0) if total[column] < 0 else total[column]

    return loop


@kernel
def transposed_product() -> Callable[..., None]:
    def loop(left: Array, right: Array, bits: Array, out: Array) -> None:
        """`out += left.T @ right`. It works in `bits`, an int64 for each row of `out`."""
        block = _block_of(out.shape[1])
        for first in range(0, len(left), BITS):
            for row in range(len(bits)):
                bits[row] = 0
            for place in range(min(BITS, len(left) - first)):
                numbers = left[first + place]
                for row in range(len(bits)):
                    bits[row] |= int(numbers[row] != 0) << place
            for column in range(0, out.shape[1], block):
                rows = right[first:, column:]
                for row in range(len(bits)):
                    if bits[row]:
                        add_rows(bits[row], left[first:, row], rows, block, out[row, column:])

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
