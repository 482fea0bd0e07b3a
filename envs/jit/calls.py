"""Lets one kernel call another by its address, so that each is compiled once, whatever it is paired with."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numba
from numba import types
from numba.core import cgutils

from cardzoo.envs.jit.compiler import JIT_ENABLED, in_place_of

_uncompiled: list[Callable[..., int]] = []


def address_of(function: Callable[..., int], *example_arguments: object) -> int:
    """Of a kernel that returns an int64, for arguments of these types. It holds in this process alone."""
    if not JIT_ENABLED:
        _uncompiled.append(function)
        return len(_uncompiled)
    dispatcher, signature = cast(Any, function), tuple(map(numba.typeof, example_arguments))
    dispatcher.compile(signature)
    code = dispatcher.overloads[signature]
    if code.signature.return_type != types.int64:
        raise TypeError(f"{function.__name__} returns {code.signature.return_type}, not int64")
    return int(code.library.get_pointer_to_function(code.fndesc.llvm_func_name))


def call(address: int, arguments: tuple[Any, ...]) -> int:
    """Nothing checks that the arguments have the types that `address_of` was given."""
    return _uncompiled[address - 1](*arguments)


if JIT_ENABLED and not TYPE_CHECKING:

    @in_place_of(call)
    def call(typing_context, address, arguments):
        def emit(context, builder, signature, values):
            convention, kinds = context.call_conv, list(arguments)
            function = builder.inttoptr(
                values[0], convention.get_function_type(types.int64, kinds).as_pointer()
            )
            given = cgutils.unpack_tuple(builder, values[1])
            status, result = convention.call_function(builder, function, types.int64, kinds, given)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        return types.int64(types.int64, arguments), emit
