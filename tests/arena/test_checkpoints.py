"""Slow agents: how their deals are shared out, kept and continued."""

import asyncio
import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import support  # noqa: F401 (registers highest_card)

import cardzoo
from cardzoo.agents.text import TextAgent, text_agent

pytestmark = pytest.mark.filterwarnings("ignore:continuing")

FIXTURE = Path(__file__).parents[1] / "fixtures" / "checkpoint-v1.jsonl"
TOURNAMENT = {"game": "six", "agents": ["search:2", "random"], "deals": 3, "record": True}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def figures(evaluation):
    return evaluation.to_dict() | {"seconds_a_decision": None}


def evaluate(**changes):
    """The figures and the episodes, and the deals that `progress` was told of."""
    told = []
    found = cardzoo.evaluate(**TOURNAMENT | changes, progress=told.append)
    return (figures(found), list(found.episodes())), told


def test_few_slow_deals_keep_every_worker_busy():
    all_at_work, waited = threading.Barrier(4), set()

    def bot(view, legal_actions):
        if threading.current_thread() not in waited:
            waited.add(threading.current_thread())
            all_at_work.wait(timeout=20)
        return legal_actions[0]

    with ThreadPoolExecutor(4) as executor:
        cardzoo.evaluate("six", [bot, "greedy"], deals=4, workers=executor)
    assert len(waited) == 4


def test_a_batched_function_keeps_the_figures_of_the_first_release():
    def policy(observations, action_masks, rng):
        return (rng.random(action_masks.shape) * action_masks).argmax(axis=1)

    with ThreadPoolExecutor(2) as executor:
        for workers in (1, executor):
            found = cardzoo.evaluate("six", [policy, "greedy"], deals=40, workers=workers)
            assert found.results[0].points == pytest.approx(-24.775)


@pytest.mark.parametrize("threads", [0, 3])
def test_a_bots_error_carries_the_deals_before_it(threads):
    def bot(view, legal_actions):
        seen.append(view)
        assert view not in fatal
        return legal_actions[0]

    seen, fatal = [], []
    six_deals = cardzoo.evaluate("six", [bot, "greedy"], deals=6)
    cardzoo.evaluate("six", [bot, "greedy"], deals=7)
    fatal.append(seen[-1])
    with ThreadPoolExecutor(threads or 1) as executor, pytest.raises(cardzoo.BotError) as failure:
        cardzoo.evaluate("six", [bot, "greedy"], deals=30, workers=executor if threads else 1)
    failure.value.path.unlink()
    assert failure.value.partial.partial
    assert failure.value.partial.results == six_deals.results


def test_deals_that_finish_out_of_order_are_kept_while_an_earlier_one_hangs():
    first, go_on, told = threading.Lock(), threading.Event(), itertools.count(1)

    def bot(view, legal_actions):
        if first.acquire(blocking=False):
            go_on.wait(timeout=20)
        return legal_actions[0]

    def stop_after_four(deals):
        if next(told) == 4:
            go_on.set()
            raise KeyboardInterrupt

    with ThreadPoolExecutor(2) as executor, pytest.raises(KeyboardInterrupt):
        cardzoo.evaluate(
            **TOURNAMENT | {"agents": [bot, "greedy"], "deals": 6},
            checkpoint="kept",
            workers=executor,
            progress=stop_after_four,
        )
    continued = evaluate(agents=[bot, "greedy"], deals=6, checkpoint="kept")
    assert continued == (evaluate(agents=[bot, "greedy"], deals=6)[0], [4, 1, 1])


def asking(calls):
    """An async `ask` that gives no usable answer, and notes how many calls are open at the start of each."""
    under_way = 0

    async def ask(prompt):
        nonlocal under_way
        calls.append(under_way := under_way + 1)
        await asyncio.sleep(0.01)
        under_way -= 1
        return "I would rather not"

    return ask


def test_a_text_agent_waits_for_all_its_games_together(monkeypatch):
    rounds, choose = [], TextAgent.choose
    monkeypatch.setattr(TextAgent, "choose", lambda *args: rounds.append(len(args[2])) or choose(*args))
    cardzoo.evaluate("la_malilla", text_agent(asking([])), deals=2, retries=0)
    # It meets three baselines from both sides, and a side has 24 or 25 moves.
    assert rounds[:-1] == [2 * 6] * 24


def test_a_text_agents_counts_and_figures_survive_a_checkpoint_and_other_concurrency():
    def stop(deals):
        raise KeyboardInterrupt

    agent, tournament = text_agent(asking(calls := [])), {"game": "highest_card", "deals": 5, "retries": 1}
    tournament["agents"] = {"one": agent, "same": agent, "random": "random"}
    unbroken = cardzoo.evaluate(**tournament, record=True)
    asked = len(calls) // 2
    counts = {"calls": asked, "unusable": asked, "timeouts": 0, "random_moves": asked // 2}
    assert unbroken.to_dict()["answers"] == {"one": counts, "same": counts}
    assert re.search(rf"same +{asked} +{asked} +0 +{asked // 2}", str(unbroken))

    calls.clear()
    with pytest.raises(KeyboardInterrupt):
        cardzoo.evaluate(**tournament, checkpoint="kept", concurrency=3, progress=stop)
    assert max(calls) == 3
    assert figures(cardzoo.evaluate(**tournament, checkpoint="kept")) == figures(unbroken)
    assert len(calls) == 2 * asked
    assert list(unbroken.episodes()) == list(
        cardzoo.evaluate(**tournament, record=True, concurrency=1).episodes()
    )
    with pytest.raises(cardzoo.CardzooError, match=r"agents\.0\.retries = 1"):
        cardzoo.evaluate(**tournament | {"retries": 2}, checkpoint="kept")


def test_a_checkpoint_that_is_cut_anywhere_continues_from_its_last_whole_line():
    unbroken, _ = evaluate(checkpoint="kept")
    whole = Path("kept").read_bytes()
    ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    for size in (0, 40, ends[1] + 40, *(end - back for end in ends for back in (0, 1))):
        Path("kept").write_bytes(whole[:size])
        kept = max(whole[:size].count(b"\n") - 1, 0)
        assert evaluate(checkpoint="kept") == (unbroken, [kept] * bool(kept) + [1] * (3 - kept))
        assert evaluate(checkpoint="kept") == (unbroken, [3])


@pytest.mark.parametrize("as_saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_first_format_still_continues(as_saved):
    Path("kept").write_bytes(as_saved(FIXTURE.read_text()).encode())
    assert evaluate(checkpoint="kept") == (evaluate()[0], [2, 1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"game": "la_malilla"}, 'env_id = "cardzoo/Six-v0", and this one "cardzoo/LaMalilla-v0"'),
        ({"seed": 1}, "seed = 0, and this one 1"),
        ({"players": 3}, "options.players = 2, and this one 3"),
        ({"agents": ["search:3", "random"]}, 'agents.0.name = "search:2"'),
        ({"agents": {"search:2": "greedy", "random": "random"}}, "agents.0.version"),
        ({"agents": ["search:2", "random", "greedy"]}, "it has agents = "),
        ({"deals": 4}, "deals = 3"),
        ({"table": True}, "table = false"),
        ({"record": False}, "record = true"),
    ],
)
def test_the_checkpoint_of_another_tournament_is_refused_untouched(changes, message):
    Path("kept").write_bytes(stored := FIXTURE.read_bytes()[:-5])
    with pytest.raises(cardzoo.CardzooError, match=f"another tournament: .*{message}"):
        cardzoo.evaluate(**TOURNAMENT | changes, checkpoint="kept")
    assert Path("kept").read_bytes() == stored


def test_an_edited_bot_is_another_agent():
    Path("bot.py").write_text("def bot(view, legal_actions): return legal_actions[0]")
    evaluate(agents=["bot.py:bot", "random"], checkpoint="kept")
    Path("bot.py").write_text("def bot(view, legal_actions): return legal_actions[-1]")
    with pytest.raises(cardzoo.CardzooError, match=r"agents\.0\.sha256"):
        evaluate(agents=["bot.py:bot", "random"], checkpoint="kept")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":2', "reads format 1 only, not 2"),
        ('"totals":[[[', '"totals":[[[1', "damaged in line 2"),
        ('"first_deal":1', '"first_deal"', "damaged in line 3"),
        ('"tournaments":[', '"tournaments":[0,', "damaged in line 1"),
        ("{", "my notes", "not a checkpoint"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_untouched(old, new, message):
    Path("kept").write_text(stored := FIXTURE.read_text().replace(old, new, 1))
    with pytest.raises(cardzoo.CardzooError, match=message):
        evaluate(checkpoint="kept")
    assert Path("kept").read_text() == stored


def test_a_checkpoint_must_be_a_file():
    for place, message in ((".", "plain file"), ("missing/kept", "cannot use"), (True, "path of a file")):
        with pytest.raises(cardzoo.CardzooError, match=message):
            evaluate(checkpoint=place)
