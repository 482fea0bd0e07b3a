"""Training by every algorithm, in runs of a few updates."""

import csv
import json
import os
import pickle
import random
import re
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from support import every_game, every_table, moments, with_hidden_cards_exchanged
from tiny_runs import NARROW, TINY, TINY_FLAGS, contents, stopped_early, train, weights

import cardzoo
from cardzoo.cli import main

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow

ALGORITHMS = ["maskable-ppo", "selfplay", "best-response", "imitate"]
every_algorithm = pytest.mark.parametrize("algo", ALGORITHMS)


@pytest.fixture(scope="module")
def six_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("runs") / "six")


def test_the_command_writes_a_run_folder_and_reports(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    out = tmp_path / "my run é"
    flags = [
        "--steps",
        "2.56e2",
        "--players",
        "3",
        "--opponent",
        "Greedy",
        "--out",
        str(out),
        *TINY_FLAGS,
        NARROW,
    ]
    result = CliRunner().invoke(main, ["train", "SIX", *flags], catch_exceptions=False)
    assert result.exit_code == 0
    assert all(f"against {name}-v0" in result.stdout for name in ("random", "greedy", "heuristic"))
    assert f"cardzoo evaluate six '{out}' heuristic --deals 10000 --rule=players=3" in result.stdout
    assert re.search(r"with the weights of step (0|128|256),", result.stdout)
    assert "left" in result.stderr and "wins against greedy-v0" in result.stderr

    config = tomllib.loads((out / "config.toml").read_text())
    assert (config["algo"], config["steps"], config["rules"]["players"]) == ("maskable-ppo", 256, 3)
    assert json.loads((out / "versions.json").read_text())["torch"] == torch.__version__
    assert [row["steps"] for row in csv.DictReader((out / "metrics.csv").open())] == ["0", "128", "256"]
    assert [
        event.step for event in EventAccumulator(str(out / "tensorboard")).Reload().Scalars("points")
    ] == [0, 128, 256]
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert weights(cardzoo.train("six", config=out / "config.toml", out=tmp_path / "again")) == weights(out)


@every_table
def test_self_play_works_at_every_table(game, options, tmp_path):
    run = train(
        tmp_path, game, match=True, opponent_share=0.25, past_share=0.25, selection_deals=2, **options
    )
    assert run.steps >= 256 and run.metrics[-1]["entropy"] > 0


@every_game
@pytest.mark.parametrize("algo", ["maskable-ppo", "selfplay"])
@pytest.mark.parametrize("kind", ["features", "raw"])
def test_numpy_agrees_with_torch_and_sees_no_hidden_card(game, algo, kind, tmp_path):
    from cardzoo.agents.base import games_of
    from cardzoo.registry import find_game
    from cardzoo.training.runs.config import resolve_config
    from cardzoo.training.runs.run import make_learner

    run = train(tmp_path, game, algo, learning_rate=0.03, observation=kind)
    agent = run.agent()
    learner = make_learner(resolve_config(find_game(game), None, tmp_path / "config.toml", {}), agent)
    learner.set_weights(agent.weights)
    for env in moments(game, {}, episodes=1):  # whose observation is not the network's concern
        games = games_of(env)
        observation, mask = map(torch.tensor, games.observe(games.rows, games.movers(games.rows), kind))
        if algo == "selfplay":
            learner.games, learner.batch.observations = games, observation.numpy()
            expected = learner.network(learner.observe(np.array([0]))).logits.softmax(dim=0)[:, 0]
        else:
            expected = learner.model.policy.get_distribution(observation, mask).distribution.probs[mask == 1]
        (found,) = agent.probabilities(env)
        assert found[mask[0] == 1] == pytest.approx(expected.tolist(), abs=1e-5)
        assert found[agent.act(env)] == pytest.approx(found.max(), rel=1e-10)
        assert (agent.probabilities(with_hidden_cards_exchanged(env, env.agent_selection)) == found).all()


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        *((algo, {}) for algo in ALGORITHMS),
        ("selfplay", {"observation": "raw", "reward": "dense", "gamma": 0, "epochs": 3}),
    ],
)
def test_it_learns(algo, settings, tmp_path):
    sizes = {"num_envs": 64, "rollout_steps": 32, "minibatches": 8, "trunk": [64], "selection_deals": 100}
    run = train(tmp_path, algo=algo, opponent="random", steps=30_000, learning_rate=3e-3, **sizes | settings)
    assert run.metrics[-1]["points_low"] > max(10, run.metrics[0]["points_high"])


@pytest.mark.parametrize("algo", ["selfplay", "best-response"])
def test_a_short_rollout_is_played_on_until_it_fills_the_minibatches(algo, tmp_path):
    run = train(tmp_path, algo=algo, num_envs=4, rollout_steps=2, minibatches=4, steps=20)
    assert all(row["entropy"] > 0 and row["value_loss"] > 0 for row in run.metrics[1:])


def test_maskable_ppo_takes_as_many_minibatches_as_asked_and_none_of_one_sample(tmp_path):
    from safetensors.numpy import load_file

    train(tmp_path, algo="maskable-ppo", num_envs=3, rollout_steps=11, minibatches=10, epochs=1, steps=33)
    assert load_file(tmp_path / "resume.safetensors")["optimizer/0/step"] == 10


@pytest.mark.parametrize(("budget", "total"), [({"steps": 300}, 300), ({"steps": None, "minutes": 1e-3}, 1)])
def test_progress_may_be_a_function(budget, total, tmp_path, capsys):
    calls = []
    cardzoo.train(
        "six", algo="selfplay", out=tmp_path, progress=lambda *call: calls.append(call), **TINY | budget
    )
    assert (calls[0], calls[-1]) == ((0, total), (total, total)) and calls == sorted(calls)
    assert total == 1 or calls[1] == (128, 300)
    assert not capsys.readouterr().err


def test_rules_and_configs_may_be_dicts(six_run, tmp_path):
    assert weights(cardzoo.train("six", config=six_run.config, out=tmp_path / "a")) == weights(six_run)
    run = train(tmp_path / "b", config={"Learning-Rate": 0.01, "seed": None}, rules={"players": 3})
    assert (run.config["learning_rate"], run.config["rules"]["players"]) == (0.01, 3)
    for arguments, message in (
        ({"rules": {"players": 3}, "players": 3}, "'players' is given twice"),
        ({"rules": {"gamma": 0.5}}, "unknown option 'gamma'"),
        ({"config": {"gama": 0.5}}, "config: unknown selfplay setting 'gama'"),
        ({"config": [{"gamma": 0.5}]}, "a TOML file or a dict"),
    ):
        with pytest.raises(cardzoo.CardzooError, match=message):
            train(tmp_path / "c", **arguments)


@every_algorithm
def test_the_seed_decides_the_weights_and_no_global_generator_changes(algo, tmp_path):
    def generators():
        return random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()

    before = generators()
    first, again, other = (
        train(tmp_path / name, algo=algo, seed=seed) for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert weights(first) == weights(again) != weights(other)
    assert generators() == before


@pytest.mark.parametrize(
    ("game", "algo", "settings"),
    [
        *(
            (game, "selfplay", {"past_share": 0.3, "past_every": 1, "opponent_share": 0.3})
            for game in cardzoo.GAMES
        ),
        ("six", "selfplay", {"optimizer": "soap", "observation": "raw"}),
        ("six", "maskable-ppo", {"observation": "raw"}),
        *(("six", algo, {}) for algo in ("maskable-ppo", "best-response", "imitate")),
    ],
)
def test_a_run_resumes_exactly_after_a_full_disk(game, algo, settings, tmp_path, monkeypatch):
    settings = settings | {"steps": 1000}
    expected = weights(train(tmp_path / "whole", game, algo, **settings))
    writes, fsync = iter(range(28)), os.fsync

    def filling_disk(file):
        if next(writes, None) is None:
            raise OSError(28, "No space left on device")
        fsync(file)

    with (
        monkeypatch.context() as patch,
        pytest.raises(cardzoo.CardzooError, match=r"No space left.*--resume"),
    ):
        patch.setattr("cardzoo.training.runs.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr(os, "fsync", filling_disk)
        train(tmp_path / "cut", game, algo, **settings)
    assert weights(tmp_path / "cut") != expected
    assert weights(cardzoo.train(game, out=tmp_path / "cut", resume=True, progress=False)) == expected


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory):
    return weights(train(tmp_path_factory.mktemp("whole"), steps=12_000))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_stopped_process_resumes_exactly(stop, status, left_alone, tmp_path):
    code = "import cardzoo.cli, cardzoo.training.runs.loop as loop\n"
    code += "loop.CHECKPOINT_SECONDS = 0.1; cardzoo.cli.main()"
    flags = ["--algo=selfplay", "--steps=12000", f"--out={tmp_path / 'cut'}", *TINY_FLAGS, NARROW]
    process = subprocess.Popen(
        [sys.executable, "-c", code, "train", "six", *flags], stderr=subprocess.PIPE, text=True
    )
    next(line for line in process.stderr if "left" in line and " 0 steps" not in line)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(cardzoo.CardzooError, match="another run is writing"):
        cardzoo.train("six", out=tmp_path / "cut", resume=True)
    process.send_signal(getattr(signal, stop))
    process.send_signal(signal.SIGCONT)
    messages = process.communicate()[1]
    assert "Traceback" not in messages
    assert (process.returncode, "--resume" in messages) == (status, stop != "SIGKILL")
    cut = weights(tmp_path / "cut")
    resumed = cardzoo.train("six", out=tmp_path / "cut", resume=True, progress=False)
    assert weights(resumed) == left_alone != cut


def test_the_budget_is_the_whole_runs(tmp_path, monkeypatch):
    first = weights(train(tmp_path))
    assert weights(train(tmp_path, resume=True)) == first
    assert train(tmp_path, resume=True, steps=512).steps == 512
    ticks = iter(range(0, 10**6, 10))
    monkeypatch.setattr(
        "cardzoo.training.runs.loop.time",
        type(
            "Clock",
            (),
            {"monotonic": lambda: next(ticks), "time": time.time, "perf_counter": time.perf_counter},
        ),
    )
    assert train(tmp_path, resume=True, steps=None, minutes=0.5).steps == 512 + 3 * 128


@pytest.mark.parametrize("algo", ["maskable-ppo", "selfplay"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_numbers_that_are_not_finite_stop_the_run(algo, tmp_path):
    with pytest.raises(cardzoo.CardzooError, match=r"diverged.*last good checkpoint"):
        train(tmp_path, algo=algo, learning_rate=1e30, steps=2000)
    assert (
        cardzoo.make_agent(str(tmp_path / "latest.safetensors")).act_batch(cardzoo.make_batch("six", 1)) < 6
    )


def test_init_keeps_the_policy_under_a_critic_of_another_shape(six_run, tmp_path):
    run = train(tmp_path, init=six_run, critic=[16, 8], critic_sees_all=True)
    (selected,) = (row for row in six_run.metrics if row["steps"] == six_run.selected_steps)
    assert run.metrics[0]["points"] == selected["points"]


@pytest.mark.parametrize(
    ("algo", "before", "after"),
    [
        (
            "selfplay",
            {"critic_sees_all": True},
            {"trunk": [24, 20, 20], "scorer": [80, 70], "critic": [70, 70]},
        ),
        ("selfplay", {"observation": "raw"}, {"trunk": [24, 20]}),
        ("maskable-ppo", {}, {"trunk": [24, 20]}),
    ],
)
def test_init_grows_into_a_larger_network_that_computes_the_same(algo, before, after, tmp_path):
    small = train(tmp_path / "small", algo=algo, learning_rate=0.03, **before)
    large = train(tmp_path / "large", algo=algo, init=small, learning_rate=1e-30, **after)
    batch = cardzoo.make_batch("six", 32, seed=0)
    assert large.agent().weights.widths("trunk") == tuple(after["trunk"])
    assert large.agent().probabilities(batch) == pytest.approx(small.agent().probabilities(batch), abs=1e-6)
    if algo == "selfplay":  # whose draws do not depend on the network's size
        same = train(tmp_path / "same", algo=algo, init=small, learning_rate=1e-30)
        assert large.metrics[1]["value_loss"] == pytest.approx(same.metrics[1]["value_loss"], rel=1e-4)


def test_raw_weights_bring_their_observation_to_any_algorithm(tmp_path):
    first = train(tmp_path / "first", algo="maskable-ppo", observation="raw")
    second = train(tmp_path / "second", algo="best-response", init=first, opponent=first)
    assert (second.config["observation"], second.metrics[0]["points"]) == ("raw", 0)
    code = "import sys, cardzoo; cardzoo.evaluate('six', sys.argv[1:], 2); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, second.path, "expert"], check=True)


@every_algorithm
def test_a_run_resumes_exactly_against_a_policy_that_remembers(algo, tmp_path, monkeypatch):
    class Counting(cardzoo.Policy):
        history, memory = 3, 1

        def decide(self, turn):
            turn.memory += 1 + turn.history[:, 0, 1:2] % 3
            place = turn.memory[:, 0] % turn.action_masks.sum(axis=1)
            return (turn.action_masks.cumsum(axis=1) <= place[:, None]).sum(axis=1)

    settings = {"algo": algo, "steps": 400, "opponent": Counting()}
    settings |= {"opponent_share": 0.5} if algo == "selfplay" else {}
    stopped_early(monkeypatch, tmp_path / "cut", **settings)
    assert weights(train(tmp_path / "cut", resume=True, **settings)) == weights(
        train(tmp_path / "a", **settings)
    )


def test_init_starts_from_earlier_weights(six_run, tmp_path):
    run = train(tmp_path / "a", algo="best-response", init=six_run, opponent=str(six_run.path))
    assert run.metrics[0]["points"] == 0
    assert train(tmp_path / "b", init=six_run, transfer=True, players=3).config["rules"]["players"] == 3


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_a_config_of_the_first_release_keeps_its_optimizer_and_critic(game, tmp_path):
    stored = (Path(__file__).parents[1] / "fixtures/runs/selfplay/config.toml").read_text()
    (file := tmp_path / "config.toml").write_text(stored.partition("[rules]")[0].replace("six", game))
    config = cardzoo.train(game, config=file, out=tmp_path / "again", progress=False).config
    assert (config["optimizer"], list(config["critic"])) == ("adam", [64])


@every_game
def test_a_best_response_can_start_from_the_tuned_self_play_network(game):
    from cardzoo.registry import find_game
    from cardzoo.training.runs.config import resolve_config

    tuned, response = (resolve_config(find_game(game), algo, None, {}).to_dict() for algo in ALGORITHMS[1:3])
    assert response == {key: tuned[key] for key in response} | {"algo": "best-response"}


def test_a_run_resumes_only_against_the_function_that_it_was_handed(tmp_path):
    def greedy(observations, action_masks):
        return action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(axis=1)

    train(tmp_path, opponent=greedy, steps=100)
    with pytest.raises(cardzoo.CardzooError, match=r"opponent is greedy \(a Python function\): hand it"):
        train(tmp_path, resume=True)
    assert train(tmp_path, resume=True, opponent=greedy).steps == 256


def test_a_config_and_a_flag_name_the_same_opponent(tmp_path):
    (config := tmp_path / "my.toml").write_text('opponent = "Greedy"')
    assert train(tmp_path / "run", config=config).config["opponent"] == "greedy-v0"
    assert train(tmp_path / "run", resume=True, opponent="greedy").steps == 256
    assert train(tmp_path / "run", resume=True, config=config).steps == 256


def test_an_opponent_that_fails_leaves_its_position(tmp_path):
    with pytest.raises(cardzoo.BotError, match="The position is saved in") as failure:
        train(tmp_path, opponent=lambda view, legal_actions: 1 / 0)
    assert json.loads(failure.value.path.read_text()) == failure.value.position
    failure.value.path.unlink()


def test_results_never_overwrite_the_weights_that_are_evaluated(six_run):
    before = contents(six_run)
    arguments = ["six", str(six_run.path), "--deals=1", f"--json={six_run.path / 'best.safetensors'}"]
    assert "would overwrite" in CliRunner().invoke(main, ["evaluate", *arguments]).stderr
    assert contents(six_run) == before


def test_the_resume_file_is_no_agent(six_run):
    with pytest.raises(cardzoo.CardzooError, match=r"no network.*best\.safetensors"):
        cardzoo.make_agent(six_run.path / "resume.safetensors")


def test_a_config_may_be_saved_and_typed_as_people_do(tmp_path):
    config = tmp_path / "my config.toml"
    text = (
        'Algo = "SelfPlay"\n\nSteps = 2.56e2\nlearning-rate = "1e-3"\nseed = 4\n[Rules]\nVariant = "GOLF"\n'
    )
    config.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    used = cardzoo.train("six", config=config, out=tmp_path / "run", seed=5, progress=False, **TINY).config
    assert (used["algo"], used["steps"], used["learning_rate"], used["seed"]) == ("selfplay", 256, 1e-3, 5)
    assert used["rules"]["variant"] == "golf" and "minutes" not in used


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("six --algo selfply", "Did you mean 'selfplay'"),
        ("six --set learning_rat=1", "Did you mean 'learning_rate'"),
        ("six --set scorer=8", "unknown maskable-ppo setting 'scorer'"),
        ("six --set game=six", "'game' is neither"),
        ("six --set gamma=2", "gamma must be a number from 0 to 1"),
        ("six --set num_envs=1 --set rollout_steps=2", "num_envs x rollout_steps must be from"),
        ("six --minutes nan", "minutes must be a number above 0"),
        ("six --opponent nobody", "unknown agent 'nobody'"),
        ("six --device abacus", "cannot use the device 'abacus'"),
        ("six --config missing.toml", "cannot read missing.toml"),
        ("six --resume", "no run to resume"),
        ("six --out {run}", "already holds a run"),
        ("six --out {run}/config.toml/below", "cannot write to"),
        ("six --out {run} --resume --seed 1", "changed settings: seed was 0, and is now 1"),
        ("six --out {run} --resume --players 3", "changed settings: players was 2"),
        ("six --out {run} --resume --algo maskable-ppo", "changed settings: algo was 'selfplay'"),
        ("krambambuli --out {run} --resume", "is for the game 'six'"),
        ("krambambuli --init {run}", "trained for cardzoo/Six-v0, not for cardzoo/Krambambuli-v0"),
        ("six --players 3 --init {run}", "trained for the table players=2, not for players=3"),
        ("six --players 3 --opponent {run}", "trained for the table players=2"),
        ("six --init {run}", "use --algo selfplay or best-response"),
        ("six --init expert", "maskable-ppo cannot start from expert-v2's network"),
        ("six --observation pixels", "Choose from: features, raw"),
        ("six --algo selfplay --init {run} --observation raw", "reads the observation 'features', not 'raw'"),
        ("six --out {run} --resume --observation raw", "observation was 'features'"),
        ("six --algo selfplay --observation raw --set scorer=8", "does not use these settings: scorer"),
        ("six --rule seed=1", "unknown option 'seed'"),
        ("six --players 3 --set players=3", "players is given twice"),
        ("six --algo selfplay --set history=8", "read no history: add --model"),
        ("six --algo selfplay --set history=-1", "history must be a whole number from 0 to"),
        ("six --algo selfplay --init {run} --set trunk=[3]", "weights are of another network"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, message, six_run, tmp_path):
    before = contents(six_run)
    flags = ["--out", str(tmp_path / "new"), "--steps", "256", *arguments.format(run=six_run.path).split()]
    result = CliRunner().invoke(main, ["train", *flags], catch_exceptions=False)
    assert result.exit_code != 0 and message in result.stderr
    assert contents(six_run) == before and contents(tmp_path) == {}


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:-9] + b"?" * 9]
)
def test_a_damaged_checkpoint_is_refused(damage, tmp_path):
    train(tmp_path)
    checkpoint, best = tmp_path / "resume.safetensors", tmp_path / "best.safetensors"
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    with pytest.raises(cardzoo.CardzooError, match="damaged"):
        train(tmp_path, resume=True)
    best.write_bytes(best.read_bytes()[:-10])
    with pytest.raises(cardzoo.CardzooError, match="truncated"):
        cardzoo.make_agent(str(tmp_path))
