"""Work on many small numbers at once, in a few vector instructions. Numba's own loops take them one by one.

Arrays must be contiguous. A `width` or a `count` must be a constant, and is not checked against the array.
"""

from typing import TYPE_CHECKING

from llvmlite import ir
from numba import types

from cardzoo.envs.jit.compiler import JIT_ENABLED, in_place_of
from cardzoo.envs.jit.structs import Array


def unpack(bits: int, width: int, count: int, out: Array) -> None:
    """Writes the lowest `count` groups of 1 or 4 bits to `out`."""
    out[:count] = [int(bits) >> width * index & (1 << width) - 1 for index in range(count)]


def matches(numbers: Array, start: int, count: int, wanted: int) -> int:
    """A bit for each of the numbers from `start` on: whether it is `wanted`, which fits their type."""
    return sum(int(numbers[start + index] == wanted) << index for index in range(count))


def copy_numbers(source: Array, count: int, out: Array) -> None:
    out[:count] = source[:count]


if JIT_ENABLED and not TYPE_CHECKING:
    _BYTE, _INDEX, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)

    def _constant(values, kind=_INDEX):
        return ir.Constant(ir.VectorType(kind, len(values)), list(values))

    def _address(context, builder, kind, array, count, start=None):
        data = context.make_array(kind)(context, builder, array).data
        vector = ir.VectorType(context.get_data_type(kind.dtype), count.literal_value)
        return builder.bitcast(data if start is None else builder.gep(data, [start]), vector.as_pointer())

    def _load(context, builder, *place):
        return builder.load(_address(context, builder, *place), align=1)

    def _single_bits(builder, whole, lanes):
        spread = builder.shuffle_vector(whole, whole, _constant([lane // 8 for lane in lanes]))
        own_bits = builder.and_(spread, _constant([1 << lane % 8 for lane in lanes], _BYTE))
        return builder.zext(builder.icmp_unsigned("!=", own_bits, spread.type(None)), spread.type)

    def _half_bytes(builder, whole, lanes):
        low = builder.and_(whole, _constant([15] * 8, _BYTE))
        high = builder.lshr(whole, _constant([4] * 8, _BYTE))
        return builder.shuffle_vector(low, high, _constant([lane // 2 + lane % 2 * 8 for lane in lanes]))

    @in_place_of(unpack, prefer_literal=True)
    def unpack(typing_context, bits, width, count, out):
        def emit(context, builder, signature, arguments):
            whole, lanes = builder.bitcast(arguments[0], ir.VectorType(_BYTE, 8)), range(count.literal_value)
            groups = {1: _single_bits, 4: _half_bytes}[width.literal_value](builder, whole, lanes)
            address = _address(context, builder, out, arguments[3], count)
            convert = builder.sitofp if isinstance(out.dtype, types.Float) else builder.bitcast
            builder.store(convert(groups, address.type.pointee), address, align=1)
            return context.get_dummy_value()

        return types.none(types.int64, width, count, out), emit

    @in_place_of(matches, prefer_literal=True)
    def matches(typing_context, numbers, start, count, wanted):
        def emit(context, builder, signature, arguments):
            loaded = _load(context, builder, numbers, arguments[0], count, arguments[1])
            first = builder.insert_element(
                loaded, builder.trunc(arguments[3], loaded.type.element), _INDEX(0)
            )
            equal = builder.icmp_signed(
                "==", loaded, builder.shuffle_vector(first, first, _constant([0] * count.literal_value))
            )
            return builder.zext(builder.bitcast(equal, ir.IntType(count.literal_value)), _WORD)

        return types.int64(numbers, types.int64, count, types.int64), emit

    @in_place_of(copy_numbers, prefer_literal=True)
    def copy_numbers(typing_context, source, count, out):
        def emit(context, builder, signature, arguments):
            loaded = _load(context, builder, source, arguments[0], count)
            builder.store(loaded, _address(context, builder, out, arguments[2], count), align=1)
            return context.get_dummy_value()

        return types.none(source, count, out), emit
