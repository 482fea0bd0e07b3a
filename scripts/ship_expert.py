"""Turns trained weights into one of the files behind `expert`.

python scripts/ship_expert.py runs/six/latest.safetensors agents/experts/six/default.safetensors
"""

import argparse
from pathlib import Path

import numpy as np

import cardzoo
from cardzoo.agents.weights import Weights

GAMES, STEPS = 512, 600


def used_inputs(game, options, file):
    """Which numbers of the observation and of the action features are ever set in single deals at a table."""
    batch = cardzoo.make_batch(game, GAMES, seed=0, **options)
    agents = [cardzoo.make_agent(name, seed=0) for name in (f"sample:{file}", "random")]
    observed = described = False
    for _ in range(STEPS):
        observed |= batch.observations.any(axis=0)
        described |= batch.action_features().any(axis=0)
        batch.step(np.where(np.arange(GAMES) % 4, *(agent.act_batch(batch) for agent in agents)))
    return observed, described


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("out", type=Path, help="a file in the game's folder under agents/experts")
    arguments = parser.parse_args()

    weights = Weights.read(arguments.weights)
    # An input that training never set, such as a match's totals, still has its random first weights.
    observed, described = used_inputs(arguments.out.parent.name, weights.header.options, arguments.weights)
    weights.tensors["trunk.0.weight"] *= observed
    weights.tensors["scorer.0.weight"] *= described
    halved = {name: tensor.astype(np.float16) for name, tensor in weights.tensors.items()}
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    arguments.out.write_bytes(Weights(weights.header, halved).to_bytes())


if __name__ == "__main__":
    main()
