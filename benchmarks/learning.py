"""Trains with each shipped config, evaluates the runs on new deals, and draws their learning curves.

Finished runs in the folder are kept, so it can be stopped and started again.
"""

import itertools
from pathlib import Path

import click

import cardzoo
from cardzoo.envs.core.spec import Spec
from cardzoo.registry import find_game
from cardzoo.reports.pictures import format_of, picture
from cardzoo.reports.terminal import points_text
from cardzoo.support.files import write_whole
from cardzoo.tournament.duel import duel

RUNS = {
    "maskable-ppo": ("maskable-ppo", "features"),
    "selfplay": ("selfplay", "features"),
    "selfplay-raw": ("selfplay", "raw"),
}
OPPONENTS = ("greedy", "heuristic", "expert-v0")
DEALS = 5000


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--game", "games", type=click.Choice(cardzoo.GAMES), multiple=True, default=cardzoo.GAMES)
@click.option("--config", "configs", type=click.Choice(RUNS), multiple=True, default=list(RUNS))
@click.option("--seed", "seeds", multiple=True, default=[0], help="Each gives a run.")
@click.option("--minutes", type=float, help="A budget in place of the configs' own.")
@click.option("--steps", type=int, help="A budget in decisions.")
@click.option("--chart", type=Path, help="Where to draw the curves.")
def main(folder, games, configs, seeds, chart, **budget):
    header = ["Game", "Config", "Seed", "Minutes", "Decisions", *(f"Over `{each}`" for each in OPPONENTS)]
    print(f"| {' | '.join(header)} |\n|" + " --- |" * len(header))
    runs = {game: {} for game in games}
    for game, name, seed in itertools.product(games, configs, seeds):
        (algo, observation), out = RUNS[name], folder / f"{game}-{name}-{seed}"
        settings = {"algo": algo, "observation": observation, "seed": seed, **budget}
        run = cardzoo.train(game, out=out, resume=out.exists(), progress=False, **settings)
        runs[game][f"{name}, seed {seed}"] = run
        spec = Spec.of(find_game(game), {})
        scores = (duel(spec, run.agent(), cardzoo.make_agent(each), DEALS, 0) for each in OPPONENTS)
        row = [game, name, str(seed), f"{run.seconds / 60:.0f}", f"{run.steps / 1e6:.1f}M"]
        print(f"| {' | '.join([*row, *map(points_text, scores)])} |", flush=True)
    if chart is not None:
        write_whole(chart, picture(lambda figure: draw(figure, runs), (9, 6), format_of(chart)))


def draw(figure, runs):
    for place, (game, its_runs) in enumerate(runs.items(), 1):
        axes = figure.add_subplot(2, 2, place)
        for name, run in its_runs.items():
            minutes, points = zip(
                *((row["seconds"] / 60, row["points"]) for row in run.metrics[1:]), strict=True
            )
            axes.plot(minutes, points, label=name)
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(title=game, xlabel="minutes on one core", ylabel="margin over heuristic (points)")
        axes.legend()


if __name__ == "__main__":
    main()
