"""Seconds from `import cardzoo` to the first step, with an empty cache and a full one, and for `--help`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import cardzoo

FIRST_STEP = """
import sys, time
start = time.perf_counter()
import cardzoo
env = cardzoo.make_env(sys.argv[1])
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
print(time.perf_counter() - start)
"""


def first_step(game: str, cache: str) -> float:
    command = [sys.executable, "-c", FIRST_STEP, game]
    return float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def show_help() -> float:
    start = time.perf_counter()
    subprocess.check_output([sys.executable, "-m", "cardzoo", "--help"])
    return time.perf_counter() - start


if __name__ == "__main__":
    print("| Game | First run | Later runs |\n| --- | --- | --- |")
    for game in cardzoo.GAMES:
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (first_step(game, cache) for _ in range(4))
        print(f"| {game} | {first:.1f} s | {statistics.median(later):.2f} s |")
    print(f"\ncardzoo --help: {statistics.median(show_help() for _ in range(5)):.2f} s")
