"""The browser table's page, in headless Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect
from web.browsing import CUT_OFF, FIXTURE, PHONE, RUN, deal, my_moves, next_click, play_to_the_end

import cardzoo

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*was not trained with")]


def assert_counted_as_recorded(page, game):
    with page.expect_download() as download:
        page.click("#download")
    (episode,) = cardzoo.read_records(download.value.path())
    assert episode.spec.game.name == game
    counted = [int(line.split()[-2]) for line in page.locator("#count li").all_inner_texts()]
    assert counted == list(episode.totals)


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_a_whole_deal_by_clicks_alone(page, game):
    page.set_viewport_size(PHONE)
    deal(page, game)
    play_to_the_end(page)
    assert page.evaluate(CUT_OFF) == []
    assert_counted_as_recorded(page, game)
    page.reload()
    page.click("#again")
    expect(page.locator("#count li")).to_have_count(0)


@pytest.mark.parametrize("game", ["krambambuli"])
def test_a_whole_deal_by_keys_alone(page, game):
    deal(page, game)
    while next_click(page) != "over":
        page.keyboard.press("ArrowRight")
        while page.locator(".target").count() and not page.locator(".target:focus").count():
            page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
    assert_counted_as_recorded(page, game)


def test_choices_hint_rules_and_reload(page):
    page.set_viewport_size(PHONE)
    with page.expect_response("**/api/games") as answer:
        deal(page, "six", seating="3 players", variant="golf")
    assert answer.value.json()["scene"]["centre"][0][-1]["caption"] == "Discards (1)"  # only in Golf
    expect(page.locator(".panel")).to_have_count(3)
    expect(page.locator("#subtitle")).to_have_text("six-card Golf")
    next_click(page)

    page.select_option("#adviser", "search:8")
    page.locator("#adviser").press("h")
    page.wait_for_selector(".hinted")
    expect(page.locator("#adviser")).to_have_value("search:8")
    expect(page.locator("#advice tr")).to_have_count(1 + 6)
    expect(page.locator("#advice-meaning")).to_contain_text("Margin is how many points")
    page.locator("#pace").focus()
    page.locator(".hinted").dispatch_event("click")
    assert my_moves(page) == 1
    expect(page.locator("#pace")).to_be_focused()

    table = page.inner_html("#table")
    page.reload()
    assert my_moves(page) == 1
    assert page.inner_html("#table") == table
    expect(page.locator("#adviser")).to_have_value("search:8")
    page.click("#rules")
    expect(page.locator("#rules-title")).to_have_text("The rules of Golf")
    page.locator("#rules-text p").last.scroll_into_view_if_needed()
    expect(page.locator("#rules-dialog button")).to_be_in_viewport()


def test_the_dialog_remembers_and_a_target_asks_for_a_match(page):
    page.click("#cancel")
    page.click("#welcome button:has-text('Krambambuli')")
    expect(page.locator("#game")).to_have_value("krambambuli")
    deal(page, "krambambuli", target="050", melds="romme")
    expect(page.locator("#subtitle")).to_have_text("match until somebody has over 50 points · Rommé melds")
    page.reload()
    page.click("#new")
    for name, value in {"#game": "krambambuli", "#opponent": "heuristic", "[name=target]": "50"}.items():
        expect(page.locator(name)).to_have_value(value)
    page.uncheck("[name=match]")
    expect(page.locator("[name=target]")).to_have_value("")


def test_a_move_is_told_and_taken_back_and_a_refusal_explained(page):
    deal(page, "krambambuli")
    next_click(page)
    table, card = page.inner_html("#table"), page.locator("button[data-says$='on a row']").first
    card.hover()
    expect(page.locator("#last-move")).to_have_text(re.compile("^Lay .* on a row$"))
    card.click()
    assert my_moves(page) == 1
    page.locator("#table > .panel .hand .card").first.tap()
    expect(page.locator("#last-move")).to_contain_text("or take it back")
    page.keyboard.press("Escape")
    assert my_moves(page) == 0
    assert page.inner_html("#table") == table


def test_a_buried_card_is_explained_and_takes_a_discard(page):
    deal(page, "spite_and_malice")
    buried = page.locator("[data-under='side:0:0']")
    while (point := next_click(page)) and not (
        buried.count() and page.locator("[data-key='side:0:0'].target").count()
    ):
        page.mouse.click(*point)
    page.keyboard.press("Escape")
    buried.first.click(position={"x": 5, "y": 20})
    expect(page.locator("#last-move")).to_have_text("Only the top card of a pile can be played.")
    page.locator(".hand [data-key]").first.click(position={"x": 5, "y": 20})
    cards = buried.count()
    buried.first.click(position={"x": 5, "y": 20})
    expect(buried).to_have_count(cards + 1)


def test_a_run_is_offered_at_its_own_table_and_each_of_its_moves_can_be_marked(page):
    expect(page.locator("#opponent")).to_have_value(RUN)
    page.select_option("#seating", "3 players")
    expect(page.locator("#opponent")).to_have_value("search:8")
    page.select_option("#seating", "2 players")
    page.click("#start")
    next_click(page)
    page.click("#hint")
    expect(page.locator("#last-move")).to_contain_text(re.compile(r"Hint from .*liking \d"))
    for slot, place in {0: "top left", 5: "bottom right"}.items():
        page.click(f"#advice button:has-text('{place}')")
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


def test_teams_share_a_phones_width_evenly(page):
    page.set_viewport_size(PHONE)
    deal(page, "la_malilla")
    next_click(page)
    widths = [panel.bounding_box()["width"] for panel in page.locator(".others .panel").all()]
    assert widths == pytest.approx([widths[0]] * 3, abs=1)
    assert page.evaluate(CUT_OFF) == []


def test_a_watched_match_marks_its_deals_and_no_step_back_is_dropped(page):
    deal(page, "six", target="30", player="greedy")
    assert next_click(page) == "over"
    steps = int(page.get_attribute("#step", "max"))
    page.evaluate("for (const _ of [1, 2, 3]) back.click()")
    expect(page.locator("#step-number")).to_have_text(f"{steps - 3} / {steps}")
    expect(page.locator("#count li")).to_have_count(0)
    page.select_option("#deal-number", label="Deal 2")
    expect(page.locator("#title")).to_have_text("Six · deal 2")
    page.click("#forward")
    expect(page.locator("#log li").nth(1)).to_have_text("Deal 2 begins")


def test_a_records_games_follow_each_other_and_its_names_stay_text(page, tmp_path):
    first, second = FIXTURE.read_text(encoding="utf-8").splitlines()
    named = json.dumps(json.loads(second) | {"agents": ["<b>bold</b>", "x" * 500]})
    (tmp_path / "deals.jsonl").write_text(f"\ufeff{first}\r\n\r\n{named}\r\n", encoding="utf-8")
    page.click("summary")
    page.set_input_files("#record", tmp_path / "deals.jsonl")
    page.click("#later")
    expect(page.locator("#record-number")).to_have_text("Game 2 of 2")
    page.click("#forward")
    expect(page.locator("#log li")).to_have_count(1)
    expect(page.locator(".panel h2").last).to_have_text("<b>bold</b>")
    page.set_viewport_size(PHONE)
    assert page.evaluate(CUT_OFF) == []


def test_a_file_of_records_outlasts_a_reload_and_its_damaged_lines_are_skipped(page, tmp_path):
    first, second = FIXTURE.read_text(encoding="utf-8").splitlines()
    (tmp_path / "deals.jsonl").write_text(f"{first}\n{second[:-9]}\n{second}\n{{\n", encoding="utf-8")
    page.click("summary")
    page.set_input_files("#record", tmp_path / "deals.jsonl")
    page.wait_for_selector("#later")
    page.reload()
    page.click("#later")
    expect(page.locator("#record-number")).to_have_text("Game 3 of 4")
    expect(page.locator("#last-move")).to_contain_text("Skipped. Game 2 is damaged: it is not valid JSON")
    page.click("#later")
    expect(page.locator("#message")).to_contain_text("Game 4 is damaged")
    page.reload()
    page.click("#earlier")
    expect(page.locator("#record-number")).to_have_text("Game 1 of 4")


@pytest.mark.parametrize("is_answered", [True, False], ids=["after the answer", "before it"])
def test_a_quick_second_click_on_another_card_finishes_a_move_of_krambambuli(page, is_answered):
    deal(page, "krambambuli")
    next_click(page)
    card, held = page.locator("button[data-says$='on a row']").first, []
    card.click()
    assert my_moves(page) == 1
    end = page.locator("button.card").first.get_attribute("data-key")
    page.keyboard.press("Escape")
    assert my_moves(page) == 0

    page.evaluate("performance.now(); tick = 0")
    page.route("**/move", lambda route: route.continue_() if is_answered else held.append(route), times=1)
    with page.expect_request("**/move"):
        card.click()
    if is_answered:
        next_click(page)
    page.click(f"[data-spot='{end}']", position={"x": 5, "y": 20})
    for route in held:
        route.continue_()
    expect(page.locator("#log li", has_text="You")).to_have_count(2)


def test_the_dialog_and_the_table_say_who_the_opponent_is_and_what_it_was_not_trained_for(page):
    page.select_option("#opponent", "expert")
    expect(page.locator("#opponent-meaning")).to_have_text(re.compile("^A neural network .* itself.$"))
    page.select_option("[name=variant]", "golf")
    expect(page.locator("#opponent-meaning")).to_contain_text("not trained for these rules (variant = golf)")
    page.click("#start")
    expect(page.locator("#subtitle")).to_contain_text("expert was not trained for these rules")


def test_on_a_phone_buttons_suit_a_finger_and_no_marked_card_covers_its_neighbours_rank(page):
    def rank(place):
        box = cards.nth(place).bounding_box()
        return page.screenshot(clip={"x": box["x"] + 3, "y": box["y"] + 6, "width": 17, "height": 24})

    page.set_viewport_size(PHONE)
    deal(page, "krambambuli")
    next_click(page)
    controls = page.locator("button:visible:not(.card), select:visible").all()
    assert min(each.bounding_box()["height"] for each in controls) >= 44
    page.evaluate("document.querySelector('.hand:has(button) .cards').style.setProperty('--finger', '0px')")
    cards = page.locator(".hand button")
    neighbours = rank(0), rank(2)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(cards.nth(1)).to_be_focused()
    cards.nth(1).evaluate("card => card.classList.add('hinted')")
    assert (rank(0), rank(2)) == neighbours
