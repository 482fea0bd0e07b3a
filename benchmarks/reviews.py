"""Whether reviews rank the built-in agents as tournaments do, and how long a deal takes to review."""

import argparse
import time

import cardzoo
from cardzoo.arena.report import points_text, with_interval

AGENTS = ("random", "greedy", "heuristic", "expert")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("games", nargs="*", default=cardzoo.GAMES)
parser.add_argument("--deals", type=int, default=20, help="reviewed for each agent, each from both sides")
parser.add_argument("--tournament-deals", type=int, default=1000)
arguments = parser.parse_args()

print("| Game | Agent | Margin against `expert` | Points lost a deal | CPU seconds a deal |")
print("|---|---|---|---|---|")
for game in arguments.games:
    for name in AGENTS:
        agents = {"reviewed": name, "opponent": "expert"}
        margin = cardzoo.evaluate(game, agents, arguments.tournament_deals).results[0]
        episodes = list(cardzoo.evaluate(game, agents, arguments.deals, seed=1, record=True).episodes())
        cardzoo.review(episodes[:1], worlds=2, steps=range(4))  # compiles
        start = time.process_time()
        found = cardzoo.review(episodes, "reviewed")
        seconds = (time.process_time() - start) / found.deals
        lost = with_interval(found.points_lost, found.points_lost_ci, ".1f")
        print(f"| {game} | {name} | {points_text(margin)} | {lost} | {seconds:.1f} |", flush=True)
