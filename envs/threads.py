"""Splits one compiled call over threads, and keeps NumPy from splitting small ones."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from cardzoo.envs.core.records import Array

T = TypeVar("T")


def in_threads(
    threads: int, loop: Callable[..., T], shared: tuple[Any, ...], by_row: tuple[Array, ...]
) -> list[T]:
    """Calls `loop(*shared, *by_row)` on one slice of the rows in each thread, this one included."""
    count = len(by_row[0])
    first, *others = (
        [array[count * part // threads : count * (part + 1) // threads] for array in by_row]
        for part in range(threads)
    )
    futures = [_pool(threads - 1, os.getpid()).submit(loop, *shared, *arrays) for arrays in others]
    return [loop(*shared, *first), *(future.result() for future in futures)]


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    # Threads do not survive a fork, so each process has its own pool.
    return ThreadPoolExecutor(workers, "cardzoo")


def one_numpy_thread() -> Any:
    """A context. NumPy's threads wait for each other in each small product, on a busy machine for long."""
    return _libraries().limit(limits=1, user_api="blas")


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
