"""The page across restarts of `cardzoo play`, and while the server compiles."""

import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect
from web.browsing import deal, my_moves, next_click, play_to_the_end
from web.visits import FOLDER, at_my_turn, client_of

from cardzoo.web import warm_up

pytestmark = pytest.mark.slow

REHEARSAL = """
from cardzoo.envs.jit.compiler import event
from cardzoo.registry import find_game
from cardzoo.web.warm_up import rehearsal
from web.visits import at_my_turn, client_of, post

list(rehearsal(find_game("six")))
client = client_of()
with event.install_recorder("numba:compiler_lock") as compiling:
    state = at_my_turn(client)
    for agent in state["advisers"]:
        assert post(client, state, "hint", agent=agent).status_code == 200
assert not compiling.buffer
"""


@contextmanager
def serving(port=0):
    """`cardzoo play` as a process, which is killed in the end."""
    command = [
        sys.executable,
        "-m",
        "cardzoo",
        "play",
        "--no-browser",
        f"--port={port}",
        f"--folder={FOLDER}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127.0.0.1:(\d+)/", server.stdout.readline())
        finally:
            server.kill()


def test_a_match_goes_on_from_the_same_move_after_the_server_is_killed(context, open_table):
    page = context.new_page()
    with serving() as address:
        page.goto(address[0])
        deal(page, "six", target="500")
        play_to_the_end(page)
        page.click("#deal")
        page.wait_for_selector("[data-key]")
        page.mouse.click(*next_click(page))
        point, seen = next_click(page), (page.inner_html("#table"), page.inner_text("#log"))
    page.mouse.click(*point)
    expect(page.locator("#message")).to_contain_text("does not answer")

    elsewhere = open_table()  # at another port the browser remembers nothing
    elsewhere.click("#setup-games")
    elsewhere.click("#shelf .pick:has-text('Six · deal 2')")
    expect(elsewhere.locator("#shelf")).to_be_hidden()
    assert (elsewhere.inner_html("#table"), elsewhere.inner_text("#log")) == seen

    with serving(address[1]):
        page.mouse.click(*next_click(page))
        expect(page.locator("#message")).to_be_hidden(timeout=120_000)
        play_to_the_end(page)
        expect(page.locator("#title")).to_have_text("Six · deal 2")
        assert len(page.inner_text("#log")) > len(seen[1])


def test_an_absent_bot_gives_up_its_seat_and_games_are_deleted(open_table):
    Path("mine.py").write_text("def bot(view, legal_actions):\n    return legal_actions[0]\n")
    assert at_my_turn(client_of("mine.py:bot"), opponent="mine.py:bot")["log"]
    (FOLDER / f"{'0' * 24}.json").write_text("{")
    page = open_table()
    page.on("dialog", lambda question: question.accept())
    page.click("#setup-games")
    page.click("#shelf li:has-text('is damaged') button:text-is('Delete')")
    expect(page.locator("#shelf li")).to_have_count(1)
    page.click("#shelf .pick")
    expect(page.locator("#message")).to_contain_text("mine.py:bot is not on offer")
    expect(page.locator("#reload")).to_be_hidden()
    page.click("#replace")
    expect(page.locator("#log .mark")).to_have_text("heuristic takes over from mine.py:bot")
    page.mouse.click(*next_click(page))
    assert my_moves(page) == 1
    page.click("#games")
    page.click("#shelf button:text-is('Delete')")
    expect(page.locator("#setup")).to_be_visible()
    assert list(FOLDER.glob("*.json")) == []


def test_compiling_begins_in_the_dialog_and_a_waiting_hint_says_so(open_table, monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()

    def rehearsal(game):
        if game.name == "la_malilla":
            has_begun.set()
            yield may_end.wait(120)

    monkeypatch.setattr(warm_up, "rehearsal", rehearsal)
    page = open_table()
    with page.expect_response("**/warm-up/la_malilla"):
        page.select_option("#game", "la_malilla")
    assert has_begun.wait(120)
    deal(page, "la_malilla")
    next_click(page)
    page.route("**/hint", lambda route: None)
    page.click("#hint")
    expect(page.locator("#last-move")).to_contain_text("It is being compiled")
    may_end.set()


def test_after_the_warm_up_no_hint_compiles():
    tests = str(Path(__file__).parents[1])
    subprocess.run([sys.executable, "-c", f"import sys; sys.path.append({tests!r})\n{REHEARSAL}"], check=True)
