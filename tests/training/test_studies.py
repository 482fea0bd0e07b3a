"""Studies over seeds and configs, in runs of a few updates."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import cardzoo
from cardzoo.cli import main
from cardzoo.tournament.duel import duel

pytest.importorskip("torch")
pytestmark = pytest.mark.slow

TINY = """algo = "selfplay"
steps = 256
num_envs = 8
rollout_steps = 16
minibatches = 2
trunk = [16]
scorer = [8]
selection_deals = 4
evaluations = 2
"""
CONFIGS = {"slow.toml": TINY + "learning_rate = 1e-3\n", "fast.toml": TINY + "learning_rate = 3e-2\n"}
COMMAND = "train six --config slow.toml --config fast.toml --seeds 0-2 --deals 20 --out study"
FIXTURE = Path(__file__).parents[1] / "fixtures" / "study"
# Tasks that misbehave, and spare each worker the import of torch.
STAND_INS = """
import os, pathlib, time
from cardzoo.tournament.duel import duel

def deadly_duel(spec, agent, *others):
    return os._exit(1) if "fast" in agent.name else duel(spec, agent, *others)

def endless_leg(leg):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(1000)
"""
# Ctrl-C reaches each worker while it is still importing the user's script.
EARLY_CTRL_C = """
import os, signal
from cardzoo.support.workers import LocalWorkers

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with LocalWorkers(1) as workers:
        print(workers.submit(abs, -7).result())
else:
    os.kill(os.getpid(), signal.SIGINT)
"""

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups")


def write_configs(folder):
    for name, text in CONFIGS.items():
        (folder / name).write_text(text)


@pytest.fixture(autouse=True)
def in_a_folder_with_configs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_configs(tmp_path)


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    write_configs(folder)
    return cardzoo.study("six", [folder / name for name in CONFIGS], range(3), deals=20, out=folder / "study")


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def script(command, first="pass"):
    return subprocess.Popen(
        [sys.executable, "-c", f"{first}; from cardzoo.cli import main; main()", *command.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def reports(folder):
    return [(Path(folder) / f"study.{suffix}").read_bytes() for suffix in ("json", "txt", "png")]


def times_written(pattern):
    return {path: path.stat().st_mtime_ns for path in Path("study").glob(pattern)}


def students(samples):
    return pytest.approx(tuple(stats.ttest_1samp(samples, 0).confidence_interval()))


def test_the_intervals_hold_the_luck_of_the_seeds_and_of_the_shared_deals(left_alone):
    def margins(config):
        runs = [left_alone.path / config / f"seed-{seed}" for seed in range(3)]
        results = [cardzoo.evaluate("six", [each, "heuristic"], 20).results[0] for each in runs]
        points = np.array([each.points for each in results])
        return points, np.array([each.points_ci for each in results]) - points[:, None]

    def interval(samples, by_deals):
        by_seeds = stats.ttest_1samp(samples, 0).confidence_interval() - samples.mean()
        return pytest.approx(tuple(samples.mean() + np.hypot(by_seeds, by_deals.mean(axis=0)) * [-1, 1]))

    slow, fast = margins("slow"), margins("fast")
    assert len({*slow[0], *fast[0]}) > 3
    for found, config, expected in zip(left_alone.results, ("slow", "fast"), (slow, fast), strict=False):
        assert (found.config, found.opponent) == (config, "heuristic-v0")
        assert (found.points, found.points_ci) == (pytest.approx(expected[0].mean()), interval(*expected))
    lead, expected = (
        left_alone.differences[0],
        interval(slow[0] - fast[0], np.hypot(slow[1], fast[1][:, ::-1])),
    )
    assert (lead.config, lead.minus, lead.points_ci) == ("slow", "fast", expected)
    assert f"{lead.points:+.2f} [{lead.points_ci[0]:+.2f}, {lead.points_ci[1]:+.2f}]" in str(left_alone)


def test_seeds_that_agree_leave_the_interval_of_the_deals(left_alone):
    init = left_alone.path / "slow/seed-0"
    found = cardzoo.study("six", "slow.toml", [0, 1], init=init, learning_rate=1e-30, deals=20, out="study")
    alone = cardzoo.evaluate("six", [init, "heuristic"], 20).results[0]
    assert len(set(found.results[0].points_by_seed)) == 1
    assert found.results[0].points_ci == pytest.approx(alone.points_ci)
    assert found.results[0].win_rate_ci == pytest.approx(alone.win_rate_ci)


@pytest.mark.parametrize("deleted", ["result.json", "resume.safetensors"])
def test_runs_from_other_first_weights_are_never_averaged(deleted, left_alone):
    shutil.copy(left_alone.path / "slow/seed-0/best.safetensors", "init.safetensors")
    cardzoo.study("six", "slow.toml", [0], init="init.safetensors", deals=2, out="study")
    cardzoo.train("six", out="study/slow/seed-0", resume=True)
    Path("study/slow/seed-0", deleted).unlink()
    shutil.copy(left_alone.path / "slow/seed-1/best.safetensors", "init.safetensors")
    with pytest.raises(cardzoo.CardzooError, match=r"init\.safetensors has changed"):
        cardzoo.study("six", "slow.toml", [0, 1], init="init.safetensors", deals=2, out="study")


def test_configs_may_be_named_dicts_and_progress_a_function(left_alone, capsys):
    shutil.copytree(left_alone.path, "study")
    Path("study/fast/seed-1/result.json").unlink()
    configs, calls = {name[:4]: tomllib.loads(text) for name, text in CONFIGS.items()}, []
    cardzoo.study("six", configs, range(3), deals=20, out="study", progress=lambda *call: calls.append(call))
    assert reports("study") == reports(left_alone.path)
    assert calls == [(5, 6), (6, 6)] and not capsys.readouterr().err


@pytest.mark.parametrize(
    ("configs", "message"),
    [
        ({"learning_rate": 0.1}, "a dict of named dicts"),
        ([{"learning_rate": 0.1}], "a dict of named dicts"),
        ({"../up": {}}, "cannot be '../up'"),
        ({"a": {}, "A": {}}, "cannot be 'A'"),
        ({"a": {"gama": 1}}, "the config 'a': unknown"),
    ],
)
def test_a_bad_dict_of_configs_is_named(configs, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.study("six", configs, out="study")


def test_a_rule_is_never_taken_for_the_number_of_deals():
    rules = cardzoo.make_env("spite_and_malice").rule_options
    with pytest.raises(cardzoo.CardzooError, match="may be the game's rule 'deals'"):
        cardzoo.study("spite_and_malice", "slow.toml", [0], out="study", **rules)
    for flag in ("--rule", "--set"):
        command = f"train spite_and_malice --seeds 0 --config slow.toml {flag} deals=3 --deals 2 --out study"
        assert run(command).exit_code == 0
        found = json.loads(Path("study/study.json").read_text())
        assert (found["options"]["deals"], found["deals"]) == (3, 2)


def test_an_opponent_may_count_its_calls_from_leg_to_leg(monkeypatch):
    calls = []

    def counting(observations, action_masks):
        calls.append(1)
        return action_masks.argmax(axis=1)

    monkeypatch.setattr("cardzoo.training.studies.runs.LEG_SECONDS", 0)
    assert not cardzoo.study("six", "slow.toml", [0], out="study", deals=2, opponent=counting).failures


def test_no_wait_is_endless_since_windows_could_not_interrupt_it(monkeypatch):
    timeouts = []

    def noting(futures, timeout=None, return_when=None):
        timeouts.append(timeout)
        return wait(futures, 0.01, return_when)

    monkeypatch.setattr("cardzoo.training.studies.runs.wait", noting)
    with ThreadPoolExecutor(1) as thread:
        assert cardzoo.study("six", "slow.toml", [0], out="study", deals=2, workers=thread).results
    assert timeouts and None not in timeouts


def test_the_curves_have_bands_over_seeds(left_alone):
    metrics = sorted(left_alone.path.glob("slow/*/metrics.csv"))
    first = [np.genfromtxt(file, delimiter=",", names=True)["points"][0] for file in metrics]
    curve = left_alone.curves[0]
    assert (curve.steps[0], tuple(curve.points_ci[0])) == (0, students(first))
    assert curve.steps[-1] >= 256
    assert reports(left_alone.path)[2].startswith(b"\x89PNG")


def test_the_selected_step_is_named_and_untrained_weights_stand_out(monkeypatch):
    monkeypatch.setattr("cardzoo.training.runs.loop.Loop._best_beats", lambda *_: True)
    monkeypatch.setattr(  # with seed 1, no new score reaches the first measurement
        "cardzoo.training.runs.loop.Loop._goal",
        lambda loop, result: loop.config.settings.seed * (result is loop.measurements[0]),
    )
    Path("wild.toml").write_text(TINY)
    found = cardzoo.study("six", "wild.toml", range(2), deals=2, out="study")
    for each in found.selected:
        best, latest = (
            Path(f"study/wild/seed-{each.seed}/{name}.safetensors") for name in ("best", "latest")
        )
        assert (each.steps == each.total_steps) == (best.read_bytes() == latest.read_bytes())
        assert (f"UNTRAINED: wild, seed {each.seed}:" in str(found)) == (each.steps == 0)
    assert {0} < {each.steps for each in found.selected}
    for file in Path("study").glob("*/*/result.json"):  # as the first release stored it
        file.write_text(json.dumps({**json.loads(file.read_text()), "selected_steps": None}))
    assert cardzoo.study("six", "wild.toml", range(2), deals=2, out="study").selected == found.selected


def test_the_curves_and_tables_are_saved_for_a_paper(left_alone):
    shutil.copytree(left_alone.path, "study")
    shutil.copytree("study/slow", "study/50%_a")
    shutil.copy("slow.toml", "50%_a.toml")
    assert run(f"{COMMAND} --config 50%_a.toml --plot curves.PDF --latex table.tex").exit_code == 0
    assert Path("curves.PDF").read_bytes().startswith(b"%PDF")
    margin = f"{left_alone.results[0].points:+.2f}".replace("-", "$-$")
    assert rf"heuristic-v0 & 50\%\_a & 3 & {margin} [" in Path("table.tex").read_text()
    left_alone.write_plot("curves.svg")
    assert "<svg" in Path("curves.svg").read_text()


@posix_only
def test_killed_half_way_and_started_again_it_ends_with_the_same_report(left_alone):
    with script(COMMAND) as process:
        for _ in range(3):
            assert any("trained and evaluated" in line for line in process.stderr)
        process.kill()
    assert not Path("study/study.json").exists()
    finished = times_written("slow/seed-[01]/*.*") | times_written("fast/seed-0/*.*")
    result = run(COMMAND)
    assert (result.exit_code, result.stdout.rstrip()) == (0, str(left_alone))
    assert reports("study") == reports(left_alone.path)
    finished = {path: written for path, written in finished.items() if path.name != ".lock"}
    assert finished.items() <= times_written("*/*/*.*").items()


@pytest.mark.parametrize("algo", ["selfplay", "maskable-ppo"])
def test_a_run_in_many_legs_on_any_executor_is_the_run_of_train(algo, monkeypatch, capsys):
    monkeypatch.setattr("cardzoo.training.studies.runs.LEG_SECONDS", 0)
    Path("own.toml").write_text(TINY.replace("scorer = [8]", ""))
    with ThreadPoolExecutor(2) as threads:
        cardzoo.study("six", "own.toml", "1,2", algo=algo, deals=2, out="study", workers=threads)
    assert "%" in capsys.readouterr().err
    cardzoo.train("six", config="own.toml", algo=algo, seed=2, out="alone")
    for name in ("best.safetensors", "latest.safetensors", "config.toml"):
        assert Path("study/own/seed-2", name).read_bytes() == Path("alone", name).read_bytes()


def test_running_it_again_does_only_what_is_missing(left_alone):
    shutil.copytree(left_alone.path, "study")
    before = times_written("*/*/*.safetensors")
    assert "0 of 6 runs" in run(COMMAND).stderr
    assert reports("study") == reports(left_alone.path)
    assert "6 of 6 runs" in run(COMMAND.replace("--deals 20", "--deals 4")).stderr
    assert "same 4 deals" in Path("study/study.txt").read_text()
    assert "2 of 8 runs" in run(COMMAND.replace("0-2", "0-2,7")).stderr
    assert before.items() < times_written("*/*/*.safetensors").items()
    Path("study/fast/seed-1/best.safetensors").unlink()
    assert "1 of 6 runs" in run(COMMAND).stderr
    assert reports("study") == reports(left_alone.path)


def test_a_failed_run_is_named_and_loses_no_other(left_alone):
    shutil.copytree(left_alone.path, "study")
    Path("study/fast/seed-1/result.json").unlink()
    Path("study/fast/seed-1/resume.safetensors").write_bytes(b"torn")
    Path("wild.toml").write_text(TINY + "learning_rate = 1e30\n")
    result = run(COMMAND.replace("0-2", "0-1") + " --config wild.toml")
    assert result.exit_code == 1
    assert "FAILED: wild, seed 0: training has diverged" in result.stdout
    assert f"FAILED: fast, seed 1: {Path('study/fast/seed-1/resume.safetensors')} is trunc" in result.stdout
    found = json.loads(Path("study/study.json").read_text())
    assert len(found["failures"]) == 3
    assert [(row["config"], row["seeds"]) for row in found["results"][:2]] == [
        ("slow", [0, 1]),
        ("fast", [0]),
    ]
    assert (found["differences"][0]["seeds"], found["differences"][0]["points_ci"]) == ([0], None)


def test_a_run_that_kills_its_worker_loses_no_other(left_alone, monkeypatch):
    shutil.copytree(left_alone.path, "study")
    Path("stand_ins.py").write_text(STAND_INS)
    monkeypatch.syspath_prepend(Path.cwd())
    expected = cardzoo.study("six", "slow.toml", [0], out="study", deals=4).results
    shutil.copytree(left_alone.path, "study", dirs_exist_ok=True)
    monkeypatch.setattr("cardzoo.training.studies.runs.duel", import_module("stand_ins").deadly_duel)
    found = cardzoo.study("six", list(CONFIGS), [0], out="study", deals=4, workers=2)
    (failure,) = found.failures
    assert failure.config == "fast" and "worker process died" in failure.cause
    assert found.results == expected


def test_a_run_that_is_lost_with_anothers_dask_worker_is_tried_again(left_alone, monkeypatch):
    distributed = pytest.importorskip("distributed")
    shutil.copytree(left_alone.path, "study")
    tried = []

    def deadly_duel(spec, agent, *others):
        tried.append(agent.name)
        if "fast" in agent.name or tried.count(agent.name) == 1:
            raise distributed.KilledWorker("task", None, 3)
        return duel(spec, agent, *others)

    monkeypatch.setattr("cardzoo.training.studies.runs.duel", deadly_duel)
    with ThreadPoolExecutor(2) as threads:
        found = cardzoo.study("six", list(CONFIGS), [0], out="study", deals=4, workers=threads)
    (failure,) = found.failures
    assert failure.config == "fast" and "worker process died" in failure.cause
    assert [each.config for each in found.results] == ["slow"] * 3


def test_a_function_as_the_opponent_is_never_taken_for_a_baseline():
    def greedy(observations, action_masks):
        return action_masks.argmax(axis=1)

    cardzoo.study("six", "slow.toml", [0], out="study", deals=2, opponent=greedy)
    for command in ("--resume --out study/slow/seed-0", "--seeds 0 --config study/slow/seed-0/config.toml"):
        result = run(f"train six {command}")
        assert result.exit_code == 1 and "greedy (a Python function): hand it in" in result.stderr


def test_a_study_that_stored_a_functions_bare_name_goes_on(monkeypatch):
    def mine(observations, action_masks):
        return action_masks.argmax(axis=1)

    with monkeypatch.context() as earlier:
        earlier.setattr("cardzoo.training.runs.origins._HANDED_IN", "")
        stored = cardzoo.study("six", "slow.toml", [0], out="study", deals=2, opponent=mine)
    Path("study/slow/seed-0/result.json").unlink()
    assert (
        cardzoo.study("six", "slow.toml", [0], out="study", deals=2, opponent=mine).results == stored.results
    )


@posix_only
def test_a_worker_that_is_still_starting_ignores_ctrl_c():
    Path("early.py").write_text(EARLY_CTRL_C)
    ended = subprocess.run([sys.executable, "early.py"], capture_output=True, text=True, timeout=120)
    assert (ended.stdout, ended.stderr) == ("7\n", "")


@posix_only
def test_ctrl_c_leaves_no_worker():
    Path("stand_ins.py").write_text(STAND_INS)
    patch = "import stand_ins, cardzoo.training.studies.runs as runs; runs.train_leg = stand_ins.endless_leg"
    with script(COMMAND + " --workers 2", patch) as process:
        while len(workers := list(Path().glob("*.pid"))) < 2 and process.poll() is None:
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, len(workers)) == (130, 2)
    assert "Stopped" in errors and "Traceback" not in errors
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(int(worker.stem), 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seeds 4-0", "rising ranges"),
        ("--seeds five", "such as 0-4"),
        ("--seeds 0-2,1", "seed 1 is given twice"),
        ("--seeds 0-999999999999", "1 to 1,000 seeds"),
        ("--seeds 0-1 --seed 3", "leave out seed"),
        ("--workers 2", "add --seeds"),
        ("--latex a.tex", "add --seeds"),
        ("--seeds 0-1 --plot a.doc", "must end in one of"),
        ("--seeds 0-1 --workers 2 --cluster 127.0.0.1:1", "not both"),
        ("--config slow.toml --config slow.toml", "need different names"),
        ("--config slow.toml --config missing.toml", "cannot read missing.toml"),
        ("--config slow.toml --config three.toml", "need the same rules"),
        ("--seeds 0-1 --opponent nobody", "unknown agent"),
        ("--seeds 0-1 --set learnin_rate=1", "learning_rate"),
    ],
)
def test_bad_input_is_named_before_any_run(flags, message):
    Path("three.toml").write_text(TINY + "[rules]\nplayers = 3\n")
    result = run(f"train six {flags} --out study")
    assert result.exit_code == 1 and message in result.stderr
    assert not list(Path().glob("study/*/"))


@pytest.mark.parametrize("change", ["--steps 512", "--set entropy=0.5", "--players 3"])
def test_changed_settings_are_refused(left_alone, change):
    shutil.copytree(left_alone.path, "study")
    before = times_written("**/[!.]*.*")
    result = run(f"{COMMAND} {change}")
    assert result.exit_code == 1 and "holds another run" in result.stderr
    assert times_written("**/[!.]*.*") == before


@pytest.mark.parametrize("name", ["config.toml", "study.json", "study.txt", "study.png"])
def test_other_files_are_not_overwritten(name):
    Path("study").mkdir()
    Path("study", name).write_text("{}")
    result = run(COMMAND)
    assert result.exit_code == 1 and name in result.stderr
    assert [file.read_text() for file in Path("study").iterdir()] == ["{}"]


def test_a_stored_study_still_opens():
    shutil.copytree(FIXTURE, "study")
    shutil.copy("study/slow/seed-0/config.toml", "slow.toml")
    stored = json.loads(Path("study/study.json").read_text())
    before = times_written("*/*/*")
    assert (
        cardzoo.study("six", "slow.toml", [0], deals=20, out="study").to_dict()["results"]
        == stored["results"]
    )
    assert times_written("*/*/*") == before
