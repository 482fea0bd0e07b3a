"""A tournament's standings for a terminal or a paper."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.constrain import Constrain
from rich.padding import Padding
from rich.text import Text

from cardzoo.agents.custom.text import COUNTS
from cardzoo.reports.latex import latex_table
from cardzoo.reports.terminal import grid, points_text, printable, section, wins_text, with_interval
from cardzoo.stats.scores import Score

if TYPE_CHECKING:
    from cardzoo.tournament.standings import Answers, Standings

Cells = tuple[list[str], list[list[str]]]  # a header, and the rows under it

ANSWERS_TITLE = "Answers in text"
WIDTH = 120
CELL = 18  # the usual width of an interval
MOST_AGENTS_IN_FULL = 5  # with more, the leaderboard stands for the pairs
LINES_OF_A_REASON = 8


def heading(standings: Standings) -> str:
    plan = standings.plan
    unit = "matches" if plan.spec.options.match else "deals"
    count = f"PARTIAL, {standings.deals:,} of {plan.deals:,}" if standings.partial else f"{plan.deals:,}"
    size = f"{count} {unit}" + " or until decided" * plan.until_decided
    rotations, looks = len(standings.matchups[0].places), " at every look" * plan.until_decided
    lines = [str(plan.spec), f"{size}, each in {rotations} rotations; seed {plan.seed}; 95% intervals{looks}"]
    if plan.judge:
        lines.append(f"Margins judged by {printable(plan.judge.agent.name)} in {plan.judge.worlds:,} worlds")
    return "\n".join(lines)


def for_terminal(standings: Standings) -> RenderableType:
    """The leaderboard, who is out, and as much about the pairs as a person would read."""
    leaderboard = section("Ranking", grid(*_leaderboard(standings), names=2))
    parts = [Text(heading(standings), style="bold"), *leaderboard, *_disqualified(standings)]
    parts += [*_pairs(standings), Text()]
    for tie in standings.not_told_apart if len(standings.labels) <= MOST_AGENTS_IN_FULL else ():
        parts.append(Text(f"{' and '.join(tie.agents)} cannot be told apart by {' or by '.join(tie.by)}."))
    parts.append(Text(f"Blocked or capped deals: {standings.cut_short:.2%}"))
    return Constrain(Group(*parts, *answers_for_terminal(standings.answers)), WIDTH)


def _leaderboard(standings: Standings) -> Cells:
    ranks = {each.agent: rank for rank, each in enumerate(standings.ranking, start=1)}
    level_with, margins = {agent: [rank] for agent, rank in ranks.items()}, defaultdict(list)
    for tie in standings.not_told_apart:
        for agent, other in (tie.agents, tie.agents[::-1]):
            level_with[agent].append(ranks[other])
    for matchup, result in zip(standings.matchups, standings.results, strict=True):
        agent = standings.labels[matchup.agent]
        margins[agent].append(result.points)
        if matchup.partner is not None:  # they share every result
            level_with[agent].append(ranks[standings.labels[matchup.partner]])
    rows = []
    for agent, rating in _ranking(standings)[1]:
        best, worst = min(level_with[agent]), max(level_with[agent])
        span = f"{best} to {worst}" if best < worst else ""
        rows.append([str(ranks[agent]), agent, rating, f"{fmean(margins[agent]):+.2f}", span])
    return ["rank", "agent", "Elo rating", "mean margin", "tied within ranks"], rows


def _disqualified(standings: Standings) -> list[RenderableType]:
    parts: list[RenderableType] = []
    for each in standings.disqualified:
        lines = [printable(line)[: 3 * WIDTH] for line in each.reason.splitlines()]
        if len(lines) > LINES_OF_A_REASON:
            lines = [lines[0], "...", *lines[2 - LINES_OF_A_REASON :]]
        parts += [Text(printable(each.agent)), Padding.indent(Text("\n".join(lines)), 4)]
    return section("Disqualified", Group(*parts)) if parts else []


def _pairs(standings: Standings) -> list[RenderableType]:
    plan, names = standings.plan, standings.labels
    if len(names) > MOST_AGENTS_IN_FULL and not plan.is_gauntlet:
        return [
            Text(),
            Text("Each pair's figures are in the results, which --json, --latex and --plot write."),
        ]
    is_plain = not (plan.table or plan.is_gauntlet or plan.judge or plan.until_decided)
    if is_plain and max(map(len, names)) + sum(max(len(name), CELL) + 3 for name in names) <= WIDTH:
        return [
            *section("Margin in points, row against column", grid(*_crossed(standings, points_text))),
            *section("Win rate, row against column", grid(*_crossed(standings, wins_text))),
        ]
    title = "Results at this table" if plan.table else "Results"
    return section(title, grid(*_results(standings, once=True), names=1 if plan.table else 2))


def for_latex(standings: Standings) -> str:
    results = latex_table(heading(standings), *_results(standings), names=1 if standings.plan.table else 2)
    ranking = latex_table(f"Ranking in {heading(standings)}", *_ranking(standings))
    out = [[each.agent, each.reason.partition("\n")[0]] for each in standings.disqualified]
    disqualified = [latex_table("Disqualified", ["agent", "reason"], out, names=2)] if out else []
    return "\n".join([results, ranking, *disqualified, *answers_for_latex(standings.answers)])


def answers_for_terminal(answers: Answers) -> list[RenderableType]:
    return section(ANSWERS_TITLE, grid(*_answers(answers))) if answers else []


def answers_for_latex(answers: Answers) -> list[str]:
    return [latex_table(ANSWERS_TITLE, *_answers(answers))] if answers else []


def _answers(answers: Answers) -> Cells:
    rows = [[name, *(f"{counts[what]:,}" for what in COUNTS)] for name, counts in answers.items()]
    return ["agent", *(what.replace("_", " ") for what in COUNTS)], rows


def _results(standings: Standings, once: bool = False) -> Cells:
    """`once` leaves out a row that only mirrors another, and those of a gauntlet's opponents."""
    plan, names, rows = standings.plan, standings.labels, []
    in_pairs, is_judged = not plan.table, plan.judge is not None
    for matchup, result in zip(standings.matchups, standings.results, strict=True):
        is_mirrored = (
            len(matchup.places) == 2 and matchup.agent > matchup.opponents[0] and not plan.is_gauntlet
        )
        if once and in_pairs and (is_mirrored or not plan.entrants[matchup.agent].entry.challenges):
            continue
        agent = names[matchup.agent] + ("" if matchup.partner is None else f" with {names[matchup.partner]}")
        plain, deals = with_interval(result.plain_points, result.plain_points_ci), f"{result.deals:,}"
        figures = [
            points_text(result),
            *[plain] * is_judged,
            wins_text(result),
            *[deals] * plan.until_decided,
        ]
        rows.append([agent, *[names[matchup.opponents[0]]] * in_pairs, *figures])
    titles = ["margin in points", *["with the luck"] * is_judged, "win rate", *["deals"] * plan.until_decided]
    return ["agent", *["opponent"] * in_pairs, *titles], rows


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
