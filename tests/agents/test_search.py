"""The search bot."""

import copy
import dataclasses
import pickle
import signal

import numpy as np
import pytest
import toy_game
from support import at, every_game, every_table, legal, moments, started, with_hidden_cards_exchanged

import cardzoo
from cardzoo.agents.base import games_of
from cardzoo.agents.search import Search
from cardzoo.envs.aec import CardEnv


def estimates(env, simulations=30, noise=1):
    return Search(simulations).estimate(games_of(env), 0, noise).margins


def six(own, other, discards, **keys):
    """A `?` is a face-down card, which may be named before it."""
    grids = [own.split(), other.split()]
    return {
        "to_play": 0,
        "dealer": 1,
        "grids": [[card.rstrip("?") or None for card in grid] for grid in grids],
        "face_up": [[not card.endswith("?") for card in grid] for grid in grids],
        "discards": discards.split(),
        "held": None,
    } | keys


class Guided(Search):
    def __init__(self, bonuses):
        super().__init__(200, seed=0)
        self.bonuses = bonuses

    def candidates(self, world):
        return self.bonuses


@every_table
def test_unseen_cards_change_no_estimate_and_no_choice(game, options):
    for seed, env in enumerate(moments(game, options, episodes=2, each=5)):
        twin = with_hidden_cards_exchanged(env, env.agent_selection, seed)
        before = env.position()
        assert list(estimates(env)) == legal(env)
        assert estimates(twin) == estimates(env)
        assert Search(30, seed).act(twin) == Search(30, seed).act(env) in legal(env)
        assert env.position() == before


@every_game
def test_all_chance_comes_from_the_noise(game):
    env = started(game)
    assert estimates(env, noise=1) == estimates(env, noise=1) != estimates(env, noise=2)

    batch = cardzoo.make_batch(game, 8, seed=0)
    games, noise = games_of(batch), np.arange(8)
    for _ in range(6):
        together = Search(40, seed=1).choose(games, games.rows, noise)
        alone = [Search(40, seed=2).choose(games, np.array([row]), noise[[row]])[0] for row in range(8)]
        assert together.tolist() == alone
        batch.step(together)


def test_copies_continue_alike():
    env, agent = started("la_malilla"), Search(20, seed=0)
    env.step(agent.act(env))
    agents = [agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    choices = [[each.act(env) for _ in range(20)] for each in agents]
    assert choices[0] == choices[1] == choices[2]
    assert len(set(choices[0])) > 1


def test_estimates_are_the_deals_margin_in_points_in_any_episode():
    """Seat 1 has closed with 5 points. Swapping for seat 0's last face-down card leaves it 13."""
    written = six("AC 2C 9C AD 2D ?", "8C 7H 2H 8D 7S 3S", "", held="4S", totals=[40, 7])
    for options in ({}, {"match": True}, {"reward": "dense"}, {"reward": "win"}):
        assert estimates(at("six", written, **options), 200)[5] == pytest.approx(5 - 13)


def test_estimates_average_over_the_unseen_cards():
    """Seat 1 has closed with 0. The king pairs, and the five stays above an unknown card."""
    margins = estimates(at("six", six("AC KC 5C AD ? KH?", "8C 7H 2H 8D 7S 2S", "", held="KD")), 20_000)
    unseen = {1: 2, 2: 2, 3: 4, 4: 4, 5: 3, 6: 4, 7: 2, 8: 2, 9: 4, 10: 12, -1: 2, -2: 2}
    column = [0 if points == 5 else 5 + points for points in unseen]
    assert margins[4] == pytest.approx(-np.average(column, weights=list(unseen.values())), abs=0.25)


def test_finds_a_forced_win_against_a_bad_favourite():
    """The two opens the way for the last main card. After any discard the opponent goes out instead."""
    written = {
        "to_play": 0,
        "dealer": 1,
        "main_piles": [["3C"], ["2D"]],
        "hands": [["2C", "9D", "9H", "JS", "QS"], [None] * 5],
        "side_piles": [[[]] * 4] * 2,
        "centre": [["AC"]],
    }
    env = at("spite_and_malice", written)
    play_two, *discards = legal(env)
    assert estimates(env, 200) == {play_two: 1.0} | dict.fromkeys(discards, -1.0)
    assert Search(seed=0).act(env) == play_two
    assert Guided(dict.fromkeys([*discards, play_two], 0.0)).act(env) == play_two


def test_a_game_without_heuristics_is_searched_with_random_rollouts():
    env = CardEnv(dataclasses.replace(toy_game.GAME, name="bare", heuristics=None))
    written = {"hands": [["2C", "KC"], [None]], "stock": [None] * 3, "trick": ["QC"], "tricks": [1, 0]}
    env.reset(seed=0, options={"position": {"to_play": 0, "dealer": 0} | written})
    assert {Search(seed=seed).act(env) for seed in range(5)} == {12}


def test_a_subclass_supplies_the_candidates_and_their_bonuses():
    env = at("six", six("AC 2C 9C AD 2D ?", "8C 7H 2H 8D 7S 3S", "", held="4S"))
    assert Guided({0: 0.0, 2: 0.0}).act(env) == 2
    assert Guided({0: 0.0, 2: -20.0}).act(env) == 0


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_ctrl_c_stops_a_long_search():
    env = started("six")
    estimates(env)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            Search(10_000_000).act(env)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_names_and_limits():
    assert (Search().name, Search(1).name) == ("search-v0", "search-v0:1")
    assert list(estimates(started("six"), 1)) == [0, 1, 2, 3, 4, 5]
    for simulations in (0, -5, 10_000_001, 2.5, "many"):
        with pytest.raises(cardzoo.CardzooError, match="simulations must be"):
            Search(simulations)
    with pytest.raises(cardzoo.CardzooError, match="no player to move"):
        estimates(at("six", six("AC 2C 9C AD 2D 3C", "8C 7H 2H 8D 7S 3S", "", to_play=None)))
