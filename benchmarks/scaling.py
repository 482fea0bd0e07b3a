"""How `make_batch` scales with threads, games and steps, and what the other paths cost."""

import copy
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import click
import contestants
import psutil
from timing import median_rates

import cardzoo

SMALL, THREADED, LARGE = 1024, 8192, 65_536


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command(
    help="Two threads against one, the time for one game in large and small batches, and its memory."
)
@click.option("--repeats", default=25, type=click.IntRange(1))
def batches(repeats: int) -> None:
    columns = ["2 threads / 1", "2 batches / 1", "Time, large / small", "Bytes a game"]
    print(f"| Batch | {' | '.join(columns)} |\n|" + " --- |" * 5)
    for game, observation in product(cardzoo.GAMES, ("raw", "features")):
        cases = {"small": (SMALL, 1), "large": (LARGE, 1), "one": (THREADED, 1), "two": (THREADED, 2)}
        plays = {name: contestants.batch(game, *case, observation) for name, case in cases.items()}
        plays["apart"] = side_by_side([contestants.batch(game, THREADED, 1, observation) for _ in range(2)])
        rates = median_rates(plays, repeats, 0.08, time.perf_counter)  # threads gain only in wall time
        ratios = rates["two"] / rates["one"], rates["apart"] / rates["one"], rates["small"] / rates["large"]
        figures = [*(f"{ratio:.2f}" for ratio in ratios), f"{peak_bytes(game, observation) / THREADED:,.0f}"]
        print(f"| {game} {observation} | {' | '.join(figures)} |")


def side_by_side(plays: list[contestants.Contestant]) -> contestants.Contestant:
    """The limit for threads: separate batches that seldom wait for each other."""
    pool = ThreadPoolExecutor(len(plays))
    return lambda: sum(pool.map(lambda play: sum(play() for _ in range(20)), plays))


def peak_bytes(game: str, observation: str) -> int:
    tracemalloc.start()
    play = contestants.batch(game, THREADED, 1, observation)
    play()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@main.command(help="The process's resident memory over 100 million steps.")
@click.argument("game", default="six")
def memory(game: str) -> None:
    play, steps = contestants.batch(game), 0
    for mark in (10**6, 10**7, 5 * 10**7, 10**8):
        while steps < mark:
            steps += play()
        print(f"{steps:>12,} steps: {psutil.Process().memory_info().rss / 1e6:.1f} MB")


@main.command(help="Calls or learner's decisions a second on the other paths, against `heuristic`.")
def paths() -> None:
    names = ["Gymnasium env", "Vector env (256)", "deepcopy", "resample"]
    print(f"| Game | {' | '.join(names)} |\n|" + " --- |" * 5)
    for game in cardzoo.GAMES:
        env = cardzoo.make_env(game)
        env.reset(seed=0)
        plays = [
            contestants.one_seat(game),
            contestants.one_seat(game, num_envs=256),
            once(copy.deepcopy, env),
            once(env.resample, "player_0", 1),
        ]
        rates = median_rates(dict(zip(names, plays, strict=True)), 5, 0.1)
        print(f"| {game} | {' | '.join(f'{rate:,.0f}' for rate in rates.values())} |")


def once(function: Callable[..., object], *arguments: object) -> contestants.Contestant:
    def play() -> int:
        function(*arguments)
        return 1

    return play


if __name__ == "__main__":
    main()
