"""The rules of Six and Golf, rule by rule, and how its baselines play."""

import numpy as np
import pytest
from support import at, is_over, legal, started

import cardzoo

DRAW, TAKE, THROW = 6, 7, 8
GOLF = {"variant": "golf"}
OPEN = ["5C 9D 2H? QS? 7C? 3D?", "KC 8D 4H? JS? 6C? AD?"]
NEARLY_CLOSED = ["AC 2C 3C AD 2D 9S?", "KC 8D 4H? JS? 6C? AH?"]


def position(grids=OPEN, discards="TH", top="", **keys):
    """A `?` marks a face-down card. `top` is the stock's next cards, in the order of drawing."""
    cards = [grid.split() for grid in grids]
    written = {
        "to_play": 0,
        "dealer": len(grids) - 1,
        "grids": [[card.rstrip("?") or None for card in grid] for grid in cards],
        "face_up": [[not card.endswith("?") for card in grid] for grid in cards],
        "discards": discards.split(),
        "held": None,
    }
    if top:
        others = keys.pop("pack", 54) - 6 * len(grids) - len(discards.split()) - len(top.split())
        written["stock"] = [None] * others + top.split()[::-1]
    return written | keys


def six(written, *actions, **options):
    env = at("six", written, players=len(written["grids"]), **options)
    for action in actions:
        env.step(action)
    return env


def last_turn(grid, **keys):
    """Seat 1 has closed with 0 points, and seat 0 holds its last card."""
    return position([grid, "8C 7H 6H 8D 7S 6S"], discards="", held="4S", **keys)


def dry_stock():
    full = six(position()).position()
    return full | {"stock": [], "discards": sorted(full["stock"]) + full["discards"]}


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_rule_1_deals_six_face_down_cards_each_from_54(players):
    dealt = started("six", players=players).position()
    cards = [card for pile in [*dealt["grids"], dealt["stock"]] for card in pile]
    assert (len(cards), len(set(cards)), cards.count("JK")) == (54, 53, 2)
    assert dealt["face_up"] == [[False] * 6] * players
    assert dealt["discards"] == []
    assert dealt["to_play"] == (dealt["dealer"] + 1) % players


def test_rule_2_each_turns_two_up_in_turn():
    env = six(position(["? ? ? ? ? ?"] * 3, discards=""))
    for seat in range(3):
        assert (env.agent_selection, legal(env)) == (f"player_{seat}", [0, 1, 2, 3, 4, 5])
        env.step(4)
        assert (env.agent_selection, legal(env)) == (f"player_{seat}", [0, 1, 2, 3, 5])
        env.step(0)
    assert (env.agent_selection, legal(env)) == ("player_0", [DRAW])
    assert env.position()["turns"] == 0


@pytest.mark.parametrize(("slot", "old"), [(1, "9D"), (3, "QS")])
def test_rule_3_a_drawn_card_replaces_any_own_card(slot, old):
    env = six(position(top="4S"), DRAW)
    assert legal(env) == [0, 1, 2, 3, 4, 5, THROW]
    assert [env.view(agent)["held"] for agent in env.agents] == ["4S", None]
    env.step(slot)
    after = env.view("player_1")
    assert (after["grids"][0][slot], after["discards"], after["to_play"]) == ("4S", ["TH", old], 1)


def test_rule_3_a_drawn_card_may_be_thrown_away():
    after = six(position(top="4S"), DRAW, THROW).position()
    assert (after["discards"], after["to_play"], after["held"]) == (["TH", "4S"], 1, None)
    assert after["face_up"] == position()["face_up"]


def test_rule_3_a_taken_discard_must_be_swapped_in():
    env = six(position(), TAKE)
    assert legal(env) == [0, 1, 2, 3, 4, 5]
    assert (env.view("player_1")["held"], env.position()["discards"]) == ("TH", [])


def test_rule_4_shuffles_all_discards_but_the_top_into_an_empty_stock():
    before = dry_stock()
    after = six(before, DRAW).position()
    new_stock = [*after["stock"], after["held"]]
    assert after["discards"] == ["TH"]
    assert new_stock != before["discards"][:-1]
    assert sorted(new_stock) == before["discards"][:-1] == sorted(after["recycled"])


def test_rule_4_waits_until_somebody_draws():
    assert six(dry_stock(), TAKE, 0).position()["stock"] == []


def test_resample_keeps_the_shuffled_discards_in_the_stock():
    env = six(dry_stock(), DRAW, THROW)
    worlds = [env.resample("player_1", seed=seed).position() for seed in range(5)]
    assert all(sorted(world["stock"]) == sorted(env.position()["stock"]) for world in worlds)
    assert len({str(world["grids"]) for world in worlds}) == 5


def test_a_joker_turned_up_is_not_the_one_shuffled_back():
    written = position([OPEN[0].replace("QS", "JK"), OPEN[1]], recycled=["JK"])
    assert six(written, TAKE, 3).position()["recycled"] == ["JK"]
    assert six(written | {"held": "JK"}, THROW).position()["recycled"] == []


def test_rule_5_closing_gives_each_other_seat_one_turn_from_the_stock():
    env = six(position([*NEARLY_CLOSED, "5H 5S 7D 7H 9H 9C?"]), TAKE, 5)
    for seat, action in ((1, THROW), (2, 5)):
        assert (env.agent_selection, legal(env)) == (f"player_{seat}", [DRAW])
        env.step(DRAW)
        env.step(action)
    assert is_over(env)
    assert env.position()["face_up"] == [[True] * 6] * 3


def test_rule_5_holds_for_a_seat_that_a_written_position_left_unopened():
    env = six(position([NEARLY_CLOSED[0], "? ? ? ? ? ?"]), TAKE, 5)
    assert legal(env) == [DRAW]


@pytest.mark.parametrize("players", [2, 5])
def test_rule_6_ends_the_deal_after_50_turns_each(players):
    env, draws = started("six", players=players), 0
    while not is_over(env):
        actions = legal(env)
        draws += DRAW in actions
        env.step(DRAW if DRAW in actions else actions[-1])
    assert draws == 50 * players


def test_rule_6_cuts_the_last_round_short():
    assert is_over(six(position(NEARLY_CLOSED, turns=99), TAKE, 5))
    assert not is_over(six(position(NEARLY_CLOSED, turns=98), TAKE, 5))


@pytest.mark.parametrize(
    ("grid", "options", "points"),
    [
        ("JK KC AC 2C 9C? QC?", {}, 19),
        ("JK KC 5C JK? KD? 5D?", {}, 0),
        ("TC JC QC JD? QD? TD?", {}, 60),
        ("5C 5D 3C 9C? 9D? 3D?", {}, 28),
        ("2C KC AC 5C JC? QC?", GOLF, 24),
        ("2C 2H KC 2D 3C? KD?", GOLF, 1),
    ],
)
def test_rule_7_counts_the_columns(grid, options, points):
    env = six(last_turn(grid), THROW, *([5] if options else []), **options)
    assert env.position()["totals"] == [points, 0]
    assert env.rewards == pytest.approx({"player_0": -points / 10, "player_1": points / 10})


@pytest.mark.parametrize(
    ("total", "deals_done", "over"), [(30, 3, False), (31, 3, True), (0, 98, False), (0, 99, True)]
)
def test_rule_8_a_match_ends_at_the_target_or_after_100_deals(total, deals_done, over):
    written = last_turn("JK KC AC 2C 9C? QC?", totals=[total, 0], deals_done=deals_done)
    env = six(written, THROW, match=True, target=50)
    after = env.position()
    assert (is_over(env), after["totals"]) == (over, [total + 19, 0])
    assert (after["dealer"], after["to_play"]) == ((1, None) if over else (0, 1))


def test_golf_has_no_jokers_and_starts_the_discards():
    dealt = started("six", **GOLF).position()
    assert (len(dealt["discards"]), len(dealt["stock"])) == (1, 39)
    assert "JK" not in str(dealt)


def test_golf_turns_a_card_up_after_a_throw():
    env = six(position(), DRAW, THROW, **GOLF)
    assert (env.agent_selection, legal(env)) == ("player_0", [2, 3, 4, 5])
    env.step(3)
    assert (env.agent_selection, env.view("player_1")["grids"][0][3]) == ("player_1", "QS")


def test_golf_closes_by_turning_up_and_lets_the_last_turn_take():
    env = six(position(NEARLY_CLOSED), DRAW, THROW, 5, **GOLF)
    assert legal(env) == [DRAW, TAKE]
    env.step(TAKE)
    env.step(0)
    assert is_over(env)


@pytest.mark.parametrize(("deals_done", "over"), [(7, False), (8, True)])
def test_a_golf_match_is_nine_deals(deals_done, over):
    written = last_turn("2C KC AC 5C JC? QC?", totals=[500, 0], deals_done=deals_done)
    assert is_over(six(written, 0, match=True, **GOLF)) == over


def test_random_play_costs_30_591_points_a_deal():
    batch, agent = cardzoo.make_batch("six", 4000, seed=0), cardzoo.make_agent("random", seed=0)
    points = np.full(4000, np.nan)
    while np.isnan(points).any():
        _, done = batch.step(agent.act_batch(batch))
        first = done & np.isnan(points)
        points[first] = batch.final_totals[first].mean(axis=1)
    assert points.mean() == pytest.approx(30.591, abs=3 * points.std() / np.sqrt(4000))


@pytest.mark.parametrize(
    ("written", "options", "message"),
    [
        (position(discards="5C"), {}, "discards: 5C is in the position twice"),
        (position(discards="JK JK JK"), {}, "discards: JK is in the position more than 2 times"),
        (position(discards="JK"), GOLF, "discards: JK is not in this game's pack"),
        (position([OPEN[0], "KC 8D"]), {}, r"grids\[1\]: expected 6 slots"),
        (position(face_up=[[True] * 6]), {}, "face_up: expected 2 lists"),
        (position(stock=["4S"]), {}, "stock: too few cards"),
        (position(stock=[None] * 54), {}, "stock: too many cards"),
        (position(turns=100), {}, "turns: a deal ends after 100 turns"),
        (position(["AC 2C 3C AH 2D 9S", OPEN[1]]), {}, "face_up: the seat to play has closed"),
        (position(must_turn_up=True), {}, "must_turn_up: only golf"),
        (position(must_turn_up=True, held="4S"), GOLF, "held: the seat to play must turn a card up"),
        (position(["? ? ? ? ? ?", OPEN[1]], held="4S"), {}, "held: the seat to play must turn a card up"),
        (last_turn("2C KC AC 5C JC? QC?", held_from="discards"), {}, "held_from: in the last round"),
        (position(recycled=["XX"]), {}, "recycled: 'XX' is not a card"),
    ],
)
def test_impossible_positions_are_refused(written, options, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        six(written, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"players": 1},
        {"players": 6},
        {"target": 0},
        {"variant": "gulf"},
        {"target": 50, "match": True} | GOLF,
    ],
)
def test_impossible_tables_are_refused(options):
    with pytest.raises(cardzoo.CardzooError, match=next(iter(options))):
        cardzoo.make_env("six", **options)


def choices(written):
    return [cardzoo.make_agent(name, seed=0).act(six(written)) for name in ("greedy", "heuristic")]


def test_both_baselines_make_a_pair():
    assert choices(position(discards="9H")) == [TAKE, TAKE]
    assert choices(position(held="9H")) == [4, 4]


def test_heuristic_closes_only_when_ahead():
    assert choices(position(["AC 2C 3C AD 2D ?", "KC KD ? ? ? ?"], held="3D")) == [5, 5]
    greedy, heuristic = choices(position(["9C 8C 3C 9D 7D ?", "KC AC 2H KD AD ?"], held="3D"))
    assert greedy == 5 != heuristic


def test_heuristic_keeps_back_a_card_that_the_next_player_would_pair():
    own = "JC QC 2C AD AH ?"
    assert choices(position([own, "JD 2D KH ? KS ?"], held="KC")) == [0, 1]
    assert choices(position([own, "QD 2D KH ? KS ?"], held="KC")) == [0, 0]


def test_heuristic_gives_up_the_card_that_can_no_longer_pair():
    grids = ["JC QC 2C AD AH ?", "KC KD ? ? ? ?"]
    assert choices(position(grids, discards="JD JH JS", held="KH")) == [0, 0]
    assert choices(position(grids, discards="QD QH QS", held="KH")) == [0, 1]


def test_action_features_describe_each_swap():
    env = six(position(NEARLY_CLOSED, held="3D"))
    features = env.action_feature_layout.decode(env.action_features())
    assert features["makes_pair"].tolist() == features["closes"].tolist() == [0, 0, 0, 0, 0, 1, 0]
    assert features["breaks_pair"].tolist() == [1, 1, 0, 1, 1, 0, 0]
    assert features["gain"][:2] == pytest.approx([-0.4, -0.5])
    assert features["outlook_gain"].argmax() == 5
