"""The public history, in envs, batches and positions."""

import copy
import json

import numpy as np
import pytest
from support import every_game, every_rule_set, every_table, is_over, moments, play, started

import cardzoo

NAMES = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"] + ["JK"]


def cards_in_sight(env):
    """The cards that the view of every seat names."""
    return set.intersection(*({*json.dumps(env.view(agent)).split('"')} for agent in env.possible_agents))


@every_rule_set
def test_a_move_adds_a_row_with_its_mover_and_only_cards_that_all_have_seen(game, options):
    env, before, shown = started(game, **options), None, 0
    for _, step in zip(play(env), range(60), strict=False):
        rows, seen = env.history("player_0"), cards_in_sight(env)
        assert (rows.dtype, rows.shape[1]) == (np.int16, 4)
        assert (rows[:, 1] >= 0).sum() == step
        if before is not None:
            assert rows[:-1].tolist() == before[0].tolist()
            assert env.possible_agents[rows[-1, 0]] == before[1]
        cards = [NAMES[card] for card in rows[-1:, 2:].ravel() if card >= 0]
        assert set(cards) <= seen | (before[2] if before else set())
        shown += len(cards)
        before = rows, env.agent_selection, seen
    assert shown or game == "highest_card"


@every_table
def test_every_seat_has_the_same_history_but_for_the_numbering(game, options):
    for env in moments(game, options, episodes=1):
        first, players = env.history("player_0"), len(env.possible_agents)
        for seat, agent in enumerate(env.possible_agents):
            own = env.history(agent)
            assert own[:, 1:].tolist() == first[:, 1:].tolist()
            assert ((own[:, 0] + seat) % players).tolist() == first[:, 0].tolist()
        assert env.position()["history"] == first.tolist()
        assert "history" not in env.view("player_0")


def test_cards_shown_by_dealing_come_first():
    for game, options, dealt in (
        ("six", {}, lambda view: []),
        ("six", {"variant": "golf"}, lambda view: [(view["dealer"], view["discards"][0])]),
        ("la_malilla", {}, lambda view: [(view["dealer"], view["trump_card"])]),
        (
            "spite_and_malice",
            {},
            lambda view: [(seat, pile[-1]) for seat, pile in enumerate(view["main_piles"])],
        ),
    ):
        env = started(game, **options)
        expected = [[seat, -1, NAMES.index(card), -1] for seat, card in dealt(env.view("player_0"))]
        assert sorted(env.history("player_0").tolist()) == expected


def test_krambambulis_ends_are_numbered_whatever_the_hand():
    rows = [{"owner": 1, "cards": ["6H"]}, {"owner": 0, "cards": ["2H", "3H", "4H", "6H"]}]
    position = {"to_play": 0, "dealer": 1, "hands": [["8H", "9H"], ["KS"]], "rows": rows, "laid": True}
    env = started("krambambuli")
    env.reset(options={"position": position | {"held": None, "new_row": []}})
    six_of_hearts = NAMES.index("6H")
    env.step(52 + six_of_hearts)  # the only legal end that shows it, but the second on the table
    assert env.history("player_0").tolist() == [[0, 104 + six_of_hearts, six_of_hearts, -1]]


@every_game
@pytest.mark.parametrize("match", [False, True])
@pytest.mark.slow
def test_a_batch_keeps_the_latest_rows_of_each_deal(game, match):
    batch, env = cardzoo.make_batch(game, 1, seed=4, history=5, match=match), started(game, 4, match=match)
    bot, starts = cardzoo.make_agent("greedy"), 0
    for _ in range(700):
        rows = env.history(env.agent_selection)
        assert batch.history.tolist() == [([[-1] * 4] * 5 + rows.tolist())[-5:]]
        assert (rows[:, 1] >= 0).sum() == env.position()["actions"]
        starts += (rows[:, 1] < 0).all()
        env.step(action := bot.act(env))
        batch.step([action])
        if is_over(env):
            env.reset()
    assert starts > 1
    assert cardzoo.make_batch(game, 3).history.shape == (3, 0, 4)


@every_game
def test_positions_and_copies_carry_it_and_old_positions_have_none(game):
    *_, env = moments(game, {}, episodes=1)
    other, position = started(game), json.loads(json.dumps(env.position()))
    other.reset(options={"position": position})
    for each in (other, twin := copy.deepcopy(env)):
        assert each.history("player_1").tolist() == env.history("player_1").tolist() != []
    list(play(twin))
    assert env.position() == position
    del position["history"]
    other.reset(options={"position": position})
    assert other.history("player_0").shape == (0, 4)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0, 1], r"history\[1\]: a row is \[seat, action, card, card\]"),
        ("AC", r"history\[1\]: a row is"),
        ([2, 0, 0, 0], r"history\[1\]: the seat must be a whole number from 0 to 1, not 2"),
        ([0, 9, 0, 0], r"history\[1\]: the action must be a whole number from -1 to 8"),
        ([0, 0, 53, 0], r"history\[1\]: the card must be"),
        ([0, 0, 0, 0.5], r"history\[1\]: the card must be"),
        ([0, None, 0, 0], r"history\[1\]: the action must be"),
    ],
)
def test_a_malformed_history_is_refused_with_its_row(row, message):
    env = started("six")
    with pytest.raises(cardzoo.CardzooError, match=message):
        env.reset(options={"position": env.position() | {"history": [[0, 0, 5, -1], row]}})


@pytest.mark.parametrize("length", [-1, 8193, 2**63 - 1, "long", 1.5])
def test_a_bad_length_is_refused(length):
    with pytest.raises(cardzoo.CardzooError, match="history must be a whole number from 0 to 8,192"):
        cardzoo.make_batch("six", 4, history=length)


def test_an_unknown_observation_is_refused_with_the_choices():
    for make in (cardzoo.make_env, cardzoo.make_batch):
        with pytest.raises(cardzoo.CardzooError, match="Choose from: features, raw"):
            make("six", observation="pixels")
