"""Trains with the shipped configs, and evaluates the runs on new deals. Minutes are the processor's.

Finished runs in the folder are kept, so it can be stopped and started again.
With PYTHONPATH=OTHER/src it trains with another checkout, such as the last release.
"""

import itertools
import tempfile
import time
from pathlib import Path

import click

import cardzoo

CONFIGS = [f"{algo}{raw}" for algo in ("maskable-ppo", "selfplay", "imitate") for raw in ("", "-raw")]
UNMEASURED = {"evaluations": 1, "selection_deals": 2}  # so that all the time goes on learning


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--game", "games", type=click.Choice(cardzoo.GAMES), multiple=True, default=cardzoo.GAMES)
@click.option("--config", "configs", type=click.Choice(CONFIGS), multiple=True, default=CONFIGS)
@click.option("--seed", "seeds", multiple=True, default=[0], help="Each gives a run.")
@click.option("--minutes", type=float, help="A budget in place of the configs' own.")
@click.option("--model", help="A network of your own, as FILE.py:CLASS.")
@click.option("--against", default="heuristic", help="The agent that the runs are evaluated against.")
@click.option("--deals", default=1000)
def main(folder, games, configs, seeds, against, deals, **given):
    # So that other programs on the machine take nothing from a run's budget.
    time.monotonic = time.process_time
    print(f"| Game | Config | Seed | Seconds | Decisions | Over `{against}` |\n|" + " --- |" * 6)
    for game, name, seed in itertools.product(games, configs, seeds):
        settings = {"algo": name.removesuffix("-raw"), "observation": "raw" if "raw" in name else "features"}
        settings |= {"teacher": "expert-v1"} if "imitate" in name else {}
        settings |= {"seed": seed, "progress": False, **given, **UNMEASURED}
        with tempfile.TemporaryDirectory() as scratch:  # compiles
            cardzoo.train(game, out=scratch, **settings | {"minutes": None, "steps": 1, "num_envs": 8})
        out = folder / f"{game}-{name}-{seed}"
        run = cardzoo.train(game, out=out, resume=out.exists(), **settings)
        result = cardzoo.evaluate(game, [str(out / "latest.safetensors"), against], deals).results[0]
        margin = f"{result.points:+.2f} ± {(result.points_ci[1] - result.points_ci[0]) / 2:.2f}"
        print(
            f"| {game} | {name} | {seed} | {run.seconds:.0f} | {run.steps / 1e6:.2f}M | {margin} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
