"""A tournament's standings for a terminal or a paper."""

from collections.abc import Callable

from rich.console import Group, RenderableType
from rich.text import Text

from cardzoo.arena.latex import latex_table
from cardzoo.arena.report import grid, points_text, section, wins_text, with_interval
from cardzoo.arena.scores import Score
from cardzoo.arena.standings import Standings

Cells = tuple[list[str], list[list[str]]]  # a header, and the rows under it


def heading(standings: Standings) -> str:
    plan = standings.plan
    unit = "matches" if plan.spec.options.match else "deals"
    count = f"PARTIAL, {standings.deals:,} of {plan.deals:,}" if standings.partial else f"{plan.deals:,}"
    rotations = len(plan.seating.matchups[0].places)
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
    return Group(*parts, Text(f"Blocked or capped deals: {standings.cut_short:.2%}"))


def for_latex(standings: Standings) -> str:
    results = latex_table(heading(standings), *_results(standings), names=1 if standings.plan.table else 2)
    return f"{results}\n" + latex_table(f"Ranking in {heading(standings)}", *_ranking(standings))


def _results(standings: Standings) -> Cells:
    names, in_pairs, rows = standings.labels, not standings.plan.table, []
    for matchup, result in zip(standings.plan.seating.matchups, standings.results, strict=True):
        agent = names[matchup.agent] + ("" if matchup.partner is None else f" with {names[matchup.partner]}")
        rows.append(
            [agent, *[names[matchup.opponents[0]]] * in_pairs, points_text(result), wins_text(result)]
        )
    return ["agent", *["opponent"] * in_pairs, "margin in points", "win rate"], rows


def _crossed(standings: Standings, cell: Callable[[Score], str]) -> Cells:
    names = standings.labels
    gap = " " if len(names) == 2 else "\n"  # more columns would not fit a terminal
    rows = [[name, *[""] * len(names)] for name in names]
    for matchup, result in zip(standings.plan.seating.matchups, standings.results, strict=True):
        rows[matchup.agent][1 + matchup.opponents[0]] = cell(result).replace(" ", gap, 1)
    return ["", *names], rows


def _ranking(standings: Standings) -> Cells:
    rows = [[each.agent, with_interval(each.rating, each.rating_ci, "+.0f")] for each in standings.ranking]
    return ["agent", "Elo rating"], rows
