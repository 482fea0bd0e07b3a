"""`cardzoo replay`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cardzoo.cli.options import Whole
from cardzoo.cli.outputs import check_outputs
from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole

if TYPE_CHECKING:
    from cardzoo.envs.engine import Engine
    from cardzoo.records.episodes import Episode

MAX_GIF_STEPS = 10_000


@click.command()
@click.argument("file", type=Path)
@click.option("--number", type=Whole(), default=1, help="Which of the file's episodes, counted from 1.")
@click.option("--seat", type=Whole(0, 100), help="Show only what this seat saw.  [default: all cards]")
@click.option(
    "--pause/--no-pause", default=None, help="Wait for Enter at each step.  [default: on a terminal]"
)
@click.option("--gif", type=Path, metavar="FILE", help="Save the episode as an animation instead.")
def replay(file: Path, number: int, seat: int | None, pause: bool | None, gif: Path | None) -> None:
    """Step through an episode of FILE, which `cardzoo evaluate --record` or `cardzoo play` wrote."""
    if gif is not None:
        check_outputs({"--gif": gif}, [str(file)])
    episode = _pick(file, number)
    if seat is not None and seat >= episode.spec.players:
        raise CardzooError(f"--seat must be from 0 to {episode.spec.players - 1}, not {seat}")
    if gif is not None:
        _save_gif(episode, seat, gif)
    else:
        _print(episode, seat, sys.stdin.isatty() and sys.stdout.isatty() if pause is None else pause)


def _print(episode: "Episode", seat: int | None, pause: bool) -> None:
    from cardzoo.reports.terminal import printable

    players = [f"seat {place} ({printable(name)})" for place, name in enumerate(episode.agents)]
    click.echo(f"{episode.spec}, episode {episode.episode}: {', '.join(players)}")
    step = 0
    for table, games, action in drawn_steps(episode, seat):
        click.echo(f"\n{table}")
        if action is not None:
            step += 1
            mover = games.tables["to_play"][0]
            click.echo(
                f"Step {step} of {len(episode.actions)}, {players[mover]}: {games.action_name(action)}"
            )
            for reply in episode.answers.get(step - 1, ()) if seat in (None, mover) else ():
                click.echo("\n  > ".join(["  Its reply:", *map(printable, reply.splitlines())]))
            if pause and click.prompt("Enter goes on, q quits", "", show_default=False).lower() == "q":
                return
    if episode.totals is None:
        click.echo("The episode broke off here.")
    else:
        click.echo("Final points: " + ", ".join(map("{} {}".format, players, episode.totals)))


def drawn_steps(episode: "Episode", seat: int | None) -> Iterator[tuple[str, "Engine", int | None]]:
    from cardzoo.envs.render import ansi, drawing
    from cardzoo.envs.render.course import Course

    if episode.spec.game.zones is None:
        return ((drawing.text(games, 0, seat), games, action) for games, action in episode.steps())
    course = Course(episode.spec, episode.seed, episode.episode, seat, names=())
    return ((ansi.as_text(scene), course.games, action) for scene, action in course.scenes(episode.actions))


def _save_gif(episode: "Episode", seat: int | None, path: Path) -> None:
    from cardzoo.envs.render.course import Course
    from cardzoo.envs.render.gif import as_gif

    if (steps := len(episode.actions)) > MAX_GIF_STEPS:
        raise CardzooError(f"--gif takes at most {MAX_GIF_STEPS:,} steps, and this episode has {steps:,}")
    course = Course(episode.spec, episode.seed, episode.episode, seat, episode.agents)
    write_whole(path, as_gif(scene for scene, _ in course.scenes(episode.actions)))
    click.echo(f"Saved {steps:,} steps in {path}")


def _pick(file: Path, number: int) -> "Episode":
    """Reads to the end, so that damage anywhere in the file is reported."""
    from cardzoo.records.episodes import each_record

    picked, count = None, 0
    for count, episode in enumerate(each_record(file, unfinished=True), start=1):
        if count == number:
            picked = episode
    if picked is None:
        raise CardzooError(f"--number must be from 1 to {count:,}, the episodes in {file}, not {number:,}")
    return picked
