"""The inner loop of a matrix product that skips zeros, in vector instructions. All numbers are float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from cardzoo.envs.jit.compiler import JIT_ENABLED, in_place_of
from cardzoo.envs.jit.structs import Array

BITS = 64  # numbers that are tested at once
LANES = 16  # numbers in a vector, which LLVM splits into whatever the processor has
BLOCKS = (96, 64, 32, 16)  # so many sums can stay in AVX2's registers
# Rows of sums that take in a row of numbers together: AVX-512's registers hold four times as much.
TOGETHER = 4 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 1


def not_zero(numbers: Array) -> int:
    """A bit for each number that is not zero, among the first BITS or fewer of a contiguous array."""
    return sum(1 << int(place) for place in np.flatnonzero(numbers[:BITS]))


def add_rows(bits: int, factors: Array, rows: Array, block: int, totals: Array) -> None:
    """Adds `factors[t, i] * rows[i]` to the first `block` numbers of `totals[t]`, for each bit i.

    It does so for the first TOGETHER totals, or fewer. `block` is one of BLOCKS. Each of the rows and totals
    is contiguous.
    """
    places = [place for place in range(BITS) if int(bits) >> place & 1]
    totals[:TOGETHER, :block] += factors[:TOGETHER, places] @ rows[places, :block]


@contextmanager
def each_bit(builder: Any, bits: Any) -> Iterator[Any]:
    """Emits a loop round the block, and gives it the place of each bit that is set, from the lowest."""
    waiting = cgutils.alloca_once_value(builder, bits)
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    bits = builder.load(waiting)
    builder.cbranch(cgutils.is_not_null(builder, bits), body, end)
    builder.position_at_end(body)
    builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), waiting)
    yield builder.cttz(bits, cgutils.true_bit)
    builder.branch(test)
    builder.position_at_end(end)


if JIT_ENABLED and not TYPE_CHECKING:
    _FLOAT, _WORD = ir.FloatType(), ir.IntType(BITS)

    def _spread(builder, number, count):
        first = builder.insert_element(ir.VectorType(number.type, count)(None), number, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, count)(None))

    def _call(builder, name, result, *operands):
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

    def _item(builder, array, kind, *indices):
        """The address of `array[indices]`, as one of that kind."""
        address = builder.bitcast(array.data, cgutils.voidptr_t)
        for axis, index in enumerate(indices):
            address = builder.gep(address, [builder.mul(index, builder.extract_value(array.strides, axis))])
        return builder.bitcast(address, kind.as_pointer())

    @in_place_of(not_zero)
    def not_zero(typing_context, numbers):
        def emit(context, builder, signature, arguments):
            array, vector = (
                context.make_array(numbers)(context, builder, arguments[0]),
                ir.VectorType(_FLOAT, BITS),
            )
            count = _spread(
                builder, builder.trunc(builder.extract_value(array.shape, 0), cgutils.int32_t), BITS
            )
            exist = builder.icmp_signed("<", count.type(list(range(BITS))), count)
            place = _item(builder, array, vector), cgutils.int32_t(4)
            loaded = _call(builder, f"llvm.masked.load.v{BITS}f32.p0", vector, *place, exist, vector(None))
            return builder.bitcast(builder.fcmp_unordered("!=", loaded, vector(None)), _WORD)

        return types.int64(numbers), emit

    def _emit_block(builder, bits, factors, rows, block, totals):
        vector, parts = ir.VectorType(_FLOAT, LANES), [_WORD(part) for part in range(block // LANES)]
        # Where the totals run out, the last is worked out several times over, which needs no branch.
        last = builder.sub(builder.extract_value(totals.shape, 0), _WORD(1))
        taken = [_call(builder, "llvm.smin.i64", _WORD, _WORD(each), last) for each in range(TOGETHER)]
        addresses = [
            [builder.gep(_item(builder, totals, vector, t), [part]) for part in parts] for t in taken
        ]
        sums = [
            [cgutils.alloca_once_value(builder, builder.load(each, align=4)) for each in row]
            for row in addresses
        ]
        with each_bit(builder, bits) as place:
            start = _item(builder, rows, vector, place)
            row = [builder.load(builder.gep(start, [part]), align=4) for part in parts]
            for total, its_sums in zip(taken, sums, strict=True):
                factor = _spread(builder, builder.load(_item(builder, factors, _FLOAT, total, place)), LANES)
                for numbers, each in zip(row, its_sums, strict=True):
                    operands = factor, numbers, builder.load(each)
                    builder.store(_call(builder, f"llvm.fmuladd.v{LANES}f32", vector, *operands), each)
        for address, each in zip(chain(*addresses), chain(*sums), strict=True):
            builder.store(builder.load(each), address, align=4)

    @in_place_of(add_rows)
    def add_rows(typing_context, bits, factors, rows, block, totals):
        def emit(context, builder, signature, arguments):
            arrays = [
                context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (1, 2, 4)
            ]
            for size in BLOCKS:  # a vector's length must be a constant
                with builder.if_then(builder.icmp_signed("==", arguments[3], _WORD(size))):
                    _emit_block(builder, arguments[0], *arrays[:2], size, arrays[2])
            return context.get_dummy_value()

        return types.none(types.int64, factors, rows, types.int64, totals), emit
