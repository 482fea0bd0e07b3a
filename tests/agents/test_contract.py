"""Every kind of agent, under every prefix and suffix, does what its name says or says why it cannot."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import cardzoo

torch = pytest.importorskip("torch")
contrib = pytest.importorskip("sb3_contrib")
wrappers = pytest.importorskip("stable_baselines3.common.vec_env")

RUNS = Path(__file__).parents[1] / "fixtures" / "runs"
BOTS = """
import torch, cardzoo

def of_view(view, legal): return legal[-1]
def of_batch(observations, masks): return masks.argmax(axis=1)
def ask(prompt): return "Answer: " + prompt.partition("Your legal moves:\\n")[2].splitlines()[0]

class Scores(torch.nn.Module):
    def forward(self, observations, masks): return observations[:, :9]
scores = Scores()

class Even(cardzoo.Policy):
    def decide(self, turn): return turn.action_masks.argmax(axis=1)
    def probabilities(self, turn): return turn.action_masks / turn.action_masks.sum(axis=1, keepdims=True)

class Counting(Even):
    memory = 1
    def decide(self, turn):
        turn.memory += 1
        return super().decide(turn)
"""
# What each kind has: `chances` for more than one move, a `memory`, and what it is refused for.
KINDS = {
    "random": "chances",
    "heuristic": "",
    "expert": "chances",
    f"{RUNS}/raw": "chances",
    f"torch:{RUNS}/own-model": "chances",
    "bots.py:of_view": "",
    "bots.py:of_batch": "",
    "policy:bots.py:scores": "no-sample",
    "bots.py:Even": "chances",
    "bots.py:Counting": "chances memory no-sample no-search",
    "text:bots.py:ask": "no-sample no-search",
    "sb3:plain.zip": "chances",
    "sb3:lstm.zip": "chances memory no-search",
    "sb3:stacked.zip": "chances memory no-search",
    "sb3:values.zip": "no-sample",
}
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.replace(f"{RUNS}/", ""))


@pytest.fixture(scope="module", autouse=True)
def files(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("agents"))
        Path("bots.py").write_text(BOTS)
        env, small = cardzoo.make_sb3_env("six", 1), {"lstm_hidden_size": 8}
        contrib.MaskablePPO("MlpPolicy", env, seed=0).save("plain.zip")
        contrib.MaskablePPO("MlpPolicy", wrappers.VecFrameStack(env, 2), seed=0).save("stacked.zip")
        contrib.RecurrentPPO("MlpLstmPolicy", env, policy_kwargs=small, seed=0).save("lstm.zip")
        contrib.QRDQN("MlpPolicy", env, buffer_size=1, seed=0).save("values.zip")
        yield


def games(count=1):
    return cardzoo.make_batch("six", count, seed=0, history=64).simulator()


@every_kind
@pytest.mark.parametrize("form", ["{}", "sample:{}", "{}+search:2", "sample:{}+search:2"])
@pytest.mark.slow
def test_it_plays_and_its_versioned_name_makes_it_again(kind, form):
    name, sim = form.format(kind), games(2)
    if any(f"no-{word}" in KINDS[kind] for word in ("sample", "search") if word in form):
        with pytest.raises(cardzoo.CardzooError, match=r"cannot be drawn from|cannot play a search's"):
            cardzoo.make_agent(name).act_batch(sim)
        return
    sim.play_out("heuristic", turns=10)
    agent = cardzoo.make_agent(name, seed=0)
    twins = [pickle.loads(pickle.dumps(agent)), cardzoo.make_agent(agent.name, seed=0)]
    actions = agent.act_batch(sim[:])
    assert sim.action_masks[range(2), actions].all()
    for twin in twins:
        assert (twin.identity, twin.act_batch(sim[:]).tolist()) == (agent.identity, actions.tolist())
    assert (agent.identity == cardzoo.make_agent(kind).identity) == (form == "{}")


@pytest.mark.parametrize("kind", [kind for kind, has in KINDS.items() if "no-sample" not in has])
def test_sample_draws_by_the_agents_probabilities(kind):
    chances = cardzoo.make_agent(kind).probabilities(games())[0]
    drawn = cardzoo.make_agent(f"sample:{kind}", seed=0).act_batch(games()[[0] * 1000])
    assert np.bincount(drawn, minlength=9) / 1000 == pytest.approx(chances, abs=0.05)
    assert (len(set(drawn)) > 1) == ("chances" in KINDS[kind])


@pytest.mark.parametrize("kind", ["sb3:lstm.zip", "sb3:stacked.zip"])
def test_sample_keeps_the_memory(kind):
    sim, plain, sampling = games(), cardzoo.make_agent(kind), cardzoo.make_agent(f"sample:{kind}", seed=0)
    for _ in range(12):
        plain.act_batch(sim)
        sim.step(sampling.act_batch(sim))
    assert sampling.probabilities(sim) == pytest.approx(plain.probabilities(sim), abs=1e-9)
    assert plain.probabilities(sim) != pytest.approx(cardzoo.make_agent(kind).probabilities(sim), abs=1e-9)
