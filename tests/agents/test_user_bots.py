"""Users' functions and every other way of naming an agent."""

import copy
import hashlib
import json
import pickle
import shlex
import sys
import tempfile

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from support import env_id, every_game, play, started

import cardzoo
from cardzoo.cli import main

BOTS = """
from dataclasses import dataclass

@dataclass
class Memory:
    moves: "int" = 0

def first(view, legal_actions):
    return legal_actions[0]

def any_move(view, legal_actions, rng):
    return rng.choice(legal_actions)

def first_of_all(observations, action_masks):
    return action_masks.argmax(axis=1)

def unlucky(view, legal_actions, rng):
    if (roll := rng.random()) < 0.01:
        raise KeyError(roll)
    return legal_actions[0]

def needs_more(view, legal_actions, depth):
    pass
"""


@pytest.fixture(autouse=True)
def bots_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path / "bots.py"


def points(agent, game="six", **more):
    return cardzoo.evaluate(game, [agent, "random"], **{"deals": 5} | more).results[0].points


def failure_of(bot, **more):
    with pytest.raises(cardzoo.BotError) as failure:
        points(bot, **more)
    return failure.value


@every_game
@pytest.mark.slow
def test_every_form_of_one_bot_plays_alike(game, bots_file):
    (bots_file.parent / f"bots_for_{game}.py").write_text(BOTS)
    forms = [
        "bots.py:first",
        f"{bots_file}:First",
        f"bots_for_{game}:first",
        "bots.py:first_of_all",
        "policy:bots.py:first_of_all",
        f"Policy:bots_for_{game}:first-of-all",
        lambda view, legal_actions: legal_actions[0],
        lambda observations, masks: masks.argmax(axis=1).tolist(),
    ]
    assert len({points(form, game, deals=1) for form in forms}) == 1


@every_game
def test_a_bot_gets_its_seats_view_and_cannot_change_the_game(game):
    given = []

    def vandal(view, legal_actions):
        given.append(copy.deepcopy((view, legal_actions)))
        action = legal_actions[-1]
        for value in (*view.values(), legal_actions):
            if isinstance(value, list):
                value.clear()
        return action

    def batched_vandal(observations, action_masks):
        given.append(observations.copy())
        actions = action_masks.argmax(axis=1)
        observations[:], action_masks[:] = 0, 0
        return actions

    for env, _ in zip(play(started(game)), range(30), strict=False):
        before, seen = env.position(), env.observe(env.agent_selection)
        cardzoo.make_agent(vandal).act(env)
        assert given[-1] == (env.view(env.agent_selection), np.flatnonzero(seen["action_mask"]).tolist())
        cardzoo.make_agent(batched_vandal).act(env)
        assert np.array_equal(given[-1], [seen["observation"]])
        assert env.position() == before


def test_a_batch_never_shows_a_policy_one_deal_from_two_seats():
    sizes = []

    def policy(observations, action_masks):
        sizes.append(len(observations))
        return action_masks.argmax(axis=1)

    points(policy, deals=1, players=4)
    assert set(sizes) == {1}


def test_rng_follows_the_seed():
    assert points("bots.py:any_move") == points("bots.py:any_move") != points("bots.py:any_move", seed=1)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
@pytest.mark.parametrize("bot", ["bots.py:any_move", lambda view, legal, rng: rng.choice(legal)])
def test_a_copy_goes_on_alike(bot, clone):
    agent, batch = cardzoo.make_agent(bot, seed=0), cardzoo.make_batch("six", 20, seed=0)
    first, twin = agent.act_batch(batch), clone(agent)
    assert agent.act_batch(batch).tolist() == twin.act_batch(batch).tolist() != first.tolist()


@pytest.mark.slow
def test_workers_need_no_file_and_report_a_failure_as_one_process_does(bots_file):
    agents = [cardzoo.make_agent(f"bots.py:{name}") for name in ("any_move", "unlucky")]
    bots_file.unlink()
    assert points(agents[0], deals=30, workers=2) == points(agents[0], deals=30)
    here, there = failure_of(agents[1], deals=60), failure_of(agents[1], deals=60, workers=2)
    assert here.position == there.position
    assert "raise KeyError(roll)" in str(there)


def test_a_bot_serves_as_an_opponent():
    envs = [
        gymnasium.make(env_id("six"), opponent=bot) for bot in ("bots.py:first", lambda view, legal: legal[0])
    ]
    for env in envs:
        env.reset(seed=0)
        while not env.step(env.action_masks().argmax())[2]:
            pass
    assert envs[0].position() == envs[1].position()


def test_a_file_may_import_its_neighbours_and_come_from_windows(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "bots_neighbour.py").write_text(BOTS)
    source = "# café\r\nfrom bots_neighbour import first\r\n".encode("utf-8-sig")
    (tmp_path / "mine" / "random.py").write_bytes(source)
    found = cardzoo.evaluate("six", ["mine/random.py:first", "random"], deals=5)
    assert found.results[0].points == points("bots.py:first")
    assert found.to_dict()["agents"][0]["sha256"] == hashlib.sha256(source).hexdigest()


def test_a_bots_path_may_have_spaces_accents_and_capitals(tmp_path):
    (folder := tmp_path / "mes bots (été)").mkdir()
    (folder / "Mine.PY").write_text(BOTS)
    assert points(f"{folder / 'Mine.PY'}:First") == points("bots.py:first")


def test_a_failure_names_the_bot_and_gives_a_command_that_repeats_it():
    arguments = ["evaluate", "six", "bots.py:unlucky", "random", "--players", "3", "--seed", "7"]
    run = CliRunner().invoke(main, arguments, catch_exceptions=False)
    *account, _, last = run.stderr.splitlines()
    assert (run.exit_code, run.stdout) == (1, "")
    assert account[0] == "Error: the bot bots.py:unlucky raised an exception:"
    assert [line.split()[-1] for line in account if line.startswith("  File")] == ["unlucky"]
    again = CliRunner().invoke(main, shlex.split(last.removeprefix("To reproduce it: cardzoo")))
    assert again.stderr.splitlines()[: len(account)] == account


@pytest.mark.parametrize(
    ("bot", "message"),
    [
        (lambda view, legal: 8, r"action 8 \(throw the drawn card away\) is illegal; the legal actions are"),
        (lambda view, legal: legal.append(8) or 8, "is illegal"),
        (lambda view, legal: -1, "outside the action space"),
        (lambda view, legal: None, "must be an integer, not None"),
        (lambda view, legal: 1.0, "must be an integer"),
        (lambda view, legal: sys.exit(0), "SystemExit"),
        (lambda observations, masks: masks.fill(1) or np.full(len(masks), 8), "action 8 .* is illegal"),
        (lambda observations, masks: np.full(len(masks), 2**40), "outside the action space"),
        (lambda observations, masks: masks, "an integer for each of the"),
        (lambda observations, masks: masks.argmax(axis=1) / 1, "float64"),
    ],
)
def test_a_bad_answer_stops_the_run_and_saves_the_position(bot, message):
    with pytest.raises(cardzoo.BotError, match=f"(?s)the bot <lambda> .*{message}") as failure:
        points(bot)
    env = cardzoo.make_env("six")
    env.reset(options={"position": json.loads(failure.value.path.read_text())})
    with pytest.raises(cardzoo.BotError, match=message):
        cardzoo.make_agent(bot).act(env)


def test_a_batched_failure_saves_the_game_that_caused_it():
    def cannot_throw(observations, action_masks):
        if action_masks[1:, 8].any() and not action_masks[0, 8]:
            seen.append(observations[action_masks[:, 8].argmax()].copy())
        if any((observations == each).all(axis=1).any() for each in seen):
            raise ValueError
        return action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(axis=1)

    seen = []
    env = cardzoo.make_env("six")
    env.reset(options={"position": failure_of(cannot_throw, deals=50).position})
    assert np.array_equal(env.observe(env.agent_selection)["observation"], seen[0])


@pytest.mark.parametrize(
    ("name", "version"),
    [
        (" Heuristic ", "heuristic-v0"),
        ("GREEDY_v0", "greedy-v0"),
        ("search", "heuristic-v0+search-v1"),
        ("search:1e2", "heuristic-v0+search-v1:100"),
    ],
)
def test_built_in_names_give_their_version(name, version):
    assert cardzoo.make_agent(name).name == cardzoo.make_agent(version).name == version


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("serch", "Did you mean 'search'"),
        ("heuristic-v9", "unknown agent"),
        ("", "unknown agent"),
        ("x" * 5000, "unknown agent"),
        ("search:0", "from 1 to"),
        ("search:2.5", "whole number"),
        ("runs/missing", "no such run folder"),
        ("expert:100", "did you mean expert.search:100"),
        ("search-v0:50", r"Write heuristic\+search"),
        ("expert+search-v0", r"Write expert\+search"),
        ("greedy+search:0", "from 1 to 10,000,000"),
        ("search+search", "search-v1 cannot play a search's rollouts"),
        ("runs/missing+search", "no such run folder"),
        ("sample:runs/missing", "no such run folder"),
        ("model.zip", "write sb3:model.zip"),
        ("bots.py", "bots.py:my_bot"),
        ("bots.py:", "FILE.py:FUNCTION"),
        ("bots.py:frist", "Did you mean 'first'"),
        ("bots.py:needs_more", r"must take \(view, legal_actions\)"),
        ("missing.py:first", "cannot read missing.py"),
        ("no_such_module:first", "No module named 'no_such_module'"),
        ("policy:bots.py", "FILE.py:FUNCTION"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_names_are_refused(name, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.make_agent(name)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"def first(:", "SyntaxError"),
        (b"\n1 / 0", "(?s)line 2.*ZeroDivisionError"),
        (b"\xff\xfe", "not UTF-8 text"),
    ],
)
def test_a_file_that_does_not_load_is_refused_with_its_own_error(source, message, bots_file):
    bots_file.write_bytes(source)
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.make_agent("bots.py:first")
