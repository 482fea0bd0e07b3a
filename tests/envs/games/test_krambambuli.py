"""The rules of Krambambuli, rule by rule, and how its baselines play."""

from collections import Counter

import numpy as np
import pytest
from support import at, is_over, legal, started

import cardzoo

NAMES = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"]
WORDS = {"complete": 156, "end": 157, "another": 158}
ROMME = {"melds": "romme"}


def number(move):
    """`6H` is a hand card, `@6H` the first end that shows it, and `@@6H` the second."""
    return WORDS.get(move) or 52 * move.count("@") + NAMES.index(move.lstrip("@"))


def position(hand, *rows, other="KS 2D", **keys):
    """Seat 0 is to play. A row is its own, or the opponent's if it starts with `!`."""
    return {
        "to_play": 0,
        "dealer": 1,
        "hands": [hand.split(), other.split()],
        "rows": [{"owner": int(row.startswith("!")), "cards": row.lstrip("!").split()} for row in rows],
        "held": None,
        "new_row": [],
    } | keys


def game(written, moves="", **options):
    env = at("krambambuli", written, **options)
    for move in moves.split():
        env.step(number(move))
    return env


def building(hand, *rows, moves="", **options):
    return game(position(hand, *rows, laid=True), moves, **options)


def allows(env, moves):
    return legal(env) == sorted(map(number, moves.split()))


def rows_of(env):
    return ["!" * row["owner"] + " ".join(row["cards"]) for row in env.position()["rows"]]


def test_rule_1_deals_eleven_each_from_two_packs_and_the_first_turn_draws():
    dealt = started("krambambuli").position()
    assert dealt["to_play"] == 1 - dealt["dealer"]
    assert [len(dealt["hands"][dealt[key]]) for key in ("to_play", "dealer")] == [12, 11]
    assert sorted(dealt["hands"][0] + dealt["hands"][1] + dealt["stock"]) == sorted(NAMES * 2)


@pytest.mark.parametrize(
    ("row", "card", "fits"),
    [
        ("6H", "KH", True),
        ("6H", "6S", True),
        ("6H", "6H", True),
        ("6H", "7S", False),
        ("6H 6H", "2H", True),
        ("6H 6H", "6S", False),
        ("6H 6S", "6D", True),
        ("6H 6S", "6H", False),
        ("6H 6S", "2H", False),
        ("6H 6S 6D 6C", "6C", False),
    ],
)
def test_rule_2_a_card_fits_if_the_row_stays_valid(row, card, fits):
    after = game(position(f"{card} 9C", row), card)
    assert after.position()["held"] == (card if fits else None)
    assert rows_of(after) == ([row] if fits else [row, card])


def test_rule_3_a_turn_draws_and_must_lay_a_card():
    env = game(position("9C 4D", laid=True, stock=[None] * 99 + ["7H"]), "end")
    assert env.agent_selection == "player_1"
    assert allows(env, "KS 2D 7H")


@pytest.mark.parametrize(("end", "robbed"), [("@2H", "KH 2H 5H"), ("@5H", "2H 5H KH")])
def test_rule_3_robs_at_either_end_and_the_row_keeps_its_place(end, robbed):
    env = game(position("KH 9C", "!2H 5H", "3S"), "KH")
    assert allows(env, "@2H @5H")
    env.step(number(end))
    assert rows_of(env) == [robbed, "3S"]
    assert allows(env, "end")


def test_equal_ends_are_numbered_oldest_row_first_and_left_before_right():
    assert allows(game(position("KH 9C", "6H"), "KH"), "@6H")
    assert rows_of(game(position("KH 9C", "6H"), "KH @6H")) == ["6H KH"]
    assert rows_of(game(position("KH 9C", "6H 6H"), "KH @6H")) == ["KH 6H 6H"]
    assert rows_of(game(position("KH 9C", "6H 6H"), "KH @@6H")) == ["6H 6H KH"]
    assert rows_of(game(position("KH 9C", "2H 6H", "!6H 3H"), "KH @@6H")) == ["2H 6H", "KH 6H 3H"]


def test_only_legal_ends_get_a_number():
    env = building("2H 3H 9C", "6H 6S 6D", "6H 7H 8H 9H", moves="@6H")
    assert rows_of(env) == ["6H 6S 6D", "7H 8H 9H"]


def test_rule_4_builds_from_left_to_right_with_cards_of_hand_and_table():
    env = building("2H 3H 4H 9C", "6H 7H 8H 9H", moves="2H 3H 4H")
    assert allows(env, "@6H @9H")
    env = building("2H 3H 4H 9C", "6H 7H 8H 9H", moves="2H @9H 3H")
    assert allows(env, "4H complete")
    env.step(number("complete"))
    assert rows_of(env) == ["6H 7H 8H", "2H 9H 3H"]


def test_rule_4_needs_a_hand_card_and_a_spare_card_of_an_own_row():
    assert allows(building("9C", "2H 3H 4H 5H 6H 7H"), "end")
    assert allows(building("2H 3H 4H", "6H 7H 8H"), "end")
    assert allows(building("2H 3H 4H", "!6H 7H 8H 9H"), "end")


def test_rule_4_counts_newly_exposed_ends_and_stops_at_three_cards():
    env = building("2H 9C", "5H 6H 7H 8H 9H", moves="@5H")
    assert allows(env, "2H @6H @9H")
    env.step(number("@6H"))
    assert allows(env, "2H")


def test_rule_4_uses_rows_robbed_and_completed_in_this_turn():
    env = game(position("KH 2H 3H 7H 7S 7D", "!4H 5H 6H"), "KH @4H @KH 2H 3H 7H complete 7S 7D @7H complete")
    assert rows_of(env) == ["4H 5H 6H", "KH 2H 3H", "7S 7D 7H"]
    assert is_over(env)


def test_rule_4_a_rank_row_cannot_use_both_ends_of_one_row_or_a_suit_twice():
    assert allows(building("6D", "6H 6D 6C 6S"), "end")
    assert allows(building("6D 6D", "6H 2H 3H 4H"), "end")
    assert allows(building("6D", "6H 6D 6C 6S", "6H 2H 3H 4H"), "6D @6S @6H end")


def completions(hand, rows, new, sources, romme):
    """Every next card after which a search over all continuations finds a complete row."""
    steps = [(card, "hand", hand[:i] + hand[i + 1 :], rows) for i, card in enumerate(hand)]
    for i, row in enumerate(rows):
        for card, rest in [(row[0], row[1:]), (row[-1], row[:-1])] * (len(row) > 3):
            steps.append((card, "table", hand, [*rows[:i], rest, *rows[i + 1 :]]))
    for card, source, hand_after, rows_after in steps:
        cards, used = [*new, card], sources | {source}
        ranks, suits = (set(part) for part in zip(*cards, strict=True))
        valid = len(suits) == 1 or (len(ranks) == 1 and len(suits) == len(cards))
        ready = len(cards) >= 3 and "hand" in used and (romme or "table" in used)
        if valid and (ready or any(completions(hand_after, rows_after, cards, used, romme))):
            yield card, source


def crowded_position(rng):
    """Few ranks, so that rank rows, duplicates and equal ends are common."""
    left, rows = Counter([name for name in NAMES if name[0] in "A234"] * 2), []
    for _ in range(rng.integers(1, 5)):
        mark = rng.choice(list("A2A2CDHS"))
        cards = [card for card in (left.elements() if mark in "CDHS" else +left) if mark in card]
        if cards := rng.permutation(cards)[: rng.integers(3, 7)].tolist():
            left.subtract(cards)
            rows.append("!" * (rng.random() < 0.15) + " ".join(cards))
    hand = rng.permutation([*left.elements(), "9C"])[: rng.integers(1, 6)]
    return position(" ".join(hand), *rows, other="KS", laid=True)


@pytest.mark.parametrize("melds", ["table", "romme"])
@pytest.mark.slow
def test_rule_4_allows_just_the_cards_that_a_full_search_can_complete(melds):
    rng, env, checked = np.random.default_rng(0), started("krambambuli", melds=melds), 0
    for _ in range(400):
        env.reset(options={"position": crowded_position(rng)})
        while not is_over(env):
            now, moves = env.position(), Counter()
            own = [row["cards"] for row in now["rows"] if row["owner"] == 0]
            found = completions(
                now["hands"][0], own, now["new_row"], {*now["new_row_from"]}, melds == "romme"
            )
            for card, source in found:
                moves[card if source == "hand" else "@" * (1 + moves["@" + card]) + card] = 1
            assert [action for action in legal(env) if action < 156] == sorted(map(number, moves)), now
            if not (choices := [action for action in legal(env) if action <= 156]):
                break
            checked += 1
            env.step(rng.choice(choices))
    assert checked > 500


@pytest.mark.parametrize(
    ("hand", "rows", "moves"),
    [("9C", [], "9C"), ("9C", ["!2C"], "9C @2C"), ("9C 3C 4C", ["5C 6C 7C"], "9C @7C 3C 4C @9C complete")],
)
def test_rule_5_an_empty_hand_calls_and_the_opponent_scores(hand, rows, moves):
    *first, last = moves.split()
    env = game(position(hand, *rows, other="AS 2D 2D 9H TH JH QH KH"), " ".join(first))
    assert not is_over(env)
    env.step(number(last))
    assert env.position()["totals"] == [0, 63]
    assert env.rewards == pytest.approx({"player_0": 63 / 50, "player_1": -63 / 50})


def test_rule_6_both_score_when_a_turn_would_start_without_a_stock():
    suits = [" ".join(name for name in NAMES * 2 if name[1] == suit) for suit in "CDHS"]
    rows = [suit.split(" ", 2)[2] for suit in suits]
    env = game(position("AC 2C AD 2D", *rows, other="AH 2H AS", stock=["2S"], laid=True), "end AH @3H")
    assert not is_over(env)
    env.step(number("end"))
    assert is_over(env)
    assert env.position()["totals"] == [24, 14]


@pytest.mark.parametrize(("total", "over"), [(488, False), (489, True)])
def test_rule_7_a_match_ends_when_a_total_exceeds_the_target(total, over):
    env = game(position("9C", totals=[0, total]), "9C", match=True)
    after = env.position()
    assert (is_over(env), after["totals"]) == (over, [0, total + 12])
    assert over or (after["dealer"], after["rows"], len(after["stock"])) == (0, [], 81)


def test_romme_builds_from_the_hand_alone():
    assert allows(building("2H 3H 4H 9C", **ROMME), "2H 3H 4H end")
    assert allows(building("2H 3H 4H 9C", moves="2H 3H 4H", **ROMME), "complete")


def test_romme_lays_more_cards_on_old_rows_only():
    written = position("9C 3C 2H KD", "!5H 6H")
    assert allows(game(written, "9C"), "end")
    assert allows(game(written, "9C", **ROMME), "end another")
    assert allows(game(written, "9C another", **ROMME), "2H")
    env = game(written, "9C another 2H @6H", **ROMME)
    assert rows_of(env) == ["5H 6H 2H", "9C"]
    assert allows(env, "end")
    assert allows(game(position("9C 9H KD", "!5H 6H"), "9C another 9H", **ROMME), "@5H @6H")


def test_romme_deals_last_under_three_turns():
    turns, agent = [], cardzoo.make_agent("heuristic", seed=0)
    for seed in range(200):
        env = started("krambambuli", seed, **ROMME)
        while not is_over(env):
            env.step(agent.act(env))
        turns.append(82 - len(env.position()["stock"]))
    assert np.mean(turns) < 3
    assert 0.15 < np.mean(np.equal(turns, 1)) < 0.35


def test_the_running_margin_counts_hand_cards_at_their_average():
    env = game(position("9C 4D 5D 6H", actions=1), "9C", reward="dense")
    assert env.rewards["player_0"] == pytest.approx(94 / 13 / 50)


@pytest.mark.parametrize(
    ("written", "moves", "options", "needed"),
    [
        (position("6S 6D", "6H 2H 3H 4H", laid=True), "@6H 6S", {}, {"6D", "6C"}),
        (position("6S", "6H 6D 6C", laid=True), "another", ROMME, {"6S"}),
    ],
)
def test_unseen_hands_allow_what_the_mover_has_begun(written, moves, options, needed):
    env = game(written, moves, **options)
    drawn = set()
    for seed in range(20):
        drawn.update(env.resample("player_1", seed=seed).position()["hands"][0])
        loaded = started("krambambuli", **options)
        loaded.reset(seed=seed, options={"position": env.view("player_1")})
        assert set(loaded.position()["hands"][0]) <= needed
    assert drawn == needed


def test_a_mover_whose_hand_was_edited_may_stop_where_they_are():
    env = game(position("9C", new_row=["6H", "6S"]))
    assert allows(env, "complete")
    env.step(number("complete"))
    assert rows_of(env) == ["6H 6S"]
    assert allows(game(position("9C", "6H", laying_another=True), **ROMME), "end")


def test_a_written_new_row_of_one_card_is_from_the_table_if_the_table_has_no_more_to_give():
    env = game(position("6S 6D 9C", "3H 4H 5H", new_row=["6H"]))
    assert allows(env, "6S 6D")
    assert allows(game(position("6S 6D 9C", "3C 4C 5C 6C", new_row=["6H"]), "6S 6D"), "@6C")
    assert allows(game(position("6S 6D 9C", new_row=["6H"]), "6S 6D", **ROMME), "complete")


def test_nulls_in_a_row_become_cards_that_fit():
    written = position("9C") | {
        "rows": [{"owner": 0, "cards": cards} for cards in ([None, "6H", None], ["7H", None, "7S"])]
    }
    suit_row, rank_row = (row["cards"] for row in game(written).position()["rows"])
    assert (suit_row[1], {card[1] for card in suit_row}) == ("6H", {"H"})
    assert rank_row[1] in ("7C", "7D")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (position("9C 9C 9C"), "9C is in the position more than 2 times"),
        (position("JK"), "JK is not in this game's pack"),
        (position("9C", stock=["2C"]), "stock: too few cards"),
        (position("9C", hands=[["9C"]]), "hands: expected 2"),
        (position(""), r"hands\[0\]: the hand is empty"),
        (position("9C", other=""), r"hands\[1\]: the hand is empty"),
        (position("9C", "6H 7S"), r"rows\[0\]: 7S does not fit"),
        (position("9C", "6H 6S 6H"), r"rows\[0\]: 6H does not fit"),
        (position("9C", ""), "at least one card"),
        (position("9C", *NAMES[:46]), "at most 45 rows"),
        (position("9C", rows=[{"owner": 2, "cards": ["6H"]}]), "owner"),
        (position("9C", rows=[{"cards": ["6H"]}]), "owner"),
        (position("9C", new_row=["6H", "7S"]), "new_row: 7S does not fit"),
        (position("9C", "6H", held="7S"), "held: the card fits no row"),
        (position("9C", "6H", held="7H", new_row=["2C"]), "held: no card can be laid"),
        (position("9C", "6C", laying_another=True), "laying_another: only"),
        (position("9C", "6H", rows_this_turn=1), "rows_this_turn: no card has been laid"),
        (position("9C", "6H", laid=True, rows_this_turn=2), "rows_this_turn: there are only 1"),
        (position("9C", new_row=["2C"], new_row_from=["hand", "table"]), "new_row_from"),
        (position("3C 4C", new_row=["2C"], new_row_from=["hand"]), "new_row_from: the row needs a card from"),
    ],
)
def test_an_impossible_position_is_refused(written, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        game(written)


@pytest.mark.parametrize("options", [{"players": 3}, {"melds": "hand"}, {"target": 0}, {"target": 10_001}])
def test_an_impossible_table_is_refused(options):
    with pytest.raises(cardzoo.CardzooError, match=next(iter(options))):
        cardzoo.make_env("krambambuli", **options)


@pytest.mark.parametrize("melds", ["table", "romme"])
def test_a_crowded_table_and_a_huge_hand_play_out_within_bounds(melds):
    written = position(" ".join(NAMES[:39] + NAMES[45:]), *NAMES[:45], other="AS 2S")
    env, agent = game(written, melds=melds), cardzoo.make_agent("greedy", seed=0)
    features = env.action_features()
    assert 0 <= features.min() <= features.max() <= 1
    while not is_over(env):
        assert env.observation_space(env.agent_selection).contains(env.observe(env.agent_selection))
        env.step(agent.act(env))


def after_a_turn(name, written, **options):
    env, agent = game(written, **options), cardzoo.make_agent(name, seed=0)
    while not is_over(env) and env.agent_selection == "player_0":
        env.step(agent.act(env))
    return env


@pytest.mark.parametrize(
    ("written", "options"),
    [
        # The seven of hearts must finish the hearts' row, to be taken out again.
        (position("KH 2H 3H 7H 7S 7D", "!4H 5H 6H"), {}),
        # A fourth seven makes the seven of clubs a table card.
        (position("KH 7S 7D 7C 2C 3C", "!7H 5H 6H"), {}),
        # The ace of spades needs the ace on the table, so the six must be the card that starts a row.
        (position("9C AD AS 6S", "!AC 4C 6C"), ROMME),
    ],
)
def test_heuristic_finds_the_order_that_goes_out(written, options):
    assert after_a_turn("heuristic", written, **options).position()["hands"][0] == []


def test_greedy_lays_its_dearest_card_on_the_longest_row():
    env = after_a_turn("greedy", position("KH 9C 2D", "2H 3H", "!4H 5H 6H"))
    assert rows_of(env) == ["2H 3H", "KH 4H 5H 6H"]


def test_heuristic_robs_the_opponents_spare_cards():
    env = after_a_turn("heuristic", position("2H KC 9D 8S", "!4H 5H 6H 7H", "3C"))
    assert not rows_of(env)[0].startswith("!")


def test_heuristic_does_not_make_a_full_row_for_the_opponent_to_rob():
    assert "4H 5H" in rows_of(after_a_turn("heuristic", position("KH 9C 8D 7S", "4H 5H")))
