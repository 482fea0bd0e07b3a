"""Users' own games at the table."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect
from web.browsing import PHONE, deal, play_to_the_end
from web.visits import at_my_turn, client_of, current, played, post

from cardzoo import registry
from cardzoo.cli import main
from cardzoo.support.plug_ins import PlugIn


@pytest.fixture(autouse=True)
def kuhn():
    registry.find_game("cardzoo_kuhn:game")


def test_a_game_without_zones_or_heuristics_is_played_by_buttons_and_hides_its_cards():
    client = client_of()
    (offer,) = (game for game in client.get("/api/choices").json["games"] if game["name"] == "kuhn")
    assert (offer["agents"], offer["opponent"]) == (["random", "random+search"], "random")
    state = at_my_turn(client, "kuhn", opponent="random")
    assert [move["clicks"] for move in state["moves"]] == [["button:Pass"], ["button:Bet"]]
    own, other = (spot["face"] for spot in state["scene"]["centre"][0][0]["spots"])
    assert (own in ("JS", "QS", "KS"), other) == (True, "back")
    assert len(post(client, state, "hint", agent=state["adviser"]).json["options"]) == 2
    assert current(client_of(), state) == state
    assert list(played(client, state))[-1]["scene"]["count"]


def test_its_record_is_animated():
    client = client_of()
    state = list(played(client, at_my_turn(client, "kuhn", opponent="random")))[-1]
    Path("kuhn.jsonl").write_bytes(client.get(f"/api/games/{state['key']}/record").data)
    CliRunner().invoke(main, ["replay", "kuhn.jsonl", "--gif", "kuhn.gif"], catch_exceptions=False)
    with Image.open("kuhn.gif") as gif:
        assert gif.n_frames == state["step"] + 1


def test_a_broken_plug_in_is_left_out(monkeypatch):
    monkeypatch.setattr(registry, "plug_ins", lambda paths: [PlugIn("broken", 0, "no_such_module:game")])
    with pytest.warns(UserWarning, match="leaves out the game broken.*no_such_module"):
        names = [game["name"] for game in client_of().get("/api/choices").json["games"]]
    assert {*registry.GAMES, "kuhn"} <= set(names) - {"broken"} == set(names)


@pytest.mark.slow
def test_it_is_played_and_reviewed_in_the_browser(page):
    page.set_viewport_size(PHONE)
    deal(page, "kuhn", opponent="random")
    play_to_the_end(page)
    page.click("#review")
    expect(page.locator("#review-summary")).to_contain_text("Judged by random")
