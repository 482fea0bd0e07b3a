"""How deals are shared out, kept, continued and added to."""

import asyncio
import itertools
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
import support  # noqa: F401 (registers highest_card)

import cardzoo
from cardzoo.agents.custom.text import TextAgent, text_agent
from cardzoo.tournament.checkpoints.checkpoint import Checkpoint
from cardzoo.tournament.entries import Entry
from cardzoo.tournament.playing import Tournaments
from cardzoo.tournament.settings import Settings
from cardzoo.tournament.suite import Suite

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRST, SECOND = FIXTURES / "checkpoint-v1.jsonl", FIXTURES / "checkpoint-v2.jsonl"
TOURNAMENT = {"game": "six", "agents": ["greedy+search:2", "random"], "deals": 3, "record": True}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def figures(evaluation):
    return evaluation.to_dict() | {"seconds_a_decision": None, "agents": None}


def evaluate(**changes):
    """The figures and the episodes, and the deals that `progress` was told of."""
    told = []
    found = cardzoo.evaluate(**TOURNAMENT | changes, progress=told.append)
    return (figures(found), list(found.episodes())), told


def batched(observations, action_masks, rng):
    return (rng.random(action_masks.shape) * action_masks).argmax(axis=1)


@pytest.fixture
def dealt(monkeypatch):
    """Each pairing and deal that is played from now on."""
    seen, play = [], cardzoo.tournament.playing.play_block

    def noting(block):
        seen.extend((frozenset(agent.name for agent in block.agents), deal) for deal in block.episodes)
        return play(block)

    monkeypatch.setattr("cardzoo.tournament.playing.play_block", noting)
    return seen


@pytest.mark.parametrize("players", [2, 3])
@pytest.mark.slow
def test_a_grown_tournament_gives_the_figures_of_one_played_at_once_and_repeats_no_deal(players, dealt):
    def play(agents, deals, **more):
        return evaluate(agents=agents, deals=deals, players=players, **more)[0]

    everybody = ["greedy", "random", batched]
    play([batched, "greedy"], 7, checkpoint="kept")  # which ends within a block
    with ThreadPoolExecutor(2) as executor:
        fewer = play(["random", "greedy"], 4, checkpoint="kept")
        grown = play(everybody, 11, checkpoint="kept", workers=executor)
    assert play(["random", "greedy"], 4, checkpoint="kept") == fewer
    turned = play(everybody[::-1], 9, checkpoint="kept")
    assert len(dealt) == len(set(dealt)) == 11 + 12 + 12
    assert (grown, turned) == (play(everybody, 11), play(everybody[::-1], 9))


def test_a_mixed_table_is_the_same_from_any_seat_but_not_in_another_order(dealt):
    for order, deals in (("abc", 2), ("bca", 2), ("acb", 4)):
        agents = [{"a": "greedy", "b": "random", "c": "heuristic"}[each] for each in order]
        kept, _ = evaluate(agents=agents, deals=2, table=True, checkpoint="kept")
        assert len(dealt) == deals
        assert kept == evaluate(agents=agents, deals=2, table=True)[0]
        del dealt[deals:]


def test_a_record_plays_again_only_the_deals_whose_actions_were_not_kept(dealt):
    cardzoo.evaluate("six", ["greedy", "random"], deals=2, checkpoint="kept")
    for _ in range(2):
        kept, _ = evaluate(agents=["greedy", "random"], checkpoint="kept")
    assert len(dealt) == 2 + 3
    assert cardzoo.evaluate("six", ["greedy", "random"], 3, checkpoint="kept").to_dict()["deals"] == 3
    assert kept == evaluate(agents=["greedy", "random"])[0]


@pytest.mark.parametrize(("seconds_a_move", "second_block"), [(1e-6, 20), (1.0, 1)])
def test_blocks_follow_the_time_that_an_agent_takes(seconds_a_move, second_block, monkeypatch):
    def bot(view, legal_actions):
        clock.now += seconds_a_move
        return legal_actions[0]

    def stop_after_two(deals):
        told.append(deals)
        if len(told) == 2:
            raise KeyboardInterrupt

    told, clock = [], SimpleNamespace(now=0.0)
    monkeypatch.setattr(
        "cardzoo.tournament.blocks.clock_without_compiling", lambda: nullcontext(lambda: clock.now)
    )
    with pytest.raises(KeyboardInterrupt):
        cardzoo.evaluate("six", [bot, "greedy"], deals=10_000, progress=stop_after_two)
    assert told == [1, second_block]


def test_a_policy_is_saved_after_its_first_deal():
    class Mine(cardzoo.Policy):
        def decide(self, turn):
            return turn.action_masks.argmax(axis=1)

    def stop(deals):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cardzoo.evaluate("six", [Mine(), "greedy"], checkpoint="kept", progress=stop)
    assert len(json.loads(Path("kept").read_text().splitlines()[1])["totals"]) == 1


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


hanging = []  # a global list is no part of a bot's identity


def test_deals_that_finish_out_of_order_are_kept_while_an_earlier_one_hangs():
    first, go_on, told = threading.Lock(), threading.Event(), itertools.count(1)
    hanging.append((first, go_on))

    def bot(view, legal_actions):
        first, go_on = hanging[-1]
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
    cardzoo.evaluate("la_malilla", [text_agent(asking([])), "greedy"], deals=2, retries=0)
    # It plays from both sides, and a side has 24 or 25 moves.
    assert rounds[:-1] == [2 * 2] * 24


@pytest.mark.slow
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
    with pytest.raises(cardzoo.CardzooError, match=r"one cannot be checked.*--resume"):
        cardzoo.evaluate(**tournament, checkpoint="kept")
    assert figures(cardzoo.evaluate(**tournament, checkpoint="kept", resume=True)) == figures(unbroken)
    assert len(calls) == 2 * asked
    assert list(unbroken.episodes()) == list(
        cardzoo.evaluate(**tournament, record=True, concurrency=1).episodes()
    )
    calls.clear()
    assert cardzoo.evaluate(**tournament | {"retries": 2}, checkpoint="kept", resume=True).answers["one"] == {
        **counts,
        "calls": len(calls) // 2,
        "unusable": 3 * asked // 2,
    }


def test_a_batched_bot_meets_a_text_agent_alike_at_any_concurrency():
    agents = [batched, text_agent(lambda prompt: "I would rather not")]
    one, many = (cardzoo.evaluate("six", agents, 3, retries=0, concurrency=each) for each in (1, 8))
    assert one.results == many.results


@pytest.mark.slow
def test_a_checkpoint_that_is_cut_anywhere_continues_from_its_last_whole_line():
    unbroken, _ = evaluate(checkpoint="kept")
    whole = Path("kept").read_bytes()
    ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    for size in (0, 40, ends[1] + 40, *(end - back for end in ends for back in (0, 1, 2))):
        Path("kept").write_bytes(whole[:size])
        kept = max(whole[: size + 1].count(b"\n") - 1, 0)  # a line is whole without its newline
        assert evaluate(checkpoint="kept") == (unbroken, [kept] * bool(kept) + [1] * (3 - kept))
        assert evaluate(checkpoint="kept") == (unbroken, [3])


@pytest.mark.parametrize("fixture", [FIRST, SECOND])
@pytest.mark.parametrize("as_saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.slow
def test_each_format_still_continues(fixture, as_saved):
    Path("kept").write_bytes(as_saved(fixture.read_text()).encode())
    assert evaluate(checkpoint="kept") == (evaluate()[0], [2, 1])
    assert evaluate(checkpoint="kept")[1] == [3]


@pytest.mark.slow
def test_the_first_format_migrates_whole_even_the_agents_that_are_left_out(dealt):
    Path("bot.py").write_text("def bot(view, legal_actions): return legal_actions[0]")
    Path("kept").write_bytes((FIXTURES / "checkpoint-v1-trio.jsonl").read_bytes())
    fields = ["random", "greedy"], ["greedy", "bot.py:bot", "random"]
    kept = [cardzoo.evaluate("six", agents, 2, players=3, checkpoint="kept") for agents in fields]
    assert not dealt
    assert json.loads(Path("kept").read_text().splitlines()[0])["format"] == 2
    anew = [cardzoo.evaluate("six", agents, 2, players=3) for agents in fields]
    assert list(map(figures, kept)) == list(map(figures, anew))
    assert kept[1].decisions.tolist() == anew[1].decisions.tolist()


def test_a_suite_of_the_first_format_migrates():
    Path("kept").write_bytes((FIXTURES / "checkpoint-v1-suite.jsonl").read_bytes())
    plans = Suite.of("six", Entry("greedy+search:2"), Settings()).plans[:2]
    assert Tournaments(plans, "kept").deals_finished == 2 * 2
    anew = cardzoo.evaluate("six", ["greedy+search:2", "greedy"], deals=2, seed=1, players=3)
    (three_players,) = anew.played.values()
    stored = Checkpoint("kept", plans).kept[1][1].finished
    assert [stored[deal].totals[0].tolist() for deal in (0, 1)] == three_players.totals[:, :3].tolist()


@pytest.mark.parametrize(("name", "seed"), [("search-v0", 0), ("suite-search-v0", 1)])
def test_the_results_of_an_agent_that_is_gone_are_never_dropped_nor_given_to_its_heir(name, seed, dealt):
    def episodes():
        blocks = list(map(json.loads, Path("kept").read_text().splitlines()[1:]))
        old = [block for block in blocks if "search-v0:2" in block.get("versions", ["search-v0:2"])]
        return sorted(totals for block in old for deal in block["totals"] for totals in deal)

    Path("kept").write_bytes((FIXTURES / f"checkpoint-v1-{name}.jsonl").read_bytes())
    before = episodes()
    cardzoo.evaluate("six", ["search:2", "random"], 1, seed, checkpoint="kept")
    assert json.loads(Path("kept").read_text().splitlines()[0])["format"] == 2
    assert episodes() == before != [] and len(dealt) == 1


def test_a_bot_that_keeps_a_log_as_it_plays_is_still_the_same(dealt):
    def bot(view, legal_actions):
        log.append(view)
        return legal_actions[0]

    log = []
    for deals in (2, 3, 4):
        evaluate(agents=[bot, "greedy"], deals=deals, checkpoint="kept")
    assert len(dealt) == 4


@pytest.mark.parametrize("fixture", [FIRST, SECOND])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"game": "la_malilla"}, 'env_id = "cardzoo/Six-v0", and this one "cardzoo/LaMalilla-v0"'),
        ({"seed": 1}, "seed = 0, and this one 1"),
        ({"players": 3}, "options.players = 2, and this one 3"),
    ],
)
def test_the_checkpoint_of_another_tournament_is_refused_untouched(fixture, changes, message):
    Path("kept").write_bytes(stored := fixture.read_bytes()[:-5])
    with pytest.raises(cardzoo.CardzooError, match=f"another tournament: .*{message}"):
        cardzoo.evaluate(**TOURNAMENT | changes, checkpoint="kept")
    assert Path("kept").read_bytes() == stored


def test_a_changed_agent_is_played_anew_and_all_other_results_stay(dealt):
    class Picking:
        def __call__(self, view, legal_actions):
            return legal_actions[self.place]

    bot, found = Picking(), []
    for bot.place in (0, -1, 0):
        found.append(evaluate(agents=[bot, "greedy", "random"], checkpoint="kept")[0])
    assert len(dealt) == 3 * (3 + 2)
    assert found[0] == found[2] != found[1]


def test_a_bot_whose_helper_module_is_edited_is_played_anew(dealt):
    Path("bot.py").write_text("import liking\ndef bot(view, legal): return legal[liking.PLACE]")
    for text in ("PLACE = 0", "PLACE = 0", "PLACE = -1"):
        Path("liking.py").write_text(text)
        evaluate(agents=["bot.py:bot", "random"], checkpoint="kept")
    assert len(dealt) == 2 * 3


@pytest.mark.parametrize("opponent", ["random", "greedy"])
@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_a_bot_whose_data_has_changed_is_refused_until_it_is_vouched_for(opponent):
    Path("bot.py").write_text(
        "import pathlib\ndef bot(view, legal): return legal[int(pathlib.Path('place').read_text())]"
    )
    Path("place").write_text("0")
    for _ in range(2):
        evaluate(agents=["bot.py:bot", "random"], checkpoint="kept")
    Path("place").write_text("-1")
    stored = Path("kept").read_bytes()
    with pytest.raises(cardzoo.CardzooError, match=r"bot\.py:bot plays a deal in .*kept otherwise.*--resume"):
        evaluate(agents=["bot.py:bot", opponent], checkpoint="kept")
    assert Path("kept").read_bytes() == stored
    assert evaluate(agents=["bot.py:bot", "random"], checkpoint="kept", resume=True)[1] == [3]


def test_a_bot_of_the_first_format_is_checked_by_its_points(monkeypatch):
    Path("bot.py").write_text("def bot(view, legal_actions): return legal_actions[0]")
    Path("kept").write_bytes(stored := (FIXTURES / "checkpoint-v1-trio.jsonl").read_bytes())
    monkeypatch.setattr(
        "cardzoo.agents.custom.functions.ViewAgent._legal",
        lambda _, games, row, answer: max(games.legal_actions(row)),
    )
    with pytest.raises(cardzoo.CardzooError, match="otherwise now"):
        cardzoo.evaluate("six", ["bot.py:bot", "greedy"], 2, players=3, checkpoint="kept")
    assert Path("kept").read_bytes() == stored


def test_a_bot_that_does_not_repeat_its_play_is_refused():
    Path("bot.py").write_text(
        "import random\nrng = random.Random(0)\ndef bot(view, legal): return rng.choice(legal)"
    )
    evaluate(agents=["bot.py:bot", "random"], checkpoint="kept")
    with pytest.raises(cardzoo.CardzooError, match="does not repeat its play"):
        evaluate(agents=["bot.py:bot", "random"], checkpoint="kept")


@pytest.mark.parametrize(
    ("fixture", "old", "new", "message"),
    [
        (SECOND, '"format":2', '"format":3', "reads 1 to 2, not 3"),
        (SECOND, '"totals":[[[', '"totals":[[[1', "damaged in line 2"),
        (FIRST, '"first_deal":1', '"first_deal"', "damaged in line 3"),
        (FIRST, '"tournaments":[', '"tournaments":[0,', "damaged in line 1"),
        (FIRST, '"agents":[', '"agents":[0,', "damaged in line 1"),
        (SECOND, '"tables":[', '"tables":[0,', "damaged in line 1"),
        (SECOND, "{", "my notes", "not a checkpoint"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_untouched(fixture, old, new, message):
    Path("kept").write_text(stored := fixture.read_text().replace(old, new, 1))
    with pytest.raises(cardzoo.CardzooError, match=message):
        evaluate(checkpoint="kept")
    assert Path("kept").read_text() == stored


def test_a_checkpoint_must_be_a_file():
    for place, message in ((".", "plain file"), ("missing/kept", "cannot use"), (True, "path of a file")):
        with pytest.raises(cardzoo.CardzooError, match=message):
            evaluate(checkpoint=place)
