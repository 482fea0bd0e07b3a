"""The cache is never a reason to fail, and our changes to Numba still take effect."""

import errno
import importlib
import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest
from filelock import FileLock

from cardzoo.envs.jit import kernel_cache, shortcuts

pytestmark = [pytest.mark.slow, pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")]

KERNELS = """
from cardzoo.envs.jit.compiler import compiled, kernel

@compiled
def double(number):
    return 2 * number

@kernel
def total(module):
    def loop(numbers):
        return module.double(numbers[0]) + module.double(3) + module.double(len(numbers))
    return loop

@kernel
def add_four(module):
    def loop(a):
        w, x, y, z = a[0] + a[4], a[1] + a[5], a[2] + a[6], a[3] + a[7]
        a[0], a[1], a[2], a[3] = w, x, y, z
    return loop
"""

READ_ONLY = """
import errno, os, sys, numpy, small_kernels

def refuse_writing(event, arguments):
    writes = event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if writes and str(arguments[0]).startswith(os.environ["NUMBA_CACHE_DIR"]):
        raise OSError(errno.EROFS, "Read-only file system")

sys.addaudithook(refuse_writing)
loop = small_kernels.total(small_kernels)
print(loop(numpy.array([5], "int8")), len(loop.stats.cache_hits))
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    (tmp_path / "small_kernels.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    yield tmp_path / "cache"
    sys.modules.pop("small_kernels", None)


def fresh_kernels():
    sys.modules.pop("small_kernels", None)
    return importlib.import_module("small_kernels")


def run(dtype="int8"):
    """Calls the kernel as a new process would, and says where its code came from."""
    module = fresh_kernels()
    loop = module.total(module)
    assert loop(np.array([5], dtype)) == 18
    return "loaded" if loop.stats.cache_hits else "compiled"


def test_each_signature_is_compiled_once(cache):
    assert [run(dtype) for dtype in ("int8", "int32") * 2] == ["compiled", "compiled", "loaded", "loaded"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-200], lambda data: data[:900] + bytes(900) + data[1800:]],
    ids=["empty", "cut", "holed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(damage, cache):
    run()
    for path in cache.rglob("*.nb?"):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == ["compiled", "loaded"]


def test_it_runs_on_a_full_disk(cache):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        first = run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [first, run(), run()] == ["compiled", "compiled", "loaded"]
    assert not list(cache.rglob("*.partial"))


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks_still_caches(code, cache, monkeypatch):
    def no_locks(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_locks)
    assert [run(), run()] == ["compiled", "loaded"]


def test_a_lock_that_never_comes_is_waited_for_once(cache, monkeypatch):
    run()
    (stored,) = cache.rglob("*.nbc")
    monkeypatch.setattr(kernel_cache, "_waited_in_vain", type(kernel_cache._waited_in_vain)())
    with FileLock(stored.with_suffix(".lock")):
        assert run() == "loaded"
        for seconds in (0.05, 10**6):
            monkeypatch.setattr(kernel_cache, "SECONDS_TO_WAIT", seconds)
            stored.unlink()
            assert run() == "compiled"


def test_a_warm_cache_is_used_where_nothing_can_be_written(cache):
    run()
    printed = subprocess.check_output([sys.executable, "-c", READ_ONLY], cwd=cache.parent, text=True)
    assert printed == "18 1\n"


def test_a_cache_that_is_cleared_meanwhile_does_no_harm(cache):
    module = fresh_kernels()
    loop = module.total(module)
    loop(np.array([5], "int8"))
    shutil.rmtree(cache)
    assert loop(np.array([5], "int16")) == 18
    assert run("int16") == "loaded"


def test_a_helper_is_compiled_once_for_all_integers_and_skips_numbas_last_passes(cache, monkeypatch):
    called = set()
    overridden = {"_optimize_final_module", "_finalize_final_module"}
    for name in overridden:
        method = getattr(shortcuts._HelperLibrary, name)
        spy = lambda self, method=method: called.add(method.__name__) or method(self)  # noqa: E731
        monkeypatch.setattr(shortcuts._HelperLibrary, name, spy)
    run()
    assert sys.modules["small_kernels"].double.dispatcher.signatures == [(numba.int64,)]
    assert called == overridden


@pytest.mark.parametrize("vectorise", [False, True])
def test_a_module_can_ask_for_vector_instructions(vectorise, cache):
    module = fresh_kernels()
    module.VECTORISE = vectorise
    loop = module.add_four(module)
    loop(np.ones(8, np.float32))
    assert ("fadd <" in loop.inspect_llvm(loop.signatures[0])) == vectorise
