"""The ways to compile: `compiled` for rules and helpers, `kernel` for the loops that Python calls."""

import functools
import hashlib
import inspect
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.core.compiler import Compiler
from numba.extending import intrinsic, register_jitable

from cardzoo.envs.jit.cache import cache_root
from cardzoo.envs.jit.checks import CheckingCompiler
from cardzoo.envs.jit.kernel_cache import keep_on_disk
from cardzoo.envs.jit.shortcuts import HelperCompiler

P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., Any])

JIT_ENABLED: bool = not numba.config.DISABLE_JIT

# Compiled code allocates nothing (see `structs.scratch`), so it can do without reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: F) -> F:
    """Lets compiled code call `function`. Called from Python, it stays a plain function.

    Inlining makes a step a quarter faster. In a bot's larger code it would only cost compile time, so such a
    module sets `INLINE = False` at its top. `REORDER_SUMS = True` lets its sums use vector instructions.
    """
    freedoms = {"reassoc", "contract"} if function.__globals__.get("REORDER_SUMS") else False
    return _helper(function, pipeline_class=HelperCompiler, fastmath=freedoms)


def compiled_with_checks(function: F) -> F:
    """Lets a game's compiled code call `function`. It refuses a bad index and a lost fraction."""
    return _helper(function, pipeline_class=CheckingCompiler, boundscheck=True)


def _helper(function: F, **options: Any) -> F:
    if not JIT_ENABLED:
        return function
    inline = function.__globals__.get("INLINE", True)
    dispatcher = numba.njit(no_cpython_wrapper=True, forceinline=inline, **options, **_OPTIONS)(function)
    resolve = dispatcher.get_call_template
    # Numba would compile it again for every constant, integer width and array shape that it is called with.
    dispatcher.get_call_template = lambda args, keywords: resolve(tuple(map(_widen, args)), keywords)
    vars(function).update(dispatcher=dispatcher, _numba_type_=types.Dispatcher(dispatcher))
    return function


def inlined(function: F) -> F:
    """Copies `function` into its callers. Having no symbol, it alone may take any game's struct."""
    register_jitable(inline="always", **_OPTIONS)(function)
    return function


def in_place_of(plain: Callable[..., Any], prefer_literal: bool = False) -> Callable[[Any], Any]:
    """Makes an intrinsic that runs `plain` when Python calls it, as it does the rules to read a position."""

    def define(typer: Any) -> Any:
        both = intrinsic(prefer_literal=prefer_literal)(typer)
        both.__class__ = type(plain.__name__, (type(both),), {"__call__": staticmethod(plain)})
        return both

    return define


def kernel(factory: Callable[P, F]) -> Callable[P, F]:
    """Compiles the loop that `factory` builds around a game's modules or functions, once for each game.

    The loop is compiled at its first call and cached on disk. It releases the GIL.

    A module that sets `VECTORISE = True` has its short loops of fixed length turned into vector instructions.
    That speeds some games up and slows others down.
    """

    @functools.cache
    def build(*parts: Any) -> F:
        loop = factory(*parts)  # type: ignore[call-arg]
        if not JIT_ENABLED:
            return loop
        # The name decides the symbol and the cache file, which two games must never share.
        names = [f"{getattr(part, '__module__', '')}.{part.__name__}" for part in parts]
        loop.__qualname__ = f"{factory.__name__}_{_digest(name.encode() for name in names)}"
        vectorise = any(getattr(part, "VECTORISE", False) for part in parts)
        options = {"nogil": True, "pipeline_class": _Vectoriser if vectorise else Compiler, **_OPTIONS}
        dispatcher = numba.njit(**options)(loop)
        if folder := _cache_folder([factory, *parts]):
            keep_on_disk(dispatcher, folder)
        return cast(F, dispatcher)

    return cast(Callable[P, F], functools.wraps(factory)(build))


def without_dispatch(loop: F, *example_arguments: object) -> F:
    """A kernel for arguments of just these types. It saves Numba's type check, half the cost of a call."""
    if not JIT_ENABLED:
        return loop
    return cast(F, cast(Any, loop).compile(tuple(map(numba.typeof, example_arguments))))


@contextmanager
def clock_without_compiling() -> Iterator[Callable[[], float]]:
    """`time.perf_counter`, less the time that has gone into compiling within this block."""
    compiling = event.TimingListener()
    with event.install_listener("numba:compiler_lock", compiling):
        yield lambda: time.perf_counter() - (compiling.duration if compiling.done else 0.0)


def on_compiling(tell: Callable[[int], object]) -> None:
    """From now on, tells of +1 when Numba starts to compile or to read its cache, and of -1 when it ends."""

    class Telling(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            tell(+1)

        def on_end(self, _: object) -> None:
            tell(-1)

    event.register("numba:compiler_lock", Telling())


class _Vectoriser(Compiler):  # type: ignore[misc]
    """Numba offers the vectoriser for straight-line code only as a setting of the whole process."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        users_choice, numba.config.SLP_VECTORIZE = numba.config.SLP_VECTORIZE, True
        try:
            return super().compile_extra(function)
        finally:
            numba.config.SLP_VECTORIZE = users_choice


def _widen(argument: Any) -> Any:
    argument = types.unliteral(argument)
    if isinstance(argument, types.Integer):
        return types.int64
    if isinstance(argument, types.Float):
        return types.float64
    if isinstance(argument, types.NestedArray):
        return types.Array(argument.dtype, argument.ndim, "A")
    return argument


def _cache_folder(parts: list[Any]) -> Path | None:
    """A folder named after all the sources that the kernel is made of, so that no edit leaves stale code."""
    homes = {_home(Path(inspect.getfile(part)).resolve()) for part in (kernel, *parts)}
    settings = f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode()
    try:
        return cache_root() / _digest([settings, *map(_sources, sorted(homes))])
    except OSError:
        return None


def _home(file: Path) -> Path:
    """The outermost package that holds the file, or else its folder."""
    packages = itertools.takewhile(lambda folder: (folder / "__init__.py").exists(), file.parents)
    return [file.parent, *packages][-1]


@functools.cache
def _sources(home: Path) -> bytes:
    files = home.rglob("*.py") if (home / "__init__.py").exists() else home.glob("*.py")
    return _digest(path.read_bytes() for path in sorted(files)).encode()


def _digest(chunks: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(chunks)).hexdigest()[:16]
