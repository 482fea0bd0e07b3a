"""Decisions a second beside PettingZoo, RLCard, OpenSpiel and Pgx, on one core. Needs the `bench` group."""

from pathlib import Path

import click
from timing import median_rates, use_one_core

EIGHTS, LEDUC, HOLDEM = "OpenSpiel crazy_eights", "Pgx leduc_holdem", "PettingZoo texas_holdem"


@click.command(help=__doc__)
@click.option("--repeats", default=45, type=click.IntRange(1))
@click.option("--seconds", default=0.08, help="For each contestant in each repeat.")
@click.option("--chart", type=Path, help="Also draws the result into this picture.")
def main(repeats: int, seconds: float, chart: Path | None) -> None:
    use_one_core()
    import contestants

    import cardzoo

    peers = {
        HOLDEM: contestants.pettingzoo_holdem(),
        "RLCard uno": contestants.rlcard_game("uno"),
        "RLCard leduc-holdem": contestants.rlcard_game("leduc-holdem"),
        EIGHTS: contestants.open_spiel("crazy_eights"),
        "OpenSpiel gin_rummy": contestants.open_spiel("gin_rummy"),
        LEDUC: contestants.pgx_game("leduc_holdem"),
    }
    ours = {}
    for game in cardzoo.GAMES:
        ours[f"{game} batch"] = contestants.batch(game)
        ours[f"{game} filling"] = contestants.filling(game)
        ours[f"{game} AEC"] = contestants.aec(cardzoo.make_env(game))
    rates = median_rates(peers | ours, repeats, seconds)

    print("The peers' games differ from ours. Only decisions count, each with an observation and a mask.\n")
    print("| Peer | Decisions a second |\n| --- | --- |")
    for name in peers:
        print(f"| {name} | {rates[name]:,.0f} |")
    print(
        "\n| Game | Batch | x crazy_eights | x Pgx | Merely filling | AEC | x texas_holdem |"
        + "\n|"
        + " --- |" * 7
    )
    for game in cardzoo.GAMES:
        batch, filling, aec = (rates[f"{game} {way}"] for way in ("batch", "filling", "AEC"))
        print(
            f"| {game} | {batch:,.0f} | {batch / rates[EIGHTS]:.1f} | {batch / rates[LEDUC]:.1f} "
            f"| {filling:,.0f} | {aec:,.0f} | {aec / rates[HOLDEM]:.1f} |"
        )
    if chart is not None:
        draw({name: rate for name, rate in rates.items() if "filling" not in name}, set(peers), chart)


def draw(rates: dict[str, float], peers: set[str], path: Path) -> None:
    from matplotlib.figure import Figure

    names = sorted(rates, key=rates.__getitem__)
    figure = Figure(figsize=(8, 4.5), layout="constrained")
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
