"""The margins between the baselines at every table, in points a deal with 95% intervals."""

import click

import cardzoo
from cardzoo.arena.duel import duel
from cardzoo.arena.report import points_text
from cardzoo.envs.core.spec import Spec
from cardzoo.registry import find_game

TABLES = [
    *(("six", {"players": players}) for players in (2, 3, 4, 5)),
    ("six", {"variant": "golf"}),
    *(("spite_and_malice", {"players": players}) for players in (2, 3)),
    ("spite_and_malice", {"must_play": True}),
    *(("krambambuli", {"melds": melds}) for melds in ("table", "romme")),
    *(("la_malilla", {"teams": teams}) for teams in (True, False)),
    *(("la_malilla", {"players": players}) for players in (3, 2)),
]
PAIRS = [("greedy", "random"), ("heuristic", "random"), ("heuristic", "greedy")]


@click.command(help=__doc__)
@click.option("--deals", default=5000, type=click.IntRange(2))
def main(deals: int) -> None:
    print(f"| Game | Table | {' | '.join(f'`{first}` over `{second}`' for first, second in PAIRS)} |")
    print("|" + " --- |" * 5)
    for game, options in TABLES:
        spec = Spec.of(find_game(game), options)
        scores = [duel(spec, *map(cardzoo.make_agent, pair), deals, seed=0) for pair in PAIRS]
        table = ", ".join(f"`{name}={value}`" for name, value in options.items())
        print(f"| {game} | {table} | {' | '.join(map(points_text, scores))} |", flush=True)


if __name__ == "__main__":
    main()
