"""Splits one compiled call over threads, and keeps NumPy from splitting small ones."""

import contextlib
import functools
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from cardzoo.envs.jit.structs import Array

T = TypeVar("T")

_SMALLEST_PIECE = 256  # rows; with fewer, the call itself would cost a noticeable share


def in_threads(
    threads: int, loop: Callable[..., T], shared: tuple[Any, ...], by_row: tuple[Array, ...]
) -> list[T]:
    """Calls `loop(*shared, *by_row)` on slices of the rows, in this thread and others, in any order.

    Each thread begins with its own share, which is still in its core's cache, and then helps with the others.
    So nobody waits long for a thread that wakes late or runs slowly.
    """
    if threads == 1:
        return [loop(*shared, *by_row)]
    count = len(by_row[0])
    shares = [_pieces(count * part // threads, count * (part + 1) // threads) for part in range(threads)]

    def work(own: int) -> list[T]:
        takers = [shares[own].popleft, *(share.pop for share in shares[own + 1 :] + shares[:own])]
        return [loop(*shared, *[array[piece] for array in by_row]) for piece in _until_empty(takers)]

    pool = _pool(threads - 1, os.getpid())
    futures = [pool.submit(work, own) for own in range(1, threads)]
    results = work(0)
    for future in futures:
        if not future.cancel():
            results += future.result()
    return results


def _pieces(start: int, stop: int) -> deque[slice]:
    """Half of the rows, then half of the rest, and so on: few calls, yet the threads finish together."""
    pieces: deque[slice] = deque()
    smallest = max((stop - start) // 8, _SMALLEST_PIECE)
    while start < stop:
        middle = (start + stop) // 2
        end = middle if middle - start >= smallest else stop
        pieces.append(slice(start, end))
        start = end
    return pieces


def _until_empty(takers: list[Callable[[], slice]]) -> Iterator[slice]:
    for take in takers:
        # Another thread could empty the share between a test and the taking.
        with contextlib.suppress(IndexError):
            while True:
                yield take()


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
