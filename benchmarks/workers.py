"""Two workers against one on a `search` tournament. It needs two idle cores, and takes about 40 s.

Times are by the wall clock, and include starting the workers.
"""

import time

import click

import cardzoo

AGENTS = ["search", "heuristic"]
DEALS_A_BLOCK = 4


def timed(game, deals, workers):
    start = time.perf_counter()
    found = cardzoo.evaluate(game, AGENTS, deals=deals, workers=workers)
    return time.perf_counter() - start, found.results


@click.command()
@click.argument("game", default="six")
@click.option("--seconds", default=24.0, help="About how long one worker should take.")
def main(game, seconds):
    timed(game, 1, 1)  # compiles
    sample = DEALS_A_BLOCK
    while (took := timed(game, sample, 1)[0]) < seconds / 40:
        sample *= 2
    deals = max(2 * DEALS_A_BLOCK, round(sample * seconds / took))
    (one, alone), (two, shared) = timed(game, deals, 1), timed(game, deals, 2)
    if shared != alone:
        raise click.ClickException("the figures depend on the number of workers")
    print("| Game | Deals | One worker | Two workers | Speed-up |")
    print("|---|---|---|---|---|")
    print(f"| {game} | {deals:,} | {one:.1f} s | {two:.1f} s | {one / two:.2f} times |")


if __name__ == "__main__":
    main()
