"""What a judge saves and costs, and whether its intervals cover the truth.

Times are seconds of CPU on one core, after compiling.
"""

import time

import click
import numpy as np

import cardzoo
from cardzoo.reports.terminal import points_text, with_interval
from cardzoo.stats.scores import judged_margins, samples, score

TABLES = {"la_malilla": {"players": 2}}  # with more players, there is no card that nobody has seen


def timed(game, agents, deals, **more):
    cardzoo.evaluate(game, agents, 1, **more | {"worlds": more.get("judge") and 1}, **TABLES.get(game, {}))
    start = time.process_time()
    found = cardzoo.evaluate(game, agents, deals, **more, **TABLES.get(game, {}))
    return found, (time.process_time() - start) / deals


def margins_by_deal(found):
    (played,), matchup = found.played.values(), found.matchups[0]
    return judged_margins(samples(found.plan.spec, played, matchup)[0], played, matchup).mean(axis=1)


@click.group()
def main():
    pass


@main.command()
@click.argument("games", nargs=-1)
@click.option("--deals", default=500, help="Judged deals.")
@click.option("--plain-deals", default=4000, help="Other deals, which give the plain variance and the truth.")
@click.option("--worlds", type=int, help="[default: the game's]")
def saving(games, deals, plain_deals, worlds):
    """Expert against heuristic, judged by heuristic. The saving has a 95% bootstrap interval."""
    print("| Game | Worlds | Times fewer deals | ms a deal, plain | Judged | Margin, plain | Judged |")
    print("|---" * 7 + "|")
    agents, rng = ["expert-v1", "heuristic"], np.random.default_rng(0)
    for game in games or cardzoo.GAMES:
        plain, plain_time = timed(game, agents, plain_deals, seed=1)
        judged, judged_time = timed(game, agents, deals, judge="heuristic", worlds=worlds)
        variance, margins = margins_by_deal(plain).var(ddof=1), margins_by_deal(judged)
        ratios = variance / rng.choice(margins, (2000, deals)).var(axis=1, ddof=1)
        ratio = with_interval(
            variance / margins.var(ddof=1), tuple(np.quantile(ratios, [0.025, 0.975])), ".1f"
        )
        times = f"{1e3 * plain_time:.1f} | {1e3 * judged_time:.0f}"
        both = " | ".join(points_text(each.results[0]) for each in (plain, judged))
        print(f"| {game} | {judged.plan.judge.worlds} | {ratio} | {times} | {both} |", flush=True)


@main.command()
@click.argument("games", nargs=-1)
@click.option("--tournaments", default=300)
@click.option("--deals", default=20, help="In each tournament.")
@click.option("--plain-deals", default=100_000, help="Other deals, which give the truth.")
@click.option("--worlds", default=16)
def coverage(games, tournaments, deals, plain_deals, worlds):
    """How many judged intervals hold an agent's true margin over heuristic, which is also the judge."""
    print("| Game | Agent | Covered | Truth | All judged deals |\n" + "|---" * 5 + "|")
    for game in games or ["six", "la_malilla"]:
        for name in ("random", "sample:expert-v1", "expert-v1"):
            truth = timed(game, [name, "heuristic"], plain_deals, seed=1)[0].results[0]
            pool, _ = timed(game, [name, "heuristic"], tournaments * deals, judge="heuristic", worlds=worlds)
            (played,) = pool.played.values()
            parts = (played[first : first + deals] for first in range(0, len(played), deals))
            intervals = (score(pool.plan.spec, part, pool.matchups[0]).points_ci for part in parts)
            covered = np.mean([low <= truth.points <= high for low, high in intervals])
            both = f"{points_text(truth)} | {points_text(pool.results[0])}"
            print(f"| {game} | {name} | {covered:.1%} | {both} |", flush=True)


if __name__ == "__main__":
    main()
