"""A tournament's standings for a terminal or a paper."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from cardzoo.agents.custom.text import COUNTS
from cardzoo.reports.latex import latex_table
from cardzoo.reports.terminal import grid, points_text, section, wins_text, with_interval
from cardzoo.stats.scores import Score

if TYPE_CHECKING:
    from cardzoo.tournament.standings import Answers, Standings

Cells = tuple[list[str], list[list[str]]]  # a header, and the rows under it

ANSWERS_TITLE = "Answers in text"


def heading(standings: Standings) -> str:
    plan = standings.plan
    unit = "matches" if plan.spec.options.match else "deals"
    count = f"PARTIAL, {standings.deals:,} of {plan.deals:,}" if standings.partial else f"{plan.deals:,}"
    rotations = len(standings.matchups[0].places)
    return f"{plan.spec}\n{count} {unit}, each in {rotations} rotations; seed {plan.seed}; 95% intervals"


def for_terminal(standings: Standings) -> RenderableType:
    parts: list[RenderableType] = [Text(heading(standings), style="bold")]
    if standings.plan.table:
        parts += section("Results at this table", grid(*_results(standings)))
    else:
        parts += section("Margin in points, row against column", grid(*_crossed(standings, points_text)))
        parts += section("Win rate, row against column", grid(*_crossed(standings, wins_text)))
    parts += [*section("Ranking", grid(*_ranking(standings))), Text()]
    for tie in standings.not_told_apart:
        parts.append(Text(f"{' and '.join(tie.agents)} cannot be told apart by {' or by '.join(tie.by)}."))
    parts.append(Text(f"Blocked or capped deals: {standings.cut_short:.2%}"))
    return Group(*parts, *answers_for_terminal(standings.answers))


def for_latex(standings: Standings) -> str:
    results = latex_table(heading(standings), *_results(standings), names=1 if standings.plan.table else 2)
    ranking = latex_table(f"Ranking in {heading(standings)}", *_ranking(standings))
    return "\n".join([results, ranking, *answers_for_latex(standings.answers)])


def answers_for_terminal(answers: Answers) -> list[RenderableType]:
    return section(ANSWERS_TITLE, grid(*_answers(answers))) if answers else []


def answers_for_latex(answers: Answers) -> list[str]:
    return [latex_table(ANSWERS_TITLE, *_answers(answers))] if answers else []


def _answers(answers: Answers) -> Cells:
    rows = [[name, *(f"{counts[what]:,}" for what in COUNTS)] for name, counts in answers.items()]
    return ["agent", *(what.replace("_", " ") for what in COUNTS)], rows


def _results(standings: Standings) -> Cells:
    names, in_pairs, rows = standings.labels, not standings.plan.table, []
    for matchup, result in zip(standings.matchups, standings.results, strict=True):
        agent = names[matchup.agent] + ("" if matchup.partner is None else f" with {names[matchup.partner]}")
        rows.append(
            [agent, *[names[matchup.opponents[0]]] * in_pairs, points_text(result), wins_text(result)]
        )
    return ["agent", *["opponent"] * in_pairs, "margin in points", "win rate"], rows


def _crossed(standings: Standings, cell: Callable[[Score], str]) -> Cells:
    names = standings.labels
    gap = " " if len(names) == 2 else "\n"  # more columns would not fit a terminal
    rows = [[name, *[""] * len(names)] for name in names]
    for matchup, result in zip(standings.matchups, standings.results, strict=True):
        rows[matchup.agent][1 + matchup.opponents[0]] = cell(result).replace(" ", gap, 1)
    return ["", *names], rows


def _ranking(standings: Standings) -> Cells:
    rows = [[each.agent, with_interval(each.rating, each.rating_ci, "+.0f")] for each in standings.ranking]
    return ["agent", "Elo rating"], rows
