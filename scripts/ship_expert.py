"""Packs trained weights as one of the files behind `expert`."""

from pathlib import Path

import click
import numpy as np

import cardzoo
from cardzoo.agents.weights import Weights
from cardzoo.cli import PlainErrors

GAMES, STEPS = 512, 600


def used_inputs(game, options, file):
    """Which numbers of the observation and of the action features are set in a sample of single deals."""
    batch = cardzoo.make_batch(game, GAMES, seed=0, **options)
    agents = [cardzoo.make_agent(name, seed=0) for name in (f"sample:{file}", "random")]
    observed = described = False
    for _ in range(STEPS):
        observed |= batch.observations.any(axis=0)
        described |= batch.action_features().any(axis=0)
        batch.step(np.where(np.arange(GAMES) % 4, *(agent.act_batch(batch) for agent in agents)))
    return observed, described


@click.command(cls=PlainErrors, help=__doc__)
@click.argument("file", type=Path)
@click.argument("out", type=Path)
def main(file: Path, out: Path) -> None:
    weights = Weights.read(file)
    header = weights.header
    if out.exists() and Weights.read(out).header != header:
        raise cardzoo.CardzooError(f"{out} holds the network of another table or other rules than {file}")
    # An input that training never set, such as a match's totals, still has its random first weights.
    observed, described = used_inputs(header.env_id, header.options, file)
    weights.tensors["trunk.0.weight"] *= observed
    weights.tensors["scorer.0.weight"] *= described
    halved = {name: tensor.astype(np.float16) for name, tensor in weights.tensors.items()}
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(Weights(header, halved).to_bytes())


if __name__ == "__main__":
    main()
