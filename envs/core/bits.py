"""Sets of cards or ranks as the bits of an integer."""

from typing import TYPE_CHECKING

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cardzoo.envs.core.compiler import JIT_ENABLED, compiled
from cardzoo.envs.core.records import Array


@compiled
def bit(member: int) -> int:
    return 1 << int(member)


@compiled
def has_bit(bits: int, member: int) -> bool:
    return int(bits) >> int(member) & 1 == 1


if TYPE_CHECKING or not JIT_ENABLED:

    def count_bits(bits: int) -> int:
        return int(bits).bit_count()

    def lowest_bit(bits: int) -> int:
        """The smallest member of a bit set that is not empty."""
        return (int(bits) & -int(bits)).bit_length() - 1

    def highest_bit(bits: int) -> int:
        """The largest member of a bit set, or -1 if it is empty."""
        return int(bits).bit_length() - 1

    def unpack(bits: int, width: int, count: int, out: Array) -> None:
        """Writes the lowest `count` groups of 1, 2 or 4 bits to a contiguous array. Both are constants."""
        out[:count] = [int(bits) >> width * index & (1 << width) - 1 for index in range(count)]

else:
    # One processor instruction each, or a few for `unpack`. Only compiled code can call these.

    def _on_bits(operation):
        @intrinsic
        def apply(typing_context, bits):
            return types.int64(types.int64), lambda context, builder, _, values: operation(builder, *values)

        return apply

    count_bits = _on_bits(lambda builder, bits: builder.ctpop(bits))
    lowest_bit = _on_bits(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))
    highest_bit = _on_bits(
        lambda builder, bits: builder.sub(bits.type(63), builder.ctlz(bits, cgutils.false_bit))
    )

    @intrinsic(prefer_literal=True)
    def unpack(typing_context, bits, width, count, out):
        def emit(context, builder, signature, arguments):
            byte, lanes = ir.IntType(8), count.literal_value
            starts = [width.literal_value * lane for lane in range(lanes)]

            def vector(values, kind=byte):
                return ir.Constant(ir.VectorType(kind, lanes), values)

            whole = builder.bitcast(arguments[0], ir.VectorType(byte, 8))
            sources = builder.shuffle_vector(whole, whole, vector([at // 8 for at in starts], ir.IntType(32)))
            shifted = builder.lshr(sources, vector([at % 8 for at in starts]))
            groups = builder.and_(shifted, vector([(1 << width.literal_value) - 1] * lanes))
            if out.dtype != types.int8:
                convert = builder.sitofp if isinstance(out.dtype, types.Float) else builder.zext
                groups = convert(groups, ir.VectorType(context.get_data_type(out.dtype), lanes))
            data = context.make_array(out)(context, builder, arguments[3]).data
            builder.store(groups, builder.bitcast(data, groups.type.as_pointer()), align=1)
            return context.get_dummy_value()

        return types.none(types.int64, width, count, out), emit
