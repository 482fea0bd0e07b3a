"""One agent over fixed tables, deals and baselines, so that published figures can be compared."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from cardzoo.envs.core.spec import Spec
from cardzoo.records.episodes import Episode
from cardzoo.registry import address_of, find_game
from cardzoo.reports import terminal
from cardzoo.reports.latex import latex_table
from cardzoo.reports.terminal import points_text, wins_text
from cardzoo.reports.tournament import Cells, answers_for_latex, answers_for_terminal
from cardzoo.stats.seating import Pairing, seat_pairs
from cardzoo.support.commands import as_command
from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole
from cardzoo.support.streams import prints_to_stderr
from cardzoo.tournament.entries import Entry, admit
from cardzoo.tournament.plan import TournamentPlan
from cardzoo.tournament.results import Evaluation, Result, Writable, as_json
from cardzoo.tournament.settings import Settings
from cardzoo.tournament.standings import Answers

SUITE = "suite-v1"


@dataclass
class Suite(Writable):
    """The suite of one game. `evaluations` fills as its `plans` are played.

    Attributes:
        skipped: The tables at which the agent cannot play, with the reason.
    """

    plans: list[TournamentPlan]
    skipped: dict[str, str]
    evaluations: list[Evaluation] = field(default_factory=list)

    @classmethod
    def of(cls, game_name: str, entry: Entry, settings: Settings) -> "Suite":
        fixed = tomllib.loads(files(__package__).joinpath(f"{SUITE}.toml").read_text("utf-8"))
        game = find_game(game_name)
        if game.env_id not in fixed["tables"]:
            raise CardzooError(f"{SUITE} has no tables for {game.env_id}")
        settings, suite = replace(settings, deals=fixed["deals"], seed=fixed["seed"]), cls([], {})
        entrants, _ = admit([entry, *map(Entry, fixed["opponents"])], None, settings)
        for options in fixed["tables"][game.env_id]:
            spec = Spec.of(game, options)
            try:
                with prints_to_stderr():
                    entrants[0].agent.check(spec)
            except CardzooError as error:
                suite.skipped[str(spec)] = str(error)
                continue
            seating = seat_pairs(spec, [(0, 1)])
            pairings = tuple(Pairing((0, opponent), seating) for opponent in range(1, len(entrants)))
            suite.plans.append(
                TournamentPlan(**vars(settings), spec=spec, entrants=entrants, pairings=pairings)
            )
        if not suite.plans:
            raise CardzooError(next(iter(suite.skipped.values())))
        return suite

    @property
    def partial(self) -> bool:
        return len(self.evaluations) < len(self.plans) or self.evaluations[-1].partial

    @property
    def seconds_a_decision(self) -> dict[str, float]:
        seconds = sum(float(each.seconds[0]) for each in self.evaluations)
        decisions = sum(int(each.decisions[0]) for each in self.evaluations)
        return {self.evaluations[0].labels[0]: seconds / max(decisions, 1)}

    @property
    def answers(self) -> Answers:
        return {
            name: {what: sum(each.answers[name][what] for each in self.evaluations) for what in counts}
            for name, counts in self.evaluations[0].answers.items()
        }

    def heading(self) -> str:
        plan = self.plans[0]
        name = terminal.printable(plan.names[0])
        what = f"{SUITE}{', PARTIAL' * self.partial}: {name} in {plan.spec.game.env_id}"
        return f"{what}\n{plan.deals:,} deals at each table, each in every rotation; 95% intervals"

    def rows(self) -> Iterator[tuple[str, Evaluation, Result]]:
        """Each result, with its table in words."""
        for evaluation in self.evaluations:
            options = evaluation.plan.spec.options_dict()
            others = [plan.spec.options_dict() for plan in self.plans]
            telling = [
                key for key in options if key == "players" or any(o[key] != options[key] for o in others)
            ]
            table = ", ".join(f"{key}={options[key]}" for key in telling)
            for result in evaluation.results:
                yield table + f" ({evaluation.deals:,} deals)" * evaluation.partial, evaluation, result

    def cells(self) -> Cells:
        rows = [
            [table, each.opponent, points_text(each), wins_text(each), f"{each.cut_short:.1%}"]
            for table, _, each in self.rows()
        ]
        return ["table", "opponent", "margin in points", "win rate", "blocked or capped"], rows

    def report(self) -> RenderableType:
        skipped = (Text(f"Skipped: {reason}") for reason in self.skipped.values())
        return Group(
            Text(self.heading(), style="bold"),
            Text(),
            terminal.grid(*self.cells(), names=2),
            *skipped,
            *answers_for_terminal(self.answers),
        )

    def to_dict(self) -> dict[str, Any]:
        plan, first = self.plans[0], self.evaluations[0].to_dict()
        command = ["cardzoo", "evaluate", address_of(plan.spec.game), plan.agents[0].name, "--suite"]
        return {key: first[key] for key in ("format", "env_id", "seed", "env_seed", "agents", "versions")} | {
            "suite": SUITE,
            "partial": self.partial,
            "command": as_command([*command, *plan.text_flags()]),
            "results": [
                as_json(result) | {"options": evaluation.plan.spec.options_dict()}
                for _, evaluation, result in self.rows()
            ],
            "skipped": self.skipped,
            "answers": self.answers,
            "seconds_a_decision": self.seconds_a_decision,
        }

    def csv_rows(self) -> Iterator[tuple[Any, ...]]:
        return (row for each in self.evaluations for row in each.csv_rows())

    def episodes(self) -> Iterator[Episode]:
        return (episode for each in self.evaluations for episode in each.episodes())

    def write_latex(self, path: str | Path) -> None:
        tables = latex_table(self.heading(), *self.cells(), names=2), *answers_for_latex(self.answers)
        write_whole(path, "\n".join(tables).encode())

    def write_plot(self, path: str | Path) -> None:
        from cardzoo.reports.plots import draw_margins

        rows = [(f"{table} against {result.opponent}", result) for table, _, result in self.rows()]
        draw_margins(self.heading(), rows, path)
