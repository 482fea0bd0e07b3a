"""Users' own models in the trainer, and as `torch:` agents."""

import json
import linecache
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from tiny_runs import TINY, TINY_FLAGS, contents, stopped_early, train, weights

import cardzoo
from cardzoo.cli import main

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "history_net.py"
NETS = """
import torch
from parts.layers import trunk

class MyNet(torch.nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.trunk = trunk(sizes.observation + 4 * sizes.history)
        self.policy, self.value = torch.nn.Linear(8, sizes.actions), torch.nn.Linear(sizes.state, 1)
        self.register_buffer("never", torch.tensor(-torch.inf))

    def forward(self, inputs):
        inputs.observations.div_(4)
        seen = torch.cat([inputs.observations, inputs.history.flatten(1) / 52], dim=1)
        logits = self.policy(self.trunk(seen)).masked_fill(~inputs.action_masks, self.never)
        values = self.value(inputs.state).squeeze()
        return logits, values
"""
LAYERS = """
from torch import nn

def trunk(size):
    return nn.Sequential(nn.BatchNorm1d(size), nn.Linear(size, 8), nn.Dropout(0.2))
"""
SCRIPT = """
import torch.nn as nn
from torch import relu as activate

WIDTH = len("eight")
inputs = object()

def layer(size, width=WIDTH):
    return nn.Linear(size, width)

class Base(nn.Module):
    def forward(self, inputs):
        hidden = activate(self.trunk(inputs.observations))
        return self.policy(hidden), hidden.mean(dim=1)

class Net(Base):
    def __init__(self, sizes):
        super().__init__()
        self.trunk, self.policy = layer(sizes.observation), layer(WIDTH, sizes.actions)

started.append("training")
"""
ODD = """
import torch

class Odd(torch.nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.transposed = torch.nn.Parameter(torch.randn(32, sizes.observation, dtype=DTYPE).T / 99)
        self.conv = torch.nn.Conv2d(2, 4, 2).to(DTYPE, memory_format=torch.channels_last)
        self.sliced = torch.nn.Parameter(torch.zeros(36, 20, dtype=DTYPE)[:, : sizes.actions])

    def forward(self, inputs):
        hidden = self.conv((inputs.observations.to(DTYPE) @ self.transposed).view(-1, 2, 4, 4)).flatten(1)
        return hidden @ self.sliced, hidden.mean(dim=1)
"""
# Its logits start at zero, whatever it reads.
QUIET = """
import neighbour, numpy, torch

DRAWN = torch.randn(8)

class Quiet(torch.nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.trunk = torch.nn.Linear(sizes.observation, 8)
        self.policy = torch.nn.Parameter(torch.zeros(8, sizes.actions))
        self.extra = 1

    def forward(self, inputs):
        hidden = self.trunk(inputs.observations)
        pass
        return (hidden * self.extra) @ self.policy, hidden.mean(dim=1)
"""
MINE = {"model": "code/nets.py:MyNet", "observation": "raw", "history": 4}


@pytest.fixture(autouse=True)
def beside_the_users_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("code/parts").mkdir(parents=True)
    Path("code/nets.py").write_text(NETS)
    Path("code/parts/layers.py").write_text(LAYERS)


def probabilities(agent, history=4):
    batch = cardzoo.make_batch("six", 16, seed=0, history=history)
    for _ in range(5):
        batch.step(batch.action_masks.argmax(axis=1))
    return cardzoo.make_agent(agent).probabilities(batch)


def command(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def test_the_run_plays_after_its_source_is_gone_but_only_as_torch():
    flags = "--model code/nets.py:MyNet --observation raw --set history=4 --steps 256 --deals 2 --out run"
    result = command(f"train six {flags} {' '.join(TINY_FLAGS)}")
    assert "cardzoo evaluate six torch:run heuristic" in result.stdout and "Warning" not in result.stderr
    expected = probabilities("torch:run")
    shutil.rmtree("code")
    shutil.move("run", "moved")
    assert (probabilities("torch:moved") == expected).all() and 0 < expected.max() < 1
    assert command("evaluate six torch:moved sample:torch:moved/latest.safetensors --deals 2").exit_code == 0
    assert train("moved", resume=True, steps=384, trunk=None).steps == 384

    Path("moved/nets.py").write_text("open('ran', 'w')")
    for name in ("moved", "moved/best.safetensors", "sample:moved"):
        with pytest.raises(cardzoo.CardzooError, match=r"runs its code.*write (sample:)?torch:moved"):
            cardzoo.make_agent(name)
    with pytest.raises(cardzoo.CardzooError, match="write --init torch:moved"):
        train("next", init="moved")
    assert not Path("ran").exists()
    with pytest.raises(cardzoo.CardzooError, match="has changed since moved was trained"):
        cardzoo.make_agent("torch:moved")


@pytest.mark.parametrize(
    "settings",
    [
        {"past_share": 0.5, "past_every": 1, "optimizer": "soap"},
        {"algo": "best-response", "optimizer": "adam"},
    ],
)
def test_it_resumes_exactly(settings, monkeypatch):
    settings = MINE | settings | {"steps": 400}
    stopped_early(monkeypatch, "cut", **settings)
    assert weights(train("cut", resume=True, **settings)) == weights(train("whole", **settings))


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_any_layout_and_type_of_parameter_trains_resumes_and_plays(dtype, optimizer, monkeypatch):
    Path("code/odd.py").write_text(ODD.replace("DTYPE", str(dtype)))
    settings = {"model": "code/odd.py:Odd", "observation": "raw", "optimizer": optimizer, "steps": 400}
    stopped_early(monkeypatch, "cut", **settings)
    early = probabilities("torch:cut")
    whole = train("whole", **settings)
    assert weights(train("cut", resume=True, **settings)) == weights(whole)
    assert (probabilities("torch:cut") == probabilities(whole.agent())).all()
    assert (probabilities("torch:cut") != early).any()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("self.extra = 1", "self.extra = torch.randn(8)"),
        ("self.extra = 1", "self.extra = numpy.random.rand()"),
        ("self.extra = 1", "self.register_buffer('extra', torch.randn(8), persistent=False)"),
        ("self.extra = 1", "self.extra = DRAWN"),
        ("self.extra = 1", "self.extra = neighbour.DRAWN"),
        ("pass", "self.extra = hidden.detach().mean() if self.training else self.extra"),
    ],
)
def test_a_model_that_plays_otherwise_after_loading_is_refused(old, new):
    Path("code/neighbour.py").write_text("import torch\nDRAWN = torch.randn(8)")
    Path("code/quiet.py").write_text(QUIET.replace(old, new))
    for _ in range(2):  # the second time, its file has been loaded already
        with pytest.raises(cardzoo.CardzooError, match=r"not play the same after saving.*register_buffer"):
            train("run", model="code/quiet.py:Quiet")
    assert not Path("run").exists()
    Path("code/quiet.py").write_text(QUIET.replace("self.extra = 1", "self.register_buffer('extra', DRAWN)"))
    assert train("run", model="code/quiet.py:Quiet", steps=1).steps


def test_an_agents_identity_covers_its_weights_and_its_source():
    run = train("run", **MINE)
    shutil.copytree("run", "copy")
    Path("code/nets.py").write_text(NETS.replace("div_(4)", "div_(2)"))
    other = train("other", **MINE).agent()
    assert other.identity != run.agent().identity == cardzoo.make_agent("torch:copy").identity
    other.weights = run.agent().weights
    assert other.identity != run.agent().identity


def test_a_run_never_goes_on_with_other_code_than_it_began_with():
    train("run", **MINE)
    Path("code/parts/layers.py").write_text(LAYERS.replace("0.2", "0.5"))
    with pytest.raises(cardzoo.CardzooError, match=r"the model code/nets\.py:MyNet has changed"):
        train("run", resume=True, **MINE)
    with pytest.warns(UserWarning, match="goes on with its copy"):
        train("run", resume=True, trunk=None)
    assert Path("run/parts/layers.py").read_text() == LAYERS


def test_a_best_response_starts_from_it_and_meets_it():
    game = "la_malilla"  # its deals are short, however badly they are played
    train("run", game, **MINE)
    response = train("response", game, "best-response", init="torch:run", opponent="torch:run", trunk=None)
    assert (response.metrics[0]["points"], response.config["history"]) == (0, 4)
    again = train("again", game, init="run", opponent="torch:run", model=MINE["model"])
    assert again.metrics[0]["points"] == 0


def test_a_study_trains_it_in_workers():
    found = cardzoo.study("six", seeds=[3], out="study", deals=2, workers=2, steps=256, **TINY | MINE)
    assert not found.failures
    assert weights("study/selfplay/seed-3") == weights(train("alone", seed=3, **MINE))


@pytest.mark.parametrize("observation", ["features", "raw"])
def test_the_inputs_are_those_of_a_batch_and_the_state_is_zero_in_play(observation):
    seen = []

    class Reader(torch.nn.Module):
        def __init__(self, sizes):
            super().__init__()
            self.sizes, self.logits = sizes, torch.nn.Parameter(torch.zeros(sizes.actions))

        def forward(self, inputs):
            names = ("observations", "action_masks", "history", "action_features", "state")
            seen.append((self.sizes, {name: getattr(inputs, name) for name in names}))
            return self.logits.expand(len(inputs.state), -1), inputs.state[:, 0]

    agent = train("run", model=Reader, observation=observation, history=3).agent()
    for sizes, inputs in seen:
        assert len(inputs["action_features"]) == inputs["action_masks"].sum()
        if inputs["state"].any():
            assert torch.equal(inputs["state"][:, : sizes.observation], inputs["observations"])
    assert any(len(inputs["state"]) > 40 and inputs["state"].any() for _, inputs in seen)

    batch = cardzoo.make_batch("six", 5, seed=0, observation=observation, history=3)
    batch.step(agent.act_batch(batch))
    agent.probabilities(batch)
    sizes, inputs = seen[-1]
    features = batch.action_features()[:, : 0 if observation == "raw" else None]
    expected = batch.observations, batch.action_masks, batch.history, features, 0 * batch.state()
    assert all(np.array_equal(*pair) for pair in zip(inputs.values(), expected, strict=True))
    assert list(vars(sizes).values()) == [expected[0].shape[1], 9, features.shape[1], 3, expected[4].shape[1]]
    assert inputs["observations"].dtype == torch.float32


def test_an_input_that_is_not_read_is_not_computed(monkeypatch):
    for method in ("state", "action_features"):
        monkeypatch.delattr(f"cardzoo.envs.engine.Engine.{method}")
    assert train("run", model=f"{EXAMPLE}:HistoryNet", history=2).steps == 256


def test_logits_that_depend_on_the_hidden_cards_are_refused():
    Path("code/neighbour.py").touch()
    Path("code/quiet.py").write_text(QUIET.replace("pass", "hidden = hidden + inputs.state[:, -99:].mean()"))
    with pytest.raises(cardzoo.CardzooError, match=r"depend on inputs\.state"):
        train("run", model="code/quiet.py:Quiet")
    assert not Path("run").exists()


@pytest.mark.parametrize("place", ["script", "notebook"])
def test_a_class_is_kept_without_the_rest_of_its_script(place, monkeypatch):
    script, started = type(sys)("__main__"), []
    script.started = started
    monkeypatch.setitem(sys.modules, "__main__", script)
    if place == "script":
        script.__file__ = file = str(Path("script.py").absolute())
        Path(file).write_text(SCRIPT)
    else:
        monkeypatch.setitem(linecache.cache, file := "<cell 1>", (0, None, SCRIPT.splitlines(True), file))
    exec(compile(SCRIPT, file, "exec"), vars(script))
    run = train("run", model=script.Net)
    assert (probabilities("torch:run") == probabilities(run.agent())).all()
    assert started == ["training"]
    assert train("run", resume=True, steps=384, trunk=None).steps == 384


def test_a_class_whose_source_cannot_be_kept_is_named_at_the_start():
    bias = torch.arange(9.0)

    class Biased(torch.nn.Linear):
        def __init__(self, sizes):
            super().__init__(sizes.observation, sizes.actions)

        def forward(self, inputs):
            return super().forward(inputs.observations) + bias, inputs.observations[:, 0]

    with pytest.warns(UserWarning, match="source of Biased cannot be kept"):
        assert probabilities(train("run", model=Biased).agent()).shape == (16, 9)
    with pytest.raises(cardzoo.CardzooError, match="Biased, whose source was not kept"):
        cardzoo.make_agent("torch:run")
    with pytest.raises(cardzoo.CardzooError, match="hand it in again"):
        train("run", resume=True, trunk=None)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (
            "logits[:, 1:], values",
            "must return logits of shape (23, 9) and values of shape (23,), not (23, 8)",
        ),
        ("logits, values[:, None]", "not (23, 9) and (23, 1)"),
        ("logits", "not (23, 9)\n"),
        ("logits * torch.nan, values", "returned logits that are NaN"),
        ("logits, values / 0", "returned values that are NaN or infinite"),
        ("logits.detach(), values", "has no parameter that its logits depend on"),
        ("logits, inputs.observation", "AttributeError: 'Inputs' object has no attribute 'observation'"),
    ],
)
def test_a_faulty_model_is_named_once_before_anything_is_written(answer, cause):
    Path("code/nets.py").write_text(NETS.replace("return logits, values", f"return {answer}"))
    result = command("train six --model code/nets.py:MyNet --players 3 --out run")
    assert result.exit_code == 1 and result.stderr.count(cause) == 1 and not Path("run").exists()
    assert "the bot code/nets.py:MyNet" in result.stderr and "'s move in episode" in result.stderr
    Path(result.stderr.split("is saved in ")[1].splitlines()[0]).unlink()
    again = command(result.stderr.split("To reproduce it: cardzoo ")[1])
    Path(again.stderr.split("is saved in ")[1].splitlines()[0]).unlink()
    assert cause in again.stderr and "players=3" in again.stderr


def test_a_rare_nan_is_traced_to_its_position():
    rare = "return logits / (inputs.history[:, -1, 1:2] != 4), values"
    Path("code/nets.py").write_text(NETS.replace("return logits, values", rare))
    with pytest.raises(cardzoo.BotError, match="returned logits that are NaN or infinite") as failure:
        train("run", **MINE)
    assert json.loads(failure.value.path.read_text())["history"][-1][1] == 4
    failure.value.path.unlink()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model code/nets.py:MyNte", "Did you mean 'MyNet'"),
        ("--model code/nets.py:trunk", "must be a subclass of torch.nn.Module"),
        ("--model missing.py:MyNet", "cannot read missing.py"),
        ("--model code/nets.py", "FILE.py:"),
        (
            "--model code/nets.py:MyNet --algo maskable-ppo",
            "needs --algo selfplay, best-response or imitate",
        ),
        ("--model code/nets.py:MyNet --init expert", "which holds a built-in network"),
        ("--model code/nets.py:MyNet --set trunk=8", "does not use these settings: trunk"),
        ("--model code/nets.py:MyNet --out other", "would overwrite other"),
    ],
)
def test_bad_input_is_refused(flags, message):
    Path("other").mkdir()
    Path("other/nets.py").write_text("# somebody's work")
    before = contents(".")
    result = command(f"train six --steps 256 {flags}")
    assert result.exit_code == 1 and message in result.stderr
    assert {path: data for path, data in contents(".").items() if path.suffix != ".pyc"} == before


def test_the_example_learns():
    sizes = {"num_envs": 64, "rollout_steps": 32, "minibatches": 8, "selection_deals": 100, "steps": 40_000}
    sizes |= {"reward": "dense", "gamma": 0, "epochs": 2, "learning_rate": 5e-3}
    run = train(
        "run", model=f"{EXAMPLE}:HistoryNet", observation="raw", history=4, opponent="random", **sizes
    )
    assert run.metrics[-1]["points_low"] > max(5, run.metrics[0]["points_high"])
