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
from cardzoo.cli.outputs import beside_existing, check_outputs, files_of, tell, write_outputs
from cardzoo.cli.stopping import STOPPED_BY_CTRL_C, sigterm_as_ctrl_c
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_DEALS

if TYPE_CHECKING:
    from cardzoo.tournament.playing import Tournaments
    from cardzoo.tournament.results import Evaluation
    from cardzoo.tournament.suite import Suite

FILES = ("json", "csv", "plot", "latex", "record", "checkpoint")
FIXED_BY_THE_SUITE = ("deals", "seed", "table", "against", "until_decided", "judge", "worlds", "on_error")
QUOTED = re.compile(r"""(["'])(?:\\.|[^\\])*?\1""")


@click.command()
@game_argument
@click.argument("agents", nargs=-1)
@click.option("--deals", type=Whole(1, MAX_DEALS), default=1000, help="Each is played in every rotation.")
@seed_option
@rule_options
@click.option("--table", metavar="A,B,C", help="Seat these agents together, one in each seat.")
@click.option("--against", multiple=True, metavar="A,B", help="Each of AGENTS meets only these.")
@click.option(
    "--until-decided", is_flag=True, help="Stop a pair once its interval excludes 0, or at --deals."
)
@click.option("--judge", metavar="AGENT", help="Take the luck out of the margins with this agent's rollouts.")
@click.option("--worlds", type=Whole(), help="The judge's rollouts from a move.  [default: the game's]")
@click.option(
    "--on-error",
    type=click.Choice(["stop", "disqualify"], case_sensitive=False),
    default="stop",
    help="What happens when a bot does not load, fails, crashes or runs out of time.",
)
@click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="For a bot's decision or a text agent's call.  [default: 300 for text, and to disqualify]",
)
@click.option(
    "--suite", is_flag=True, help="Play one agent over the game's fixed tables, deals and baselines."
)
@workers_option
@cluster_option
@click.option("--json", type=Path, help="Write the results, with all that repeats them.")
@click.option("--csv", type=Path, help="Write a row for each episode and seat.")
@click.option("--plot", type=Path, help="Draw the cross table and the ranking (.png, .svg, .pdf).")
@click.option("--latex", type=Path, help="Write the results as LaTeX tables.")
@click.option("--record", type=Path, help="Write every episode's actions and replies, as JSON Lines.")
@click.option("--checkpoint", type=Path, help="Keep the results here, and play only what it lacks.")
@click.option("--resume", is_flag=True, help="Vouch that the checkpoint's agents are unchanged.")
@click.option(
    "--concurrency", type=Whole(), help="A text agent's calls at once.  [default: 32 if async, or 1]"
)
@click.option("--retries", type=Whole(0), help="Further calls after an unusable answer.  [default: 2]")
@sigterm_as_ctrl_c()
def evaluate(
    game: str,
    agents: tuple[str, ...],
    rules: dict[str, Any],
    table: str | None,
    against: tuple[str, ...],
    judge: str | None,
    suite: bool,
    resume: bool,
    workers: int,
    cluster: str | None,
    **flags: Any,
) -> None:
    """Play AGENTS against each other in GAME, on the same deals with the seats rotated.

    One agent alone plays random, greedy and heuristic. Other agents are search, search:N, expert,
    AGENT+search, a run folder, sample:RUN, torch:RUN, sb3:MODEL.zip, FILE.py:NAME, FILE.py:NAME(ARGUMENTS),
    MODULE:NAME, policy:FILE.py:FUNCTION, text:FILE.py:FUNCTION and chat:MODEL. LABEL=AGENT renames one, and
    a folder stands for the bots in it.
    """
    from cardzoo.support.settings import checked
    from cardzoo.tournament.entries import entries_of, keeping_the_folder
    from cardzoo.tournament.evaluate import plan_tournament
    from cardzoo.tournament.playing import Tournaments
    from cardzoo.tournament.settings import Settings
    from cardzoo.tournament.suite import Suite

    opponents = [name for names in against for name in _split("--against", names)]
    entries = entries_of(_names(agents, table), opponents or None)
    outputs = {f"--{flag}": path for flag in FILES if (path := flags.pop(flag)) is not None}
    names = [judge, *(entry.address for entry in entries)]
    check_outputs(outputs, (place for name in names for place in files_of(name or "")))
    if "--plot" in outputs:
        from cardzoo.reports.pictures import format_of

        format_of(outputs["--plot"])
    if suite:
        _check_nothing_varies(len(entries), rules)

    settings = checked(Settings, flags | {"table": bool(table), "record": "--record" in outputs}, "setting")
    with keeping_the_folder() as folder:
        if suite:
            fixed = Suite.of(game, entries[0], settings)
        plans = fixed.plans if suite else [plan_tournament(game, entries, rules, judge, settings)]
        checkpoint = folder / outputs.pop("--checkpoint") if "--checkpoint" in outputs else None
        tournaments = Tournaments(plans, checkpoint, resume, workers, cluster)
        evaluations, stop = _play(tournaments, sum(plan.deals for plan in plans), checkpoint)

    if evaluations:
        if suite:
            fixed.evaluations = evaluations
        try:
            _hand_out(
                fixed if suite else evaluations[0], outputs if stop is None else beside_existing(outputs)
            )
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
    names = list(agents) if table is None else _split("--table", table)
    if table is not None and (len(names) < 2 or not all(names)):
        raise CardzooError(
            "--table takes an agent for each seat, with commas between them, as in greedy,random: "
            f"found {table!r:.200}"
        )
    return names


def _split(flag: str, text: str) -> list[str]:
    """At the commas that are no part of an agent's arguments."""
    names, depth = [""], 0
    # A quote counts only in brackets, since a file's name may hold an apostrophe.
    while text:
        quoted = QUOTED.match(text) if depth else None
        part = quoted[0] if quoted else text[0]
        text = text[len(part) :]
        depth = max(depth + (part in ("(", "[", "{")) - (part in (")", "]", "}")), 0)
        if part == "," and not depth:
            names.append("")
        else:
            names[-1] += part
    if depth:
        raise CardzooError(f"{flag}: a bracket is not closed in {names[-1].strip()!r:.200}")
    return [name.strip() for name in names]


def _check_nothing_varies(agents: int, rules: dict[str, Any]) -> None:
    source = click.get_current_context().get_parameter_source
    given = [flag.replace("_", "-") for flag in FIXED_BY_THE_SUITE if source(flag) != ParameterSource.DEFAULT]
    if given or rules:
        raise CardzooError(
            f"--suite fixes how its figures come about: leave out {', '.join([*given, *rules])}"
        )
    if agents != 1:
        raise CardzooError(f"--suite takes one agent, not {agents}")


def _play(
    tournaments: "Tournaments", total: int, checkpoint: Path | None
) -> tuple[list["Evaluation"], BaseException | None]:
    """An evaluation of each plan, or as much of them as is finished, with what stopped the rest."""
    from cardzoo.support.progress import counting

    if tournaments.deals_finished:
        tell(
            f"Continuing: {tournaments.deals_finished:,} of {total:,} deals, on average over the pairs, "
            f"are in {checkpoint}"
        )
    try:
        with counting("Played", "deals") as show:
            tournaments.play(lambda _: show(tournaments.deals_finished, total))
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
