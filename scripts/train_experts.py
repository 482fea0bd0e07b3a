"""Trains each expert's own networks on from the version before, and packs them into FOLDER/networks.

It takes about six hours on one core. Run it again to go on. Name some NETWORKS, such as
v1/krambambuli/romme, to train only those.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

import cardzoo
from cardzoo.agents.networks.expert import EXPERTS
from cardzoo.agents.networks.weights import Weights
from cardzoo.cli import PlainErrors
from cardzoo.support.files import write_whole

CONFIGS = Path(__file__).parents[1] / "configs"
SAMPLE_GAMES, SAMPLE_STEPS = 512, 600


class Recipe(NamedTuple):
    stages: list[tuple[str, int]]  # one of the game's configs, and millions of decisions under it
    options: dict[str, Any]


RECIPES = {
    "v1/krambambuli/default": Recipe([("expert", 56), ("expert-second", 64), ("expert-third", 90)], {}),
    "v1/la_malilla/default": Recipe([("expert", 50), ("expert-second", 71), ("expert-third", 110)], {}),
    "v1/spite_and_malice/default": Recipe([("expert", 16)], {}),
    "v1/krambambuli/romme": Recipe([("expert", 6)], {"melds": "romme"}),
    "v2/spite_and_malice/default": Recipe([("expert-v2", 44), ("expert-v2", 215), ("expert-last", 93)], {}),
    "v2/krambambuli/default": Recipe([("expert-second", 123), ("expert-second", 215)], {}),
    "v2/la_malilla/default": Recipe([("expert-third", 103), ("expert-third", 299), ("expert-last", 258)], {}),
}


def train(name: str, share: float, folder: Path) -> Path:
    """Each stage starts from the last one's final weights, since the best measured were picked by noise."""
    (version, game, _), recipe = name.split("/"), RECIPES[name]
    start = before = EXPERTS[EXPERTS.index(f"expert-{version}") - 1]
    for number, (config, millions) in enumerate(recipe.stages):
        run, result = folder / f"stage-{number}", folder / f"stage-{number}.safetensors"
        if not result.exists():
            cardzoo.train(
                game,
                config=CONFIGS / game / f"{config}.toml",
                init=start,
                opponent=before,
                seed=number,  # so that each stage has new deals
                steps=math.ceil(share * millions * 1e6),
                selection_deals=max(2, round(share * 1000)),
                out=run,
                resume=(run / "config.toml").exists(),
                **recipe.options,
            )
            games = max(16, round(share * SAMPLE_GAMES))
            write_whole(result, packed(run / "latest.safetensors", games).to_bytes())
        start = str(result)
    return Path(start)


def packed(file: Path, games: int) -> Weights:
    """In float16, and blind to the inputs that single deals at its table never set.

    Training leaves the weights of such an input, a match's totals for one, at their random start.
    """
    weights = Weights.read(file)
    batch = cardzoo.make_batch(weights.header.env_id, games, seed=0, **weights.header.options)
    agents = [cardzoo.make_agent(name, seed=0) for name in (f"sample:{file}", "random")]
    observed = described = False
    for _ in range(SAMPLE_STEPS):
        observed |= batch.observations.any(axis=0)
        described |= batch.action_features().any(axis=0)
        batch.step(np.where(np.arange(games) % 4, *(agent.act_batch(batch) for agent in agents)))
    weights.tensors["trunk.0.weight"] *= observed
    weights.tensors["scorer.0.weight"] *= described
    return Weights(weights.header, {name: each.astype(np.float16) for name, each in weights.tensors.items()})


@click.command(cls=PlainErrors, help=__doc__)
@click.argument("folder", type=Path)
@click.argument("networks", nargs=-1, type=click.Choice(list(RECIPES)), metavar="[NETWORKS]...")
@click.option("--share", type=click.FloatRange(0, 100, min_open=True), default=1.0, help="Of each budget.")
def main(folder: Path, networks: tuple[str, ...], share: float) -> None:
    for name in networks or RECIPES:
        out = folder / "networks" / f"{name}.safetensors"
        if not out.exists():
            trained = train(name, share, folder / name)
            out.parent.mkdir(parents=True, exist_ok=True)
            write_whole(out, trained.read_bytes())
        click.echo(out)


if __name__ == "__main__":
    main()
