"""Interleaved, repeated timing, so that a busy moment slows every contestant alike."""

import os
import statistics
import time
from collections.abc import Callable, Mapping


def use_one_core() -> None:
    """Call before importing anything that starts threads. Only Linux can enforce it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def median_rates(
    contestants: Mapping[str, Callable[[], int]], repeats: int, seconds: float
) -> dict[str, float]:
    """The median of each contestant's count a second. The first round only warms up."""
    rates: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(repeats + 1):
        for name, play in contestants.items():
            count, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds:
                count += play()
            rates[name].append(count / elapsed)
    return {name: statistics.median(values[1:]) for name, values in rates.items()}
