"""A tournament's speed beside the same bots in a bare `make_batch` loop, and how its cost grows.

Times are seconds of CPU on one core, after compiling.
"""

import resource
import sys
import time

import click

import cardzoo


def bare_loop(game, name, decisions):
    batch, agent = cardzoo.make_batch(game, 1024, seed=0), cardzoo.make_agent(name, seed=0)
    steps = max(1, decisions // batch.num_envs)
    start = time.process_time()
    for _ in range(steps):
        batch.step(agent.act_batch(batch))
    return steps * batch.num_envs / (time.process_time() - start)


def tournament(game, name, deals):
    start = time.process_time()
    found = cardzoo.evaluate(game, [name, name], deals=deals)
    return int(found.decisions.sum()), time.process_time() - start


@click.command()
@click.argument("games", nargs=-1)
@click.option("--agent", default="heuristic", help="It holds every seat, so both loops play alike.")
@click.option("--deals", default=10_000)
@click.option("--times", default=10, help="The second tournament has this many times the deals.")
def main(games, agent, deals, times):
    print(f"| Game | Bare loop, decisions/s | Tournament | Ratio | Time for {times} times the deals |")
    print("|---|---|---|---|---|")
    for game in games or cardzoo.GAMES:
        bare_loop(game, agent, 1)
        tournament(game, agent, 2)
        decisions, seconds = tournament(game, agent, deals)
        bare, rate = bare_loop(game, agent, decisions), decisions / seconds
        growth = tournament(game, agent, times * deals)[1] / seconds
        print(
            f"| {game} | {bare:,.0f} | {rate:,.0f} | {rate / bare:.2f} | {growth:.1f} times |",
            flush=True,
        )
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_a_unit / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
