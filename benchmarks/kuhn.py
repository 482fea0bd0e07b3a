"""Whether self-play converges: its exact exploitability in Kuhn poker, with its SETTINGS and without."""

import sys
import tempfile
import time
from pathlib import Path

import click

import cardzoo

EXAMPLE = Path(__file__).parents[1] / "examples" / "kuhn"
GAME = "cardzoo_kuhn:game"
DEFAULTS = {"rollout_steps": 64, "minibatches": 16, "entropy": 0.05, "final_entropy": 0.01}
SETTINGS = {"the example's": {}, "the general defaults": DEFAULTS}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--steps", default=7_000_000, help="The decisions of each run.")
@click.option("--seeds", default=1, help="The runs for each setting.")
def main(steps: int, seeds: int) -> None:
    print("| Settings | Seed | Processor time | Sampled | Likeliest move |\n| --- | --- | --- | --- | --- |")
    for name, settings in SETTINGS.items():
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                start, out = time.process_time(), f"{folder}/run"
                cardzoo.train(
                    GAME, algo="selfplay", steps=steps, seed=seed, out=out, progress=False, **settings
                )
                seconds = time.process_time() - start
                sampled, likeliest = (cardzoo.exploit(GAME, agent).exact for agent in (f"sample:{out}", out))
            print(f"| {name} | {seed} | {seconds:.0f} s | {sampled:.3f} | {likeliest:.3f} |", flush=True)


if __name__ == "__main__":
    sys.path.append(str(EXAMPLE))
    main()
