"""How strong the built-in bots are, in points a deal with 95% intervals, on evaluation deals."""

from pathlib import Path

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
# Each bot meets the one that it is meant to improve on.
RUNGS = {
    "greedy": "random",
    "heuristic": "greedy",
    "search": "heuristic",
    "expert-v0": "heuristic",
    "expert-v1": "expert-v0",
    "expert+search-v1": "expert-v1",
}
OTHER_DEALS = {  # a search is slow, so it gets fewer
    "expert-v1": {"krambambuli": 40_000, "la_malilla": 40_000},
    "search": {"six": 200, "spite_and_malice": 20, "krambambuli": 100, "la_malilla": 130},
    "expert+search-v1": {"six": 100, "spite_and_malice": 12, "krambambuli": 40, "la_malilla": 100},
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


@main.command(help="Every built-in bot at the default tables, with its time for a decision.")
@games_argument
@click.option("--scale", default=1, help="Multiplies the deals.")
@click.option("--bot", "bots", type=click.Choice(RUNGS), multiple=True, default=list(RUNGS))
def ladder(games: tuple[str, ...], scale: int, bots: tuple[str, ...]) -> None:
    print_header("Game", "Bot", "Over", "Deals", "Margin", "A decision")
    for game in games or cardzoo.GAMES:
        for bot in bots:
            deals = scale * OTHER_DEALS.get(bot, {}).get(game, DEALS)
            judge = RUNGS[bot] if "search" in bot else None
            found = cardzoo.evaluate(game, [bot, RUNGS[bot]], deals, judge=judge)
            seconds = next(iter(found.seconds_a_decision.values()))
            time = f"{seconds * 1e3:.0f} ms" if seconds >= 1e-3 else f"{float(f'{seconds * 1e6:.2g}'):g} µs"
            margin = points_text(found.results[0])
            print_row(game, f"`{bot}`", f"`{RUNGS[bot]}`", f"{deals:,}", margin, time)


@main.command(help="The quick bots at the other tables, and under each house rule.")
def tables() -> None:
    pairs = [("heuristic", "greedy"), ("expert-v1", "heuristic"), ("expert-v1", "expert-v0")]
    print_header("Game", "Table", *(f"`{first}` over `{second}`" for first, second in pairs))
    for game, options in OTHER_TABLES:
        deals = max(CLOSE_DEALS.get(name, DEALS) for name in options)
        margins = (cardzoo.evaluate(game, list(pair), deals, **options).results[0] for pair in pairs)
        table = ", ".join(f"`{name}={value}`" for name, value in options.items())
        print_row(game, table, *map(points_text, margins))


@main.command(help="`cardzoo exploit` for both experts. FOLDER keeps the best responses.")
@click.argument("folder", type=Path)
@games_argument
@click.option("--expert", "experts", multiple=True, default=["expert-v0", "expert-v1"])
@click.option("--minutes", default=10.0, help="For each best response.")
def exploits(folder: Path, games: tuple[str, ...], experts: tuple[str, ...], minutes: float) -> None:
    print_header("Game", "Expert", "A best response wins", "Its own search wins")
    for game in games or cardzoo.GAMES:
        for expert in experts:
            budget = {
                "minutes": minutes,
                "deals": DEALS,
                "search_deals": OTHER_DEALS["expert+search-v1"][game],
            }
            found = cardzoo.exploit(game, expert, out=folder / f"{game}-{expert}", progress=False, **budget)
            print_row(game, f"`{expert}`", points_text(found.best_response), points_text(found.search))


if __name__ == "__main__":
    main()
