"""The browser table's page, in headless Chromium."""

import json
import re
import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import cardzoo
from cardzoo.table.lobby import Lobby
from cardzoo.table.server import listen

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="the browser tests need `chromium` on the PATH")

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
RUN = str(Path(__file__).parents[1] / "fixtures" / "runs" / "selfplay")  # for Six with two players
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000  # a game may have to be compiled first
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 700}

# The centre of what to click next, or "over". It lies under the pointer, so nothing covers it.
NEXT_CLICK = """() => {
  if (document.body.ariaBusy === "true") return null;
  if (!document.querySelector("#download").hidden) return "over";
  const choice = document.querySelector(".target") ?? document.querySelector("[data-key]");
  if (!choice) return null;
  choice.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = choice.getBoundingClientRect();
  const point = [x + width / 2, y + height / 2];
  if (document.elementFromPoint(...point) !== choice) throw new Error(`${choice.dataset.key} is covered`);
  return point;
}"""
CUT_OFF = """() => [...document.querySelectorAll(".card, .caption, h1, h2, button, #status")]
  .filter((each) => each.getBoundingClientRect().left < 0 || each.getBoundingClientRect().right > innerWidth)
  .map((each) => each.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A page at a table of its own. It must ask no other address, and log no error."""
    server = listen(Lobby([RUN, "search:8"], seed=0), port=0)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address, problems = f"http://127.0.0.1:{server.port}/", []
    page = browser.new_page(viewport=LAPTOP)
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
    page.add_init_script("localStorage.pace = 0")
    page.goto(address)
    yield page
    page.close()
    server.shutdown()
    assert problems == []


def deal(page, game, **choices):
    for name, value in {"game": game, "opponent": "heuristic", **choices}.items():
        page.select_option(f"#{name}, [name={name}]", value)
    page.click("#start")
    page.wait_for_selector(".panel")


def next_click(page):
    return page.wait_for_function(NEXT_CLICK, polling=10).json_value()


def my_moves(page):
    next_click(page)
    return page.locator("#log li", has_text="Seat 0").count()


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_a_whole_deal_by_clicks_alone(page, game):
    page.set_viewport_size(PHONE)
    deal(page, game)
    while (point := next_click(page)) != "over":
        page.mouse.click(*point)
    assert page.evaluate(CUT_OFF) == []
    with page.expect_download() as download:
        page.click("#download")
    (episode,) = cardzoo.read_records(download.value.path())
    assert episode.spec.game.name == game
    counted = [int(line.split()[-2]) for line in page.locator("#count li").all_inner_texts()]
    assert counted == list(episode.totals)
    page.reload()
    page.click("#again")
    expect(page.locator("#count li")).to_have_count(0)


def test_choices_keyboard_hint_rules_double_click_and_reload(page):
    with page.expect_response("**/api/games") as answer:
        deal(page, "six", seating="3 players", variant="golf")
    assert answer.value.json()["scene"]["centre"][0][-1]["caption"] == "Discards (1)"  # only in Golf
    expect(page.locator(".panel")).to_have_count(3)
    next_click(page)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert my_moves(page) == 1

    page.select_option("#adviser", "search:8")
    page.locator("#rules").press("h")
    page.wait_for_selector(".hinted")
    expect(page.locator("#advice tr")).to_have_count(1 + 5)
    page.dblclick(".hinted", delay=150)
    assert my_moves(page) == 2

    table = page.inner_html("#table")
    page.reload()
    assert my_moves(page) == 2
    assert page.inner_html("#table") == table
    page.click("#rules")
    expect(page.locator("#rules-text")).to_contain_text("closes the deal")


def test_a_run_is_offered_at_its_own_table_and_each_of_its_moves_can_be_marked(page):
    expect(page.locator("#opponent")).to_have_value(RUN)
    page.select_option("#seating", "3 players")
    expect(page.locator("#opponent")).to_have_value("search:8")
    page.select_option("#seating", "2 players")
    page.click("#start")
    next_click(page)
    page.click("#hint")
    expect(page.locator("#last-move")).to_contain_text(re.compile(r"Hint from .*probability \d"))
    for slot in (0, 5):
        page.click(f"#advice button:has-text('slot {slot}')")
        expect(page.locator(".hinted")).to_have_attribute("data-key", f"slot:0:{slot}")


def test_five_seats_fit_a_phone_and_a_held_key_moves_once(page):
    page.set_viewport_size(PHONE)
    deal(page, "six", seating="5 players")
    next_click(page)
    assert page.evaluate("table.offsetHeight <= stage.clientHeight + 1")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(":focus")).to_have_attribute("data-key", "slot:0:5")
    for _ in range(2):
        page.keyboard.down("Enter")
        assert my_moves(page) == 1


def test_a_bot_that_got_no_answer_is_asked_again(page):
    page.route("**/next", lambda route: route.fulfill(body="cut off"), times=1)
    deal(page, "six")
    while page.wait_for_selector("#retry:visible, [data-key]").get_attribute("id") != "retry":
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("does not answer")
    page.click("#retry")
    next_click(page)
    expect(page.locator("#retry")).to_be_hidden()


def test_watching_bots_and_stepping_back(page):
    deal(page, "six", player="greedy")
    assert next_click(page) == "over"
    moves = page.locator("#log li").count()
    page.click("#back")
    expect(page.locator("#step-number")).to_have_text(f"{moves - 1} / {moves}")
    expect(page.locator("#count li")).to_have_count(0)


def test_a_records_names_stay_text(page, tmp_path):
    first, second = FIXTURE.read_text(encoding="utf-8").splitlines()
    named = json.dumps(json.loads(second) | {"agents": ["<b>bold</b>", "x" * 500]})
    (tmp_path / "deals.jsonl").write_text(f"\ufeff{first}\r\n\r\n{named}\r\n", encoding="utf-8")
    page.click("summary")
    page.fill("#episode", "2")
    page.set_input_files("#record", tmp_path / "deals.jsonl")
    page.click("#forward")
    expect(page.locator("#log li")).to_have_count(1)
    expect(page.locator(".panel h2").last).to_have_text("Seat 0 · <b>bold</b>")
    page.set_viewport_size(PHONE)
    assert page.evaluate(CUT_OFF) == []
