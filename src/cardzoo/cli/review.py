"""`cardzoo review`."""

import itertools
import sys
from pathlib import Path

import click

from cardzoo.cli.options import Whole, seed_option, workers_option
from cardzoo.cli.outputs import beside_existing, check_outputs, files_of, tell, write_outputs
from cardzoo.cli.replay import drawn_steps
from cardzoo.cli.stopping import STOPPED_BY_CTRL_C, sigterm_as_ctrl_c


@click.command()
@click.argument("file", type=Path)
@click.option("--agent", metavar="NAME", help="The player's name in the records.  [default: all seats]")
@click.option("--judge", metavar="AGENT", help="Proposes moves and plays on from them.  [default: expert]")
@click.option("--worlds", type=Whole(), help="Sampled worlds that measure a cost.  [default: the game's]")
@click.option("--worst", type=Whole(0), default=5, help="How many mistakes to show, each with its position.")
@seed_option
@workers_option
@click.option("--json", type=Path, help="Write the figures and all the mistakes.")
@sigterm_as_ctrl_c()
def review(
    file: Path,
    agent: str | None,
    judge: str | None,
    worlds: int | None,
    worst: int,
    seed: int,
    workers: int,
    json: Path | None,
) -> None:
    """Show where points were lost in FILE, which `cardzoo evaluate --record` or `cardzoo play` wrote."""
    from cardzoo.records.episodes import each_record
    from cardzoo.reports import terminal
    from cardzoo.reviews.review import review
    from cardzoo.support.progress import counting
    from cardzoo.support.streams import prints_to_stderr

    outputs = {} if json is None else {"--json": json}
    check_outputs(outputs, [str(file), *files_of(judge or "")])
    stopped = False
    try:
        episodes = list(each_record(file, unfinished=True))
        with prints_to_stderr(), counting("Judged", "decisions") as progress:
            found = review(
                episodes, agent, judge=judge, worlds=worlds, seed=seed, workers=workers, progress=progress
            )
    except KeyboardInterrupt as stop:
        if (partial := getattr(stop, "partial", None)) is None:
            tell("Stopped before the first episode was finished.")
            sys.exit(STOPPED_BY_CTRL_C)
        tell("Stopped. The review is partial: it covers the finished episodes.")
        found, stopped, outputs = partial, True, beside_existing(outputs)
    try:
        terminal.show(found.report(worst))
        for mistake in found.mistakes[:worst]:
            steps = drawn_steps(episodes[mistake.episode], mistake.seat)
            drawing, _, _ = next(itertools.islice(steps, mistake.step, None))
            click.echo(
                f"\nNumber {mistake.episode + 1}, step {mistake.step + 1}, as seat {mistake.seat} saw it"
            )
            click.echo(f"{drawing}\nPlayed: {mistake.action_name}\nBetter: {mistake.better_name}")
    finally:
        write_outputs(outputs, {"--json": found.write_json})
    if stopped:
        sys.exit(STOPPED_BY_CTRL_C)
