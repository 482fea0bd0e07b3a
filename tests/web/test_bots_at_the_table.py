"""A user's bot that fails, hangs or remembers costs nobody a game."""

import json
import os
import re
import threading

import pytest
from web.visits import at_my_turn, client_of, current, listed, played, post, start, until

from cardzoo.web import sitting

FAILS = "def bot(view, legal_actions):\n    raise ValueError\n"
HANGS = "def bot(view, legal_actions):\n    while True:\n        pass\n"
WORKS = "def bot(view, legal_actions):\n    return legal_actions[0]\n"
COUNTS = """import cardzoo

class bot(cardzoo.Policy):
    history, memory = 4, 1

    def decide(self, turn):
        turn.memory += 1
        assert turn.history.shape == (1, 4, 4)
        print("decision", int(turn.memory[0, 0]))
        return turn.action_masks.argmax(axis=1)
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mine.py"


def at_bots_turn(file, source, **wish):
    file.write_text(source)
    client = client_of(f"{file}:bot")
    return client, until(client, start(client, opponent=f"{file}:bot", **wish).json, "bot")


def record_of(client, state):
    return client.get(f"/api/games/{state['key']}/record")


@pytest.mark.slow
def test_a_failing_bot_is_reloaded_until_it_works(file):
    client, state = at_bots_turn(file, FAILS)
    assert (post(client, state, "rescue").status_code, record_of(client, state).status_code) == (409, 403)
    assert post(client, state, "next").status_code == 500
    file.write_text("def bot(:\n")
    assert "SyntaxError" in post(client, state, "rescue").json["error"]
    assert current(client, state) == state
    file.write_text(WORKS)
    *_, last = played(client, post(client, state, "rescue").json)
    assert json.loads(record_of(client, last).data)["agents"] == ["human", f"{file}:bot"]


def test_another_bot_takes_all_the_seats_of_a_failing_one(file):
    client, state = at_bots_turn(file, FAILS, options={"players": 3})
    post(client, state, "next")
    assert post(client, state, "rescue", agent="json:loads").status_code == 400
    *_, last = played(client, post(client, state, "rescue", agent="greedy").json)
    assert json.loads(record_of(client, last).data)["agents"][1:] == [f"{file}:bot, then greedy-v0"] * 2


def test_the_record_of_a_stuck_game_steps_to_where_it_stopped(file):
    source = "def bot(view, legal_actions):\n    return legal_actions[0 if view['actions'] < 8 else 99]\n"
    client, state = at_bots_turn(file, source)
    while (answer := post(client, state, "next")).status_code == 200:
        state = until(client, answer.json, "bot")
    *_, last = played(client, client.post("/api/records", data=record_of(client, state).data).json)
    assert last["step"] == state["step"] >= 8
    assert post(client, last, "next").status_code == 409
    assert last["scene"]["status"] == listed(client)[0]["status"]
    assert last["scene"]["status"].startswith("The record breaks off here")


def test_a_hanging_bot_holds_up_nothing_and_is_stopped_when_replaced(file, monkeypatch):
    client, state = at_bots_turn(file, HANGS)
    threads = set(threading.enumerate())
    for _ in range(2):
        assert post(client, state, "next", patience=0).json["thinking"]["overdue_bot"] is None
    (thinker,) = set(threading.enumerate()) - threads
    assert current(client, state) == state
    assert at_my_turn(client)["moves"]
    assert record_of(client, state).status_code == 403

    monkeypatch.setattr(sitting, "OVERDUE_SECONDS", 0)
    assert post(client, state, "next", patience=0).json["thinking"]["overdue_bot"] == f"{file}:bot"
    assert list(played(client, post(client, state, "rescue", agent="greedy").json))[-1]["scene"]["count"]
    thinker.join(60)
    assert not thinker.is_alive()


@pytest.mark.parametrize("player", [None, "greedy"])
@pytest.mark.slow
def test_neither_hints_nor_winding_back_nor_a_restart_disturb_a_policys_memory(file, capsys, player):
    client, state = at_bots_turn(file, COUNTS, player=player)
    decisions = []
    while state["waits_for"] and len(decisions) < 6:
        post(client, state, "hint", agent=f"{file}:bot")
        capsys.readouterr()
        if player:
            state = post(client, post(client, state, "jump", step=0).json, "jump", step=state["step"]).json
        client = client_of(f"{file}:bot")
        states = played(client, state)
        state = [next(states), next(states)][1]
        decisions += capsys.readouterr().out.splitlines()
    assert decisions == [f"decision {number}" for number in range(1, 7)]


@pytest.mark.slow
def test_reloading_takes_an_edited_helper_and_the_traceback_shows_its_lines(file, capsys, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    helper = file.with_name("helper_of_mine.py")
    sources = [f"def pick(actions):\n    return {move}\n" for move in ("actions[91]", "actions[92]")]

    def save(text):
        helper.write_text(text)
        os.utime(helper, (1e9, 1e9))  # Python's own caches go by the size and the time

    save(sources[0])
    source = "from helper_of_mine import pick\nbot = lambda view, legal_actions: pick(legal_actions)\n"
    client, state = at_bots_turn(file, source)

    def blamed_line():
        assert post(client, state, "next").status_code == 500
        return re.search(r'helper_of_mine.py", line 2, in pick\n\s*(.*)', capsys.readouterr().err)[1]

    assert blamed_line() == "return actions[91]"
    for number in (1, 0):
        save(sources[number])
        assert blamed_line() == f"return actions[{92 - number}]"  # the code that still runs
        state = post(client, state, "rescue").json
        assert blamed_line() == f"return actions[{91 + number}]"
    save(sources[0].replace("91", "-1"))
    assert list(played(client, post(client, state, "rescue").json))[-1]["scene"]["count"]


def test_a_stand_in_gets_no_credit_for_the_earlier_bots_moves(file):
    source = "def bot(view, legal_actions):\n    return legal_actions[0 if view['actions'] < 8 else 99]\n"
    client, state = at_bots_turn(file, source, player="random")
    while (answer := post(client, state, "next")).status_code == 200:
        state = answer.json
    *_, last = played(client, post(client, state, "rescue", agent="greedy").json)
    assert last["handovers"] == [{"step": state["step"], "text": f"greedy takes over from {file}:bot"}]
    for server in (client, client_of()):
        again = post(server, current(server, last), "jump", step=state["step"] + 1).json
        assert again["log"][:-1] == state["log"]
        assert again["log"][-1].startswith("greedy ")
    assert listed(client)[0]["players"] == ["random", f"{file}:bot", "greedy"]
