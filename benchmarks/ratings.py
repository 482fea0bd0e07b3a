"""How often ratings tell equal agents apart, and how often their intervals miss. Both should be at most 5%.

All agents play at random, each by its own numbers. The tournaments are stretches of one long one.
"""

import itertools

import click
import numpy as np

import cardzoo
from cardzoo.agents.base import Agent
from cardzoo.envs.core.chance import keys_under
from cardzoo.stats.ratings import Ratings


class Drawing(Agent):
    independent = True

    def __init__(self, stream):
        super().__init__(f"random-{stream}")
        self.stream, self.random = stream, cardzoo.make_agent("random")

    def decide(self, games, rows, noise):
        return self.random.choose(games, rows, keys_under(noise, self.stream))


@click.command()
@click.argument("game", default="six")
@click.option("--players", default=2)
@click.option("--agents", default=2)
@click.option("--deals", "sizes", multiple=True, default=[1, 2, 3, 4, 6, 10, 20, 50])
@click.option("--repeats", default=1000, help="The tournaments of each size.")
def main(game, players, agents, sizes, repeats):
    pool = cardzoo.evaluate(game, map(Drawing, range(agents)), max(sizes) * repeats, players=players)
    print("| Deals | Pairs told apart | Ratings whose interval misses 0 |\n|---|---|---|")
    for deals in sizes:
        gaps, own = [], []
        for repeat in range(repeats):
            stretch = slice(repeat * deals, (repeat + 1) * deals)
            ratings = Ratings(
                pool.plan.spec, {key: each[stretch] for key, each in pool.played.items()}, pool.labels, repeat
            )
            gaps += itertools.starmap(ratings.gap, itertools.combinations(range(agents), 2))
            own += (ratings.of(agent)[1] for agent in range(agents))
        missed = (np.mean([not low <= 0 <= high for low, high in each]) for each in (gaps, own))
        print(f"| {deals} |", " | ".join(f"{share:.1%}" for share in missed), "|", flush=True)


if __name__ == "__main__":
    main()
