"""The rules of Spite and Malice, rule by rule, what a seat remembers, and how the baselines play."""

from collections import Counter

import numpy as np
import pytest
from support import at, is_over, legal, started

import cardzoo

GAME = "spite_and_malice"
RANKS = [*"A23456789TJQK", "JK"]
PACK = [rank + suit for suit in "CDHS" for rank in RANKS[:13]] * 2 + ["JK"] * 4
MAIN, PASS = 0, 134


def from_hand(rank):
    return 1 + RANKS.index(rank)


def from_side(pile):
    return 14 + pile


def joker_as(rank, pile=None):
    return RANKS.index(rank) + (17 if pile is None else 29 + 12 * pile)


def discard(rank, pile=0):
    return 78 + 4 * RANKS.index(rank) + pile


def built_to(rank, suit="C"):
    return [each + suit for each in RANKS[: RANKS.index(rank) + 1]]


def cards(text):
    return [None if card == "?" else card for card in text.split()]


def position(hands=("9H 9D", "TH TD"), mains=("? ? QH", "? ? QD"), sides=(), centre=(), stock=None, **keys):
    """`sides` are seat 0's. A given `stock` is in the order of drawing; the other cards are then buried."""
    written = {
        "to_play": 0,
        "dealer": len(hands) - 1,
        "main_piles": [cards(pile) for pile in mains],
        "hands": [cards(hand) for hand in hands],
        "side_piles": [[[], [], [], []] for _ in hands],
        "centre": list(centre),
    }
    written["side_piles"][0][: len(sides)] = map(cards, sides)
    if stock is not None:
        written["stock"] = cards(stock)[::-1]
        written["side_piles"][-1][3] = [None] * (108 - len(all_cards(written)) - 1) + ["KS"]
    return written | keys


def all_cards(written):
    sides = [pile for piles in written["side_piles"] for pile in piles]
    piles = [*written["main_piles"], *written["hands"], *sides, *written["centre"], written["stock"]]
    return [card for pile in piles for card in pile]


def game(written, *actions, **options):
    env = at(GAME, written, players=len(written["hands"]), **options)
    for action in actions:
        env.step(action)
    return env


def plays(env):
    return [action for action in legal(env) if action < discard("A")]


def choice(name, written, **options):
    return cardzoo.make_agent(name).act(game(written, **options))


def worlds(env, agent, count=40):
    return [env.resample(agent, seed=seed).position() for seed in range(count)]


@pytest.mark.parametrize(("players", "main", "stock"), [(2, 26, 46), (3, 17, 42)])
def test_rule_1_deals_main_piles_without_jokers(players, main, stock):
    for seed in range(20):
        env = started(GAME, seed, players=players)
        dealt = env.position()
        assert Counter(all_cards(dealt)) == Counter(PACK)
        assert [len(hand) for hand in dealt["hands"]] == [5] * players
        assert len(dealt["stock"]) == stock
        for pile, seen in zip(dealt["main_piles"], env.view("player_0")["main_piles"], strict=True):
            assert "JK" not in pile
            assert seen == [None] * (main - 1) + pile[-1:]


@pytest.mark.parametrize(("stock", "drawn", "left"), [("2S 3S 4S 5S", "2S 3S 4S", "5S"), ("2S", "2S", "")])
def test_rule_2_a_turn_starts_by_filling_the_hand_as_far_as_the_stock_allows(stock, drawn, left):
    after = game(position(stock=stock), discard("9")).position()
    assert after["hands"] == [["9D"], ["TH", "TD", *cards(drawn)]]
    assert after["stock"] == cards(left)


def test_rule_3_cards_come_from_the_main_pile_the_hand_and_the_side_tops():
    env = game(position(["3H 4H 9H", "TH"], ["? 9S 3D", "QD"], ["3S 5S", "4S 3S"], [built_to("2")]))
    assert plays(env) == [MAIN, from_hand("3"), from_side(1)]
    for action in (MAIN, from_hand("4"), from_side(0)):
        env.step(action)
    assert env.position()["centre"] == [["AC", "2C", "3D", "4H", "5S"]]
    assert env.view("player_1")["main_piles"][0] == [None, "9S"]
    assert env.agent_selection == "player_0"


def test_rule_3_a_joker_is_any_rank_but_the_ace():
    env = game(position(["JK 9H", "TH"], sides=["", "", "JK"], centre=[["AD"], built_to("Q")]))
    assert plays(env) == [joker_as("2"), joker_as("K"), joker_as("2", pile=2), joker_as("K", pile=2)]
    env.step(joker_as("2", pile=2))
    assert env.position()["centre"][0] == ["AD", "JK"]
    assert plays(env) == [joker_as("3"), joker_as("K")]
    assert plays(game(position(["JK 9H", "TH"], sides=["JK"]))) == []


def test_rule_3_the_older_pile_takes_the_card():
    env = game(position(["2H 9H", "TH"], centre=[built_to("3"), ["AS"], ["AD"]]), from_hand("2"))
    assert env.position()["centre"] == [built_to("3"), ["AS", "2H"], ["AD"]]


def test_rule_4_a_finished_pile_goes_shuffled_under_the_stock():
    env = game(position(["KH 9H", "TH"], centre=[built_to("Q"), ["AD"]], stock="2S 3S"), from_hand("K"))
    after, pile = env.position(), [*built_to("Q"), "KH"]
    assert after["centre"] == [["AD"]]
    assert after["stock"][13:] == ["3S", "2S"]
    assert sorted(after["stock"][:13]) == sorted(pile)
    assert after["stock"][:13] not in (pile, pile[::-1])


def test_rules_5_and_9_an_empty_main_pile_wins_at_once():
    env = game(position(["9H", "TH", "JH"], ["AH", "? ? QD", "? ? ? ? QS"]), MAIN)
    assert is_over(env)
    assert env.position()["totals"] == [0, 3, 5]
    assert list(env.rewards.values()) == pytest.approx([0.4, -0.05, -0.35])


def test_rule_5_an_emptied_hand_is_filled_even_from_the_pile_just_finished():
    env = game(position(["KH", "TH"], centre=[built_to("Q")], stock=""), from_hand("K"))
    assert (len(env.position()["hands"][0]), len(env.position()["stock"])) == (5, 8)
    assert env.agent_selection == "player_0"


def test_rule_5_a_later_play_fills_a_hand_that_was_already_empty():
    env = game(position(["", "TH"], sides=["KH"], centre=[built_to("Q")], stock=""), from_side(0))
    assert len(env.position()["hands"][0]) == 5


def test_rule_6_any_hand_card_goes_on_any_side_pile():
    env = game(position(["9H JK", "TH"], sides=["", "2S"]))
    assert legal(env) == [discard(rank, pile) for rank in ("9", "JK") for pile in range(4)]
    env.step(discard("JK", 1))
    assert env.view("player_1")["side_piles"][0] == [[], ["2S", "JK"], [], []]
    assert env.agent_selection == "player_1"


def test_rule_6_only_an_empty_hand_passes():
    assert legal(game(position(["", "TH"], sides=["AH"], stock=""))) == [from_side(0), PASS]


def test_rule_7_only_an_ace_in_hand_is_compulsory_and_only_with_room():
    assert legal(game(position(["AH 9H", "TH"]))) == [from_hand("A")]
    assert discard("9") in legal(game(position(mains=["? AH", "QD"], sides=["AS"])))
    full = game(position(["AH 9H", "TH"], centre=[["AC"], ["AC"], ["AD"], ["AD"]]))
    assert plays(full) == []
    assert discard("A") in legal(full)


@pytest.mark.parametrize(
    ("keys", "action"),
    [
        ({"hands": ["2H 9H", "TH"]}, from_hand("2")),
        ({"hands": ["JK 9H", "TH"]}, joker_as("2")),
        ({"mains": ["? 2H", "QD"]}, MAIN),
        ({"hands": ["", "TH"], "sides": ["2H"], "stock": ""}, from_side(0)),
    ],
)
def test_rule_7_must_play_makes_every_play_compulsory(keys, action):
    written = position(centre=[["AC"]], **keys)
    assert legal(game(written, must_play=True)) == [action]
    assert len(legal(game(written))) > 1


@pytest.mark.parametrize("players", [2, 3])
def test_rule_8_a_round_of_idle_passes_blocks_the_deal(players):
    env = game(position([""] * players, ["? QH", "QD", "QS"][:players], stock=""), *[PASS] * (players - 1))
    assert not is_over(env)
    env.step(PASS)
    assert is_over(env)
    assert env.position()["totals"] == [2, 1, 1][:players]


def test_rule_8_a_play_or_a_discard_starts_the_count_again():
    played = game(position(["", ""], sides=["AH"], stock="", to_play=1), PASS, from_side(0), PASS, PASS)
    discarded = game(position(["9H", ""], stock="", to_play=1), PASS, discard("9"), PASS)
    for env in (played, discarded):
        assert not is_over(env)
        env.step(PASS)
        assert is_over(env)


def test_rule_8_a_deal_ends_after_5000_actions():
    env = game(position(actions=4998), discard("9"))
    assert not is_over(env)
    env.step(legal(env)[0])
    assert env.position()["totals"] == [3, 3]


@pytest.mark.parametrize(("options", "deals"), [({}, 2), ({"players": 3}, 3), ({"deals": 5}, 5)])
def test_a_match_has_one_deal_a_player_unless_told_otherwise(options, deals):
    env, agent = started(GAME, match=True, **options), cardzoo.make_agent("greedy")
    while not is_over(env):
        env.step(agent.act(env))
    assert env.position()["deals_done"] == deals


def blocked_share(plays_first, count):
    batch, rng = cardzoo.make_batch(GAME, count, seed=0), np.random.default_rng(0)
    playing, blocked = np.ones(count, bool), 0
    while playing.any():
        preference = rng.random(batch.action_masks.shape, np.float32) + 1
        preference[:, : discard("A")] += plays_first
        _, done = batch.step((preference * batch.action_masks).argmax(axis=1))
        blocked += batch.final_totals[playing & done].all(axis=1).sum()
        playing &= ~done
    return blocked / count


@pytest.mark.slow
def test_random_players_block_nearly_every_deal_and_eager_ones_9_percent():
    assert blocked_share(False, 200) > 0.98
    assert blocked_share(True, 1500) == pytest.approx(0.09, abs=0.025)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"hands": [["9H"] * 3, []]}, r"hands\[0\]: 9H is in the position more than 2 times"),
        ({"hands": [[None] * 6, []]}, r"hands\[0\]: expected at most 5"),
        ({"hands": [[]]}, "hands: expected 2"),
        ({"main_piles": [[None] * 27, ["QD"]]}, r"main_piles\[0\]: expected at most 26"),
        ({"main_piles": [["JK", "QH"], ["QD"]]}, "holds no joker"),
        ({"main_piles": [[], ["QD"]]}, "main_piles: one is empty"),
        ({"side_piles": [[[]] * 4]}, "side_piles: expected 2"),
        ({"side_piles": [[[]] * 4, [[]] * 3]}, r"side_piles\[1\]: expected 4"),
        ({"centre": [[None]] * 5}, "centre: at most 4"),
        ({"centre": [[]]}, "centre: an open pile has 1 to 12"),
        ({"centre": [built_to("K")]}, "centre: an open pile has 1 to 12"),
        ({"centre": [["JK"]]}, "centre: JK lies where a pile needs its ace"),
        ({"centre": [["AC", "3C"]]}, "centre: 3C lies where a pile needs its two"),
        ({"stock": ["2C"]}, "stock: too few cards"),
        ({"stock": [None] * 108}, "too many cards"),
        ({"passes": 2}, "passes: the deal is blocked"),
        ({"actions": 5000}, "actions: a deal ends"),
        ({"recycled": [{"cards": [], "in_stock": 0, "in_hands": [0]}]}, "recycled: expected 2"),
        ({"recycled": [{"cards": [], "in_stock": 0, "in_hands": [0, 0]}] * 12}, "recycled: at most 11"),
        ({"guesses": [[0, "AC", 0, 0]] * 41}, "guesses: at most 40"),
        ({"guesses": [[2, "AC", 0, 0]]}, "guesses: there is no seat 2"),
        ({"guesses": [[0, "AC", 1, 0]]}, "guesses: pile 1 is newer"),
        ({"guesses": [[None, "AC", 0, 1]]}, "guesses: a main pile"),
        ({"lacks": [["X"], []]}, "lacks: 'X' is not a rank"),
        ({"lacks": [[]]}, "lacks: expected 2"),
        ({"drawn_since": [0]}, "drawn_since: expected 2"),
    ],
)
def test_an_impossible_position_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        at(GAME, position() | keys)


@pytest.mark.parametrize("options", [{"players": 1}, {"players": 4}, {"deals": 0}, {"deals": 101}])
def test_an_impossible_table_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        cardzoo.make_env(GAME, **options)


def test_nulls_become_cards_that_may_lie_there():
    filled = game(position(mains=["? " * 26] * 2, centre=[[None] * 12])).position()
    assert [card[0] for card in filled["centre"][0]] == RANKS[:12]
    assert "JK" not in filled["main_piles"][0] + filled["main_piles"][1]


def test_resample_keeps_finished_piles_apart_under_the_stock():
    written = position(["KC KD 9H", "TH"], centre=[built_to("Q"), built_to("Q", "D")], stock="? ? ?")
    samples = worlds(game(written, from_hand("K"), from_hand("K")), "player_1")
    for world in samples:
        assert sorted(world["stock"][:13]) == sorted(built_to("K", "D"))
        assert sorted(world["stock"][13:26]) == sorted(built_to("K", "C"))
    assert len({tuple(world["stock"]) for world in samples}) == len(samples)


def test_resample_knows_which_pile_an_opponent_has_drawn_from():
    env = game(position(["KC 9H", ""], centre=[built_to("Q")], stock=""), from_hand("K"), discard("9"))
    samples = worlds(env, "player_0")
    for world in samples:
        assert sorted(world["stock"] + world["hands"][1]) == sorted(built_to("K"))
    assert len({card for world in samples for card in world["hands"][1]}) == 13


def test_a_wrong_guess_between_twins_is_put_right():
    """Seat 1 holds an old 5C and draws from a pile of clubs. Only its fifth club shows which 5C it laid."""
    stock = [card for card in built_to("K") if card not in ("6C", "7C", "8C", "9C")]
    lot = {"cards": built_to("K"), "in_stock": 9, "in_hands": [0, 4]}
    written = position(
        ["", "5C 6C 7C 8C 9C"], sides=["9C 8C 7C 6C"], centre=[built_to("4", "D")], stock=" ".join(stock)
    )
    env = game(written | {"to_play": 1, "recycled": [lot]}, *map(from_hand, "5678"))
    assert "5C" not in env.position()["recycled"][0]["cards"]
    assert all(sorted(world["stock"]) == sorted(stock) for world in worlds(env, "player_1"))


@pytest.mark.parametrize(("must_play", "barred"), [(False, {"A"}), (True, {"A", "3", "JK"})])
def test_resample_gives_nobody_a_card_that_they_would_have_had_to_play(must_play, barred):
    env = game(position(["9H 9D 8H 8D 7H", "TH"], centre=[built_to("2")]), discard("9"), must_play=must_play)
    held = {card for world in worlds(env, "player_1", 150) for card in world["hands"][0]}
    assert {card if card == "JK" else card[0] for card in held} == set(RANKS) - barred


@pytest.mark.parametrize("players", [2, 3])
@pytest.mark.slow
def test_resample_agrees_with_the_finished_piles_throughout_real_deals(players):
    agent, checked = cardzoo.make_agent("heuristic"), 0
    for seed in range(3):
        env, piles = started(GAME, seed, players=players), []
        before = env.position()
        while not is_over(env):
            env.step(agent.act(env))
            now = env.position()
            if len(now["centre"]) < len(before["centre"]):
                drawn = now["hands"][before["to_play"]][: max(13 - len(now["stock"]), 0)]
                piles.append(Counter(now["stock"][:13] + drawn))
            before = now
            world = env.resample(env.agent_selection, seed=now["actions"]).position()
            assert "JK" not in [card for pile in world["main_piles"] for card in pile]
            for pile, start in zip(reversed(piles), range(0, len(now["stock"]), 13), strict=False):
                if len(now["stock"]) >= 13:
                    assert Counter(world["stock"][start : start + 13]) <= pile
                    checked += 1
    assert checked > 500


def test_the_observation_counts_the_cards_under_the_stock():
    env = game(position(["KC 9H", "TH"], centre=[[*built_to("J"), "JK"]], stock=""), from_hand("K"))
    seen = env.observation_layout.decode(env.observe("player_1")["observation"])
    assert seen["next_draw"] * 13 == pytest.approx([1] * 11 + [0, 1, 1])


RUN = {
    "hands": ["3H JK 9H 9D", "TH"],
    "mains": ["? 7H", "? QD"],
    "sides": ["6S 4S"],
    "centre": [built_to("2")],
}


def test_the_action_features_see_a_run_through_a_side_pile_and_a_joker():
    env = game(position(**RUN))
    features = env.action_feature_layout.decode(env.action_features())
    assert plays(env) == [from_hand("3"), joker_as("3")]
    assert features["reaches_main"][:2].tolist() == [1, 0]
    assert features["jokers_needed"][0] == 0.5


def test_the_heuristic_plays_that_run():
    env, agent, actions = game(position(**RUN)), cardzoo.make_agent("heuristic"), []
    for _ in range(5):
        actions.append(agent.act(env))
        env.step(actions[-1])
    assert actions == [from_hand("3"), from_side(0), joker_as("5"), from_side(0), MAIN]


@pytest.mark.parametrize(("hand", "their_main"), [("3H 9H 9D", "? 4D"), ("JK 9H 9D", "? QD")])
def test_the_heuristic_holds_back_a_gift_or_a_joker_where_greedy_plays_it(hand, their_main):
    written = position([hand, "? ? ? ? ?"], ["? QH", their_main], centre=[built_to("2")])
    assert choice("greedy", written) < discard("A") <= choice("heuristic", written)


def test_the_heuristic_builds_past_the_card_that_the_opponent_waits_to_play():
    written = position(["3H 9H 9D", "? ? ? ? ?"], ["? QH", "? 3D"], centre=[built_to("2")])
    assert choice("heuristic", written) == from_hand("3")


def test_the_heuristic_keeps_its_side_piles_in_order():
    assert choice("heuristic", position(["9H", "TH"], sides=["4S", "8S", "TS", "2S"])) == discard("9", 2)


def test_the_heuristic_gives_a_card_away_rather_than_block_the_deal():
    written = position(["", ""], ["? QH", "? 4D"], ["3H"], [built_to("2")], stock="", passes=1)
    assert choice("heuristic", written) == from_side(0)
