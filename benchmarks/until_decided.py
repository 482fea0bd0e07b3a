"""How often `until_decided` names a winner between equal agents, and how soon it parts unequal ones."""

import click
import numpy as np
from intervals import Careless

import cardzoo


def tournaments(game, agents, count, deals):
    return [
        cardzoo.evaluate(game, agents, deals, seed, until_decided=True).results[0] for seed in range(count)
    ]


def has_a_winner(result):
    return not result.points_ci[0] <= 0 <= result.points_ci[1]


@click.command()
@click.argument("game", default="la_malilla")
@click.option("--equal", default=1000, help="Tournaments between equal agents.")
@click.option("--unequal", default=200, help="Tournaments of heuristic against greedy.")
@click.option("--deals", default=200, help="The most in a tournament.")
def main(game, equal, unequal, deals):
    level = tournaments(game, [Careless(0), Careless(1)], equal, deals)
    print(f"Equal agents: a winner in {np.mean(list(map(has_a_winner, level))):.1%} of {equal:,} tournaments")
    found = tournaments(game, ["heuristic", "greedy"], unequal, deals)
    right = np.mean([each.points_ci[0] > 0 for each in found])
    low, median, high = np.quantile([each.deals for each in found], [0.1, 0.5, 0.9])
    print(
        f"heuristic beats greedy in {right:.1%}, in a median of {median:g} deals (80%: {low:g} to {high:g})"
    )


if __name__ == "__main__":
    main()
