"""Interleaved, repeated timing, so that a busy moment slows every contestant alike."""

import os
import statistics
import time
from collections.abc import Callable, Mapping


def use_one_core() -> None:
    """Call before importing anything that starts threads. Only Linux can enforce it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def rate(play: Callable[[], int], seconds: float, clock: Callable[[], float] = time.process_time) -> float:
    """The count a second, over about that many seconds."""
    count, start = 0, clock()
    while (elapsed := clock() - start) < seconds or not count:
        count += play()
    return count / elapsed


def median_rates(
    contestants: Mapping[str, Callable[[], int]],
    repeats: int,
    seconds: float,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """The median of each contestant's rate. The first round only warms up."""
    rounds = [[rate(play, seconds, clock) for play in contestants.values()] for _ in range(repeats + 1)]
    return dict(zip(contestants, map(statistics.median, zip(*rounds[1:], strict=True)), strict=True))
