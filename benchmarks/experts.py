"""How strong the built-in bots are, in points a deal with 95% intervals, on evaluation deals."""

import itertools

import click

import cardzoo
from cardzoo.reports.terminal import points_text

OTHER_TABLES = [
    *(("six", {"players": players}) for players in (3, 4, 5)),
    ("six", {"variant": "golf"}),
    ("spite_and_malice", {"players": 3}),
    ("spite_and_malice", {"must_play": True}),
    ("krambambuli", {"melds": "romme"}),
    ("la_malilla", {"teams": False}),
    *(("la_malilla", {"players": players}) for players in (3, 2)),
    ("la_malilla", {"must_trump": True}),
    ("la_malilla", {"discard": "blank"}),
]
DEALS = 4000
CLOSE_DEALS = {"melds": 40_000, "must_play": 12_000}  # under these rules, the margins are small
# Each bot meets the one that it is meant to improve on, and each expert meets `heuristic`.
QUICK_PAIRS = [
    ("greedy", "random"),
    ("heuristic", "greedy"),
    *((f"expert-v{version}", "heuristic") for version in range(3)),
    ("expert-v2", "expert-v1"),
]
QUICK_DEALS = {"six": 20_000, "spite_and_malice": 10_000, "krambambuli": 40_000, "la_malilla": 40_000}
SEARCH_DEALS = {  # by the agent that searches
    "heuristic": {"six": 200, "spite_and_malice": 44, "krambambuli": 100, "la_malilla": 130},
    "expert": {"six": 60, "spite_and_malice": 50, "krambambuli": 180, "la_malilla": 160},
}

games_argument = click.argument("games", nargs=-1, type=click.Choice(cardzoo.GAMES))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


@click.group(help=__doc__)
def main() -> None:
    pass


def print_rung(game: str, bot: str, rival: str, deals: int, judge: str | None = None) -> None:
    found = cardzoo.evaluate(game, [bot, rival], deals, judge=judge)
    seconds = next(iter(found.seconds_a_decision.values()))
    time = f"{seconds * 1e3:.0f} ms" if seconds >= 1e-3 else f"{float(f'{seconds * 1e6:.2g}'):g} µs"
    print_row(game, f"`{bot}`", f"`{rival}`", f"{deals:,}", points_text(found.results[0]), time)


@main.command(help="The quick bots at the default tables, with their time for a decision.")
@games_argument
def ladder(games: tuple[str, ...]) -> None:
    print_header("Game", "Bot", "Over", "Deals", "Margin", "A decision")
    for game, pair in itertools.product(games or cardzoo.GAMES, QUICK_PAIRS):
        print_rung(game, *pair, QUICK_DEALS[game])


@main.command(help="The same for each search, over the agent that it searches, which is also the judge.")
@games_argument
@click.option("--agent", "agents", type=click.Choice(SEARCH_DEALS), multiple=True, default=list(SEARCH_DEALS))
def searches(games: tuple[str, ...], agents: tuple[str, ...]) -> None:
    print_header("Game", "Bot", "Over", "Deals", "Margin", "A decision")
    for game, agent in itertools.product(games or cardzoo.GAMES, agents):
        print_rung(game, f"{agent}+search", agent, SEARCH_DEALS[agent][game], judge=agent)


@main.command(help="The quick bots at the other tables, and under each house rule.")
def tables() -> None:
    pairs = [("heuristic", "greedy"), ("expert", "heuristic")]
    print_header("Game", "Table", *(f"`{first}` over `{second}`" for first, second in pairs))
    for game, options in OTHER_TABLES:
        deals = max(CLOSE_DEALS.get(name, DEALS) for name in options)
        margins = (cardzoo.evaluate(game, list(pair), deals, **options).results[0] for pair in pairs)
        table = ", ".join(f"`{name}={value}`" for name, value in options.items())
        print_row(game, table, *map(points_text, margins))


if __name__ == "__main__":
    main()
