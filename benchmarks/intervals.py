"""How often a tournament's 95% intervals cover the truth, and what the replay with rotated seats saves.

Each pair of bots plays a pool of deals. Samples are drawn from the pool, whose mean is then the truth.
"""

import click
import numpy as np

import cardzoo
from cardzoo.agents.base import Agent
from cardzoo.stats.intervals import share_interval
from cardzoo.stats.scores import points_interval, samples


class Careless(Agent):
    """`heuristic`, but `greedy` in a fifth of its decisions. Two with different fifths are an even pair."""

    block_deals = 5000

    def __init__(self, fifth):
        super().__init__(f"careless-{fifth}")
        self.fifth = fifth
        self.heuristic, self.greedy = cardzoo.make_agent("heuristic"), cardzoo.make_agent("greedy")

    def decide(self, games, rows, noise):
        actions, slips = np.empty(len(rows), np.int64), noise % 5 == self.fifth
        for agent, its in ((self.greedy, slips), (self.heuristic, ~slips)):
            actions[its] = agent.choose(games, rows[its], noise[its])
        return actions


PAIRS = {
    "even": [Careless(0), Careless(1)],
    "heuristic, greedy": ["heuristic", "greedy"],
    "heuristic, random": ["heuristic", "random"],
}


def coverage(pool, interval, deals, repeats, rng):
    truth = pool.mean()
    intervals = (interval(pool[rng.integers(len(pool), size=deals)]) for _ in range(repeats))
    return np.mean([low <= truth <= high for low, high in intervals])


def measure(game, agents, pool, sizes, repeats):
    found = cardzoo.evaluate(game, agents, deals=pool)
    spec, rng = found.plan.spec, np.random.default_rng(0)
    margins, wins = samples(spec, found.played[found.plan.pairings[0]], found.matchups[0])
    measures = ((margins, lambda sample: points_interval(spec, sample)), (wins, share_interval))
    covered = [coverage(*each, deals, repeats, rng) for each in measures for deals in sizes]
    # A deal played once gives one margin, and a rotated one the mean of several.
    worth = margins.var() / margins.mean(axis=1).var()
    return [
        f"{margins.mean():+.2f}",
        f"{wins.mean():.2%}",
        *(f"{each:.1%}" for each in covered),
        f"{worth:.1f}",
    ]


@click.command()
@click.argument("games", nargs=-1)
@click.option("--pool", default=10_000, help="The deals in each pool.")
@click.option("--deals", "sizes", multiple=True, default=[50, 1000], help="The deals in a sample.")
@click.option("--repeats", default=2000, help="The samples of each size.")
def main(games, pool, sizes, repeats):
    covered = [f"{measure} covered, {deals:,} deals" for measure in ("Margin", "Win rate") for deals in sizes]
    header = ["Game", "Pair", "Margin", "Win rate", *covered, "Deals that one rotated deal is worth"]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for game in games or cardzoo.GAMES:
        for name, agents in PAIRS.items():
            print(
                "|", " | ".join([game, name, *measure(game, agents, pool, sizes, repeats)]), "|", flush=True
            )


if __name__ == "__main__":
    main()
