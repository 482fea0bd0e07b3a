"""`cardzoo evaluate`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from cardzoo.cli.options import Count, cluster_option, game_argument, rule_options, seed_option
from cardzoo.cli.outputs import check_outputs
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_DEALS, MAX_WORKERS

if TYPE_CHECKING:
    from cardzoo.arena.plan import TournamentPlan
    from cardzoo.arena.results import Evaluation

STOPPED_BY_CTRL_C = 130
SECONDS_BETWEEN_LINES = 10


@click.command()
@game_argument
@click.argument("agents", nargs=-1)
@click.option("--deals", type=Count(1, MAX_DEALS), default=1000, help="Each is played in every rotation.")
@seed_option
@rule_options
@click.option("--table", metavar="A,B,C", help="Seat these agents together, one in each seat.")
@click.option(
    "--suite", is_flag=True, help="Play one agent over the game's fixed tables, deals and baselines."
)
@click.option(
    "--workers", type=Count(1, MAX_WORKERS), default=1, help="Processes; the figures stay the same."
)
@cluster_option
@click.option("--json", type=Path, help="Write the results, with all that repeats them.")
@click.option("--csv", type=Path, help="Write a row for each episode and seat.")
@click.option("--plot", type=Path, help="Draw the cross table and the ranking (.png, .svg, .pdf).")
@click.option("--record", type=Path, help="Write every episode's actions, as JSON Lines.")
def evaluate(
    game: str,
    agents: tuple[str, ...],
    deals: int,
    seed: int,
    rules: dict[str, Any],
    table: str | None,
    suite: bool,
    workers: int,
    cluster: str | None,
    **files: Path | None,
) -> None:
    """Play AGENTS against each other in GAME, on the same deals with the seats rotated.

    One agent alone plays random, greedy and heuristic. Other agents are search, search:N, expert,
    expert+search, a run folder, sample:RUN, sb3:MODEL.zip, FILE.py:FUNCTION, MODULE:FUNCTION and
    policy:FILE.py:FUNCTION.
    """
    from cardzoo.arena import report
    from cardzoo.arena.suite import Suite
    from cardzoo.arena.tournament import plan_tournament

    names = _names(agents, table)
    outputs = {f"--{flag}": path for flag, path in files.items() if path is not None}
    check_outputs(outputs, (place for name in names for place in _files_of(name)))
    if "--plot" in outputs:
        from cardzoo.arena.pictures import format_of

        format_of(outputs["--plot"])

    record = "--record" in outputs
    found: Suite | Evaluation
    if suite:
        _check_nothing_varies(names, rules)
        found = Suite.of(game, names[0], record)
        found.evaluations = _play(found.plans, workers, cluster)
    else:
        plan = plan_tournament(
            game, names, deals, seed, table=table is not None, record=record, options=rules
        )
        (found,) = _play([plan], workers, cluster)

    writers = {
        "--json": found.write_json,
        "--csv": found.write_csv,
        "--record": found.write_records,
        "--plot": found.write_plot,
    }
    # Neither a closed pipe nor a full disk may cost the other's copy of the results.
    try:
        report.show(found.report())
    finally:
        for flag, write in writers.items():
            if flag in outputs:
                write(outputs[flag])
    click.echo(report.timings(found.seconds_a_decision), err=True)
    if found.partial:
        sys.exit(STOPPED_BY_CTRL_C)


def _names(agents: tuple[str, ...], table: str | None) -> list[str]:
    if table is not None and agents:
        raise CardzooError(f"--table names all the agents, with commas between them: found {agents[0]!r} too")
    if table is None and not agents:
        raise click.UsageError("name at least one agent, such as heuristic")
    return list(agents) if table is None else [name.strip() for name in table.split(",")]


def _files_of(name: str) -> list[str]:
    """Every stretch between colons, since any may be the path of the agent's file."""
    parts = name.split(":")
    return [":".join(parts[start:stop]) for stop in range(len(parts) + 1) for start in range(min(stop, 2))]


def _check_nothing_varies(names: list[str], rules: dict[str, Any]) -> None:
    source = click.get_current_context().get_parameter_source
    given = [flag for flag in ("deals", "seed", "table") if source(flag) != ParameterSource.DEFAULT]
    if given or rules:
        raise CardzooError(
            f"--suite fixes the deals, seed, tables and rules: leave out {', '.join([*given, *rules])}"
        )
    if len(names) != 1:
        raise CardzooError(f"--suite takes one agent, not {len(names)}")


def _play(plans: list["TournamentPlan"], workers: int, cluster: str | None) -> list["Evaluation"]:
    """An evaluation of each plan, or after Ctrl-C as much of them as is finished."""
    from cardzoo.arena.tournament import Interrupted, executor_for, play_tournament

    evaluations = []
    try:
        with (
            executor_for(workers, cluster) as executor,
            _progress(sum(plan.deals for plan in plans)) as advance,
        ):
            for plan in plans:
                evaluations.append(play_tournament(plan, executor, advance))
    except KeyboardInterrupt as stop:
        if isinstance(stop, Interrupted) and stop.partial is not None:
            evaluations.append(stop.partial)
        if not evaluations:
            click.echo("Stopped before the first block of deals was finished.", err=True)
            sys.exit(STOPPED_BY_CTRL_C)
        click.echo("Stopped. The results are partial: they cover the finished blocks of deals.", err=True)
    return evaluations


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and otherwise a line now and then."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task, last_line = bar.add_task("Playing", total=total), time.monotonic()

        def advance(deals: int) -> None:
            nonlocal last_line
            bar.advance(task, deals)
            if not console.is_terminal and time.monotonic() > last_line + SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                with suppress(BrokenPipeError):  # the files are still wanted
                    click.echo(f"Played {bar.tasks[0].completed:,.0f} of {total:,} deals", err=True)

        yield advance
