"""Studies of a user's training function, and the two examples of one."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from tiny_runs import TINY

import cardzoo
from cardzoo.cli import main
from cardzoo.training.runs import legs

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
CONFIGS = {"good": {"bot": "heuristic"}, "bad": {"bot": "random"}}
# Its second seed fails at first, and then goes on from its own file.
FLAKY = """
def fit(game, seed, out, bot="greedy", rules=None):
    tried = (out / "checkpoint").exists()
    (out / "checkpoint").write_text(f"{game} {rules}")
    if seed == 1 and not tried:
        raise KeyError("my own fault")
    return bot
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(FLAKY)


def study(configs=CONFIGS, seeds=(0, 1), **arguments):
    return cardzoo.study(
        "six", configs, seeds, **{"deals": 10, "out": "study", "progress": False} | arguments
    )


def test_each_run_is_trained_once_in_its_own_folder_and_reported_as_ours_are():
    calls = []

    def fit(game, seed, out, bot):
        calls.append((game, seed, out.relative_to(Path.cwd()).as_posix(), bot, list(out.iterdir())))
        return bot

    found = study(trainer=fit)
    assert calls[1:3] == [
        ("six", 0, "study/bad/seed-0", "random", []),
        ("six", 1, "study/good/seed-1", "heuristic", []),
    ]
    alone = cardzoo.evaluate("six", ["random", "heuristic"], 10).results[0]
    assert found.results[1].points == pytest.approx(alone.points) and found.differences[0].points_ci[0] > 0
    assert json.loads(Path("study/study.json").read_text())["configs"]["bad"] == {
        "trainer": "fit",
        "bot": "random",
    }
    assert study(trainer=fit).results == found.results and len(calls) == 4
    assert study(seeds=range(3), trainer=fit).results[0].seeds == (0, 1, 2) and len(calls) == 6

    def other(game, seed, out, bot):
        raise AssertionError

    with pytest.raises(cardzoo.CardzooError, match="holds another run"):
        study({"bad": {"bot": "greedy"}}, trainer=fit)
    with pytest.raises(cardzoo.CardzooError, match=r"the trainer has changed.*resume=True"):
        study(trainer=other)
    assert study(trainer=other, resume=True).results == found.results


def test_a_failure_shows_the_users_traceback_and_keeps_the_trainers_files():
    command = [
        "train",
        "six",
        "--trainer=mine.py:fit",
        "--seeds=0-1",
        "--deals=2",
        "--players=3",
        "--out=study",
    ]
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 1 and "mine.py" in result.stdout and "own_trainer.py" not in result.stdout
    assert "KeyError: 'my own fault'" in result.stdout
    assert Path("study/trainer/seed-1/checkpoint").read_text() == "six {'players': 3}"
    assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0


def test_a_lambda_runs_in_other_processes():
    found = study(seeds=[0], trainer=lambda game, seed, out, bot: bot, workers=2)
    assert found.results == study(seeds=[0], trainer="mine.py:fit", out="alone").results


def test_a_runs_folder_travels_to_a_cluster_and_back():
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, scheduler_port=0, **local) as cluster:
        for failures in (1, 0):
            found = study((), [1], trainer="mine.py:fit", cluster=cluster.scheduler_address)
            assert len(found.failures) == failures and Path("study/trainer/seed-1/checkpoint").exists()


def test_a_trainer_stands_beside_the_built_in_one_and_may_call_it():
    pytest.importorskip("torch")

    def fit(game, seed, out, **config):
        resume = (out / "config.toml").exists()
        return cardzoo.train(game, seed=seed, out=out, resume=resume, progress=False, **config)

    config = TINY | {"algo": "selfplay", "steps": 128}
    found = study({"ours": config, "theirs": config | {"trainer": fit}}, [3])
    assert found.differences[0].points == 0 and found.curves[0].points == found.curves[1].points
    assert not study({"theirs": config | {"trainer": fit}}, [3], deals=4).failures


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trainer": lambda game, seed: 0}, r"must take \(game, seed, out, bot\)"),
        ({"trainer": "mine.py:fit", "steps": 5}, "unexpected keyword argument 'steps'"),
        ({"trainer": "mine.py:fitt"}, "Did you mean 'fit'"),
        ({"trainer": 3}, "trainer must be a function"),
    ],
)
def test_a_trainer_that_cannot_be_called_is_refused(arguments, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        study(**arguments)
    assert not Path("study").exists()


def test_a_trainer_must_return_an_agent():
    (failure,) = study((), [0], trainer=lambda game, seed, out: None).failures
    assert "an agent must be" in failure.cause


def test_a_stored_run_of_a_trainer_still_opens():
    shutil.copytree(ROOT / "tests/fixtures/study-of-trainer", "study")
    found = study((), [0], trainer=lambda game, seed, out: 1 / 0, resume=True)
    assert not found.failures and found.results[0].points < 0


@pytest.mark.parametrize(
    ("example", "config", "least"),
    [
        ("selfplay_ppo", {"steps": 40_000, "games": 64}, 10),
        ("nfsp", {"steps": 120_000, "anticipation": 0.5}, 5),
    ],
)
def test_an_example_learns_to_beat_random(example, config, least):
    pytest.importorskip("torch")
    file = ROOT / "examples" / f"{example}.py"
    found = study({example: config}, [0], trainer=runpy.run_path(str(file))["fit"], deals=100)
    assert not found.failures and found.results[-1].points > least


def test_an_argument_must_not_erase_all_that_tells_two_configs_apart():
    with pytest.raises(cardzoo.CardzooError, match="good and bad differ only in bot"):
        study(trainer="mine.py:fit", bot="greedy")


def test_the_studys_rules_add_to_those_of_a_trainers_config():
    study({"three": {"rules": {"players": 3}}}, [0], trainer="mine.py:fit", rules={"target": 50})
    assert Path("study/three/seed-0/checkpoint").read_text() == "six {'players': 3, 'target': 50}"


@pytest.mark.parametrize("flag", ["--trainer=any.py:fit", "--config=trainer.toml"])
def test_the_command_hands_a_trainer_numbers_and_truth_values(flag):
    Path("any.py").write_text("def fit(game, seed, out, **config):\n    return 'random'\n")
    Path("trainer.toml").write_text('trainer = "any.py:fit"')
    settings = [f"--set={each}" for each in ("rate=1e-3", "anneal=false", "widths=[8,8]", "kind=gru")]
    command = ["train", "six", flag, "--seeds=0", "--deals=2", "--out=study", *settings]
    assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0
    config = json.loads(Path("study/study.json").read_text())["configs"]["trainer"]
    assert config == {"trainer": "any.py:fit", "rate": 1e-3, "anneal": False, "widths": [8, 8], "kind": "gru"}


def test_a_trainer_may_run_a_study_of_its_own():
    def fit(game, seed, out):
        lock = legs.one_at_a_time
        assert lock.acquire(blocking=False), "the inner study would wait for ever"
        lock.release()
        assert not study(trainer="mine.py:fit", seeds=[0], out=out).failures
        return "greedy"

    assert not study((), [0], trainer=fit).failures
