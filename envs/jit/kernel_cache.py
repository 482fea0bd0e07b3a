"""Keeps a kernel's machine code on disk. Whatever goes wrong there, the kernel is just compiled again.

Numba's own cache needs a folder that it can write to, and an index that processes must not fill at once.
Here each signature has one file, which is written whole and starts with its checksum.
"""

import functools
import hashlib
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from numba.core import serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole

SECONDS_TO_WAIT = 30
CHECKSUM_BYTES = hashlib.sha256().digest_size

_waited_in_vain = threading.Event()


def keep_on_disk(dispatcher: Any, folder: Path) -> None:
    cache = dispatcher._cache = _KernelCache(dispatcher, folder)
    compile_or_load = dispatcher.compile

    def compile_once(signature: Any) -> Any:
        path = cache.path(signature)
        if os.path.isfile(path):  # noqa: PTH113 (pathlib raises in a folder that is closed to us)
            return compile_or_load(signature)
        with _turn_to_compile(path):
            return compile_or_load(signature)

    dispatcher.compile = compile_once


class _KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, dispatcher: Any, folder: Path) -> None:
        self._loop, self._context, self._folder = dispatcher.py_func, dispatcher.targetctx, folder

    def path(self, signature: Any) -> Path:
        arguments = [argument.name for argument in sigutils.normalize_signature(signature)[0]]
        machine = (sys.implementation.cache_tag, self._context.codegen().magic_tuple())
        key = hashlib.sha256(repr((self._loop.__module__, arguments, machine)).encode()).hexdigest()
        return self._folder / f"{self._loop.__qualname__}-{key[:16]}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            stored = self.path(signature).read_bytes()
            checksum, code = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
            if hashlib.sha256(code).digest() == checksum:
                # Numba would first import all that it can compile, SciPy's linear algebra too.
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold in this process alone
            warnings.warn(f"{self._loop.__qualname__} uses large globals, so it is not cached", stacklevel=1)
            return
        code = serialize.dumps(result._reduce())
        with suppress(OSError, CardzooError):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(self.path(signature), [hashlib.sha256(code).digest(), code])


@contextmanager
def _turn_to_compile(path: Path) -> Iterator[None]:
    """Lets one process compile for all that start at once. The lock only saves time, so it may fail."""
    seconds = 0 if _waited_in_vain.is_set() else SECONDS_TO_WAIT
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path.with_suffix(".lock"), timeout=seconds))
        except Timeout:
            _waited_in_vain.set()
        except (OSError, NotImplementedError):  # a read-only folder, or a file system without locks
            pass
        yield


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("cardzoo: compiling for this first run; later runs start at once.", file=sys.stderr)
