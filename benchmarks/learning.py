"""Trains with each shipped config, evaluates the runs on new deals, and draws their learning curves.

Finished runs in the folder are kept, so it can be stopped and started again.
"""

from pathlib import Path

import click
from matplotlib.figure import Figure

import cardzoo
from cardzoo.arena.duel import duel
from cardzoo.arena.report import points_text
from cardzoo.envs.core.spec import Spec
from cardzoo.registry import find_game

ALGORITHMS = ("maskable-ppo", "selfplay")
DEALS = 5000


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--seed", default=0, help="The runs' seed.")
@click.option("--chart", type=Path, help="Where to draw the curves.")
def main(folder: Path, seed: int, chart: Path | None) -> None:
    figure = Figure(figsize=(9, 6), layout="constrained")
    print("| Game | Algorithm | Minutes | Decisions | Against `random` | Wins | Against `heuristic` |")
    print("|" + " --- |" * 7)
    for game, axes in zip(cardzoo.GAMES, figure.subplots(2, 2).flat, strict=True):
        spec = Spec.of(find_game(game), {})
        for algo, colour in zip(ALGORITHMS, ("darkorange", "seagreen"), strict=True):
            out = folder / f"{game}-{algo}-{seed}"
            run = cardzoo.train(game, algo=algo, seed=seed, out=out, resume=out.exists(), progress=False)
            weak, strong = (
                duel(spec, run.agent(), cardzoo.make_agent(name), DEALS, 0)
                for name in ("random", "heuristic")
            )
            print(
                f"| {game} | {algo} | {run.seconds / 60:.0f} | {run.steps / 1e6:.1f}M "
                f"| {points_text(weak)} | {weak.win_rate:.1%} | {points_text(strong)} |",
                flush=True,
            )
            curve = [(row["seconds"] / 60, row["points"]) for row in run.metrics[1:]]
            axes.plot(
                *zip(*curve, strict=True), color=colour, label=f"{algo} against {run.config['opponent']}"
            )
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(title=game, xlabel="minutes on one core", ylabel="margin over its opponent (points)")
        axes.legend()
    if chart is not None:
        figure.savefig(chart, dpi=90)


if __name__ == "__main__":
    main()
