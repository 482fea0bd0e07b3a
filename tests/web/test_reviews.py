"""The review of a person's deal at the table."""

import threading
import time
from itertools import groupby

import pytest
from playwright.sync_api import expect
from web.browsing import PHONE, deal, my_moves, next_click, play_to_the_end
from web.visits import client_of, played, review_of, start, until

from cardzoo.records.episodes import read_line
from cardzoo.reviews.review import review
from cardzoo.web import coach

pytestmark = pytest.mark.slow


def test_each_deal_of_a_match_is_reviewed_with_the_tables_that_the_person_saw():
    client, states, reviews = client_of(), {}, []
    for state in played(client, start(client, options={"match": True, "target": 40}).json):
        states[state["step"]] = state
        if state["to_review"]:
            assert review_of(client, state, state["to_review"] + 1).status_code == 400
            reviews.append(review_of(client, state, state["to_review"]).json["mistakes"])
    record = client.get(f"/api/games/{state['key']}/record").data
    starts = [*state["deal_starts"], state["step"]]
    assert len(reviews) == len(starts) - 1 > 1
    for shown, first, end in zip(reviews, starts, starts[1:], strict=False):
        mistakes = review(read_line(record), "human", steps=range(first, end)).mistakes[:5]
        assert (
            [(each["step"], each["cost"]) for each in shown]
            == [(each.step, each.cost) for each in mistakes]
            != []
        )
        for each, mistake in zip(shown, mistakes, strict=True):
            then = states[mistake.step]
            words = {move["action"]: move["move"] for move in then["moves"]}
            assert (each["scene"], each["log"]) == (then["scene"], then["log"])
            movers = [states[step]["waits_for"] for step in range(first, mistake.step + 1)]
            assert each["stage"] == f"Your turn {[mover for mover, _ in groupby(movers)].count('you')}"
            assert (each["played"]["move"], each["better"]["move"]) == (
                words[mistake.action],
                words[mistake.better],
            )

    replayed = until(client, client.post("/api/records", data=record).json, "deal")
    assert [each["cost"] for each in review_of(client, replayed, 1).json["mistakes"]] == [
        each["cost"] for each in reviews[0]
    ]
    watched = until(client, start(client, player="greedy").json, None)
    assert (watched["to_review"], review_of(client, watched, 1).status_code) == (None, 400)


def test_a_review_runs_beside_the_game_shows_a_mistake_and_can_be_reopened_and_closed(page, monkeypatch):
    may_end = threading.Event()

    def slow_review(*arguments, progress, **options):
        progress(1, 4)
        may_end.wait()
        return review(*arguments, progress=progress, **options)

    monkeypatch.setattr(coach, "review", slow_review)
    deal(page, "six", target="200")
    play_to_the_end(page)
    page.click("#review")
    expect(page.locator("#review")).to_have_text("Reviewing… 25%")
    page.click("#deal")
    page.wait_for_selector("[data-key]")
    table, log = page.inner_html("#table"), page.inner_text("#log")
    may_end.set()
    page.locator("#mistakes button").first.click()
    expect(page.locator("#title")).to_have_text("Six · deal 1")
    expect(page.locator("#status")).to_contain_text("As the cards lay")
    expect(page.locator(".mistaken, .hinted")).to_have_count(2)
    expect(page.locator("#review-summary")).to_contain_text("Judged by expert")
    assert page.inner_text("#log") in log.split("\n", 1)[1]
    page.click("#return")
    assert page.inner_html("#table") == table
    assert page.inner_text("#log") == log

    mistakes = page.locator("#mistakes li").all_inner_texts()
    page.reload()
    page.click("#review-chosen")
    page.locator("#mistakes button").first.click()
    assert page.locator("#mistakes li").all_inner_texts() == mistakes
    page.click("#close-review")
    expect(page.locator("#review-part")).to_be_hidden()
    assert page.inner_html("#table") == table


def test_la_malillas_mistakes_are_placed_by_their_trick():
    client = client_of()
    state = until(client, start(client, "la_malilla").json, None)
    mistakes = review_of(client, state, 1).json["mistakes"]
    assert (
        [each["stage"] for each in mistakes]
        == [f"Trick {(each['step'] + 3) // 4}" for each in mistakes]
        != []
    )


def test_a_reviews_progress_swallows_no_click(page, monkeypatch):
    monkeypatch.setattr(coach.DealReview, "_report", lambda self, earlier: {})
    monkeypatch.setattr(coach.DealReview, "shown", lambda self: time.sleep(0.1) or {"done": 0})
    deal(page, "six", target="200")
    play_to_the_end(page)
    page.click("#review")
    expect(page.locator("#review")).to_have_text("Reviewing…")
    page.click("#deal")
    page.wait_for_selector("[data-key]")
    moves = my_moves(page)
    page.mouse.move(*next_click(page))
    page.mouse.down()
    for _ in range(2):
        page.wait_for_event("response", lambda response: response.url.endswith("/review"))
    page.mouse.up()
    assert my_moves(page) == moves + 1


def test_a_mistake_keeps_the_focus_and_a_phone_returns_to_the_whole_table(page):
    page.set_viewport_size(PHONE)
    deal(page, "six")
    play_to_the_end(page)
    page.click("#review")
    mistake, opponent = page.locator("#mistakes button").first, page.locator(".others h2")
    mistake.press("Enter")
    expect(mistake).to_be_focused()
    expect(opponent).to_be_in_viewport()

    page.locator("#log li").last.scroll_into_view_if_needed()
    page.click("#new")
    deal(page, "six", player="greedy")
    expect(opponent).to_be_in_viewport()
