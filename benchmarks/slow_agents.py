"""How long a tournament takes with a text agent that answers slowly, and never names a move.

That is the worst case, since every decision is asked again. Times are on the clock, after compiling.
"""

import asyncio
import time

import click

import cardzoo


@click.command()
@click.argument("game", default="la_malilla")
@click.option("--deals", default=8)
@click.option("--seconds", default=0.2, help="The time that an answer takes.")
def main(game, deals, seconds):
    async def ask(prompt):
        await asyncio.sleep(seconds)
        return "I have no idea."

    print("| Opponents | Calls | One after another | Tournament |")
    print("|---|---|---|---|")
    for opponents in (["greedy"], []):
        cardzoo.evaluate(game, [cardzoo.text_agent(lambda prompt: "", retries=0), *opponents], deals=1)
        agent, start = cardzoo.text_agent(ask), time.perf_counter()
        cardzoo.evaluate(game, [agent, *opponents], deals=deals)
        taken, calls = time.perf_counter() - start, agent.counts["calls"]
        against = opponents[0] if opponents else "the three baselines"
        print(f"| {against} | {calls:,} | {calls * seconds:.0f} s | {taken:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
