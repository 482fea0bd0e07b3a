"""A run among other programs, devices and people's edits."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from tiny_runs import NARROW, TINY, TINY_FLAGS, contents, train, weights

import cardzoo
from cardzoo.cli import main

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow

# It plays at random, since a bot that always takes the first action makes deals last to their cap.
BOT = "def first(view, legal_actions, rng):\n    return rng.permutation(legal_actions)[0]\n"
WANDERER = """
import os
os.chdir({0!r})

def first(view, legal_actions, rng):
    os.chdir({0!r})
    return rng.choice(legal_actions)
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("opponent", ["bot.py:first", "rival"])
def test_an_opponent_that_has_changed_is_refused(opponent):
    Path("bot.py").write_text(BOT)
    train("rival")
    train("run", opponent=opponent)
    study = {"out": "study", "deals": 2, "opponent": opponent, "algo": "selfplay", "steps": 128, **TINY}
    cardzoo.study("six", seeds=[0], **study)
    assert train("run", resume=True, steps=384).steps == 384

    Path("bot.py").write_text(BOT.replace("[0]", "[-1]"))
    shutil.copy(train("other", seed=1).path / "latest.safetensors", "rival/best.safetensors")
    before = contents("run"), contents("study")
    with pytest.raises(cardzoo.CardzooError, match=f"the opponent {opponent} has changed"):
        train("run", resume=True, steps=512)
    with pytest.raises(cardzoo.CardzooError, match=f"the opponent {opponent} has changed"):
        cardzoo.study("six", seeds=[0, 1], **study)
    assert (contents("run"), contents("study")) == before


def test_an_opponent_is_known_by_its_modules_and_its_state_too():
    class Counting:
        def __init__(self, place):
            self.place, self.calls = place, 0

        def __call__(self, view, legal_actions, rng):
            self.calls += 1
            return rng.permutation(legal_actions)[self.place]

    Path("bot.py").write_text("from places import PLACE\n" + BOT.replace("[0]", "[PLACE]"))
    Path("places.py").write_text("PLACE = 0")
    train("file", opponent="bot.py:first", steps=1)
    train("object", opponent=Counting(0), steps=1)
    assert train("object", opponent=Counting(0), resume=True).steps == 256
    Path("places.py").write_text("PLACE = -1")
    for out, opponent in (("file", "bot.py:first"), ("object", Counting(-1))):
        with pytest.raises(cardzoo.CardzooError, match=r"the opponent .* has changed"):
            train(out, opponent=opponent, resume=True, steps=512)


@pytest.mark.parametrize("algo", ["maskable-ppo", "selfplay"])
def test_a_run_that_diverges_says_so_and_keeps_sound_weights(algo, monkeypatch):
    monkeypatch.setattr("cardzoo.training.runs.loop.CHECKPOINT_SECONDS", 0)
    with pytest.raises(cardzoo.CardzooError, match=r"diverged.*last good checkpoint.*learning_rate"):
        train("run", algo=algo, learning_rate=30, trunk=[128, 128], steps=5000)
    kept = cardzoo.make_agent("run/latest.safetensors").weights.tensors
    assert max(abs(tensor).max() for tensor in kept.values()) < 10


def test_weights_without_a_checkpoint_are_never_overwritten():
    shutil.copytree(
        train("run").path, "shared", ignore=lambda _, names: {*names} - {"config.toml", "best.safetensors"}
    )
    before = contents("shared")
    with pytest.raises(cardzoo.CardzooError, match=r"cannot resume without.*--init"):
        train("shared", resume=True)
    assert contents("shared") == before


@pytest.mark.parametrize(
    ("flags", "file"), [([], "best.safetensors"), (["--seeds=0", "--plot=run/a.svg"], "a.svg")]
)
def test_a_bot_that_changes_the_working_folder_moves_nothing(flags, file, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "run").mkdir()
    Path("bot.py").write_text(WANDERER.format(str(tmp_path / "elsewhere")))
    Path("my.toml").write_text('algo = "selfplay"\nsteps = 128')
    command = ["train", "six", "--config=my.toml", "--opponent=bot.py:first", "--out=run", "--deals=2"]
    result = CliRunner().invoke(main, [*command, *flags, *TINY_FLAGS, NARROW], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert (tmp_path / "run" / file).exists() and not contents(tmp_path / "elsewhere")


def test_a_running_tensorboard_sees_new_measurements():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train("run")
    board = EventAccumulator("run/tensorboard").Reload()
    (file,) = Path("run/tensorboard").iterdir()
    with file.open("rb") as kept_open:
        kept_open.read()
        run = train("run", resume=True, steps=512)
        assert kept_open.read()
    assert [event.step for event in board.Reload().Scalars("points")] == [row["steps"] for row in run.metrics]


def keep_open(monkeypatch, name, tries):
    """As on Windows, the file cannot be replaced for so many tries."""
    replace, refusals = os.replace, iter(range(tries))

    def replace_unless_open(source, target):
        if Path(target).name == name and Path(target).exists() and next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_open)
    monkeypatch.setattr("cardzoo.support.files.SECONDS_BETWEEN_TRIES", (0, 0))
    monkeypatch.setattr("cardzoo.training.runs.loop.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("cardzoo.training.studies.runs.LEG_SECONDS", 0)


def test_metrics_that_are_open_in_a_spreadsheet_stop_nothing(monkeypatch):
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match=r"metrics\.csv: Access is denied"):
        keep_open(patch, "metrics.csv", 99)
        assert train("run").steps == 256
    train("run", resume=True)
    assert len(Path("run/metrics.csv").read_text().splitlines()) == 4


@pytest.mark.parametrize("name", ["best.safetensors", "resume.safetensors"])
def test_a_reader_of_a_runs_file_does_not_end_the_training(name, monkeypatch):
    expected = weights(train("alone"))
    keep_open(monkeypatch, name, 5)  # one whole save, and most of the last
    assert weights(train("run")) == expected


def test_weights_that_stay_open_to_the_end_lose_nothing_and_are_never_taken_for_the_last(monkeypatch):
    study = {
        "seeds": [0],
        "algo": "selfplay",
        "out": "study",
        "deals": 2,
        "steps": 384,
        "trunk": [16],
        **TINY,
    }
    with monkeypatch.context() as patch:
        keep_open(patch, "best.safetensors", 99)
        with pytest.raises(cardzoo.CardzooError, match="Close the program that has it open"):
            train("run", steps=384)
        assert "Close the program" in cardzoo.study("six", **study).failures[0].cause
    monkeypatch.delattr("cardzoo.training.runs.loop.Loop.learn")
    assert not cardzoo.study("six", **study).failures
    assert weights(train("run", resume=True, steps=384)) == weights("study/selfplay/seed-0")


def test_self_play_uses_no_operation_that_apples_gpus_lack(monkeypatch):
    from torch.utils._python_dispatch import TorchDispatchMode

    used = set()

    class Listener(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            used.add(operation.__name__.split(".")[0])
            return operation(*args, **kwargs or {})

    for check in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, check, lambda *_: False)
    with Listener():
        train("run", steps=128, trunk=[8])  # too narrow for compiled code
    assert "addmm" in used and not used & {"take", "_foreach_norm"}


def test_an_accelerators_generator_is_saved_and_put_back(monkeypatch):
    from cardzoo.agents.torch import generators

    own = torch.Generator()
    stand_in = SimpleNamespace(
        get_rng_state=lambda _: own.get_state(), set_rng_state=lambda state, _: own.set_state(state)
    )
    monkeypatch.setattr(torch, "get_device_module", lambda kind: {"cuda": stand_in}[kind])
    saved = generators.torch_generators("cuda:1")
    with generators.global_generators_kept("cuda:1"):
        first = torch.rand(1, generator=own)
    assert torch.rand(1, generator=own) == first
    generators.set_torch_generators("cuda:1", saved)
    assert torch.rand(1, generator=own) == first
