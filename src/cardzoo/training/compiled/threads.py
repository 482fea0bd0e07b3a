"""Gives each thread a whole share of the work. Torch's own threads would meet after each small operation."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import torch

R = TypeVar("R")


def side_by_side(work: Callable[..., R], shares: Sequence[object], *arguments: object) -> list[R]:
    """`work(share, *arguments)` for each share, in their order. This thread does the first."""
    futures = [_pool(len(shares) - 1, os.getpid()).submit(work, share, *arguments) for share in shares[1:]]
    try:
        first = work(shares[0], *arguments)
    except Exception:
        wait(futures)  # so that no work outlives the run
        raise
    return [first, *(future.result() for future in futures)]


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    # Threads do not survive a fork, so each process has its own pool.
    return ThreadPoolExecutor(workers, "cardzoo", torch.set_flush_denormal, (True,))
