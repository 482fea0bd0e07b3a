"""Agents that answer in text."""

import asyncio
import pickle
import re
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import every_game, is_over, legal, started

import cardzoo
from cardzoo.cli import main

BOTS = """
import asyncio, re

def first(prompt):
    return "Answer: " + re.search(r"legal moves:\\n  \\d+: (.*)", prompt)[1]

async def first_later(prompt):
    await asyncio.sleep(0)
    return first(prompt)
"""

SLOW = """
import asyncio, contextlib, pathlib, time

LOG, running = pathlib.Path("in_flight").resolve(), []

@contextlib.contextmanager
def counted():
    running.append(None)
    with LOG.open("a") as log:
        print(len(running), file=log)
    try:
        yield
    finally:
        running.pop()

def plain(prompt):
    with counted():
        time.sleep(0.1)

async def slow_to_cancel(prompt):
    with counted():
        try:
            await asyncio.sleep(20)
        finally:
            await asyncio.sleep(0.1)
"""


def first(prompt):
    return re.search(r"legal moves:\n  (\d+)", prompt)[1]


def points(agent, game="six", **more):
    return cardzoo.evaluate(game, [agent, "greedy"], **{"deals": 2} | more).results[0].points


def lowest(view, legal_actions):
    return min(legal_actions)


def batch(games=6):
    return cardzoo.make_batch("six", games, seed=0, history=50)


@pytest.fixture(autouse=True)
def bots_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "bots.py").write_text(BOTS)


@every_game
@pytest.mark.slow
def test_it_plays_the_moves_that_it_names(game):
    assert points("text:bots.py:first_later", game, deals=1) == points(lowest, game, deals=1)


@pytest.mark.slow
def test_every_form_plays_alike_in_workers_too():
    async def later(prompt):
        return first(prompt)

    forms = [cardzoo.text_agent(ask) for ask in (first, later, lambda prompt: later(prompt), "bots.py:first")]
    forms += [cardzoo.text_agent(first, timeout=None), cardzoo.text_agent(first, concurrency=3)]
    assert {*map(points, forms), points("text:bots.py:first_later", workers=2)} == {points(lowest)}


def test_a_prompt_holds_the_rules_and_the_description_and_a_forced_move_needs_none():
    prompts, env = [], started("la_malilla", players=3)
    agent = cardzoo.text_agent(lambda prompt: prompts.append(prompt) or first(prompt))
    while env.position()["to_play"] is not None:
        told, asked = env.describe(env.agent_selection), len(prompts)
        is_forced = env.observe(env.agent_selection)["action_mask"].sum() == 1
        env.step(agent.act(env))
        assert len(prompts) == asked + (not is_forced)
        assert is_forced or prompts[-1].startswith(f"{cardzoo.rules_text('la_malilla', players=3)}\n\n{told}")
    assert agent.counts == {"calls": len(prompts)}


def test_its_own_counts_add_up_the_tournaments_that_it_played():
    prompts = []
    agent = cardzoo.text_agent(prompts.append, retries=0)
    reported = [cardzoo.evaluate("six", [agent, "greedy"], deals=1).answers for _ in range(2)]
    calls = [counts["calls"] for answers in reported for counts in answers.values()]
    assert agent.counts["calls"] == sum(calls) == len(prompts) > 0


def test_an_unusable_answer_is_asked_again_with_the_reason():
    prompts, answers = [], iter(["slot 1 or slot 2", "draw from the stock", "slot 4"])
    agent = cardzoo.text_agent(lambda prompt: prompts.append(prompt) or next(answers))
    assert agent.act(started("six")) == 4
    assert "'draw from the stock'. It cannot be used: there is no \"Answer:\"" in prompts[2]
    assert agent.counts == {"calls": 3, "unusable": 2}


@pytest.mark.parametrize("answer", ["no idea", None])
def test_after_the_last_try_the_move_is_random_and_follows_the_seed(answer):
    agents = [cardzoo.text_agent(lambda prompt: answer, retries=1, seed=seed) for seed in (0, 0, 1)]
    moves = [agent.act_batch(batch(20)).tolist() for agent in agents]
    assert moves[0] == moves[1] != moves[2] and set(moves[0]) == set(range(6))
    assert agents[0].counts == {"calls": 40, "unusable": 40, "random_moves": 20}


def test_async_calls_run_together_up_to_the_limit_on_one_loop_even_inside_another():
    loops, running, most, together = set(), set(), [], asyncio.Barrier(3)

    async def ask(prompt):
        loops.add(asyncio.get_running_loop())
        running.add(asyncio.current_task())
        await together.wait()
        await asyncio.sleep(0.01)
        most.append(len(running))
        running.remove(asyncio.current_task())
        return "2"

    async def notebook_cell():
        return agent.act_batch(batch()).tolist()

    agent = cardzoo.text_agent(ask, concurrency=3, timeout=20, retries=0)
    assert agent.act_batch(batch()).tolist() == asyncio.run(notebook_cell()) == [2] * 6
    assert (max(most), len(loops)) == (3, 1)


@pytest.mark.parametrize("kind", ["plain", "async"])
def test_a_call_that_never_returns_meets_the_time_limit(kind):
    released, cancelled = threading.Event(), threading.Event()

    async def wait_for_ever(prompt):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    ask = wait_for_ever if kind == "async" else lambda prompt: released.wait()
    agent = cardzoo.text_agent(ask, timeout=0.1, retries=1)
    assert agent.act(started("six")) in range(6)
    released.set()
    assert agent.counts == {"calls": 1 if kind == "plain" else 2, "timeouts": 2, "random_moves": 1}
    assert kind == "plain" or cancelled.wait(20)


@pytest.mark.parametrize("kind", ["plain", "slow_to_cancel"])
def test_calls_that_timed_out_count_against_the_concurrency_in_copies_too(kind):
    Path("slow.py").write_text(SLOW)
    agent = cardzoo.text_agent(f"slow.py:{kind}", concurrency=2, timeout=0.02, retries=1)
    for _ in range(3):
        pickle.loads(pickle.dumps(agent)).act_batch(batch(3))
    assert max(map(int, Path("in_flight").read_text().split())) == 2


def test_calls_that_never_end_stop_the_run_rather_than_make_every_move_random(monkeypatch):
    monkeypatch.setattr("cardzoo.agents.custom.text.STUCK_SECONDS", 0.05)
    released = threading.Event()
    with pytest.raises(cardzoo.BotError, match="calls that timed out never end"):
        cardzoo.text_agent(lambda prompt: released.wait(), timeout=0.02).act_batch(batch())
    released.set()


def test_its_identity_follows_what_decides_its_moves():
    same = [cardzoo.text_agent(first, concurrency=concurrency) for concurrency in (1, 2)]
    others = [cardzoo.text_agent(first, retries=0), cardzoo.text_agent(first, timeout=1)]
    others.append(cardzoo.text_agent(lambda prompt: "0"))
    assert same[0].identity == same[1].identity and not same[0].checkable
    assert len({agent.identity for agent in same + others}) == 4


async def exits(prompt):
    sys.exit(3)


async def times_out_by_itself(prompt):
    raise TimeoutError("the server")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda prompt: {}["key"], "KeyError"),
        (exits, "SystemExit: 3"),
        (times_out_by_itself, "TimeoutError: the server"),
        (lambda prompt: {"text": "2"}, "must return a string"),
    ],
)
def test_a_failure_is_the_bots_error(ask, message):
    with pytest.raises(cardzoo.BotError, match=message) as error:
        points(cardzoo.text_agent(ask))
    assert "calls.py" not in str(error.value)


@pytest.mark.parametrize(
    ("ask", "settings", "message"),
    [
        (lowest, {}, "must take just a prompt"),
        (7, {}, "must be a function"),
        (first, {"concurrency": 0}, "concurrency"),
        (first, {"retries": -1}, "retries"),
        (first, {"timeout": 0}, "timeout"),
        (first, {"timeout": float("nan")}, "timeout"),
    ],
)
def test_bad_settings_are_refused(ask, settings, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.text_agent(ask, **settings)


def test_it_cannot_be_sampled_which_would_hide_its_random_moves(tmp_path):
    (tmp_path / "bot.py").write_text("def ask(prompt): return 'No idea.'")
    with pytest.raises(cardzoo.CardzooError, match="a text agent has no probabilities"):
        cardzoo.make_agent(f"sample:text:{tmp_path}/bot.py:ask")


def test_its_replies_are_kept_by_step_in_records_and_checkpoints():
    def ask(prompt):
        asked.append(prompt)
        return f"Hm \ud83d\n♥ Answer: {first(prompt)}" if "cannot be used" in prompt else "No idea."

    asked, agents = [], [cardzoo.text_agent(ask, name="model"), "greedy"]
    cardzoo.evaluate("six", agents, 2, checkpoint="kept")
    calls = len(asked)
    found = cardzoo.evaluate("six", agents[::-1], 2, checkpoint="kept", resume=True, record=True)
    found.write_records("games.jsonl")
    records, env = cardzoo.read_records("games.jsonl"), cardzoo.make_env("six")
    assert records == list(found.episodes())
    assert len(asked) == calls == sum(len(each) for episode in records for each in episode.answers.values())
    for episode in records:
        env.reset(seed=episode.seed, options={"episode": episode.episode})
        for step, action in enumerate(episode.actions):
            if step in episode.answers:
                assert episode.agents[int(env.agent_selection[-1])] == "model" and env.prompt() in asked
                assert episode.answers[step] == ["No idea.", f"Hm \ud83d\n♥ Answer: {action}"]
            env.step(action)
    seat = records[0].agents.index("model")
    shown = [
        CliRunner().invoke(main, f"replay games.jsonl --seat {each}").stdout for each in (seat, 1 - seat)
    ]
    assert ["> No idea." in each for each in shown] == [True, False]


def test_long_replies_do_not_make_a_record_unreadable(monkeypatch):
    monkeypatch.setattr("cardzoo.records.episodes.MAX_LINE_BYTES", 1000)
    agent = cardzoo.text_agent(lambda prompt: f"{'Hm. ' * 100}Answer: {first(prompt)}")
    found = cardzoo.evaluate("six", [agent, "greedy"], 1, record=True)
    found.write_records("games.jsonl")
    assert cardzoo.read_records("games.jsonl") == list(found.episodes())


@every_game
def test_the_env_words_each_move_as_its_prompt_does(game):
    env = started(game)
    for action in legal(env):
        assert f"\n  {action}: {env.move_text(action)}\n" in env.prompt()
    while not is_over(env):
        last = legal(env)[-1]
        env.step(cardzoo.make_agent("greedy", seed=0).act(env))
    for call in (env.prompt, lambda: env.move_text(last)):
        with pytest.raises(cardzoo.CardzooError, match="no player to move"):
            call()


def test_an_illegal_move_has_no_text():
    with pytest.raises(cardzoo.IllegalActionError):
        started("six").move_text(8)
