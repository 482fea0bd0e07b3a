"""Decisions a second beside PettingZoo, RLCard, OpenSpiel and Pgx, on one core. Needs the `bench` group."""

from functools import partial
from itertools import product
from pathlib import Path

import click
from timing import median_rates, use_one_core

EIGHTS, LEDUC, HOLDEM = "OpenSpiel crazy_eights", "Pgx leduc_holdem", "PettingZoo texas_holdem"
LIBRARIES = ("pettingzoo", "rlcard", "openspiel", "pgx")


@click.command(help=__doc__)
@click.option("--repeats", default=45, type=click.IntRange(1))
@click.option("--seconds", default=0.08, help="For each contestant in each repeat.")
@click.option(
    "--peer",
    "libraries",
    multiple=True,
    default=LIBRARIES,
    type=click.Choice(LIBRARIES),
    help="By default all.",
)
@click.option("--chart", type=Path, help="Also draws the result into this picture.")
def main(repeats: int, seconds: float, libraries: tuple[str, ...], chart: Path | None) -> None:
    use_one_core()
    import contestants

    import cardzoo

    makers = {
        HOLDEM: contestants.pettingzoo_holdem,
        "RLCard uno": partial(contestants.rlcard_game, "uno"),
        "RLCard leduc-holdem": partial(contestants.rlcard_game, "leduc-holdem"),
        EIGHTS: partial(contestants.open_spiel, "crazy_eights"),
        "OpenSpiel gin_rummy": partial(contestants.open_spiel, "gin_rummy"),
        LEDUC: partial(contestants.pgx_game, "leduc_holdem"),
    }
    peers = {name: make() for name, make in makers.items() if name.split()[0].lower() in libraries}
    batches, limits, alone = {}, {}, {}
    for game, observation in product(cardzoo.GAMES, ("raw", "features")):
        batches[f"{game} {observation}"] = contestants.batch(game, observation=observation)
        limits[f"{game} {observation} filling"] = contestants.filling(game, observation)
        alone[f"{game} AEC"] = contestants.aec(cardzoo.make_env(game))
    rates = median_rates(peers | batches | limits | alone, repeats, seconds)

    print("The peers' games differ from ours. Only decisions count, each with an observation and a mask.")
    print_table("Peer", list(peers), rates, [])
    print_table("Batch", list(batches), rates, [EIGHTS, LEDUC])
    print_table("Limit", list(limits), rates, [EIGHTS])
    print_table("One game", list(alone), rates, [HOLDEM])
    if chart is not None:
        draw({name: rate for name, rate in rates.items() if name not in limits}, set(peers), chart)


def print_table(title: str, names: list[str], rates: dict[str, float], yardsticks: list[str]) -> None:
    measured = [peer for peer in yardsticks if peer in rates]
    rows = [[title, "Decisions a second", *(f"x {peer.split()[1]}" for peer in measured)]]
    rows.append(["---"] * len(rows[0]))
    for name in names:
        rows.append([name, f"{rates[name]:,.0f}", *(f"{rates[name] / rates[peer]:.1f}" for peer in measured)])
    print("", *(f"| {' | '.join(row)} |" for row in rows), sep="\n")


def draw(rates: dict[str, float], peers: set[str], path: Path) -> None:
    from matplotlib.figure import Figure

    names = sorted(rates, key=rates.__getitem__)
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    axes = figure.subplots()
    colours = ["darkgrey" if name in peers else "seagreen" for name in names]
    axes.bar_label(axes.barh(names, [rates[name] for name in names], color=colours), fmt="{:,.0f}", padding=3)
    axes.set(
        xscale="log",
        xlabel="decisions a second on one core (logarithmic)",
        xlim=(1e3, 5 * max(rates.values())),
    )
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main()
