"""Sets of cards or ranks as the bits of an integer."""

from typing import TYPE_CHECKING

from numba import types
from numba.core import cgutils

from cardzoo.envs.jit.compiler import JIT_ENABLED, compiled, in_place_of


@compiled
def bit(member: int) -> int:
    return 1 << int(member)


@compiled
def has_bit(bits: int, member: int) -> bool:
    return int(bits) >> int(member) & 1 == 1


def count_bits(bits: int) -> int:
    return int(bits).bit_count()


def lowest_bit(bits: int) -> int:
    """The smallest member of a bit set that is not empty."""
    return (int(bits) & -int(bits)).bit_length() - 1


def highest_bit(bits: int) -> int:
    """The largest member of a bit set, or -1 if it is empty."""
    return int(bits).bit_length() - 1


if JIT_ENABLED and not TYPE_CHECKING:
    # One processor instruction each.

    def _on_bits(plain, operation):
        @in_place_of(plain)
        def apply(typing_context, bits):
            return types.int64(types.int64), lambda context, builder, _, values: operation(builder, *values)

        return apply

    count_bits = _on_bits(count_bits, lambda builder, bits: builder.ctpop(bits))
    lowest_bit = _on_bits(lowest_bit, lambda builder, bits: builder.cttz(bits, cgutils.false_bit))
    highest_bit = _on_bits(
        highest_bit, lambda builder, bits: builder.sub(bits.type(63), builder.ctlz(bits, cgutils.false_bit))
    )
