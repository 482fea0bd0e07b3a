"""What the table tells a player: names, what a click will do, and why a card cannot be chosen."""

import itertools
import json
import re

import pytest
from support import at, legal
from web.visits import at_my_turn, client_of, current, played, post, start, until

import cardzoo
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.naming import with_signs
from cardzoo.registry import find_game

PROGRAMMERS_WORDS = re.compile(r"\b([Ss]eat|[Ss]ide( pile)?|slot) \d\b|episode|-v\d|\b[A2-9TJQK][CDHS]\b")


@pytest.fixture
def client():
    return client_of()


def told(game, position, **options):
    """The zoning, clicks and guide of a written position."""
    env, spec = at(game, {"to_play": 0, "dealer": 1} | position, **options), Spec.of(find_game(game), options)
    view, zones = env.view("player_0"), spec.game.zones
    return env, *(tell(view, legal(env), spec) for tell in (zones.lay_out, zones.clicks, zones.guide))


def spite_and_malice(hand, centre=(), side=()):
    sides = [[list(side), [], [], []], [[], [], [], []]]
    position = {"main_piles": [["KC"], ["KD"]], "hands": [hand, ["2D"]], "side_piles": sides}
    return told("spite_and_malice", position | {"centre": list(centre)})


@pytest.mark.parametrize("game", cardzoo.GAMES)
@pytest.mark.slow
def test_the_table_speaks_as_players_do(client, game):
    for state in played(client, start(client, game).json):
        scene = state["scene"]
        zones = [
            zone
            for group in (*scene["centre"], *(each["zones"] for each in scene["panels"]))
            for zone in group
        ]
        texts = [scene["status"], scene["last_move"], *scene["count"], *state["reasons"].values()]
        texts += [each["name"] for each in scene["panels"]] + [zone["caption"] for zone in zones]
        assert not PROGRAMMERS_WORDS.search(" ".join(texts + [move["move"] for move in state["moves"]]))
    totals = json.loads(client.get(f"/api/games/{state['key']}/record").data)["totals"]
    has_won = find_game(game).rules.GAIN * (totals[0] - totals[1]) > 0
    assert re.search(f": {'you|your team' if has_won else '(greedy|the opponents)'} won", scene["status"])


@pytest.mark.filterwarnings("ignore:.*was not trained with")
def test_a_match_of_teams_shows_its_length_rules_totals_and_tricks(client):
    state = until(
        client, start(client, "la_malilla", options={"match": True, "must_trump": True}).json, "deal"
    )
    scene, points = state["scene"], [int(line.split()[-2]) for line in state["scene"]["count"]]
    assert [each["name"] for each in scene["panels"]] == [
        "greedy (left)",
        "Partner · greedy",
        "greedy (right)",
        "You",
    ]
    assert scene["subtitle"] == [
        "match of 4 deals",
        "who cannot follow suit must trump",
        f"your team {points[0]}",
        f"the opponents {points[1]}",
    ]
    places = [zone["caption"].lower() for zone in scene["centre"][1]]
    (winner,) = (place.removesuffix(" ★") for place in places if "★" in place)
    assert (
        scene["centre"][0][-1]["caption"]
        == f"Last trick: {places[0].removesuffix(' ★')} led, {winner} took it"
    )
    assert post(client, state, "next").json["deal_starts"] == [0, 1 + 48]


def test_a_turn_of_krambambuli_can_be_taken_back_until_it_ends(client):
    state = first = at_my_turn(client, "krambambuli")
    assert post(client, state, "take-back").status_code == 409
    for _ in range(2):
        steps = 0
        while "End the turn" not in (moves := {move["move"]: move["action"] for move in state["moves"]}):
            state, steps = post(client, state, "move", action=min(moves.values())).json, steps + 1
        end = state
        for _ in range(steps):
            assert state["may_take_back"]
            state = post(client, state, "take-back").json
        assert state | {"version": 0} == first | {"version": 0}
    for action in (*end["log"][len(first["log"]) :], None):
        moves = {move["move"]: move["action"] for move in state["moves"]}
        state = post(
            client, state, "move", action=min(moves.values()) if action else moves["End the turn"]
        ).json
    assert post(client, state, "take-back").status_code == 409


def test_a_card_from_the_stock_cannot_be_taken_back(client):
    states = played(client, start(client).json)
    state = next(
        each for each in states if len(each["moves"]) == 2 and each["moves"][0]["clicks"] == ["stock"]
    )
    taken = post(client, state, "move", action=7).json
    drawn = post(client, post(client, taken, "take-back").json, "move", action=6).json
    assert post(client, drawn, "take-back").status_code == 409
    assert current(client, drawn) == drawn


def test_krambambuli_says_what_a_click_does_and_why_another_is_refused():
    rows = [{"owner": 0, "cards": ["2H", "6H", "9H", "KH"]}, {"owner": 1, "cards": ["3S", "4S"]}]
    position = {"hands": [["2C", "5S", "3H", "4H"], ["3C"]], "rows": rows, "new_row": [], "held": None}
    _, _, clicks, guide = told("krambambuli", position)
    assert (clicks[1], guide.moves[1]) == ([("hand:0:0", "new_row")], "lay 2C as a row of its own")

    _, _, _, guide = told("krambambuli", position | {"held": "8S"})
    assert "put 8S on the left of 3S 4S, and rob that row" in guide.moves.values()
    assert guide.reasons["end:0:0"].startswith("8S does not fit")

    _, _, _, guide = told("krambambuli", position | {"laid": True})
    assert guide.reasons["hand:0:0"].startswith("No new row can be completed with 2C")
    assert guide.reasons["end:1:0"] == "Only your own rows give up cards."
    assert guide.reasons["inside:0:1"] == "Only the ends of a row can be taken."


def test_a_forced_ace_is_explained_and_no_discard_is_offered():
    _, zoning, _, guide = spite_and_malice(["7C", "AH"])
    assert zoning.task == "an ace in the hand must be played before the turn can end"
    assert zoning.task in guide.reasons["hand:0:0"]


def test_the_card_that_is_clicked_moves_and_every_pile_that_it_fits_takes_the_click():
    env, zoning, clicks, _ = spite_and_malice(["2S", "9C", "2H"], [["AC"], ["AD"]], side=["5C", "6C"])
    _, side, *_, hand = zoning.seats[0].zones
    (card, pile), other_way = clicks[2]
    assert (pile, other_way) == ("centre:0", (card, "centre:1"))
    assert [(spot.face, spot.key, spot.under) for spot in hand.spots[:2]] == [
        ("2H", "", card),
        ("2S", card, ""),
    ]
    assert [spot.key or spot.under for spot in side.spots] == ["side:0:0"] * 2
    env.step(2)
    assert env.position()["centre"][int(pile.removeprefix("centre:"))][-1] == "2S"


@pytest.mark.parametrize(
    ("hand", "options", "reason"),
    [
        (["2C", "3H", "KD"], {}, "You must follow suit: clubs were led."),
        (["2S", "3H", "KD"], {"must_trump": True}, "You have no clubs, so you must trump."),
        (
            ["2S", "3H", "KD"],
            {"discard": "blank"},
            "You have no clubs, so you must play a trump or a card that",
        ),
    ],
)
def test_la_malilla_names_the_duty(hand, options, reason):
    hands = [hand, ["4D", "5D", "6D"], ["4S", "5S", "6S"], ["4H", "5H"]]
    position = {"dealer": 3, "hands": hands, "trump_card": "4H", "favorito": "S", "trick": ["KC"]}
    assert told("la_malilla", position, **options)[-1].reasons["hand:0:1"].startswith(reason)


@pytest.mark.filterwarnings("ignore:.*was not trained with")
def test_the_rules_do_not_mislead_and_golf_has_its_name(client):
    golf, six, krambambuli = (
        client.get(f"/api/rules/{query}").json for query in ("six?variant=golf", "six", "krambambuli")
    )
    assert (golf["title"], six["title"]) == ("Golf", "Six")
    assert start(client, options={"variant": "golf"}).json["scene"]["title"] == "Golf"
    assert "a ten pairs with a ten" in six["html"]
    assert "taken back" not in krambambuli["html"]


def last_trick_of_la_malilla(**position):
    course = Course(Spec.of(find_game("la_malilla"), {"match": True}), 0, 0, 0, ["you", "a", "a", "a"])
    cards = {"hands": [["2C"], [], [], []], "trump_card": "4H", "favorito": "S", "trick": ["3C", "4C", "5C"]}
    course.games.load(
        0, {"to_play": 0, "dealer": 0, "taken": [0] * 4, "tricks": [3, 3, 3, 2]} | cards | position
    )
    course.play(1)
    return course


def test_a_tied_match_of_la_malilla_says_why_it_goes_on():
    course = last_trick_of_la_malilla(deals_done=3, totals=[7] * 4)
    assert course.scene().status.endswith(". The match is tied, so 2 more deals are played")
    course.deal_on()
    assert course.scene().subtitle[0] == "match of 4 deals, and 2 more after a tie"
    for others in ({"deals_done": 2, "totals": [7] * 4}, {"deals_done": 3, "totals": [7, 8, 7, 8]}):
        scene = last_trick_of_la_malilla(**others).scene()
        assert "tie" not in scene.status + scene.subtitle[0]


def test_two_player_la_malilla_names_the_card_that_you_drew_and_no_other(client):
    def hand(state):
        return {spot["face"] for spot in state["scene"]["panels"][-1]["zones"][0]["spots"]}

    states = list(played(client, start(client, "la_malilla", options={"players": 2}).json))
    drawn = [card for before, after in itertools.pairwise(states) for card in hand(after) - hand(before)]
    told = re.findall(r"(\w+) drew (\S+)", " ".join(states[-1]["log"]))
    assert told == [("You", with_signs(card)) for card in drawn if card != "empty"]
    assert len(told) == 6
