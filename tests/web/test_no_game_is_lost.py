"""Slips of the hand, reloads, second tabs and broken bots, in headless Chromium."""

import json

import pytest
from playwright.sync_api import expect
from web.browsing import FIXTURE, deal, my_moves, next_click, play_to_the_end
from web.visits import FOLDER

from cardzoo.web import sitting

pytestmark = pytest.mark.slow


def test_a_second_tap_in_the_same_place_does_nothing_and_the_game_stays_at_hand(page):
    deal(page, "six")
    moves = 0
    while (point := next_click(page)) != "over":
        page.evaluate("tick = 1000; performance.now(); tick = 0")
        page.mouse.click(*point)
        moves += 1
        next_click(page)
        page.touchscreen.tap(*point)
        assert my_moves(page) == moves
    address, result = page.url, page.inner_text("#status")
    page.tap("#again")
    page.evaluate("tick = 1000")
    page.dispatch_event("#again", "click", {"detail": 2})
    assert len(list(FOLDER.glob("*.json"))) == 1

    page.click("#again")
    expect(page).not_to_have_url(address)
    page.click("#games")
    page.click(f"#shelf button:has-text('{result}')")
    expect(page).to_have_url(address)
    expect(page.locator("#download")).to_be_visible()


def test_a_second_enter_does_nothing(page):
    deal(page, "six")
    moves, address = 0, page.url
    while next_click(page) != "over":
        page.keyboard.press("ArrowRight")
        if page.locator("[data-key=discards]:focus").count():
            page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        moves += 1
        assert my_moves(page) == moves
        page.keyboard.press("Enter")
    assert (my_moves(page), page.url) == (moves, address)


def test_one_tab_drives_a_game_and_no_other_ends_it(page):
    deal(page, "six")
    page.mouse.click(*next_click(page))
    assert my_moves(page) == 1
    other = page.context.new_page()
    other.goto(page.url)
    expect(page.locator("#status")).to_have_text("This game goes on in another tab.")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    other.mouse.click(*next_click(other))
    assert my_moves(other) == 2
    other.click("#new")
    deal(other, "six")
    other.click("#new")
    other.click("summary")
    other.set_input_files("#record", FIXTURE)
    other.wait_for_selector("#controls")
    assert asked == []
    page.click("#play-here")
    assert my_moves(page) == 2


def test_a_bot_that_got_no_answer_is_asked_again(page):
    page.route("**/next", lambda route: route.fulfill(body="cut off"), times=1)
    deal(page, "six")
    play_until(page, "#retry")
    expect(page.locator("#message")).to_contain_text("does not answer")
    page.click("#retry")
    next_click(page)
    expect(page.locator("#retry")).to_be_hidden()


def play_until(page, control):
    while (found := page.wait_for_selector(f"{control}:visible, [data-key]")).get_attribute("data-key"):
        found.click()
        page.wait_for_selector("body[aria-busy=false]")


@pytest.mark.parametrize(
    ("fault", "message", "remedy"),
    [
        ("raise ValueError", "failed to move", "#reload"),
        ("import time\n    while True: time.sleep(0.01)", "has been thinking", "#replace"),
    ],
    ids=["fails", "hangs"],
)
def test_a_broken_bot_is_mended_or_replaced(open_table, tmp_path, monkeypatch, fault, message, remedy):
    monkeypatch.setattr(sitting, "OVERDUE_SECONDS", 0)
    file = tmp_path / "mine.py"
    file.write_text(f"def bot(view, legal_actions):\n    {fault}\n")
    page = open_table(f"{file}:bot")
    deal(page, "six", opponent=f"{file}:bot")
    play_until(page, "#rescue")
    page.reload()
    page.wait_for_selector("#rescue")
    expect(page.locator("#message")).to_contain_text(message)
    with page.expect_download() as download:
        page.click("#save")
    assert json.loads(download.value.path().read_text())["totals"] is None
    file.write_text("def bot(view, legal_actions, rng):\n    return rng.choice(legal_actions)\n")
    page.click(remedy)
    play_to_the_end(page)
    expect(page.locator("#count li")).to_have_count(2)
