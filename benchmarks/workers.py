"""Two workers against one on a long `search` tournament. It needs two idle cores, and takes 3 to 4 minutes.

Times are by the wall clock. Those of two workers include starting them, and the last block, which one of
them plays alone. Both are fixed costs, so a short tournament gains less.
"""

import time

import click

import cardzoo

AGENTS = ["search", "heuristic"]
DEALS_A_BLOCK = 4


def timed(game, deals, workers):
    start = time.perf_counter()
    found = cardzoo.evaluate(game, AGENTS, deals=deals, workers=workers)
    return time.perf_counter() - start, found


@click.command()
@click.argument("game", default="six")
@click.option("--seconds", default=120.0, help="About how long one worker should take.")
def main(game, seconds):
    timed(game, 1, 1)  # compiles
    sample = DEALS_A_BLOCK
    while (took := timed(game, sample, 1)[0]) < seconds / 50:
        sample *= 2
    deals = max(2 * DEALS_A_BLOCK, round(sample * seconds / took))
    (one, alone), (two, shared) = timed(game, deals, 1), timed(game, deals, 2)
    if shared.results != alone.results:
        raise click.ClickException("the figures depend on the number of workers")
    print("| Game | Deals | One worker | Two workers | Speed-up |")
    print("|---|---|---|---|---|")
    print(f"| {game} | {deals:,} | {one:.1f} s | {two:.1f} s | {one / two:.2f} times |")
    slowdown = shared.seconds_a_decision["search"] / alone.seconds_a_decision["search"]
    print(f"\nWith both cores busy, a decision took {slowdown:.2f} times as long.")
    print(f"So this machine allows a speed-up of about {2 / slowdown:.2f}.")


if __name__ == "__main__":
    main()
