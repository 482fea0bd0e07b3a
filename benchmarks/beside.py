"""This cardzoo's speed beside that of another install, such as the `src` folder of an older checkout.

Each install runs in a process of its own. They take turns, and only processor time counts.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import click
import contestants
from timing import rate

import cardzoo

PATHS = {
    "expert-rollouts": partial(contestants.rollouts, agent="expert-v1"),
    "heuristic-rollouts": partial(contestants.rollouts, agent="heuristic-v0"),
    "gymnasium-expert": partial(contestants.one_seat, opponent="expert-v1"),
    "gymnasium-heuristic": contestants.one_seat,
    "vector-heuristic": partial(contestants.one_seat, num_envs=256),
    "batch-raw": partial(contestants.batch, observation="raw"),
    "batch-features": contestants.batch,
    "aec": lambda game: contestants.aec(cardzoo.make_env(game)),
}


class Install:
    """A process that plays one path of one game for a while, whenever it is asked to."""

    def __init__(self, folder: Path, **variables: str) -> None:
        environment = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"} | variables
        command = [sys.executable, "-c", "import beside; beside.serve()"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, cwd=Path(__file__).parent, env=environment, **pipes)

    def measure(self, path: str, game: str, seconds: float) -> tuple[float, float]:
        """The count a second, and the seconds that setting up took."""
        print(path, game, seconds, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise click.ClickException(f"an install could not play {path} in {game}")
        speed, setting_up = map(float, answer.split())
        return speed, setting_up

    def close(self) -> None:
        self.process.communicate()


def serve() -> None:
    plays = {}
    for path, game, seconds in map(str.split, sys.stdin):
        start = time.process_time()
        if (path, game) not in plays:
            plays = {(path, game): PATHS[path](game)}
            plays[path, game]()
        setting_up = time.process_time() - start
        print(rate(plays[path, game], float(seconds)), setting_up, flush=True)


def speeds(installs: list[Install], path: str, game: str, repeats: int, seconds: float) -> str:
    rounds = [[install.measure(path, game, seconds)[0] for install in installs] for _ in range(1 + repeats)]
    ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
    ratio = statistics.median(this / other for this, other in rounds[1:])
    return f"{ours:,.0f} | {theirs:,.0f} | {ratio:.2f}"


def first_runs(folders: list[Path], path: str, game: str) -> str:
    times = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as cache:
            install = Install(folder, NUMBA_CACHE_DIR=cache)
            times.append(install.measure(path, game, 0.001)[1])
            install.close()
    return f"{times[0]:.1f} s | {times[1]:.1f} s | {times[0] / times[1]:.2f}"


@click.command(help=__doc__)
@click.argument("other", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--path", "paths", multiple=True, default=list(PATHS), type=click.Choice(list(PATHS)))
@click.option("--game", "games", multiple=True, default=cardzoo.GAMES, type=click.Choice(cardzoo.GAMES))
@click.option("--repeats", default=15, type=click.IntRange(1))
@click.option("--seconds", default=0.05, type=click.FloatRange(0.001), help="For each turn.")
@click.option("--first-run", is_flag=True, help="Times the setting up with an empty cache instead.")
def main(
    other: Path, paths: list[str], games: list[str], repeats: int, seconds: float, first_run: bool
) -> None:
    if not (other / "cardzoo" / "__init__.py").is_file():
        raise click.BadParameter(f"{other} holds no package named cardzoo", param_hint="OTHER")
    folders = [Path(cardzoo.__file__).parents[1], other]
    installs = [] if first_run else [Install(folder) for folder in folders]
    print("| Path | Game | This | Other | This / other |\n|" + " --- |" * 5)
    for path, game in product(paths, games):
        cells = (
            first_runs(folders, path, game) if first_run else speeds(installs, path, game, repeats, seconds)
        )
        print(f"| {path} | {game} | {cells} |", flush=True)
    for install in installs:
        install.close()


if __name__ == "__main__":
    main()
