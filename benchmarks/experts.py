"""How strong the shipped experts are, in points a deal with 95% intervals, on evaluation deals."""

from pathlib import Path

import click
from baselines import TABLES

import cardzoo
from cardzoo.arena.report import points_text

DEALS = 2000
HOUSE_RULES = [("la_malilla", {"must_trump": True}), ("la_malilla", {"discard": "blank"})]
# Each bot meets the one that it is meant to improve on. A search is slow, so it gets fewer deals.
RUNGS = [
    ("greedy", "random"),
    ("heuristic", "greedy"),
    ("search", "heuristic"),
    ("expert", "heuristic"),
    ("expert+search", "expert"),
]
SLOW_DEALS = {
    "search": {"six": 400, "spite_and_malice": 40, "krambambuli": 80, "la_malilla": 60},
    "expert+search": {"six": 300, "spite_and_malice": 40, "krambambuli": 100, "la_malilla": 1000},
}
RIVAL_DEALS = {"six": 100_000, "spite_and_malice": 4000}
# With the step size and the entropy bonus that suit a new network, a run would first unlearn its start.
FINE_TUNING = {
    "num_envs": 1024,
    "learning_rate": 5e-4,
    "entropy": 0.005,
    "final_entropy": 0.001,
    "evaluations": 4,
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


@main.command(help="`expert` against `heuristic` at every table.")
def tables() -> None:
    print_header("Game", "Table", "`expert` over `heuristic`", "Wins")
    for game, options in TABLES + HOUSE_RULES:
        result = cardzoo.evaluate(game, ["expert", "heuristic"], DEALS, **options).results[0]
        table = ", ".join(f"`{name}={value}`" for name, value in options.items())
        print_row(game, table, points_text(result), f"{result.win_rate:.0%}")


@main.command(help="Every built-in bot at the default tables, with its time for a decision.")
@games_argument
def ladder(games: tuple[str, ...]) -> None:
    print_header("Game", "Bot", "Over", "Deals", "Margin", "A decision")
    for game in games or cardzoo.GAMES:
        for bot, weaker in RUNGS:
            deals = SLOW_DEALS.get(bot, {}).get(game, DEALS)
            found = cardzoo.evaluate(game, [bot, weaker], deals)
            seconds = next(iter(found.seconds_a_decision.values()))
            time = f"{seconds * 1e3:.0f} ms" if seconds >= 1e-3 else f"{float(f'{seconds * 1e6:.2g}'):g} µs"
            print_row(game, f"`{bot}`", f"`{weaker}`", f"{deals:,}", points_text(found.results[0]), time)


@main.command(help="Ten-minute runs against `expert`. They are kept in FOLDER, and not trained twice.")
@click.argument("folder", type=Path)
@games_argument
def rivals(folder: Path, games: tuple[str, ...]) -> None:
    print_header("Game", "Run", "Decisions", "Deals", "The run over `expert`")
    for game in games or cardzoo.GAMES:
        exploiter = {"opponent": "expert", "init": "expert"} | FINE_TUNING
        for algo, settings in (("selfplay", {}), ("best-response", exploiter)):
            out = folder / f"{game}-{algo}"
            run = cardzoo.train(
                game, algo=algo, minutes=10, out=out, resume=out.exists(), progress=False, **settings
            )
            # The last weights, since a best response's "best" may be its start, which gains exactly 0.
            agents, deals = [run.path / "latest.safetensors", "expert"], RIVAL_DEALS.get(game, 10_000)
            result = cardzoo.evaluate(game, agents, deals).results[0]
            print_row(game, f"`{algo}`", f"{run.steps / 1e6:.0f}M", f"{deals:,}", points_text(result))


if __name__ == "__main__":
    main()
