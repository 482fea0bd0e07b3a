"""The beliefs with which `expert+search` picks its worlds."""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import legal, over, started

import cardzoo
from cardzoo.agents.networks.weights import Weights
from cardzoo.agents.search.belief import Belief, traces
from cardzoo.agents.search.rollouts import Budget, RolloutSearch

ROOT = Path(__file__).parents[2]
BELIEFS = sorted((ROOT / "agents" / "networks" / "experts" / "beliefs" / "v1").iterdir())
every_belief = pytest.mark.parametrize("file", BELIEFS, ids=lambda file: file.stem)


class Guessing(cardzoo.Policy):
    """Keeps the hidden numbers of the worlds that a search would play out."""

    history = 52

    def __init__(self, search):
        self.search = search

    def decide(self, turn):
        decisions = np.arange(len(turn.observations))
        self.states = self.search.sample(turn, 8, decisions).state().reshape(len(decisions), 8, -1)
        return turn.action_masks.argmax(axis=1)


@every_belief
@pytest.mark.slow
def test_its_worlds_are_nearer_to_the_truth_than_those_of_chance(file):
    expert = cardzoo.make_agent("expert-v1")
    batch = cardzoo.make_batch(file.stem, 200, seed=0, history=52)
    for _ in range(24):
        batch.step(expert.act_batch(batch))
    belief = Belief(file, seats=len(started(file.stem).possible_agents))
    hidden = slice(start := batch.observation_layout.size, start + len(belief.layers[-1][1]))
    truth = batch.simulator().state()[
        batch.action_masks.sum(axis=1) > 1
    ]  # a forced move is not put to a policy
    distances = []
    for search in (RolloutSearch(expert, Budget(), belief), RolloutSearch(expert, Budget())):
        cardzoo.make_agent(guessing := Guessing(search), seed=0).act_batch(batch)
        distances.append(np.abs(guessing.states - truth[:, None])[..., hidden].mean())
    assert distances[0] < 0.985 * distances[1]


def test_a_trace_says_who_played_what_how_lately_and_whether_out_of_order():
    history = np.array([[[-1, -1], [0, 2], [1, 0], [1, 2]]], np.int16)
    expected = np.zeros((2, 3, 3))
    expected[0, 2], expected[1, 0], expected[1, 2] = (1, 0.81, 0), (1, 0.9, 0), (1, 1, 1)
    assert traces(history, seats=2, actions=3)[0] == pytest.approx(expected.ravel())


@every_belief
@pytest.mark.parametrize("history", [0, 5])
def test_a_batch_with_too_little_history_is_played_with_a_warning(file, history):
    batch = cardzoo.make_batch(file.stem, 2, seed=0, history=history)
    with pytest.warns(UserWarning, match="give history=52 to the batch"):
        batch.step(cardzoo.make_agent("expert+search:2").act_batch(batch))


@pytest.mark.filterwarnings("error:.*history", "ignore:expert-v2 was not trained")
@over([("six", {}), ("la_malilla", {"players": 3}), ("la_malilla", {"must_trump": True})])
def test_elsewhere_there_is_no_belief_and_the_history_changes_nothing(game, options):
    batches = [cardzoo.make_batch(game, 4, seed=0, history=rows, **options) for rows in (0, 52)]
    for _ in range(8):
        actions = [cardzoo.make_agent("expert+search:4", seed=0).act_batch(batch) for batch in batches]
        assert actions[0].tolist() == actions[1].tolist()
        for batch in batches:
            batch.step(actions[0])


@every_belief
def test_an_env_and_an_evaluation_keep_enough_history_by_themselves(file):
    with warnings.catch_warnings(action="error"):
        env = started(file.stem)
        assert cardzoo.make_agent("expert+search:2").act(env) in legal(env)
        assert cardzoo.evaluate(file.stem, ["expert+search:1", "random"], 2).results


@every_belief
@pytest.mark.slow
def test_the_script_trains_one_like_each_that_ships_and_overwrites_nothing(file, tmp_path):
    made = tmp_path / file.name
    command = [sys.executable, ROOT / "scripts" / "train_belief.py", file.stem, made, "--decisions=100"]
    subprocess.run(command, check=True)
    shapes = [
        {name: each.shape for name, each in Weights.read(path).tensors.items()} for path in (made, file)
    ]
    assert shapes[0] == shapes[1]
    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode != 0
    assert "exists already" in again.stderr
