"""Models with a memory, in a game that cannot be won without one."""

from pathlib import Path

import pytest
from tiny_runs import stopped_early, train, weights

import cardzoo

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "gru_net.py"
GRU, RECALL = f"{EXAMPLE}:GruNet", "recall_game:game"
SIZES = {"num_envs": 64, "rollout_steps": 12, "minibatches": 4, "steps": 15_000, "learning_rate": 5e-3}


class Remembering(cardzoo.Policy):
    memory = 1

    def decide(self, turn):
        turn.memory[:, 0] += turn.observations[:, :3] @ [0, 1, 2]
        return (turn.memory[:, 0] * turn.observations[:, 3]).astype(int)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def margin(agent):
    """Over `random`, which is right a third of the time."""
    return cardzoo.evaluate(RECALL, [agent, "random"], 300).results[0].points


@pytest.mark.parametrize(
    "settings",
    [{"algo": "selfplay"}, {"algo": "best-response"}, {"algo": "imitate", "teacher": Remembering()}],
)
def test_a_gru_learns_to_win(settings):
    train("run", RECALL, model=GRU, **SIZES | settings)
    assert margin("torch:run") > 0.6 and margin("sample:torch:run") > 0.5


def test_an_mlp_does_not():
    assert abs(margin(train("run", RECALL, **SIZES))) < 0.1


def test_it_resumes_exactly_among_past_selves_and_plays_wherever_a_torch_agent_does(monkeypatch):
    settings = {"model": GRU, "observation": "raw", "past_share": 0.5, "past_every": 1, "steps": 350}
    stopped_early(monkeypatch, "cut", **settings)
    assert weights(train("cut", resume=True, **settings)) == weights(train("whole", **settings))

    agent, batch = cardzoo.make_agent("torch:cut"), cardzoo.make_batch("six", 4, seed=0)
    first = agent.probabilities(batch)
    assert (agent.probabilities(batch) == first).all()
    agent.act_batch(batch)
    assert (agent.probabilities(batch) != first).any()
    assert train("against", algo="maskable-ppo", opponent="torch:cut", steps=1).steps
    with pytest.raises(cardzoo.CardzooError, match="needs its memory"):
        cardzoo.make_agent("torch:cut+search")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[:, 0], memory", "[:, 0]", r"and memory of shape \(23, 64\), not \(23, 9\) and \(23,\)"),
        ("[:, 0], memory", "[:, 0], memory / 0", "numbers in its memory that are NaN"),
        ("[:, 0], memory", "[:, 0], memory + inputs.state[:, -64:]", r"depend on inputs\.state"),
    ],
)
def test_a_faulty_memory_is_refused(old, new, message):
    Path("net.py").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(cardzoo.CardzooError, match=message) as failure:
        train("run", model="net.py:GruNet")
    if isinstance(failure.value, cardzoo.BotError):
        failure.value.path.unlink()
    assert not Path("run").exists()
