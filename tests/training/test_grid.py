"""The network that shares its weights across ranks, and across suits or piles."""

import re
from dataclasses import replace

import numpy as np
import pytest
from tiny_runs import stopped_early, train, weights

import cardzoo
from cardzoo.agents.networks.grid import GridAgent, grid_of
from cardzoo.envs.core.cards import RANK_NAMES, RANKS
from cardzoo.registry import find_game

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow

GRID = {"algo": "imitate", "observation": "raw", "teacher": "heuristic", "learning_rate": 0.03}
GRID |= {"selection_deals": 2, "select": "last", "evaluations": 1}


def under_way(game, count=12):
    batch, bot = (
        cardzoo.make_batch(game, count, seed=0, observation="raw"),
        cardzoo.make_agent("heuristic", 0),
    )
    for _ in range(21):
        batch.step(bot.act_batch(batch))
    return batch


def test_each_action_lies_at_the_rank_and_the_pile_that_it_names():
    game = find_game("spite_and_malice")
    grid, actions = grid_of(game), game.rules.NUM_ACTIONS
    seen = grid.see(np.zeros((1, game.layout("raw").size), np.int8), np.ones((1, actions), np.int8))
    for action, (rank, group) in enumerate(seen.units.reshape(-1, 2)):
        name, blank = game.rules.action_name(action), RANKS + grid.groups
        assert [each for each in range(RANKS) if RANK_NAMES[each] in name.split()] == [rank] * int(
            rank < blank
        )
        assert re.findall(r"side pile (\d)", name) == [str(group - RANKS)] * int(group < blank)


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_it_plays_by_its_folders_name_as_it_was_trained_in_a_batch_of_any_size(game, tmp_path):
    from cardzoo.training.runs.config import resolve_config
    from cardzoo.training.runs.run import make_learner

    train(tmp_path, game, **GRID)
    agent, batch = cardzoo.make_agent(str(tmp_path)), under_way(game)
    learner = make_learner(resolve_config(find_game(game), None, tmp_path / "config.toml", {}), agent)
    learner.set_weights(agent.weights)
    learner.batch, learner.games = batch, batch._games
    expected = learner.network(learner.observe(np.arange(12))).logits.softmax(dim=0).T.detach().numpy()
    found = agent.probabilities(batch)
    assert isinstance(agent, GridAgent) and found[batch.action_masks > 0] == pytest.approx(
        expected[expected > 0], abs=1e-5
    )
    assert (agent.probabilities(batch.simulator()[3:4]) == found[3]).all()


def test_only_its_trunk_tells_one_suit_from_another(tmp_path):
    trained = train(tmp_path, "krambambuli", **GRID).agent().weights
    blind = replace(
        trained, tensors=trained.tensors | {"trunk.0.weight": 0 * trained.tensors["trunk.0.weight"]}
    )
    batch, grid = under_way("krambambuli"), grid_of(find_game("krambambuli"))
    next_suit = np.roll(np.arange(52), RANKS)
    columns, actions = np.arange(batch.observations.shape[1]), np.arange(batch.num_actions)
    for field in batch.observation_layout.fields:
        if "card" in field.axes:
            columns[field.start : field.stop] = (
                columns[field.start : field.stop].reshape(-1, 52)[:, next_suit].ravel()
            )
    actions[:156] = actions[:156].reshape(-1, 52)[:, next_suit].ravel()

    def scores(network, observations, masks):
        table = np.zeros(masks.shape)
        table[masks > 0] = GridAgent("", network)._scores(grid.see(observations, masks))
        return table

    for network, is_alike in ((blind, True), (trained, False)):
        turned = scores(network, batch.observations[:, columns], batch.action_masks[:, actions])
        straight = scores(network, batch.observations, batch.action_masks)[:, actions]
        assert np.allclose(turned, straight, atol=1e-5) == is_alike


def test_self_play_goes_on_from_it_and_resumes_exactly(tmp_path, monkeypatch):
    pupil = train(tmp_path / "pupil", "la_malilla", **GRID)
    settings = {"init": pupil, "critic_sees_all": True, "steps": 400, "selection_deals": 2}
    stopped_early(monkeypatch, tmp_path / "cut", "la_malilla", **settings)
    whole = train(tmp_path / "whole", "la_malilla", **settings)
    assert weights(train(tmp_path / "cut", "la_malilla", resume=True, **settings)) == weights(whole)
    assert (whole.config["grid"], whole.metrics[0]["points"]) == (32, pupil.metrics["points"])
    with pytest.raises(cardzoo.CardzooError, match=r"another network: their ranks\.0\.weight is \(32,"):
        train(tmp_path / "wider", "la_malilla", init=pupil, grid=64)
