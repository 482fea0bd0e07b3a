"""`cardzoo replay`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cardzoo.cli.options import Count
from cardzoo.envs.core.errors import CardzooError

if TYPE_CHECKING:
    from cardzoo.arena.records import Episode


@click.command()
@click.argument("file", type=Path)
@click.option("--number", type=Count(), default=1, help="Which of the file's episodes, counted from 1.")
@click.option("--seat", type=Count(0, 100), help="Show only what this seat saw.  [default: all cards]")
@click.option(
    "--pause/--no-pause", default=None, help="Wait for Enter at each step.  [default: on a terminal]"
)
def replay(file: Path, number: int, seat: int | None, pause: bool | None) -> None:
    """Step through an episode of FILE, which `cardzoo evaluate --record` wrote."""
    from cardzoo.arena.report import printable
    from cardzoo.envs.common import render

    episode = _pick(file, number)
    if seat is not None and seat >= episode.spec.players:
        raise CardzooError(f"--seat must be from 0 to {episode.spec.players - 1}, not {seat}")
    if pause is None:
        pause = sys.stdin.isatty() and sys.stdout.isatty()
    players = [f"seat {place} ({printable(name)})" for place, name in enumerate(episode.agents)]
    click.echo(f"{episode.spec}, episode {episode.episode}: {', '.join(players)}")
    for step, (games, action) in enumerate(episode.steps(), start=1):
        click.echo(f"\n{render(games, 0, seat, 'ansi')}")
        if action is not None:
            mover = players[games.tables["to_play"][0]]
            click.echo(f"Step {step} of {len(episode.actions)}, {mover}: {games.action_name(action)}")
            if pause and click.prompt("Enter goes on, q quits", "", show_default=False).lower() == "q":
                return
    click.echo("Final points: " + ", ".join(map("{} {}".format, players, episode.totals)))


def _pick(file: Path, number: int) -> "Episode":
    """Reads to the end, so that damage anywhere in the file is reported."""
    from cardzoo.arena.records import each_record

    picked, count = None, 0
    for count, episode in enumerate(each_record(file), start=1):
        if count == number:
            picked = episode
    if picked is None:
        raise CardzooError(f"--number must be from 1 to {count:,}, the episodes in {file}, not {number:,}")
    return picked
