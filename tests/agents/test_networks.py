"""Built-in networks in compiled code, against a plain forward pass in float64."""

import os
import pickle
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import support  # noqa: F401 (registers the toy game)

import cardzoo
from cardzoo.agents.base import draw, games_of
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.networks.weights import SCALE, Header, Weights, input_scale
from cardzoo.envs.core.chance import MAX_KEY


def under_way(game, count=40, **options):
    batch, bot = cardzoo.make_batch(game, count, seed=0, **options), cardzoo.make_agent("random", seed=0)
    for _ in range(21):
        batch.step(bot.act_batch(batch))
    return batch


def random_weights(batch, trunk, scorer=(), activation="relu"):
    spec, rng, tensors = games_of(batch).spec, np.random.default_rng(0), {}
    trunk = (batch.observation_layout.size, *trunk)
    parts = {"trunk": trunk, "actions": (trunk[-1], batch.num_actions)}
    if scorer:
        features = batch.action_feature_layout.size
        parts = {"trunk": trunk, "context": (trunk[-1], scorer[0]), "scorer": (features, *scorer, 1)}
    for part, widths in parts.items():
        for index, (inputs, outputs) in enumerate(pairwise(widths)):
            tensors[f"{part}.{index}.weight"] = rng.normal(0, 2 / inputs**0.5, (outputs, inputs))
            tensors[f"{part}.{index}.bias"] = rng.normal(0.2, 0.2, outputs)
    if input_scale(spec) is not None:
        tensors[SCALE] = input_scale(spec)
    header = Header(spec.game.env_id, spec.options_dict(), activation, spec.observation)
    return Weights(header, {name: tensor.astype(np.float32) for name, tensor in tensors.items()})


def plain_policy(weights, batch):
    activate = np.tanh if weights.header.activation == "tanh" else lambda values: values.clip(min=0)
    values, legal = batch.observations.astype(float) * weights.tensors.get(SCALE, 1), batch.action_masks > 0
    for weight, bias in weights.layers("trunk"):
        values = activate(values @ weight.T + bias)
    ((weight, bias),) = weights.layers("context") or weights.layers("actions")
    values, logits = values @ weight.T + bias, np.full(legal.shape, -np.inf)
    if weights.layers("scorer"):
        (weight, bias), *others = weights.layers("scorer")
        values = (
            values.repeat(legal.sum(axis=1), axis=0) + batch.action_features().astype(float) @ weight.T + bias
        )
        for weight, bias in others:
            values = activate(values) @ weight.T + bias
    logits[legal] = values[:, 0] if weights.layers("scorer") else values[legal]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize(
    ("game", "trunk", "scorer"),
    [
        ("six", (200, 80), (97, 33)),
        ("six", (17, 64), (1,)),
        ("six", (1, 300, 48), (32, 1, 5)),
        ("six", (), (96,)),
        ("highest_card", (130, 7), ()),
    ],
)
def test_any_shape_gives_the_plain_policy_and_plays_its_likeliest_move(game, trunk, scorer, activation):
    batch = under_way(game)
    weights = random_weights(batch, trunk, scorer, activation)
    agent, expected = NetworkAgent("net", weights), plain_policy(weights, batch)
    assert agent.probabilities(batch) == pytest.approx(expected, abs=1e-12)
    likeliest = expected >= expected.max(axis=1, keepdims=True) * (1 - 1e-11)
    assert agent.act_batch(batch).tolist() == likeliest.argmax(axis=1).tolist()


def test_a_sampled_move_is_drawn_by_the_policy():
    batch = under_way("six", 300)
    agent, games = NetworkAgent("net", random_weights(batch, (32,), (32,))), games_of(batch)
    noise = games.bots_noise(games.rows)
    drawn = agent.sample(games, games.rows, noise)
    assert drawn.tolist() == draw(agent.probabilities(batch), noise / MAX_KEY).tolist()
    assert (drawn != agent.act_batch(batch)).mean() > 0.2


@pytest.mark.parametrize(("lead", "place"), [(1e-9, -1), (0, 0)])
def test_a_lead_that_float32_loses_decides_and_a_tie_goes_to_the_first_action(lead, place):
    batch = under_way("highest_card")
    weights = random_weights(batch, (1,))
    tensors = weights.tensors
    tensors["trunk.0.weight"][:], tensors["trunk.0.bias"][:], tensors["actions.0.bias"][:] = 0, 1, 1
    tensors["actions.0.weight"][:, 0] = lead * np.arange(batch.num_actions)
    expected = [mask.nonzero()[0][place] for mask in batch.action_masks]
    assert NetworkAgent("net", weights).act_batch(batch).tolist() == expected
    assert batch.action_masks.sum(axis=1).max() > 1


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("trunk.0.weight", lambda tensor: tensor[:, 1:], "net is damaged: its layers do not fit"),
        ("context.0.weight", lambda tensor: tensor[1:], "net is damaged"),
        ("scorer.0.weight", lambda tensor: tensor.ravel(), "net is damaged"),
        ("scorer.1.bias", lambda tensor: tensor[0], "net is damaged"),
        ("trunk.0.weight", lambda tensor: tensor * np.nan, "net has diverged"),
        ("scorer.0.weight", lambda tensor: np.full_like(tensor, 3e38), "has diverged"),
    ],
)
def test_a_network_that_cannot_play_is_refused(name, damage, message):
    batch = under_way("six")
    weights = random_weights(batch, (16,), (16,))
    weights.tensors[name] = damage(weights.tensors[name])
    with pytest.raises(cardzoo.CardzooError, match=message):
        NetworkAgent("net", weights).act_batch(batch)


def test_threads_share_no_work():
    alone, split = (under_way("six", 2000, threads=threads).simulator() for threads in (1, 2))
    assert alone.play_out("expert").tolist() == split.play_out("expert").tolist()


@pytest.mark.slow
def test_a_network_that_has_played_plays_alike_uncompiled_in_another_process():
    batch = under_way("six", 8)
    agent = NetworkAgent("net", random_weights(batch, (100, 20), (20, 16)))
    expected = agent.act_batch(batch).tolist()
    code = "import pickle, sys; net, games = pickle.load(sys.stdin.buffer); print(*net.act_batch(games))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code],
        input=pickle.dumps((agent, batch)),
        cwd=Path(__file__).parents[1],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    assert list(map(int, printed.split())) == expected
