"""`cardzoo evaluate`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from cardzoo.cli.options import (
    Whole,
    cluster_option,
    game_argument,
    rule_options,
    seed_option,
    workers_option,
)
from cardzoo.cli.outputs import check_outputs, files_of, tell, write_outputs
from cardzoo.cli.stopping import STOPPED_BY_CTRL_C, sigterm_as_ctrl_c
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_DEALS

if TYPE_CHECKING:
    from cardzoo.tournament.plan import TournamentPlan
    from cardzoo.tournament.results import Evaluation
    from cardzoo.tournament.suite import Suite

QUOTED = re.compile(r"""(["'])(?:\\.|[^\\])*?\1""")


@click.command()
@game_argument
@click.argument("agents", nargs=-1)
@click.option("--deals", type=Whole(1, MAX_DEALS), default=1000, help="Each is played in every rotation.")
@seed_option
@rule_options
@click.option("--table", metavar="A,B,C", help="Seat these agents together, one in each seat.")
@click.option(
    "--suite", is_flag=True, help="Play one agent over the game's fixed tables, deals and baselines."
)
@workers_option
@cluster_option
@click.option("--json", type=Path, help="Write the results, with all that repeats them.")
@click.option("--csv", type=Path, help="Write a row for each episode and seat.")
@click.option("--plot", type=Path, help="Draw the cross table and the ranking (.png, .svg, .pdf).")
@click.option("--latex", type=Path, help="Write the results as LaTeX tables.")
@click.option("--record", type=Path, help="Write every episode's actions, as JSON Lines.")
@click.option("--checkpoint", type=Path, help="Keep the results here, and play only what it lacks.")
@click.option("--resume", is_flag=True, help="Vouch that the checkpoint's agents are unchanged.")
@click.option(
    "--concurrency", type=Whole(), help="A text agent's calls at once.  [default: 32 if async, or 1]"
)
@click.option("--retries", type=Whole(0), help="Further calls after an unusable answer.  [default: 2]")
@click.option("--timeout", type=float, metavar="SECONDS", help="For a text agent's answer.  [default: 300]")
@sigterm_as_ctrl_c()
def evaluate(
    game: str,
    agents: tuple[str, ...],
    deals: int,
    seed: int,
    rules: dict[str, Any],
    table: str | None,
    suite: bool,
    resume: bool,
    workers: int,
    cluster: str | None,
    concurrency: int | None,
    retries: int | None,
    timeout: float | None,
    **files: Path | None,
) -> None:
    """Play AGENTS against each other in GAME, on the same deals with the seats rotated.

    One agent alone plays random, greedy and heuristic. Other agents are search, search:N, expert,
    AGENT+search, a run folder, sample:RUN, torch:RUN, sb3:MODEL.zip, FILE.py:FUNCTION, FILE.py:CLASS,
    MODULE:FUNCTION, policy:FILE.py:FUNCTION and text:FILE.py:FUNCTION.
    """
    from cardzoo.tournament.evaluate import keeping_the_folder, plan_tournament
    from cardzoo.tournament.suite import Suite

    names = _names(agents, table)
    outputs = {f"--{flag}": path for flag, path in files.items() if path is not None}
    check_outputs(outputs, (place for name in names for place in files_of(name)))
    if "--plot" in outputs:
        from cardzoo.reports.pictures import format_of

        format_of(outputs["--plot"])
    if suite:
        _check_nothing_varies(names, rules)

    record, text = "--record" in outputs, {"concurrency": concurrency, "retries": retries, "timeout": timeout}
    with keeping_the_folder() as folder:
        if suite:
            fixed = Suite.of(game, names[0], record, text)
            plans = fixed.plans
        else:
            plans = [plan_tournament(game, names, deals, seed, table is not None, record, rules, text)]
        checkpoint = folder / outputs["--checkpoint"] if "--checkpoint" in outputs else None
        evaluations, stop = _play(plans, checkpoint, resume, workers, cluster)

    if evaluations:
        if suite:
            fixed.evaluations = evaluations
        try:
            _hand_out(fixed if suite else evaluations[0], outputs)
        except (CardzooError, OSError) as error:
            if not isinstance(stop, Exception):
                raise
            tell(f"Error: {error}")
    if isinstance(stop, Exception):
        raise stop
    if stop is not None:
        sys.exit(STOPPED_BY_CTRL_C)


def _names(agents: tuple[str, ...], table: str | None) -> list[str]:
    if table is not None and agents:
        raise CardzooError(f"--table names all the agents, with commas between them: found {agents[0]!r} too")
    if table is None and not agents:
        raise click.UsageError("name at least one agent, such as heuristic")
    return list(agents) if table is None else _seats(table)


def _seats(table: str) -> list[str]:
    """Split at the commas that are no part of an agent's arguments."""
    names, depth = [""], 0
    # A quote counts only in brackets, since a file's name may hold an apostrophe.
    while table:
        quoted = QUOTED.match(table) if depth else None
        part = quoted[0] if quoted else table[0]
        table = table[len(part) :]
        depth = max(depth + (part in ("(", "[", "{")) - (part in (")", "]", "}")), 0)
        if part == "," and not depth:
            names.append("")
        else:
            names[-1] += part
    if depth:
        raise CardzooError(f"--table: a bracket is not closed in {names[-1].strip()!r:.200}")
    if len(names) < 2 or not all(map(str.strip, names)):
        raise CardzooError(
            "--table takes an agent for each seat, with commas between them, as in greedy,random: "
            f"found {','.join(names)!r:.200}"
        )
    return [name.strip() for name in names]


def _check_nothing_varies(names: list[str], rules: dict[str, Any]) -> None:
    source = click.get_current_context().get_parameter_source
    given = [flag for flag in ("deals", "seed", "table") if source(flag) != ParameterSource.DEFAULT]
    if given or rules:
        raise CardzooError(
            f"--suite fixes the deals, seed, tables and rules: leave out {', '.join([*given, *rules])}"
        )
    if len(names) != 1:
        raise CardzooError(f"--suite takes one agent, not {len(names)}")


def _play(
    plans: list["TournamentPlan"], checkpoint: Path | None, resume: bool, workers: int, cluster: str | None
) -> tuple[list["Evaluation"], BaseException | None]:
    """An evaluation of each plan, or as much of them as is finished, with what stopped the rest."""
    from cardzoo.support.progress import counting
    from cardzoo.tournament.evaluate import executor_for
    from cardzoo.tournament.playing import Tournaments

    workplace, tournaments = executor_for(workers, cluster), Tournaments(plans, checkpoint, resume)
    total = sum(plan.deals for plan in plans)
    if tournaments.deals_finished:
        tell(f"Continuing: {tournaments.deals_finished:,} of {total:,} deals are in {checkpoint}")
    try:
        with workplace as executor, counting("Played", "deals") as show:
            tournaments.play(executor, lambda _: show(tournaments.deals_finished, total))
    except (KeyboardInterrupt, Exception) as stop:
        if evaluations := tournaments.so_far():
            tell("Stopped. The results are partial: they cover the finished blocks of deals.")
        elif isinstance(stop, KeyboardInterrupt):
            tell("Stopped before the first block of deals was finished.")
        if checkpoint is not None and tournaments.has_results:
            tell(f"The same command continues from {checkpoint}")
        return evaluations, stop
    return tournaments.so_far(), None


def _hand_out(found: "Evaluation | Suite", outputs: dict[str, Path]) -> None:
    from cardzoo.reports import terminal

    writers = {
        "--json": found.write_json,
        "--csv": found.write_csv,
        "--record": found.write_records,
        "--latex": found.write_latex,
        "--plot": found.write_plot,
    }
    # Neither a closed pipe nor a full disk may cost the other's copy of the results.
    try:
        terminal.show(found.report())
    finally:
        write_outputs(outputs, writers)
    tell(terminal.timings(found.seconds_a_decision))
