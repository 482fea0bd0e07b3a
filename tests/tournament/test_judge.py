"""The shuffle of what nobody has seen, and the rollouts that a judge plays in it."""

import itertools

import numpy as np
import pytest
from support import TABLES, over

from cardzoo import make_agent
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.registry import find_game
from cardzoo.tournament import judge as judging
from cardzoo.tournament.judge import Judge

SHUFFLING = [table for table in TABLES if table[0] != "highest_card"]


def decisions(game, count=8, **options):
    """Games with a choice to make, from the first move of a deal to its last."""
    games = Engine(Spec.of(find_game(game), options), 1, seed=0)
    games.start_next(games.rows)
    agent, copies = make_agent("heuristic"), []
    while not games.tables["deals_done"][0]:
        copies += [games.states.copy()] * int(games.tables["num_legal"][0] > 1)
        games.step(games.rows, agent.choose(games, games.rows, games.bots_noise(games.rows)))
    games = games.take(np.zeros(count, np.int64))
    for row, index in enumerate(np.linspace(0, len(copies) - 1, count).astype(int)):
        games.states[row] = copies[index][0]
    return games


def shuffled(games, first_key):
    twin = games.take(games.rows)
    twin.shuffle_unseen(first_key + games.rows)
    return twin


def positions(games, seat=None):
    return [games.position(row, seat) for row in games.rows]


def two_moves(games):
    return (games.tables["legal"][:, place].astype(np.int64) for place in (0, 1))


@over(SHUFFLING)
def test_the_shuffle_changes_no_view_and_forgets_where_the_cards_lay(game, options):
    games = decisions(game, **options)
    one, other = shuffled(games, 100), shuffled(games, 200)
    for seat in range(games.spec.players):
        assert positions(one, seat) == positions(games, seat)
    assert positions(shuffled(one, 300)) == positions(shuffled(games, 300))
    has_chance = games.take(games.rows).shuffle_unseen(games.rows)
    piles = ("stock", "main_piles", "grids")
    ones, others = ([[each.get(key) for key in piles] for each in positions(twin)] for twin in (one, other))
    assert has_chance[0] == (ones[0] != others[0]) == (game != "la_malilla" or games.spec.players == 2)
    assert all(has_chance[row] for row in games.rows if ones[row] != others[row])


def test_finished_centre_piles_keep_their_places_and_jokers_stay_out_of_the_main_piles():
    games, moved = decisions("spite_and_malice", 40), 0
    for before, after in zip(games.states, shuffled(games, 0).states, strict=True):
        edges = before.stock_size - np.cumsum([0, *before.memory["in_stock"]])
        for top, bottom in itertools.pairwise(edges[1:]):
            assert sorted(after.stock[bottom:top]) == sorted(before.stock[bottom:top])
            moved += list(after.stock[bottom:top]) != list(before.stock[bottom:top])
        assert after.main_piles.max() < 52
    assert moved > 10


def test_reshuffled_discards_stay_in_the_stock():
    games = decisions("six", 1, players=5)
    while not games.states[0].recycled.any():
        legal = games.legal_actions(0)
        games.step(games.rows, np.array([8 if 8 in legal else legal[0]]))  # draws, and throws the card away
    before, after = games.position(0)["stock"], shuffled(games, 0).position(0)["stock"]
    assert before != after and sorted(before) == sorted(after)


@pytest.mark.parametrize("game", ["six", "spite_and_malice"])
def test_the_true_deal_is_as_likely_as_any_world(game):
    """A shuffle that favoured some cards for a place would change the mean card there."""
    games, agent = Engine(Spec.of(find_game(game), {}), 3000, seed=0), make_agent("heuristic")
    games.start_next(games.rows)
    agent.play_out(games, np.full(3000, 8))
    games = games.take(np.flatnonzero(games.tables["num_legal"]))
    places = np.maximum(games.states["stock_size"] - 1, 0)
    true, sampled = (each.states["stock"][games.rows, places] for each in (games, shuffled(games, 0)))
    for sort in (lambda cards: cards == 52, lambda cards: cards % 13 < 4):
        change = sort(sampled).astype(int) - sort(true)
        assert abs(change.mean()) < 3.5 * change.std() / len(change) ** 0.5


@pytest.mark.parametrize(("game", "name"), [("six", "random"), ("la_malilla", "random"), ("six", "expert")])
def test_gains_do_not_depend_on_the_batch(game, name, monkeypatch):
    games = decisions(game, 4, match=True)
    judge, (actions, others) = Judge(make_agent(name), games.spec, 6), two_moves(games)
    before, together = positions(games), judge.gains(games, actions, others, games.rows)
    monkeypatch.setattr(judging, "WORLDS_AT_ONCE", 4)
    for row in games.rows[:, None]:
        [alone] = judge.gains(games.take(row), actions[row], others[row], row)
        assert alone.shape == (6, games.spec.players) and np.array_equal(alone, together[row[0]])
    assert np.any(together) and not np.sum(together, axis=2).any() and positions(games) == before
    assert not np.any(judge.gains(games, actions, actions, games.rows))


@over([("la_malilla", {}), ("la_malilla", {"players": 3}), ("highest_card", {})])
def test_without_chance_the_one_world_is_the_true_deal(game, options):
    games, agent = decisions(game, **options), make_agent("heuristic")
    found = Judge(agent, games.spec, 50).gains(games, *two_moves(games), games.rows)
    margins = []
    for actions in two_moves(games):
        twin = games.take(games.rows)
        twin.step(twin.rows, actions)
        agent.play_out(twin, np.full(len(actions), 1000))
        margins.append(twin.collect_rewards() * games.spec.game.rules.REWARD_SCALE)
    assert np.any(found) and np.array(found) == pytest.approx((margins[0] - margins[1])[:, None], abs=1e-4)
