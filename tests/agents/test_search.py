"""`AGENT+search`, and `search` for `heuristic+search`."""

import ast
import copy
import dataclasses
import pickle
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import toy_game
from support import at, every_game, every_table, is_over, legal, moments, started, with_hidden_cards_exchanged

import cardzoo
from cardzoo.agents.base import games_of
from cardzoo.agents.search import belief, rollouts
from cardzoo.envs.adapters.aec import CardEnv

RUN = Path(__file__).parents[1] / "fixtures" / "runs" / "selfplay"


def search(worlds=64, seed=None):
    return cardzoo.make_agent(f"search:{worlds}", seed)


def estimates(env, worlds=4, noise=1):
    return search(worlds).estimate(games_of(env), 0, noise).margins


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


@every_table
@pytest.mark.slow
def test_unseen_cards_change_no_estimate_and_no_choice(game, options):
    for seed, env in enumerate(moments(game, options, episodes=2, each=5)):
        twin = with_hidden_cards_exchanged(env, env.agent_selection, seed)
        before = env.position()
        assert list(estimates(env)) == legal(env)
        assert estimates(twin) == estimates(env)
        assert search(4, seed).act(twin) == search(4, seed).act(env) in legal(env)
        assert env.position() == before


@every_game
def test_all_chance_comes_from_the_noise(game):
    env = started(game)
    while len(legal(env)) == 1:
        env.step(legal(env)[0])
    assert estimates(env, 64, noise=1) == estimates(env, 64, noise=1) != estimates(env, 64, noise=2)


def test_copies_continue_alike():
    env, agent = started("la_malilla"), search(20, seed=0)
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
    margins = estimates(at("six", six("AC KC 5C AD ? KH?", "8C 7H 2H 8D 7S 2S", "", held="KD")), 100_000)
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
    assert search(seed=0).act(env) == play_two


def test_a_game_without_heuristics_is_searched_with_random_rollouts():
    env = CardEnv(dataclasses.replace(toy_game.GAME, name="bare", heuristics=None))
    written = {"hands": [["2C", "KC"], [None]], "stock": [None] * 3, "trick": ["QC"], "tricks": [1, 0]}
    env.reset(seed=0, options={"position": {"to_play": 0, "dealer": 0} | written})
    assert {cardzoo.make_agent("random+search", seed).act(env) for seed in range(5)} == {12}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_ctrl_c_stops_a_long_search():
    env = started("six")
    estimates(env)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            search(10_000_000).act(env)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_it_improves_on_its_agent():
    result = cardzoo.evaluate("la_malilla", ["greedy+search:24", "greedy"], 16).results[0]
    assert result.points_ci[0] > 0
    assert result.agent_version == "greedy-v0+search-v1:24"


@every_game
@pytest.mark.parametrize("match", [False, True])
def test_the_last_move_of_a_deal_is_worth_that_deals_margin_alone(game, match):
    env, bot = started(game, match=match), cardzoo.make_agent("heuristic")
    while not is_over(env) and not env.position()["deals_done"]:
        before, action = env.simulator(), bot.act(env)
        env.step(action)
    seat = before.seats[0]
    policy = rollouts.RolloutSearch(bot, rollouts.Budget())
    margin = env.rewards[f"player_{seat}"] * env.reward_scale
    assert policy.margins(before, [action], seed=0) == pytest.approx([margin], abs=1e-3)


def test_its_estimates_have_errors_that_shrink_with_the_worlds():
    env = started("la_malilla")
    rough, fine = (
        cardzoo.make_agent(f"heuristic+search:{worlds}").estimate(games_of(env), 0, 1)
        for worlds in (32, 3200)
    )
    assert sorted(fine.margins) == sorted(fine.errors) == legal(env)
    assert 0 < max(fine.errors.values()) < max(rough.errors.values()) / 4
    assert max(fine.margins.values()) - fine.margins[fine.action] < 1


def test_a_cut_off_rollout_gives_the_running_margin():
    sim = started("spite_and_malice").simulator()
    sim.play_out("heuristic", turns=20)
    piles = [len(pile) for pile in sim.position(0)["main_piles"]]
    assert sim.running_margins().tolist() == [[piles[1] - piles[0], piles[0] - piles[1]]] != [[0, 0]]


def test_a_run_is_searched_unless_a_folder_has_that_name(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "mine")
    assert cardzoo.make_agent(f"{run}+search:2").act(started("six")) in range(6)
    assert cardzoo.make_agent(f"{run}+search").name == f"{run}+search-v1"
    shutil.copytree(RUN, tmp_path / "mine+search")
    for name in (f"{run}+search", f"sample:{run}+search"):
        assert cardzoo.make_agent(name).name == name


def test_a_policy_with_memory_is_refused_with_what_it_lacks(tmp_path):
    source = "import cardzoo\nclass Mine(cardzoo.Policy):\n    memory = 1\n    def decide(self, turn): pass"
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(cardzoo.CardzooError, match=r"mine.py:Mine cannot play a search's rollouts.*memory"):
        cardzoo.make_agent(f"{tmp_path}/mine.py:Mine+search")


@pytest.mark.parametrize("module", [rollouts, belief])
def test_it_imports_public_names_only(module):
    nodes = list(ast.walk(ast.parse(Path(module.__file__).read_text())))
    ours = [node for node in nodes if type(node) is ast.ImportFrom and "cardzoo" in node.module]
    assert {node.module for node in ours} == {"cardzoo"}
    assert {alias.name for node in ours for alias in node.names} <= set(cardzoo.__all__)


def test_an_object_is_searched_as_its_name_is():
    env, by_object = started("la_malilla"), cardzoo.with_search(cardzoo.make_agent("greedy"), worlds=8)
    by_name = cardzoo.make_agent("greedy+search:8")
    assert (by_object.name, by_object.identity) == (by_name.name, by_name.identity)
    assert by_object.estimate(games_of(env), 0, 1) == by_name.estimate(games_of(env), 0, 1)
