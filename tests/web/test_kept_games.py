"""Games outlive their server, and servers share a folder."""

import itertools
import json
import shutil
import threading
from pathlib import Path

import pytest
from web.visits import FOLDER, at_my_turn, client_of, current, listed, played, post, review_of, start, until

from cardzoo.web import coach, kept, lobby

FIXTURES = Path(__file__).parents[1] / "fixtures"
SPY = "open('loaded', 'w').close()\ndef bot(view, legal_actions):\n    return legal_actions[0]\n"


def file_of(state):
    return FOLDER / f"{state['key']}.json"


def edit(state, change):
    contents = json.loads(file_of(state).read_text(encoding="utf-8"))
    change(contents)
    file_of(state).write_text(json.dumps(contents))


@pytest.mark.parametrize("player", [None, "random"])
@pytest.mark.slow
def test_every_state_of_a_match_is_found_again(player):
    client, kinds = client_of(), set()
    for state in played(client, start(client, options={"match": True, "target": 200}, player=player).json):
        kind = (state["waits_for"], state["may_take_back"], state["step"] in state["deal_starts"])
        if kind not in kinds:
            kinds.add(kind)
            assert current(client_of(), state) == state
        if len(state["deal_starts"]) > 2:
            break
    assert len(kinds) >= (3 if player else 5)
    if player:
        back = post(client, state, "jump", step=3).json
        assert current(client_of(), back) == back


@pytest.mark.slow
def test_a_restart_changes_nothing_of_what_follows():
    client = client_of()
    *_, straight = played(client, start(client, opponent="random", player="random").json)
    client = client_of()
    *_, state = itertools.islice(played(client, start(client, opponent="random", player="random").json), 9)
    *_, restarted = played(client_of(), state)
    assert restarted == straight | {"key": state["key"]}


def test_a_stored_game_of_format_1_goes_on_with_its_review(monkeypatch):
    monkeypatch.setattr(coach, "review", None)
    state = {"key": "0" * 24}
    FOLDER.mkdir()
    shutil.copy(FIXTURES / "kept-game-v1.json", file_of(state))
    stored, client = json.loads(file_of(state).read_text(encoding="utf-8")), client_of()
    assert listed(client)[0]["title"] == "Six · deal 2"
    state = current(client, state)
    assert (state["step"], state["waits_for"]) == (len(stored["record"]["actions"]), "you")
    assert [each["cost"] for each in review_of(client, state, 1).json["mistakes"]] == [
        each["cost"] for each in stored["reviews"]["1"]["mistakes"]
    ]
    assert post(client, state, "take-back").json["step"] == state["step"] - 1


@pytest.mark.slow
def test_a_review_is_kept_and_a_damaged_one_is_made_again(monkeypatch):
    client = client_of()
    state = until(client, start(client).json, None)
    found = review_of(client, state, 1).json
    with monkeypatch.context() as patch:
        patch.setattr(coach, "review", None)
        assert review_of(client_of(), state, 1).json == found
    edit(state, lambda game: game["reviews"]["1"]["mistakes"][0].update(better=99))
    assert review_of(client_of(), state, 1).json == found


def test_a_bot_that_is_no_longer_named_is_never_loaded():
    Path("spy.py").write_text(SPY)
    client = client_of("spy.py:bot")
    state = until(client, start(client, opponent="spy.py:bot").json, "bot")
    Path("spy.py").write_text(f"{SPY}# edited, so that loading it would run it again\n")
    Path("loaded").unlink()

    client = client_of()
    assert current(client, state)["absent_bot"] == "spy.py:bot"
    assert post(client, state, "next").status_code == 409
    assert "--opponent" in post(client, state, "rescue").json["error"]
    assert post(client, state, "hint", agent="spy.py:bot").status_code == 400
    assert client.get(f"/api/games/{state['key']}/record").status_code == 403
    assert not Path("loaded").exists()

    assert current(client_of("spy.py:bot"), state) == state
    assert list(played(client, post(client, state, "rescue", agent="greedy").json))[-1]["scene"]["count"]


def test_no_file_or_request_imports_a_game(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("spying_game.py").write_text(SPY)
    client, name = client_of(), "spying_game:bot"
    first, second = (start(client).json for _ in range(2))
    edit(first, lambda game: game.update(env_id=name))
    edit(second, lambda game: game["record"].update(env_id=name))
    line = json.dumps(json.loads(file_of(second).read_text())["record"])
    answers = [client.get(f"/api/games/{state['key']}") for state in (first, second)]
    answers += [
        client.post("/api/records", data=line),
        start(client, name),
        client.post(f"/api/warm-up/{name}"),
    ]
    answers += [client.get(f"/api/{path}/{name}") for path in ("rules", "caveats")]
    assert {answer.status_code for answer in answers} == {400}
    assert not Path("loaded").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "is damaged"),
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: text.replace('"format":1', '"format":2', 1), "reads format 1 only, not 2"),
        (lambda text: text.replace("Six-v0", "Seven-v0"), "unknown game"),
        (lambda text: text.replace('"actions":[', '"actions":[8,'), "The terminal says how"),
        (lambda text: text.replace('"seat":0', '"seat":7'), "The terminal says how"),
        (lambda text: text.replace('"step":', '"step":9'), "The terminal says how"),
        (lambda text: text.replace('"seatings":{"0"', '"seatings":{"1"'), "The terminal says how"),
    ],
)
def test_a_damaged_game_costs_no_other_and_stays_until_it_is_deleted(damage, message):
    client = client_of()
    damaged, whole = at_my_turn(client), at_my_turn(client)
    damaged = post(client, damaged, "move", action=0).json
    text = damage(file_of(damaged).read_text(encoding="utf-8"))
    file_of(damaged).write_text(text, encoding="utf-8")
    file_of(whole).write_bytes(b"\xef\xbb\xbf" + file_of(whole).read_bytes().replace(b"\n", b"\r\n"))
    (FOLDER / "notes.json").write_text("mine")

    client = client_of()
    assert {game["key"] for game in listed(client)} == {damaged["key"], whole["key"]}
    assert message in post(client, damaged, "move", action=1).json["error"]
    assert file_of(damaged).read_text(encoding="utf-8") == text
    assert current(client, whole) == whole
    for key in (damaged["key"], "notes"):
        client.delete(f"/api/games/{key}")
    assert {path.name for path in FOLDER.glob("*.json")} == {file_of(whole).name, "notes.json"}


def test_two_servers_take_turns_at_one_game_and_neither_undoes_the_other():
    one, other = client_of(), client_of()
    state = at_my_turn(one)
    assert current(other, state) == state
    moved = post(other, state, "move", action=0).json
    assert post(one, state, "move", action=1).status_code == 409
    assert current(one, state) == moved
    other.delete(f"/api/games/{state['key']}")
    assert post(one, moved, "move", action=1).status_code == 404
    assert listed(one) == []


def test_of_two_servers_that_move_at_the_same_moment_one_is_refused(monkeypatch):
    clients = client_of(), client_of()
    state, answers = at_my_turn(clients[0]), {}
    both_have_moved, locked = threading.Barrier(2, timeout=60), kept.locked
    monkeypatch.setattr(kept, "locked", lambda folder: (both_have_moved.wait(), locked(folder))[1])

    def move(number):
        answers[number] = post(clients[number], state, "move", action=number)

    thread = threading.Thread(target=move, args=(1,))
    thread.start()
    move(0)
    thread.join()
    made, refused = sorted(answers.values(), key=lambda answer: answer.status_code)
    assert (made.status_code, refused.status_code) == (200, 409)
    assert [current(client, state) for client in clients] == [made.json] * 2


def test_a_game_that_cannot_be_written_goes_on_and_says_so():
    FOLDER.touch()
    client = client_of()
    state = at_my_turn(client)
    assert "cannot write to the folder" in state["why_not_kept"]
    assert [game["key"] for game in listed(client)] == [state["key"]]
    FOLDER.unlink()
    state = post(client, state, "move", action=0).json
    assert state["why_not_kept"] == ""
    assert current(client_of(), state) == state


def test_a_game_that_is_not_on_disk_is_never_crowded_out(monkeypatch):
    monkeypatch.setattr(lobby, "GAMES_IN_MEMORY", 1)
    FOLDER.touch()
    client = client_of()
    states = [at_my_turn(client) for _ in range(3)]
    assert [current(client, state) for state in states] == states


def test_past_the_limits_no_game_is_lost(monkeypatch):
    monkeypatch.setattr(kept, "MAX_KEPT_GAMES", 3)
    monkeypatch.setattr(lobby, "GAMES_IN_MEMORY", 1)
    client = client_of()
    states = [start(client).json for _ in range(3)]
    assert (refused := start(client)).status_code == 429
    assert "3 games are kept" in refused.json["error"]
    assert [current(client, state) for state in states] == states
    client.delete(f"/api/games/{states[0]['key']}")
    assert start(client).status_code == 200
