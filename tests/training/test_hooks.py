"""Callbacks, pools, `init` from Python, `select` and imitation."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from tiny_runs import NARROW, TINY_FLAGS, contents, stopped_early, train, weights

import cardzoo
from cardzoo.cli import main

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Linear(torch.nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.policy, self.bias = torch.nn.Linear(sizes.observation, sizes.actions), torch.nn.Linear(1, 1)

    def forward(self, inputs):
        return self.policy(inputs.observations), self.bias(inputs.observations[:, :1])[:, 0]


class Counting(cardzoo.Policy):
    """Plays by how often it has moved in this episode, and notes that."""

    memory = 1

    def __init__(self, counts=None):
        self.counts = counts

    def decide(self, turn):
        turn.memory += 1
        if self.counts is not None:
            self.counts.update(turn.memory[:, 0].tolist())
        return (turn.action_masks.cumsum(axis=1) <= turn.memory % turn.action_masks.sum(axis=1)[:, None]).sum(
            axis=1
        )


def policy_of(agent):
    return agent.probabilities(cardzoo.make_batch("six", 8, seed=0))


def test_a_callback_sees_each_measurement_and_may_stop_or_fail_without_changing_the_run():
    seen, settings = [], {"model": Linear, "steps": 384, "evaluations": 3}

    def watch(status):
        seen.append((status.steps, status.metrics["points"], status.agent(), torch.rand(1)))

    whole = train("whole", callback=watch, **settings)
    assert [each[:2] for each in seen] == [(row["steps"], row["points"]) for row in whole.metrics]
    assert (policy_of(seen[-1][2]) == policy_of(cardzoo.make_agent("torch:whole/latest.safetensors"))).all()

    stopped = train("cut", callback=lambda status: np.int64(status.steps) < 128, **settings)
    assert stopped.steps == 128 and (policy_of(stopped.agent()) == policy_of(seen[1][2])).all()
    with pytest.raises(ZeroDivisionError) as failure:
        train("cut", resume=True, callback=lambda status: 1 / 0, **settings)
    assert failure.traceback[-1].name == "<lambda>"
    assert (policy_of(cardzoo.make_agent("torch:cut")) == policy_of(seen[2][2])).all()
    assert weights(train("cut", resume=True, **settings)) == weights(whole)


@pytest.mark.parametrize("algo", ["maskable-ppo", "selfplay"])
def test_kl_clip_fraction_and_explained_variance_are_logged(algo):
    still, wild = (train(str(rate), algo=algo, learning_rate=rate, epochs=4).metrics for rate in (1e-9, 0.1))
    assert abs(still["approx_kl"]) < 1e-6 < 1e-3 < wild["approx_kl"]
    assert still["clip_fraction"] == 0 < wild["clip_fraction"]
    assert 0 != still["explained_variance"] <= 1
    assert "approx_kl,clip_fraction,explained_variance" in Path("0.1/metrics.csv").read_text()


@pytest.mark.parametrize("algo", ["maskable-ppo", "selfplay"])
def test_a_pool_gives_each_episode_to_one_member_by_the_weights(algo):
    rare, common = Counter(), Counter()
    pool = {Counting(rare): 1, Counting(common): 3}
    sizes = {"num_envs": 600, "rollout_steps": 8, "steps": 1, "selection_deals": 2}
    train("run", algo=algo, opponent=pool, **sizes)
    assert common[1] > 150 and 0.17 < rare[1] / (rare[1] + common[1]) < 0.33
    assert rare[2] > 0.9 * rare[1]  # a member that was drawn anew for each move would seldom get a second


def test_a_pool_resumes_exactly_and_only_as_it_was(monkeypatch):
    settings = {"algo": "best-response", "steps": 300, "opponent": {Counting(): 1, "Greedy": 1}}
    stopped_early(monkeypatch, "cut", **settings)
    with pytest.raises(cardzoo.CardzooError, match="hand it in again"):
        train("cut", algo=None, resume=True)
    with pytest.raises(cardzoo.CardzooError, match="changed settings: opponent"):
        train("cut", resume=True, **settings | {"opponent": {Counting(): 2, "greedy": 1}})
    assert weights(train("cut", resume=True, **settings)) == weights(train("whole", **settings))


def test_the_command_takes_a_pool_and_its_config_repeats_it():
    flags = "--algo=selfplay --steps=100 --deals=2 --out=run --opponent=random" + " --opponent=greedy" * 2
    result = CliRunner().invoke(
        main, ["train", "six", *flags.split(), *TINY_FLAGS, NARROW], catch_exceptions=False
    )
    assert "against a pool of greedy-v0 (2), random-v0 (1)" in result.stdout
    again = cardzoo.train("six", config="run/config.toml", out="again", progress=False)
    assert again.config["opponent_share"] == 0.5 and weights(again) == weights("run")


def test_init_takes_a_module_or_a_state_dict():
    from types import SimpleNamespace

    batch = cardzoo.make_batch("six", 8, seed=0)
    module = Linear(SimpleNamespace(observation=batch.observations.shape[1], actions=batch.num_actions))
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    logits = module.policy(torch.tensor(batch.observations)).masked_fill(
        torch.tensor(batch.action_masks == 0), -1e9
    )
    for out, start in (("a", {"init": module}), ("b", {"init": before, "model": Linear})):
        first = []
        train(out, algo=None, trunk=None, steps=1, callback=first.append, **start)
        assert policy_of(first[0].agent()) == pytest.approx(logits.softmax(dim=1).detach().numpy(), abs=1e-6)
    assert all(torch.equal(tensor, before[name]) for name, tensor in module.state_dict().items())
    assert train("a", resume=True, trunk=None).steps == 256

    with pytest.raises(cardzoo.CardzooError, match=r"their policy\.bias is \(3,\), and this run's is \(9,\)"):
        train("c", model=Linear, init=before | {"policy.bias": torch.zeros(3), "bias.bias": torch.zeros(3)})
    with pytest.raises(cardzoo.CardzooError, match="hand it in again from Python, as init="):
        cardzoo.train("six", config="a/config.toml", model=Linear, out="c")
    assert not Path("c").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"opponent": {}}, "a pool takes 1 to"),
        ({"opponent": {"greedy": -1}}, "an opponent's weight must be a number above 0"),
        ({"config": {"opponent": {"greedy": 1, "Greedy": 1}}}, "names an agent twice"),
        ({"init": {"epoch": 3}}, "its 'epoch' is none"),
        ({"init": 3}, "init must be a run"),
        ({"callback": "stop"}, "callback must be a function"),
        ({"select": "first"}, "Choose from: best, last"),
        ({"teacher": "greedy"}, "'teacher': it needs --algo imitate"),
        ({"algo": "imitate", "entropy": 0.1}, "unknown imitate setting 'entropy'"),
        ({"algo": "imitate", "teacher": FIXTURES / "runs/raw", "players": 3}, "players=2, not for players=3"),
        ({"algo": "imitate", "game": "cardzoo_kuhn:game"}, "cannot play .*Name another teacher"),
        ({"grid": 32}, "does not use these settings: grid"),
        ({"grid": 32, "observation": "raw", "game": "cardzoo_kuhn:game"}, "kuhn declares no grid"),
    ],
)
def test_bad_input_is_refused_before_training(arguments, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        train("run", **arguments)
    assert not Path("run").exists()


def test_a_torch_file_as_init_is_known_by_its_contents_and_not_by_its_name():
    torch.save({}, "net.bin")
    with pytest.raises(cardzoo.CardzooError, match=r"give init=torch\.load"):
        train("run", init="net.bin")
    assert train("run", init=train("first.pt"), steps=1).steps


@pytest.mark.parametrize("choose", [np.nanargmax, np.nanargmin])
def test_imitation_learns_its_teachers_moves_and_self_play_goes_on_from_it(choose):
    def teacher(observations, action_masks):
        """Its highest legal action, or its lowest."""
        return choose(np.where(action_masks, np.arange(9), np.nan), axis=1)

    sizes = {"num_envs": 32, "minibatches": 8, "steps": 6000, "optimizer": "adam", "learning_rate": 0.02}
    run = train("run", algo=None, teacher=teacher, observation="raw", grid=0, select="last", **sizes)
    batch = cardzoo.make_batch("six", 32, seed=0)
    for _ in range(20):
        actions = run.agent().act_batch(batch)
        assert np.mean(actions == teacher(None, batch.action_masks)) > 0.9
        batch.step(actions)
    assert train("on", init=run, trunk=None, steps=1).metrics[0]["points"] == run.metrics["points"]
    with pytest.raises(cardzoo.CardzooError, match=r"teacher was 'teacher \(a Python function"):
        cardzoo.train("six", out="run", resume=True, teacher="heuristic")


def test_a_search_teaches_and_so_does_a_policy_that_remembers(monkeypatch):
    assert train("search", algo="imitate", teacher="greedy+search:2", steps=1).metrics["policy_loss"] > 0
    settings = {"algo": "imitate", "teacher": Counting(), "model": Linear, "steps": 400}
    stopped_early(monkeypatch, "cut", **settings)
    assert weights(train("cut", resume=True, **settings)) == weights(train("whole", **settings))


@pytest.mark.parametrize("algo", ["maskable-ppo", "selfplay"])
def test_a_game_without_heuristics_trains_and_resumes_by_its_address(algo):
    command = ["train", "cardzoo_kuhn:game", "--out=run", "--deals=2"]
    for flags in ([f"--algo={algo}", "--steps=100", *TINY_FLAGS], ["--resume", "--steps=200"]):
        result = CliRunner().invoke(main, command + flags, catch_exceptions=False)
        assert "cardzoo evaluate cardzoo_kuhn:game run random" in result.stdout


def test_a_run_against_the_first_search_goes_on_against_its_successor():
    from cardzoo.training.runs.folder import RunFolder

    folder = RunFolder(Path(shutil.copytree(FIXTURES / "runs/selfplay", "run")))
    arrays, data = folder.read_checkpoint()
    config = folder.path / "config.toml"
    config.write_text(config.read_text().replace(data["config"]["opponent"], "search-v0:2"))
    data["config"]["opponent"] = "search-v0:2"
    folder.write_checkpoint(arrays, data)
    with pytest.warns(UserWarning, match=r"no search-v0:2 any more"):
        run = cardzoo.train("six", out="run", resume=True, steps=64, progress=False)
    assert (run.steps, run.config["opponent"]) == (64, "heuristic-v0+search-v1:2")


def test_a_finished_run_refuses_a_budget_that_it_has_spent(tmp_path):
    before = contents(train(tmp_path / "run"))
    with pytest.raises(cardzoo.CardzooError, match="already trained for 256 steps"):
        train(tmp_path / "run", resume=True, steps=100)
    assert contents(tmp_path / "run") == before
