import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare
from support import at, is_over, legal, play, started

import cardzoo
from cardzoo.envs.core.cards import CARD_NAMES
from cardzoo.envs.la_malilla import GAME
from cardzoo.support.errors import CardzooError

NAME = "la_malilla"
TABLES = [{}, {"teams": False}, {"players": 3}, {"players": 2}]


def written(*hands, trick="", stock="", **keys):
    """Spades are trumps, diamonds the favorito and the last seat the dealer. A `?` is a null."""

    def pile(text):
        return [None if card == "?" else card for card in text.split()]

    usual = {"to_play": len(pile(trick)), "dealer": len(hands) - 1, "trump_card": "5S", "favorito": "D"}
    return usual | {"hands": list(map(pile, hands)), "trick": pile(trick), "stock": pile(stock)} | keys


def load(position, **options):
    return at(NAME, position, players=len(position["hands"]), **options)


def after(env, cards):
    for card in cards.split():
        env.step(CARD_NAMES.index(card))
    return env.position()


def playable(env):
    return {CARD_NAMES[action] for action in legal(env)}


def choice(position, agent="heuristic", **options):
    env = load(position, **options)
    return env.action_name(cardzoo.make_agent(agent, seed=0).act(env))


@pytest.mark.parametrize(
    ("players", "ranks", "stock"), [(4, "9AKQJ8765432", 0), (3, "9AKQJ8765", 0), (2, "9KQJ87654", 12)]
)
def test_rule_1_deals_twelve_cards_each_from_the_tables_pack(players, ranks, stock):
    position = started(NAME, players=players).position()
    assert [len(hand) for hand in position["hands"]] == [12] * players
    assert len(position["stock"]) == stock
    cards = itertools.chain(*position["hands"], position["stock"])
    assert sorted(cards) == sorted(rank + suit for rank in ranks for suit in "CDHS")


def test_rule_2_shows_any_card_of_the_dealers():
    places = set()
    for seed in range(100):
        position = started(NAME, seed).position()
        places.add(position["hands"][position["dealer"]].index(position["trump_card"]))
    assert places == set(range(12))


def test_rule_3_the_dealer_names_any_suit_and_the_next_seat_leads():
    env = load(written("2C", "3C", "5S", "4C", dealer=2, to_play=2, favorito=None))
    assert legal(env) == [52, 53, 54, 55]
    env.step(55)
    assert (env.position()["favorito"], env.agent_selection) == ("S", "player_3")


@pytest.mark.parametrize(
    ("hand", "options", "expected"),
    [
        ("2C 9C 2S", {"must_trump": True, "discard": "blank"}, "2C 9C"),
        ("KS 2H AH", {}, "KS 2H AH"),
        ("KS 2H AH", {"must_trump": True}, "KS"),
        ("KS 2H AH", {"discard": "blank"}, "KS 2H"),
        ("KS 2H AH", {"must_trump": True, "discard": "blank"}, "KS"),
        ("JD 2H AH", {"must_trump": True}, "JD 2H AH"),
        ("JD 2H AH", {"must_trump": True, "discard": "blank"}, "2H"),
        ("JD KH AH", {"discard": "blank"}, "JD KH AH"),
    ],
)
def test_rule_4_duties(hand, options, expected):
    env = load(written("? ?", hand, "? ? ?", "? ? ?", trick="KC"), **options)
    assert playable(env) == set(expected.split())


@pytest.mark.parametrize(
    ("cards", "winner"),
    [("AC 9C KC 8C", 1), ("8C JC QC 7C", 2), ("2C 9D 9H AD", 0), ("9C 2S AC 3S", 3), ("9C AS 9S KS", 2)],
)
def test_rule_5_the_winner_leads_next(cards, winner):
    hands = [f"{card} {rank}H" for card, rank in zip(cards.split(), "2345", strict=True)]
    position = after(load(written(*hands)), cards)
    assert (position["to_play"], position["last_winner"], position["trick"]) == (winner, winner, [])
    assert (position["last_trick"], position["last_leader"]) == (cards.split(), 0)


def test_rule_6_any_card_while_the_stock_lasts_and_the_winner_draws_first():
    position = written("KC 4C 5C", "6C 4S KH", stock="8H QD")
    env = load(position, must_trump=True, discard="blank")
    after(env, "KC")
    assert playable(env) == {"6C", "4S", "KH"}
    position = after(env, "4S")
    assert position["hands"] == [["4C", "5C", "8H"], ["6C", "QD", "KH"]]
    assert position["voids"] == [[], []]
    after(env, "KH")
    assert playable(env) == {"8H"}


@pytest.mark.parametrize(
    ("hand", "discard", "expected"),
    [("4S 4H", "any", "4S"), ("KH 4H", "any", "KH 4H"), ("KH 4H", "blank", "4H")],
)
def test_rule_6_two_players_must_trump_once_the_stock_is_gone(hand, discard, expected):
    assert playable(load(written("4C", hand, trick="KC"), discard=discard)) == set(expected.split())


def test_rule_7_the_favorito_counts_double_and_the_last_trick_one_more():
    env = load(written("9C 9D", "AC AD", "KC QD", "JC 8D"))
    assert after(env, "9C AC KC JC")["taken"] == [14, 0, 0, 0]
    assert after(env, "9D AD QD 8D")["taken"] == [14 + 24, 0, 0, 0]


@pytest.mark.parametrize(
    ("options", "points", "tricks", "threshold"),
    [(TABLES[0], 89, 12, 44), (TABLES[1], 89, 12, 22), (TABLES[2], 89, 12, 29), (TABLES[3], 75, 18, 37)],
)
def test_rules_7_and_8_a_whole_deal(options, points, tricks, threshold):
    env = started(NAME, 1, **options)
    first = next(each for each in map(type(env).position, play(env)) if each["last_trick"])
    worth = {"9": 5, "A": 4, "K": 3, "Q": 2, "J": 1}
    cards = sum(worth.get(rank, 0) * (1 + (suit == first["favorito"])) for rank, suit in first["last_trick"])
    assert sum(first["taken"]) == cards + 2
    while not is_over(env):
        env.step(legal(env)[0])
    position = env.position()
    taken = np.array(position["taken"])
    assert (taken.sum(), sum(position["tricks"])) == (points, tricks)
    sides = taken if options else taken + np.roll(taken, 2)
    assert position["totals"] == np.maximum(sides - threshold, 0).tolist()


def last_trick(taken, tricks, **keys):
    """Seat 0 takes it, for 2 points."""
    return written(*["8C", "7C", "6C", "5C"][: len(taken)], taken=taken, tricks=tricks, **keys)


def finish(env):
    for _ in env.possible_agents:
        env.step(legal(env)[0])
    return env.position()


@pytest.mark.parametrize(
    ("taken", "tricks", "options", "scores"),
    [
        ([30, 20, 20, 17], [3, 3, 3, 2], {}, [8, 0, 8, 0]),
        ([40, 0, 47, 0], [5, 0, 6, 0], {}, [89, 0, 89, 0]),
        ([40, 1, 46, 0], [5, 1, 5, 0], {}, [44, 0, 44, 0]),
        ([40, 0, 47, 0], [5, 0, 6, 0], {"teams": False}, [20, 0, 25, 0]),
        ([87, 0, 0, 0], [11, 0, 0, 0], {"teams": False}, [89, 0, 0, 0]),
        ([87, 0, 0], [11, 0, 0], {}, [89, 0, 0]),
        ([73, 0], [17, 0], {}, [75, 0]),
    ],
)
def test_rule_8_thresholds_and_slams(taken, tricks, options, scores):
    assert finish(load(last_trick(taken, tricks), **options))["totals"] == scores


@pytest.mark.parametrize(
    ("totals", "options", "deals", "ends"),
    [
        ([9, 5, 9, 5], {}, 3, False),
        ([9, 5, 9, 5], {}, 4, True),
        ([5, 5, 5, 5], {}, 4, False),
        ([9, 5, 9, 5], {}, 5, False),
        ([5, 5, 5, 5], {}, 6, True),
        ([5, 5, 5, 5], {"teams": False}, 4, True),
        ([5, 5, 5], {}, 2, False),
        ([5, 5, 5], {}, 3, True),
        ([5, 5], {}, 4, False),
        ([5, 5], {}, 6, True),
    ],
)
def test_a_tie_of_two_sides_adds_two_deals_once(totals, options, deals, ends):
    nothing = [0] * len(totals)
    env = load(last_trick(nothing, nothing, totals=totals, deals_done=deals - 1), match=True, **options)
    position = finish(env)
    assert is_over(env) == ends
    assert ends or (position["dealer"], position["to_play"], position["favorito"]) == (0, 0, None)


def test_the_dealers_side_averages_46_and_a_half_points_under_random_play():
    batch = cardzoo.make_batch(NAME, num_envs=10_000, seed=0)
    agent, dealers = cardzoo.make_agent("random", seed=0), batch.seats
    for _ in range(1 + 48):
        _, done = batch.step(agent.act_batch(batch))
    assert done.all()
    ours, theirs = (batch.final_totals[np.arange(10_000), seats] for seats in (dealers, dealers ^ 1))
    points = np.where(ours > 0, np.minimum(44 + ours, 89), np.maximum(45 - theirs, 0))
    assert points.mean() == pytest.approx(46.5, abs=0.6)


@pytest.mark.parametrize(
    ("card", "options", "voids"),
    [
        ("AH", {}, ["C"]),
        ("AH", {"must_trump": True}, ["C", "S"]),
        ("KS", {"must_trump": True, "discard": "blank"}, ["C"]),
        ("2H", {"discard": "blank"}, ["C"]),
        ("AH", {"discard": "blank"}, ["C", "S", "blanks"]),
    ],
)
def test_resample_honours_what_a_card_shows(card, options, voids):
    position = written("3C 3D", f"{card} KD QD", "4C 5C 2S", "5S 3H JH", trick="KC")
    env = load(position, **options)
    assert after(env, card)["voids"] == [[], voids, [], []]
    held = {card for seed in range(60) for card in env.resample("player_0", seed).position()["hands"][1]}
    lacking = {"C": {"4C", "5C"}, "S": {"2S"}, "blanks": {"3H"}}
    assert held == {"KD", "QD", "4C", "5C", "2S", "3H", "JH"}.difference(*map(lacking.get, voids))


def test_resample_draws_every_possible_deal_equally_often():
    voids = [[], ["C"], ["H"], ["D"]]
    env = load(written("2S 3S 4S", "2H 2D 3D", "2C 3C 6S", "5S 3H 7S", voids=voids))
    deals = Counter(
        tuple(map(frozenset, env.resample("player_0", seed).position()["hands"][1:])) for seed in range(1500)
    )
    cards = ["2H", "2D", "3D", "2C", "3C", "6S", "5S", "3H", "7S"]
    possible = set()
    for seats in itertools.product((1, 2, 3), repeat=len(cards)):
        hands = [frozenset(c for c, s in zip(cards, seats, strict=True) if s == seat) for seat in (1, 2, 3)]
        fits = all(card[1] not in voids[seat] for card, seat in zip(cards, seats, strict=True))
        if fits and "5S" in hands[2] and set(map(len, hands)) == {3}:
            possible.add(tuple(hands))
    assert set(deals) == possible
    assert chisquare(list(deals.values())).pvalue > 0.001


def test_resample_mixes_the_other_hand_with_the_stock_but_for_the_trump_card():
    env = load(written("4C 5C", "5S 6C", stock="7C 8C"), must_trump=True)
    samples = [env.resample("player_0", seed).position() for seed in range(60)]
    assert {(*each["hands"][1], *each["stock"]) for each in samples} == {
        (held, "5S", *stock) for held, *stock in itertools.permutations(["6C", "7C", "8C"])
    }


def test_resample_drops_voids_that_no_deal_can_meet():
    env = load(written("2H", "2C", "3C", "5S", voids=[[], ["C"], ["C"], []]))
    hands = env.resample("player_0", 1).position()["hands"]
    assert (sorted(hands[1] + hands[2]), hands[3]) == (["2C", "3C"], ["5S"])


@pytest.mark.parametrize("options", TABLES)
def test_a_view_fills_its_nulls_in_agreement_with_the_play(options):
    env = started(NAME, 2, must_trump=True, **options)
    for _ in play(env):
        truth = env.position()
        filled = at(NAME, env.view("player_0"), must_trump=True, **options).position()
        assert filled["played"] == truth["played"]
        assert len({truth["trump_card"] in each["hands"][truth["dealer"]] for each in (truth, filled)}) == 1
        for hand, voids in zip(filled["hands"], truth["voids"], strict=True):
            assert not {suit for _, suit in hand} & set(voids)


@pytest.mark.parametrize(("size", "stock"), [(12, 12), (11, 0)])
def test_two_full_hands_imply_a_stock(size, stock):
    position = written("? " * size, "? " * size, trump_card=None)
    del position["stock"]
    position = load(position).position()
    assert len(position["stock"]) == stock
    assert position["trump_card"] in position["hands"][1]


def test_a_forfeit_in_the_middle_of_a_trick_loads_again():
    env = started(NAME)
    for _ in range(3):
        env.step(legal(env)[0])
    with pytest.warns(UserWarning):
        env.step(52)
    assert len(env.position()["trick"]) == 2
    twin = started(NAME)
    twin.reset(options={"position": env.position()})
    assert twin.position() == env.position()


@pytest.mark.parametrize(
    ("position", "message"),
    [
        (written("2C", "2C", "3C", "4C"), "hands: 2C is in the position twice"),
        (written("TC", "2C", "3C", "4C"), "hands: TC is not in this game's pack"),
        (written("AC", "4C"), "hands: AC is not in this game's pack"),
        (written("5C", "6C", "7C", trump_card="4S"), "trump_card: 4S is not in this game's pack"),
        (written("5C 6C", "4C"), "hands: with its card in the trick"),
        (written("5C", "4C", trick="6C"), "hands: with its card in the trick"),
        (written("? " * 13, "? " * 13), "hands: a hand holds at most 12"),
        (written("", ""), "hands: all are empty"),
        (written("5C", "4C", trick="6C 7C", to_play=0), "trick: an unfinished trick has at most 1"),
        (written("5C", "4C", favorito=None), "to_play: the dealer must name"),
        (written("", "4C", trick="5C", favorito=None), "favorito: it must be named"),
        (written("5C", "4C", favorito="X"), "unknown favorito"),
        (written("5C", "4C", stock="6C"), "stock: both players draw"),
        (written("5C", "4C", stock="? " * 36), "stock: too many cards"),
        (written("5C", "6C", "7C", stock="8C 9C"), "stock: only two players"),
        (written("5C", "4C", taken=[70, 4]), "taken: the cards played make 73"),
        (written("5C", "4C", tricks=[9, 9]), "tricks: the cards played make 17"),
        (written("5C", "4C", tricks=[1]), "tricks: expected 2"),
        (written("5C", "4C", voids=[[]]), "voids: expected 2"),
        (written("5C", "4C", voids=[["X"], []]), "unknown voids entry"),
        (written("5C", "4C", to_play=None, leader=2), "leader: the seats are 0 to 1"),
        (written("5C", "4C", last_trick=["6C"]), "last_trick: expected 2"),
        (written("5C", "4C", last_trick=["6C", "7C"]), "last_leader: a last trick needs a seat"),
    ],
)
def test_impossible_positions_are_refused(position, message):
    with pytest.raises(CardzooError, match=message):
        load(position)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"players": 3, "teams": True}, "teams need four players"),
        ({"players": 5}, "players must be a whole number from 2 to 4"),
        ({"discard": "none"}, "unknown discard"),
    ],
)
def test_impossible_tables_are_refused(options, message):
    with pytest.raises(CardzooError, match=message):
        cardzoo.make_env(NAME, **options)


def test_the_observation_grades_each_playable_card():
    env = load(written("2H 3H", "9C KC 2C", "AC 4H 5H", "4C 6H 5S", trick="QC"))
    grip = GAME.observation_layout.decode(env.observe("player_1")["observation"])["grip"]
    assert {CARD_NAMES[card]: grip[card] for card in np.flatnonzero(grip)} == {"9C": 1, "KC": -0.25, "2C": -1}


def test_the_chance_that_a_card_stands_is_counted_from_the_unseen_cards():
    # The opponent holds two of six unseen cards, and only the nine beats the king.
    env = load(written("KC 5S", "9C 4H", stock="5H 6H 7H 8H", dealer=0))
    assert GAME.action_feature_layout.decode(env.action_features())["stands"] == pytest.approx([4 / 6, 1])


def test_heuristic_feeds_a_partner_and_starves_an_opponent():
    position = written("AC", "3H", "4H", "KC 4C", trick="2C 9C 3C")
    assert choice(position) == "play KC"
    assert choice(position, teams=False) == "play 4C"


def test_heuristic_names_its_strong_suit_and_draws_trumps():
    hand, others = "9H AH KH 2H 2C 3C JD 2D 5S 2S 3S 4S", ["? " * 12] * 3
    assert choice(written(*others, hand, favorito=None, to_play=3)) == "name hearts as favorito"
    assert choice(written("9S AS KS QS 2S 3S 9H AH 2C 3C 2D 3D", *others))[-1] == "S"


def test_heuristic_keeps_a_master_from_an_opponent_who_is_void():
    position = written("9D 2H 3H", "6S 4H 5H", "2D 3D 6H", "4D 5D 7H", voids=[[], ["D"], [], []])
    assert choice(position, "greedy") == "play 9D"
    assert choice(position) != "play 9D"
