"""The browser table's server, through HTTP requests alone."""

import copy
import html
import itertools
import json
import re
import socket
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import started
from web.visits import at_my_turn, client_of, current, listed, played, post, start

import cardzoo
from cardzoo.cli import main
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.render.course import Course
from cardzoo.envs.text.prompts import rules_text
from cardzoo.registry import find_game
from cardzoo.web.sitting import Sitting

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
RUN = str(Path(__file__).parents[1] / "fixtures" / "runs" / "selfplay")  # for Six with two players
SHORT_MATCHES = {"six": {"target": 40}, "krambambuli": {"target": 15}}
every_game = pytest.mark.parametrize("game", cardzoo.GAMES)


@pytest.fixture
def client():
    return client_of("search:8")


def cards_in(text):
    """The cards that a text names, as `TH` or as `10♥`."""
    plain = text.translate(str.maketrans("♣♦♥♠", "CDHS")).replace("10", "T").replace("Joker", "JK")
    return set(re.findall(r"\b(?:[A2-9TJQK][CDHS]|JK)\b", plain))


@pytest.mark.slow
@every_game
def test_no_response_of_a_deal_has_a_hidden_card_or_the_seed(client, game, tmp_path):
    responses = []
    for state in played(client, start(client, game).json):
        if state["waits_for"]:
            record = client.get(f"/api/games/{state['key']}/record")
            hint, jump = post(client, state, "hint", agent="heuristic"), post(client, state, "jump", step=0)
            illegal = post(client, state, "move", action=1) if not state["moves"] else record
            assert (record.status_code, jump.status_code) == (403, 403)
            assert hint.status_code == (200 if state["waits_for"] == "you" else 409)
            answers = [state, record.json, hint.json, illegal.json, listed(client)]
            responses.append((state["step"], json.dumps(answers, ensure_ascii=False)))
    (tmp_path / "deal.jsonl").write_bytes(client.get(f"/api/games/{state['key']}/record").data)
    (episode,) = cardzoo.read_records(tmp_path / "deal.jsonl")
    assert episode.agents[:2] == ("human", "greedy-v0")

    env, seen = started(game, episode.seed), set()
    assert [step for step, _ in responses] == list(range(len(episode.actions)))
    for (_, text), action in zip(responses, episode.actions, strict=True):
        seen |= cards_in(json.dumps(env.view("player_0")))
        assert cards_in(text) <= seen
        assert str(episode.seed) not in text
        env.step(action)
    assert cards_in(text)


@every_game
@pytest.mark.slow
def test_what_the_page_gets_is_the_same_wherever_the_hidden_cards_lie(game):
    spec = Spec.of(find_game(game), {"match": True, **SHORT_MATCHES.get(game, {})})
    course, bot = Course(spec, 0, 0, seat=0, names=["a"] * spec.players), cardzoo.make_agent("greedy")
    games, ends = course.games, 0
    while not course.is_over:
        if course.finished_deal or len(course.actions) % 7 == 0:
            twin = copy.copy(course)
            twin.games, twin.finished_deal = copy.deepcopy((games, course.finished_deal))
            (twin.finished_deal or twin.games).resample(0, seed=1)
            one, other = (Sitting(each, None, ["a"] * spec.players, None) for each in (twin, course))
            assert (one.shown(), one.summary()) == (other.shown(), other.summary())
            ends += bool(course.finished_deal)
        course.play(int(bot.choose(games, games.rows, games.bots_noise(games.rows))[0]))
    assert ends


@pytest.mark.slow
def test_a_match_halts_at_each_count_and_shows_no_hand_there(client):
    states = played(client, start(client, "krambambuli", options={"match": True, "target": 300}).json)
    ends = list(itertools.islice((state for state in states if state["waits_for"] == "deal"), 2))
    assert [state["scene"]["title"] for state in ends] == ["Krambambuli · deal 1", "Krambambuli · deal 2"]
    for state in ends:
        bots_hand = state["scene"]["panels"][0]["zones"][-1]["spots"]
        assert {spot["face"] for spot in bots_hand} <= {"back", "empty"}
        assert len(state["scene"]["count"]) == 2
        assert not cards_in(state["scene"]["count"][1])


def test_a_hint_gives_the_move_its_clicks_and_estimates(client):
    state = at_my_turn(client)
    hint = post(client, state, "hint", agent="search:8").json
    assert hint["clicks"] in [move["clicks"] for move in state["moves"]]
    assert hint["options"][0]["move"] == hint["move"]
    assert [type(option["estimate"]) for option in hint["options"]] == [float] * len(state["moves"])
    assert current(client, state) == state


@pytest.mark.slow
def test_a_run_plays_and_gives_its_probabilities_at_its_own_table_only():
    client = client_of(RUN)
    two, three, *_ = client.get("/api/choices").json["games"][0]["tables"]
    assert two["opponent"] == RUN
    assert RUN not in (three["opponent"], *three["agents"])
    crowded = start(client, options=three["options"]).json
    assert RUN not in (crowded["adviser"], *crowded["advisers"])

    state = next(each for each in played(client, start(client, opponent=RUN).json) if each["moves"])
    options = post(client, state, "hint", agent=state["adviser"]).json["options"]
    shares = [option["probability"] for option in options]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1)
    assert sorted(each["clicks"] for each in options) == [move["clicks"] for move in state["moves"]]
    assert list(played(client, state))[-1]["scene"]["count"]


def test_the_expert_is_preselected_at_every_table_that_it_can_play():
    client = client_of()
    for game in client.get("/api/choices").json["games"]:
        if game["name"] in cardzoo.GAMES:
            assert {(table["opponent"], table["adviser"]) for table in game["tables"]} == {("expert",) * 2}
    state = next(
        each for each in played(client, start(client, opponent="expert+search").json) if each["moves"]
    )
    best = post(client, state, "hint", agent="expert+search").json["options"][0]
    assert None not in (best["estimate"], best["error"])


def test_a_double_click_or_a_stale_tab_moves_once(client):
    state = at_my_turn(client)
    first, second = (post(client, state, "move", action=action) for action in (0, 1))
    assert (first.status_code, second.status_code) == (200, 409)
    assert "moved on" in second.json["error"]
    assert current(client, state) == first.json


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("move", '{"version": V, "action": 6}', 400, "is illegal"),
        ("move", '{"version": V, "action": 99}', 400, "outside the action space"),
        ("move", '{"version": V, "action": true}', 400, "Expected `int`"),
        ("move", '{"version": V}', 400, "missing required field `action`"),
        ("move", "", 400, "malformed"),
        ("move", "[" * 5000, 400, "malformed"),
        ("move", " " * 20_000, 413, "10,000 bytes"),
        ("hint", '{"version": V, "agent": "\\ud800"}', 400, "malformed"),
        ("next", '{"version": V}', 409, "It is your turn"),
        ("hint", '{"version": V, "agent": "examples/six_bot.py:bot"}', 400, "--opponent"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_explained_and_harms_no_game(client, path, body, status, message):
    state = at_my_turn(client)
    answer = client.post(f"/api/games/{state['key']}/{path}", data=body.replace("V", str(state["version"])))
    assert answer.status_code == status
    assert message in answer.json["error"]
    assert current(client, state) == state


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ({"opponent": "json:loads"}, "unknown agent"),
        ({"opponent": "search:1000000"}, "unknown agent"),
        ({"player": "runs/six"}, "unknown agent"),
        ({"game": "../six"}, "unknown game"),
        ({"options": {"players": 9}}, "from 2 to 5"),
        ({"options": {"seed": 1}}, "unknown option"),
        ({"seed": 1}, "unknown field"),
    ],
)
def test_the_page_chooses_only_what_is_on_offer(client, wish, message):
    answer = start(client, **wish)
    assert answer.status_code == 400
    assert message in answer.json["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "cards.example"},
        {"Host": "localhost.cards.example"},
        {"Origin": "http://cards.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    for path in ("/", "/static/main.js", "/api/choices"):
        assert client.get(path, headers=headers).status_code == 403
    assert client.post("/api/games", json={}, headers=headers).status_code == 403
    assert client.get("/api/choices", headers={"Origin": "http://localhost"}).status_code == 200


def test_a_watched_game_winds_back_and_comes_out_the_same(client):
    states = list(played(client, start(client, player="random").json))
    back = post(client, states[-1], "jump", step=3).json
    assert (back["scene"], back["log"]) == (states[3]["scene"], states[3]["log"])
    assert post(client, back, "jump", step=len(states)).status_code == 400
    assert list(played(client, back))[-1]["scene"] == states[-1]["scene"]


def test_a_record_is_checked_and_steps_to_its_end(client):
    line = FIXTURE.read_text(encoding="utf-8").splitlines()[0]
    *_, last = played(client, client.post("/api/records", data=f"\ufeff{line}\r\n").json)
    assert json.loads(client.get(f"/api/games/{last['key']}/record").data) == json.loads(line)
    for body, message in (
        ("", "no episode"),
        (line[:-9], "it is not valid JSON"),
        (" " * 10_000_001, "limit"),
    ):
        assert message in client.post("/api/records", data=body).json["error"]


def test_a_users_bot_is_offered_and_its_failure_stays_in_the_terminal(tmp_path, capsys):
    (tmp_path / "bots.py").write_text(
        "def tell(view, legal_actions):\n    raise ValueError('my own cards')\n"
    )
    name = f"{tmp_path / 'bots.py'}:tell"
    client = client_of(name)
    assert client.get("/api/choices").json["games"][0]["opponent"] == name
    state = next(
        each for each in played(client, start(client, opponent=name).json) if each["waits_for"] == "bot"
    )
    answer = post(client, state, "next")
    assert "The terminal says why" in answer.json["error"]
    assert "my own cards" not in answer.text
    assert "my own cards" in capsys.readouterr().err
    assert current(client, state) == state


@every_game
def test_the_rules_are_those_of_the_table(client, game):
    for query, options in (("", {}), ("?players=2&match=true", {"players": 2, "match": True})):
        paragraphs = re.findall("<p>(.*?)</p>", client.get(f"/api/rules/{game}{query}").json["html"])
        assert html.unescape("\n\n".join(paragraphs)) == rules_text(Spec.of(find_game(game), options))


def test_games_differ_without_a_seed():
    clients = [client_of(seed=None) for _ in range(2)]
    one, other = (start(client, "krambambuli").json["scene"] for client in clients)
    assert one != other


def test_the_command_names_a_busy_port_a_bad_agent_and_a_missing_extra(monkeypatch):
    def complaint(*arguments):
        result = CliRunner().invoke(main, ["play", "--no-browser", *arguments], catch_exceptions=False)
        assert result.exit_code == 1
        return result.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"cannot use port {port}" in complaint("--port", port)
        assert "Did you mean 'heuristic'" in complaint("--port", port, "--opponent", "heuristik")
        assert "unknown game" in complaint("--port", port, "sechs")
        Path("file").touch()
        assert "cannot write to the folder file" in complaint("--port", port, "--folder", "file")
        monkeypatch.delitem(sys.modules, "cardzoo.web.server")
        monkeypatch.setitem(sys.modules, "flask", None)
        assert '".[play]"' in complaint("--port", port)
