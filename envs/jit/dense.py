"""A network's dense layer in vector instructions. Inputs that are zero cost nothing.

The outputs are cut into blocks that fit the processor's registers. A block's weights lie together: the
biases, and then a row for each input. LLVM splits the vectors into whatever the processor has.
"""

import math
from typing import TYPE_CHECKING

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from cardzoo.envs.jit.compiler import JIT_ENABLED, in_place_of
from cardzoo.envs.jit.sparse import each_bit
from cardzoo.envs.jit.structs import Array, Struct, field

LANES = 16  # numbers in a vector: one line of the cache
MOST_VECTORS = 6  # in a block: 12 of AVX2's 16 registers
OVERREAD = 64  # inputs are tested so many at once, so that many more must be readable


class Dense(Struct):
    start: int = field()  # among the weights
    inputs: int = field()
    outputs: int = field()  # padded with zeros to whole blocks
    block: int = field()  # outputs: some vectors, or 1 for a last layer that is a single dot product
    floor: float = field(np.float64)  # no output is lower: 0 makes a ReLU


def lay_out(weight: Array, bias: Array, layer: Dense, is_last: bool) -> Array:
    """What `apply_dense` reads, from a weight of outputs x inputs. The layer may have more `inputs`."""
    outputs, inputs = weight.shape
    blocks = math.ceil(outputs / (LANES * MOST_VECTORS))
    is_dot = is_last and outputs == 1 and layer.inputs % LANES == 0
    layer.block = 1 if is_dot else LANES * math.ceil(outputs / (LANES * blocks))
    layer.outputs = blocks * layer.block
    rows = np.zeros((1 + layer.inputs, layer.outputs), np.float32)
    rows[0, :outputs], rows[1 : 1 + inputs, :outputs] = bias, weight.T
    return rows.reshape(len(rows), blocks, -1).swapaxes(0, 1).ravel()


def joined(parts: list[Array]) -> Array:
    """The parts one after another, starting on a line of the cache."""
    size = sum(map(len, parts))
    memory = np.empty(size + LANES, np.float32)
    skipped = -memory.ctypes.data // memory.itemsize % LANES
    return np.concatenate(parts, out=memory[skipped : skipped + size])


def apply_dense(
    layer: Dense, weights: Array, count: int, inputs: Array, added: Array | None, out: Array
) -> None:
    """For `count` inputs in a row, with `added` as a second bias. Sums have the precision of `out`."""
    blocks = weights[layer.start :][: (1 + layer.inputs) * layer.outputs]
    rows = np.hstack([*blocks.reshape(-1, 1 + layer.inputs, layer.block)]).astype(out.dtype)
    sums = inputs.reshape(-1)[: count * layer.inputs].reshape(count, -1) @ rows[1:] + rows[0]
    sums += 0 if added is None else added[: layer.outputs]
    out[: sums.size] = np.maximum(sums, layer.floor).ravel()


if JIT_ENABLED and not TYPE_CHECKING:
    _number = cgutils.intp_t

    class _Emitter:
        """Writes one call of `apply_dense` in LLVM's terms."""

        def __init__(self, context, builder, kinds, values):
            self.builder, self.count = builder, values[2]
            self.layer = {
                name: builder.load(
                    cgutils.get_record_member(
                        builder, values[0], each.offset, context.get_data_type(each.type)
                    )
                )
                for name, each in kinds[0].fields.items()
            }
            weights, self.inputs, self.added, self.out = (
                None
                if kinds[at] == types.none
                else context.make_array(kinds[at])(context, builder, values[at]).data
                for at in (1, 3, 4, 5)
            )
            self.weights = builder.gep(weights, [self.layer["start"]])
            self.precision = self.out.type.pointee

        def emit(self):
            """The sums stay in registers only where their count is a constant, so each has its own loop."""
            builder, layer, end = self.builder, self.layer, self.builder.append_basic_block()
            cases = builder.switch(layer["block"], end)
            for block in (1, *range(LANES, LANES * MOST_VECTORS + 1, LANES)):
                cases.add_case(_number(block), case := builder.append_basic_block())
                builder.position_at_end(case)
                # A block at a time, so that its weights stay in the cache for all the inputs.
                with self.steps(layer["outputs"], block) as (column, _), self.steps(self.count) as (index, _):
                    inputs = builder.gep(self.inputs, [builder.mul(index, layer["inputs"])])
                    out = builder.gep(self.out, [builder.add(builder.mul(index, layer["outputs"]), column)])
                    self.write_block(block, column, inputs, out)
                builder.branch(end)
            builder.position_at_end(end)

        def write_block(self, block, column, inputs, out):
            builder, lanes, sums = self.builder, min(block, LANES), []
            biases = builder.gep(
                self.weights, [builder.mul(column, builder.add(self.layer["inputs"], _number(1)))]
            )
            for at in range(0, block, lanes):
                start = self.load(biases, _number(at), lanes)
                if self.added is not None:
                    start = builder.fadd(
                        start, self.load(self.added, builder.add(column, _number(at)), lanes)
                    )
                sums.append(cgutils.alloca_once_value(builder, start))
            add = self.add_dot_product if block == 1 else self.add_rows
            add(inputs, builder.gep(biases, [_number(block)]), sums)
            floor = self.spread(self.layer["floor"], lanes)
            for index, total in enumerate(map(builder.load, sums)):
                floored = builder.select(builder.fcmp_ordered("<", total, floor), floor, total)
                builder.store(floored, self.address(out, _number(index * lanes), lanes), align=1)

        def add_rows(self, inputs, rows, sums):
            """Adds the row of each input that is not zero."""
            builder = self.builder
            with (
                self.steps(self.layer["inputs"], OVERREAD) as (first, _),
                each_bit(builder, self.not_zero(inputs, first)) as place,
            ):
                number = builder.add(first, place)
                factor = self.spread(builder.load(builder.gep(inputs, [number])))
                row = builder.gep(rows, [builder.mul(number, _number(len(sums) * LANES))])
                for index, total in enumerate(sums):
                    self.add_product(factor, self.load(row, _number(index * LANES)), total)

        def add_dot_product(self, inputs, weights, sums):
            builder, (total,) = self.builder, sums
            products = cgutils.alloca_once_value(builder, ir.VectorType(self.precision, LANES)(None))
            with self.steps(self.layer["inputs"], LANES) as (first, _):
                self.add_product(self.load(inputs, first), self.load(weights, first), products)
            left = builder.load(products)
            while half := left.type.count // 2:
                left = builder.fadd(self.lanes(left, range(half)), self.lanes(left, range(half, 2 * half)))
            builder.store(builder.fadd(builder.load(total), left), total)

        def not_zero(self, inputs, first):
            """A bit for each input from `first` on."""
            builder, word = self.builder, ir.IntType(OVERREAD)
            numbers = builder.load(self.address(inputs, first, OVERREAD), align=1)
            bits = builder.bitcast(builder.fcmp_unordered("!=", numbers, numbers.type(None)), word)
            left = builder.sub(self.layer["inputs"], first)
            real = builder.and_(bits, builder.sub(builder.shl(word(1), left), word(1)))
            return builder.select(builder.icmp_signed("<", left, word(OVERREAD)), real, bits)

        def steps(self, stop, step=1):
            return cgutils.for_range_slice(self.builder, _number(0), stop, _number(step))

        def address(self, numbers, first, lanes):
            kind = ir.VectorType(numbers.type.pointee, lanes).as_pointer()
            return self.builder.bitcast(self.builder.gep(numbers, [first]), kind)

        def load(self, numbers, first, lanes=LANES):
            loaded = self.builder.load(self.address(numbers, first, lanes), align=1)
            return self.builder.fpext(loaded, ir.VectorType(self.precision, lanes))

        def lanes(self, vector, picked):
            order = ir.VectorType(cgutils.int32_t, len(picked))(list(picked))
            return self.builder.shuffle_vector(vector, vector, order)

        def spread(self, number, lanes=LANES):
            convert = self.builder.fpext if self.precision == ir.DoubleType() else self.builder.fptrunc
            alone = ir.VectorType(self.precision, 1)(None)
            alone = self.builder.insert_element(alone, convert(number, self.precision), _number(0))
            return self.lanes(alone, [0] * lanes)

        def add_product(self, first, second, total):
            builder, name = self.builder, f"llvm.fmuladd.v{LANES}{self.precision.intrinsic_name}"
            kind = ir.FunctionType(first.type, [first.type] * 3)
            multiply_add = cgutils.get_or_insert_function(builder.module, kind, name)
            builder.store(builder.call(multiply_add, [first, second, builder.load(total)]), total)

    @in_place_of(apply_dense)
    def apply_dense(typing_context, layer, weights, count, inputs, added, out):
        def emit(context, builder, signature, values):
            _Emitter(context, builder, signature.args, values).emit()
            return context.get_dummy_value()

        return types.none(layer, weights, types.int64, inputs, added, out), emit
