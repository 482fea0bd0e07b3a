"""Whether self-play converges: its exact exploitability in Kuhn poker, with two entropy bonuses."""

import sys
import tempfile
import time
from pathlib import Path

import click

import cardzoo

EXAMPLE = Path(__file__).parents[1] / "examples" / "kuhn"
SETTINGS = {"the example's": {}, "the general defaults": {"entropy": 0.05, "final_entropy": 0.01}}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--steps", default=2_000_000, help="The decisions of each run.")
@click.option("--seeds", default=3, help="The runs for each setting.")
def main(steps: int, seeds: int) -> None:
    print("| Settings | Seed | Processor time | Sampled | Likeliest move |\n| --- | --- | --- | --- | --- |")
    for name, settings in SETTINGS.items():
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                start, out = time.process_time(), f"{folder}/run"
                cardzoo.train(
                    "cardzoo_kuhn:game", steps=steps, seed=seed, out=out, progress=False, **settings
                )
                seconds = time.process_time() - start
                sampled, likeliest = (
                    cardzoo.exploit("kuhn", agent).exact for agent in (f"sample:{out}", out)
                )
            print(f"| {name} | {seed} | {seconds:.0f} s | {sampled:.3f} | {likeliest:.3f} |", flush=True)


if __name__ == "__main__":
    sys.path.append(str(EXAMPLE))
    main()
