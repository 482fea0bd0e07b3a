"""`cardzoo train`."""

import ast
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cardzoo.cli.options import MAX_SEED, Whole, cluster_option, game_argument, key_values, rule_options
from cardzoo.cli.outputs import check_outputs
from cardzoo.cli.stopping import STOPPED_BY_CTRL_C, sigterm_as_ctrl_c
from cardzoo.support.commands import as_command
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_DEALS, MAX_STEPS, MAX_THREADS, MAX_WORKERS

if TYPE_CHECKING:
    from cardzoo.training.api import Run

# The other arguments of `cardzoo.train` and `cardzoo.study`.
_NO_SETTINGS = {
    "game",
    "out",
    "resume",
    "progress",
    "config",
    "configs",
    "seeds",
    "workers",
    "cluster",
    "rules",
    "callback",
    "trainer",
}


@click.command()
@game_argument
@click.option("--algo", help="maskable-ppo, selfplay, best-response or imitate.  [default: maskable-ppo]")
@click.option("--minutes", type=float, help="The whole run's budget of time.  [default: the config's]")
@click.option("--steps", type=Whole(1, MAX_STEPS), help="The whole run's budget of decisions.")
@click.option("--seed", type=Whole(0, MAX_SEED), help="Decides all chance.  [default: 0]")
@click.option("--out", type=Path, help="The run's or the study's folder.  [default: a new one in runs/]")
@click.option("--resume", is_flag=True, help="Continue the run in --out.")
@click.option(
    "--config",
    "configs",
    type=Path,
    multiple=True,
    help="A TOML file that overrides the game's tuned one. Several make a study.",
)
@click.option(
    "--opponent",
    "opponents",
    metavar="AGENT",
    multiple=True,
    help="The agent that it learns and is measured against. Several make a pool.",
)
@click.option("--teacher", metavar="AGENT", help="The agent to imitate.  [default: expert]")
@click.option("--select", help="The weights that the run stands for: best or last.  [default: best]")
@click.option("--init", metavar="RUN", help="A run folder, a weights file or `expert` to start from.")
@click.option("--transfer", is_flag=True, default=None, help="Let --init come from another table.")
@click.option("--observation", help="features or raw.  [default: features]")
@click.option("--model", metavar="FILE.py:CLASS", help="A network of your own; not for maskable-ppo.")
@click.option("--reward", help="score, dense or win.  [default: the config's]")
@click.option("--device", help="Any torch device.  [default: cpu]")
@click.option("--threads", type=Whole(1, MAX_THREADS), help="The threads to train with.  [default: 1]")
@click.option("--set", "others", multiple=True, metavar="KEY=VALUE", help="Any other setting of the config.")
@click.option("--seeds", metavar="0-4", help="Make a study: train every config with each of these seeds.")
@click.option("--trainer", metavar="FILE.py:FUNCTION", help="Make a study of your own training function.")
@click.option("--deals", type=Whole(1, MAX_DEALS), help="The deals of the final evaluation.")
@click.option("--workers", type=Whole(1, MAX_WORKERS), help="Processes for a study's runs.  [default: 1]")
@cluster_option
@click.option("--plot", type=Path, help="Draw a study's learning curves (.png, .svg, .pdf).")
@click.option("--latex", type=Path, help="Save a study's tables as LaTeX.")
@rule_options
@sigterm_as_ctrl_c()
def train(
    game: str,
    rules: dict[str, Any],
    others: list[str],
    configs: tuple[Path, ...],
    opponents: tuple[str, ...],
    **flags: Any,
) -> None:
    """Train an agent for GAME, and benchmark it against the baselines.

    A study (--seeds, or several --config) compares configs over training seeds. Run it again to finish it.
    """
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    given["rules"], others = _rules_apart(game, rules, others)
    outputs = {f"--{name}": given.pop(name) for name in ("plot", "latex") if name in given}
    if opponents:
        given["opponent"] = opponents[0] if len(opponents) == 1 else Counter(opponents)
    if given.keys() & {"seeds", "trainer"} or len(configs) > 1:
        from cardzoo.support.settings import read_toml

        given.setdefault("seeds", None)
        arguments = key_values("--set", others, given | {"configs": configs})
        if "trainer" in given or any("trainer" in read_toml(each) for each in configs):
            arguments |= {key: _literal(text) for key, text in key_values("--set", others).items()}
        _study(game, arguments, outputs)
        return
    if given.keys() & {"workers", "cluster"}:
        raise CardzooError("--workers and --cluster share out the runs of a study: add --seeds, such as 0-4")
    if outputs:
        raise CardzooError(f"{next(iter(outputs))} is for a study: add --seeds, such as 0-4")
    from cardzoo.training import api

    start, deals = Path.cwd(), given.pop("deals", None)
    if configs:
        given["config"] = configs[0]
    try:
        run = api.train(game, **key_values("--set", others, given))
        _report(run, deals or 2 * run.config["selection_deals"], start)
    except KeyboardInterrupt as stop:
        click.echo(" ".join(["Stopped.", *getattr(stop, "__notes__", [])]), err=True)
        sys.exit(STOPPED_BY_CTRL_C)


def _rules_apart(game: str, rules: dict[str, Any], others: list[str]) -> tuple[dict[str, Any], list[str]]:
    """All the rule options, those of `--set` too, and the rest of `--set`."""
    from cardzoo.registry import find_game
    from cardzoo.support.settings import field_types

    keys = list(key_values("--set", others))
    if misplaced := sorted(_NO_SETTINGS.intersection(keys)):
        raise CardzooError(f"--set takes settings and rule options, and {misplaced[0]!r} is neither")
    options = field_types(find_game(game).rules.Options)
    theirs = [each for key, each in zip(keys, others, strict=True) if key in options]
    return key_values("--set", theirs, rules), [each for each in others if each not in theirs]


def _literal(text: str) -> Any:
    """A user's trainer declares no types, and would take the text "false" for true."""
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text


def _study(game: str, arguments: dict[str, Any], outputs: dict[str, Path]) -> None:
    check_outputs(outputs, map(str, arguments["configs"]))
    outputs = {flag: path.absolute() for flag, path in outputs.items()}  # a bot may change the working folder
    if arguments["seeds"] is None:
        arguments["seeds"] = [arguments.pop("seed", 0)]
    try:
        from cardzoo.reports import terminal
        from cardzoo.reports.pictures import format_of
        from cardzoo.training.studies.study import CURVES, FIGURES, study

        if "--plot" in outputs:
            format_of(outputs["--plot"])
        found = study(game, **arguments)
    except KeyboardInterrupt:
        click.echo("Stopped. The same command goes on from the last checkpoints.", err=True)
        sys.exit(STOPPED_BY_CTRL_C)
    terminal.show(found.report())
    click.echo(
        f"The figures are in {found.path / FIGURES}, and the curves in {found.path / CURVES}", err=True
    )
    for flag, path in outputs.items():
        (found.write_plot if flag == "--plot" else found.write_latex)(path)
    if found.failures:
        raise CardzooError(f"{len(found.failures)} of the runs failed. The same command tries them again")


def _report(run: "Run", deals: int, start: Path) -> None:
    from cardzoo.agents.baselines.baseline import BASELINES, Baseline, has_heuristics
    from cardzoo.envs.core.spec import Spec
    from cardzoo.registry import address_of, find_game
    from cardzoo.reports.terminal import points_text, wins_text
    from cardzoo.tournament.duel import duel
    from cardzoo.training.runs.origins import agent_named

    config, agent = run.config, run.agent()
    game = find_game(config["game"])
    spec = Spec.of(game, config["rules"])
    baselines = BASELINES if has_heuristics(game) else ("random",)
    rival = agent_named("opponent", config["opponent"], start)
    opponents = {each.name: each for each in (*map(Baseline, baselines), rival)}
    click.echo(f"Trained on {run.steps:,} decisions in {run.seconds:.0f} s.", err=True)
    selected = f"{run.path}, with the weights of step {run.selected_steps:,},"
    click.echo(f"{selected} on {deals:,} new deals, with 95% intervals:")
    for name, opponent in opponents.items():
        score = duel(spec, agent, opponent, deals, config["seed"])
        click.echo(
            f"  against {name:<13} {points_text(score):>23} points  {wins_text(score):>21} wins"
            f"  {score.cut_short:.1%} blocked or capped"
        )
    defaults = Spec.of(game, {}).options_dict()
    rules = [
        f"--rule={name}={value}" for name, value in config["rules"].items() if defaults.get(name) != value
    ]
    command = ["cardzoo", "evaluate", address_of(game), agent.name, baselines[-1], "--deals", "10000", *rules]
    click.echo(f"To evaluate it further:\n  {as_command(command)}")
