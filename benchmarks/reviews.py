"""Sets the costs that reviews list beside fresh measurements of the same moves in the true deals.

A fresh measurement uses public names alone, and so not the judge's shuffle: it shuffles the cards that nobody
has seen in a written position, and plays both moves out in a simulator.
"""

import argparse
import copy
import itertools
import time

import numpy as np
from scipy import stats

import cardzoo

# The deals to review, each from both sides, and the fresh worlds for each mistake.
SIZES = {"six": (20, 100), "spite_and_malice": (3, 48), "krambambuli": (5, 80), "la_malilla": (20, 1)}
WORST = 10


def exchange(places, rng):
    cards = [pile[index] for pile, index in places]
    for (pile, index), other in zip(places, rng.permutation(len(cards)), strict=True):
        pile[index] = cards[other]


def unseen_shuffled(position, rng):
    world = copy.deepcopy(position | {"history": []})
    stock = [(world["stock"], index) for index in range(len(world["stock"]))]
    lots = [stock]
    if "grids" in world:  # reshuffled discards stay in the stock
        grids = zip(world["grids"], world["face_up"], strict=True)
        face_down = [(grid, slot) for grid, ups in grids for slot, up in enumerate(ups) if not up]
        exchange(face_down + ([] if world["recycled"] else stock), rng)
    if "main_piles" in world:  # finished piles lie under the stock, and no joker in a main pile
        edges = np.cumsum([0, *(lot["in_stock"] for lot in reversed(world["recycled"]))])
        lots = [stock[bottom:top] for bottom, top in itertools.pairwise([*edges, len(stock)])]
        covered = [(pile, depth) for pile in world["main_piles"] for depth in range(len(pile) - 1)]
        exchange(covered + [(pile, index) for pile, index in lots[-1] if pile[index] != "JK"], rng)
    for lot in lots:
        exchange(lot, rng)
    return world


def measured_again(game, episode, mistake, worlds, rng):
    env = cardzoo.make_env(game)
    env.reset(seed=episode.seed, options={"episode": episode.episode})
    for action in episode.actions[: mistake.step]:
        env.step(action)
    position = env.position()
    positions = [unseen_shuffled(position, rng) for _ in range(worlds)]
    both = cardzoo.make_simulator(game, positions, int(rng.integers(2**62)))[np.tile(np.arange(worlds), 2)]
    rewards, _ = both.step(np.repeat([mistake.better, mistake.action], worlds))
    better, played = (rewards + both.play_out("expert"))[:, mistake.seat].reshape(2, worlds)
    return float((better - played).mean()) * both.reward_scale


def compared(listed, fresh):
    """Both means, and their difference with its 95% interval."""
    gaps = (listed - fresh).round(4) + 0.0
    reach = stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
    return f"{listed.mean():.2f} | {fresh.mean():.2f} | {gaps.mean():+.2f} ± {reach:.2f}"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("games", nargs="*", default=cardzoo.GAMES)
parser.add_argument("--agent", default="heuristic", help="is reviewed in its games against the expert")
parser.add_argument("--scale", type=int, default=1, help="multiplies the deals")
arguments = parser.parse_args()

print("| Game | Mistakes | Listed | Fresh | Difference | Ten worst | Fresh | Difference | CPU s a deal |")
print("|---" * 9 + "|")
for game in arguments.games:
    (deals, worlds), rng = SIZES[game], np.random.default_rng(0)
    agents = {"reviewed": arguments.agent, "opponent": "expert"}
    episodes = list(cardzoo.evaluate(game, agents, deals * arguments.scale, record=True).episodes())
    cardzoo.review(episodes[:1], worlds=2, steps=range(4))  # compiles
    start = time.process_time()
    found = cardzoo.review(episodes, "reviewed")
    seconds = (time.process_time() - start) / found.deals
    listed = np.array([each.cost for each in found.mistakes])
    fresh = np.array([measured_again(game, episodes[m.episode], m, worlds, rng) for m in found.mistakes])
    cells = game, len(listed), compared(listed, fresh), compared(listed[:WORST], fresh[:WORST])
    print(f"| {' | '.join(map(str, cells))} | {seconds:.1f} |", flush=True)
