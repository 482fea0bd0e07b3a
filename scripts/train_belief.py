"""Trains a search's belief for GAME's default table, and writes it to FILE.

It watches an agent play itself, and learns to tell the true hidden cards from others that are dealt again.
Those of `expert+search` are agents/networks/experts/beliefs/v1/GAME.safetensors.
"""

import math
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch
from torch import nn

import cardzoo
from cardzoo.agents.base import games_of
from cardzoo.agents.networks.weights import Header, Weights
from cardzoo.agents.search.belief import HISTORY, traces
from cardzoo.cli import PlainErrors
from cardzoo.support.files import write_whole
from cardzoo.training.algorithms.optimizer import set_learning_rate
from cardzoo.training.algorithms.soap import Soap

WIDTHS, DECOYS = (256, 192), 7
GAMES, MOVES_BETWEEN_LOOKS, ROUND, MINIBATCH, LEARNING_RATE = 1024, 3, 100_000, 1024, 3e-3
CUT_SHARE = 0.15  # of the histories lose their older rows, since a position or a batch may lack them


def hidden_columns(batch: cardzoo.Batch) -> slice:
    """Those of `state()` from the observation's end to the first of the long lists of cards."""
    start = batch.observation_layout.size
    lists = (each for each in batch.state_layout.fields if each.name.endswith("_cards"))
    return slice(start, next(each.start for each in lists if each.start >= start))


def watch(
    batch: cardzoo.Batch, agent: cardzoo.Agent, decisions: int, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """What the movers saw at some decisions, and the hidden numbers of the true world and of its decoys."""
    seen, hidden, columns = [], [], hidden_columns(batch)
    while sum(map(len, seen)) < decisions:
        for _ in range(MOVES_BETWEEN_LOOKS):
            batch.step(agent.act_batch(batch))
        if not len(games := batch.simulator()[batch.action_masks.sum(axis=1) > 1]):
            continue
        kept = rng.integers(-HISTORY // 2, HISTORY, len(games)).clip(0)
        is_lost = (np.arange(HISTORY)[::-1] >= kept[:, None]) & (rng.random((len(games), 1)) < CUT_SHARE)
        history = np.where(is_lost[..., None], -1, games.history)
        played = traces(history, games_of(batch).spec.players, games.action_masks.shape[1])
        seen.append(np.hstack([games.observations, played]))
        worlds = [
            games,
            *(games.resample(games.seats, int(seed)) for seed in rng.integers(2**62, size=DECOYS)),
        ]
        hidden.append(np.stack([world.state()[:, columns] for world in worlds], axis=1))
    return torch.from_numpy(np.concatenate(seen)), torch.from_numpy(np.concatenate(hidden))


def trained(game: str, name: str, decisions: int) -> Weights:
    batch, rng = cardzoo.make_batch(game, GAMES, seed=0, history=HISTORY), np.random.default_rng(0)
    agent = cardzoo.make_agent(f"sample:{name}", seed=0)
    seen, hidden = watch(batch, agent, 1, rng)
    layers = nn.ModuleList(map(nn.Linear, (seen.shape[1], *WIDTHS), (*WIDTHS, hidden.shape[2])))
    network = nn.Sequential(*(part for layer in layers for part in (nn.ReLU(), layer)))[1:]
    optimizer, rounds = Soap(network.parameters(), LEARNING_RATE), math.ceil(decisions / ROUND)
    ever_set = torch.zeros(seen.shape[1], dtype=torch.bool)
    for done in range(rounds):
        seen, hidden = watch(batch, agent, min(decisions, ROUND), rng)
        ever_set |= seen.any(dim=0)
        losses, minibatches = [], torch.randperm(len(seen)).split(MINIBATCH)
        for step, rows in enumerate(minibatches):
            set_learning_rate(optimizer, LEARNING_RATE * (1 - (done + step / len(minibatches)) / rounds))
            odds = (hidden[rows] * network(seen[rows])[:, None]).sum(dim=2)
            loss = -odds.log_softmax(dim=1)[:, 0].mean()
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            losses.append(loss.item())
        click.echo(
            f"round {done + 1} of {rounds}: {math.log(1 + DECOYS) - np.mean(losses):.3f} nats over chance"
        )

    tensors = {
        f"belief.{name}": each.numpy().astype(np.float16) for name, each in layers.state_dict().items()
    }
    tensors["belief.0.weight"] *= ever_set.numpy()  # the others, a match's totals for one, are still random
    return Weights(replace(Header.of(games_of(batch).spec), history=HISTORY), tensors)


@click.command(cls=PlainErrors, help=__doc__, context_settings={"show_default": True})
@click.argument("game", type=click.Choice(cardzoo.GAMES))
@click.argument("file", type=Path)
@click.option("--agent", default="expert-v1", help="The network whose play it learns to read.")
@click.option("--decisions", type=click.IntRange(1, 10**10), default=2_500_000, help="How many it watches.")
def main(game: str, file: Path, agent: str, decisions: int) -> None:
    if file.exists():
        raise cardzoo.CardzooError(f"{file} exists already")
    cardzoo.make_agent(agent)  # names the cause more plainly than `sample:` would
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    write_whole(file, trained(game, agent, decisions).to_bytes())


if __name__ == "__main__":
    main()
