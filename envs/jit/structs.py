"""Fixed-size structs: one annotated class gives NumPy a dtype and mypy a type, field by field."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import typeof_impl
from numba.np.arrayobj import populate_array
from numpy.typing import DTypeLike, NDArray

from cardzoo.envs.jit.compiler import JIT_ENABLED, in_place_of

Array = NDArray[Any]
R = TypeVar("R", bound="Struct")


@dataclass(frozen=True)
class Slot:
    dtype: DTypeLike
    shape: tuple[int, ...]


def field(dtype: DTypeLike = np.int64, *shape: int) -> Any:
    """Declares a number, an array of that shape, or a struct inside the struct."""
    return Slot(dtype, shape)


class _StructType(type):
    """Lets compiled code name a struct's class, as in `scratch(Plan)`."""


class Struct(metaclass=_StructType):
    """Base of all structs. They have no instances of their own: a struct is an item of a NumPy array."""

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        slots = {name: slot for name, slot in vars(cls).items() if isinstance(slot, Slot)}
        if taken := [name for name in slots if hasattr(np.record, name)]:
            raise TypeError(f"{cls.__name__} has fields that NumPy's own attributes would hide: {taken}")
        fields = [(name, slot.dtype, slot.shape) for name, slot in slots.items()]
        # np.record gives plain Python the attribute access that compiled code has.
        cls.dtype = np.dtype((np.record, np.dtype(fields, align=True)))


def scratch(cls: type[R]) -> R:
    """A zeroed struct on the stack. It lives until the calling function returns, so never return it."""
    return cast(R, np.zeros(1, cls.dtype)[0])


def as_struct(cls: type[R], row: Array) -> R:
    """The start of a contiguous row, seen as a struct of features."""
    return cast(R, np.ndarray(1, cls.dtype, row)[0])


def as_matrix(numbers: Array, rows: int, columns: int) -> Array:
    """The start of contiguous numbers, seen as a matrix."""
    return numbers[: rows * columns].reshape(rows, columns)


def copy_struct(target: R, source: R) -> None:
    for name in source.dtype.names or ():
        cast(Any, target)[name] = cast(Any, source)[name]


def clear_struct(struct: R) -> None:
    copy_struct(struct, np.zeros(1, struct.dtype)[0])


def prefetch(struct: Struct, start: int, stop: int) -> None:
    """Starts loading a struct's bytes between two constants. Over a dozen lines at once stall the core."""


if JIT_ENABLED and not TYPE_CHECKING:
    # The same operations in LLVM's terms. Numba has no stack memory or prefetch, and copies structs slowly.

    _CACHE_LINE = 64
    _READ_KEEP_DATA = (0, 3, 1)

    @typeof_impl.register(_StructType)
    def _type_of_class(cls, context):
        return types.TypeRef(numba.from_dtype(cls.dtype))

    @in_place_of(scratch)
    def scratch(typing_context, cls):
        def emit(context, builder, signature, arguments):
            size = cls.instance_type.size
            memory = cgutils.alloca_once(builder, ir.ArrayType(ir.IntType(64), (size + 7) // 8))
            cgutils.memset(builder, memory, cgutils.intp_t(size), 0)
            return builder.bitcast(memory, context.get_value_type(cls.instance_type))

        return cls.instance_type(cls), emit

    @in_place_of(as_struct)
    def as_struct(typing_context, cls, row):
        def emit(context, builder, signature, arguments):
            data = context.make_array(row)(context, builder, arguments[1]).data
            return builder.bitcast(data, context.get_value_type(cls.instance_type))

        return (cls.instance_type(cls, row), emit) if row.layout == "C" else None

    @in_place_of(as_matrix)
    def as_matrix(typing_context, numbers, rows, columns):
        def emit(context, builder, signature, arguments):
            flat = context.make_array(numbers)(context, builder, arguments[0])
            matrix = context.make_array(signature.return_type)(context, builder)
            strides = [builder.mul(arguments[2], flat.itemsize), flat.itemsize]
            populate_array(matrix, flat.data, list(arguments[1:]), strides, flat.itemsize, meminfo=None)
            return matrix._getvalue()

        signature = numbers.copy(ndim=2)(numbers, types.int64, types.int64)
        return (signature, emit) if numbers.layout == "C" else None

    @in_place_of(copy_struct)
    def copy_struct(typing_context, target, source):
        def emit(context, builder, signature, arguments):
            cgutils.raw_memcpy(builder, *arguments, cgutils.intp_t(source.size), 1)
            return context.get_dummy_value()

        return (types.none(target, source), emit) if target == source else None

    @in_place_of(clear_struct)
    def clear_struct(typing_context, struct):
        def emit(context, builder, signature, arguments):
            memory = builder.bitcast(arguments[0], cgutils.voidptr_t)
            for offset in range(0, struct.size, _CACHE_LINE):
                zeros = ir.VectorType(ir.IntType(8), min(struct.size - offset, _CACHE_LINE))(None)
                start = builder.gep(memory, [cgutils.intp_t(offset)])
                builder.store(zeros, builder.bitcast(start, zeros.type.as_pointer()), align=1)
            return context.get_dummy_value()

        return types.none(struct), emit

    @in_place_of(prefetch, prefer_literal=True)
    def prefetch(typing_context, struct, start, stop):
        def emit(context, builder, signature, arguments):
            memory = builder.bitcast(arguments[0], cgutils.voidptr_t)
            for offset in range(start.literal_value, min(struct.size, stop.literal_value), _CACHE_LINE):
                _load_line(builder, builder.gep(memory, [cgutils.intp_t(offset)]))
            return context.get_dummy_value()

        return types.none(struct, start, stop), emit

    def _load_line(builder, address):
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        load = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(address, cgutils.voidptr_t)
        builder.call(load, [address, *map(cgutils.int32_t, _READ_KEEP_DATA)])
