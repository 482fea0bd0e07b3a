"""Self-play beside another version of cardzoo: decisions a processor-second, and strength after as many.

    python benchmarks/training_speed.py OTHER/src      OTHER is a checkout, such as of the last release
    python benchmarks/training_speed.py --threads 2    beside one thread, by the clock: use an idle machine

The two train in processes of their own and take turns, so that a busy moment slows both alike.
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import click

GAMES = ("six", "spite_and_malice", "krambambuli", "la_malilla")


def prepare(source, by_the_clock):
    if source is not None:
        sys.path.insert(0, source)
    if not by_the_clock:
        time.monotonic = time.process_time  # which a run counts its seconds by


def train(game, seed, steps, deals, **settings):
    """The decisions a second, and the last weights' margin over `heuristic`."""
    import cardzoo

    with tempfile.TemporaryDirectory() as out:
        settings |= {"seed": seed, "steps": steps, "evaluations": 1, "selection_deals": 2, "progress": False}
        run = cardzoo.train(game, algo="selfplay", out=out, **settings)
        result = cardzoo.evaluate(game, [f"{out}/latest.safetensors", "heuristic"], deals).results[0]
    return run.steps / run.seconds, result.points


@click.command(help=__doc__)
@click.argument("other", required=False)
@click.option("--game", "games", type=click.Choice(GAMES), multiple=True, default=GAMES)
@click.option("--seeds", default=3)
@click.option("--steps", default=1_000_000)
@click.option("--deals", default=1000)
@click.option("--threads", default=1, help="Of this version. The other has one.")
def main(other, games, seeds, steps, deals, threads):
    columns = ["Game", "Seed", "Decisions/s", "The other's", "Ratio", "Margin", "The other's"]
    columns += ["Two runs at once"] * (threads > 1)
    print("| " + " | ".join(columns) + " |\n|" + " --- |" * len(columns))
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, prepare, (None, threads > 1)) as ours,
        ProcessPoolExecutor(1, spawn, prepare, (other, threads > 1)) as theirs,
    ):
        for game in games:
            for each in (ours, theirs):  # compiles
                each.submit(train, game, 0, 1, 2, num_envs=8).result()
            for seed in range(seeds):
                rate, margin = ours.submit(train, game, seed, steps, deals, threads=threads).result()
                their_rate, their_margin = theirs.submit(train, game, seed, steps, deals).result()
                rates = f"{rate:,.0f} | {their_rate:,.0f} | {rate / their_rate:.2f}"
                line = f"| {game} | {seed} | {rates} | {margin:+.2f} | {their_margin:+.2f} |"
                if threads > 1:  # the most that this machine's second core can give
                    both = [each.submit(train, game, seed, steps, 2) for each in (ours, theirs)]
                    line += f" {sum(each.result()[0] for each in both) / their_rate:.2f} |"
                print(line, flush=True)


if __name__ == "__main__":
    main()
