"""The games as OpenSpiel's, under its own checks and algorithms."""

import json
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import every_game, every_table, over, started, with_hidden_cards_exchanged

import cardzoo

pyspiel = pytest.importorskip("pyspiel")


def states(game, seed=0, start=None):
    """One state after each step of a random game, from the first decision on."""
    rng, state = np.random.default_rng(seed), start or game.new_initial_state()
    while not state.is_terminal():
        if not state.is_chance_node():
            yield state
        state = state.child(rng.choice(state.legal_actions()))
    yield state


def all_it_gives(state, seat):
    return (
        state.information_state_string(seat),
        state.information_state_tensor(seat),
        state.observation_string(seat),
        state.observation_tensor(seat),
        state.legal_actions(seat),
    )


@every_table
@pytest.mark.slow
def test_openspiels_own_checks_pass(game, options):
    pyspiel.random_sim_test(cardzoo.make_openspiel(game, **options), 1, serialize=True, verbose=False)


@over(
    [
        ("six", {"variant": "golf", "match": True, "reward": "win", "history": 0}),
        ("spite_and_malice", {"players": 3, "deals": 2, "match": True, "history": 0}),
        ("la_malilla", {"players": 3, "observation": "features"}),
    ]
)
@pytest.mark.slow
def test_they_pass_with_other_settings_which_a_games_name_keeps(game, options):
    made = cardzoo.make_openspiel(game, **options)
    pyspiel.random_sim_test(made, 1, serialize=False, verbose=False)
    assert pyspiel.load_game(str(made)).spec == pickle.loads(pickle.dumps(made)).spec == made.spec


@every_game
def test_it_plays_and_pays_as_the_env_does(game):
    first, *_, last = states(cardzoo.make_openspiel(game))
    env = cardzoo.make_env(game, observation="raw", illegal="raise")
    env.reset(options={"position": json.loads(str(first))})
    assert first.observation_tensor(1) == env.observe("player_1")["observation"].tolist()
    for action in last.history()[len(first.history()) :]:
        env.step(action)
    assert last.returns() == pytest.approx(list(env.rewards.values()))
    assert json.loads(str(last)) == env.position()


@every_game
@pytest.mark.slow
def test_resampling_keeps_all_that_the_seat_has_seen_and_changes_the_rest(game):
    rng, changed = np.random.default_rng(0), 0
    for state in list(states(cardzoo.make_openspiel(game)))[:60:4]:
        for seat in (0, 1):
            world = state.resample_from_infostate(seat, rng.random)
            assert all_it_gives(world, seat) == all_it_gives(state, seat)
            changed += str(world) != str(state)
    assert changed


@every_game
def test_neither_a_seat_nor_its_worlds_depend_on_hidden_cards(game):
    made, env = cardzoo.make_openspiel(game), started(game)
    found = []
    for each in (env, with_hidden_cards_exchanged(env, "player_0")):
        state = made.state_at(each.position())
        world = state.resample_from_infostate(0, lambda: 0.25)
        found.append([all_it_gives(state, 0), all_it_gives(world, 1), str(world), world.history()])
    assert found[0] == found[1]


def test_a_seat_recalls_the_order_in_which_it_drew():
    """Two stocks give the same view and the same public moves, since the seat draws two cards either way."""
    made, env = cardzoo.make_openspiel("krambambuli"), started("krambambuli")
    position, seat = env.position(), env.position()["to_play"]
    stock = position["stock"]
    swapped = [*stock[:-4], stock[-2], stock[-3], stock[-4], stock[-1]]
    one, other = made.state_at(position), made.state_at(position | {"stock": swapped})
    while len(json.loads(str(one))["stock"]) > len(stock) - 4:
        action = max(set(one.legal_actions()) & set(other.legal_actions()))
        one, other = one.child(action), other.child(action)
    assert one.observation_string(seat) == other.observation_string(seat)
    assert one.information_state_string(seat) != other.information_state_string(seat)
    assert one.information_state_tensor(seat) != other.information_state_tensor(seat)
    assert all_it_gives(one, 1 - seat) == all_it_gives(other, 1 - seat)


def test_an_information_state_only_grows_through_a_match():
    recalled = ""
    for state in states(cardzoo.make_openspiel("highest_card", match=True)):
        now = state.information_state_string(0).rpartition("\n")[0]
        assert now.startswith(recalled) and len(now) > len(recalled)
        recalled = now
    assert recalled.count("0:got") == 6


@pytest.mark.slow
def test_a_serialised_state_goes_on_alike_in_another_process():
    state = list(states(cardzoo.make_openspiel("six", players=3)))[9]
    code = (
        "import sys, cardzoo, pyspiel; cardzoo.make_openspiel('six'); "
        "print(pyspiel.deserialize_game_and_state(sys.stdin.read())[1].information_state_string(1))"
    )
    text = pyspiel.serialize_game_and_state(state.get_game(), state)
    printed = subprocess.check_output([sys.executable, "-c", code], input=text, text=True)
    assert printed == state.information_state_string(1) + "\n"


def test_bad_input_is_refused_and_changes_nothing():
    state = next(states(cardzoo.make_openspiel("six")))
    before = all_it_gives(state, 0), state.history()
    with pytest.raises(cardzoo.IllegalActionError):
        state.apply_action(8)
    assert (all_it_gives(state, 0), state.history()) == before
    with pytest.raises(cardzoo.CardzooError, match="Did you mean 'players'"):
        cardzoo.make_openspiel("six", player=3)


def test_dense_rewards_are_refused():
    with pytest.raises(cardzoo.CardzooError, match="only at their own"):
        cardzoo.make_openspiel("six", reward="dense")
    with pytest.raises(cardzoo.CardzooError, match="only at their own"):
        pyspiel.load_game(str(cardzoo.make_openspiel("six")).replace("score", "dense"))


def test_a_match_pays_only_at_its_end():
    *before, last = states(cardzoo.make_openspiel("highest_card", match=True))
    assert not np.any([state.rewards() for state in before])
    assert last.rewards() == last.returns() and any(last.returns())


@pytest.mark.parametrize("options", [{}, {"teams": False}, {"teams": True}, {"players": 3}])
def test_a_game_string_takes_the_makers_options(options):
    made = cardzoo.make_openspiel("la_malilla", **options)
    typed = ",".join(f"{name}={value}" for name, value in options.items())
    loaded = pyspiel.load_game(f"cardzoo_la_malilla({typed})")
    assert loaded.spec == made.spec and str(loaded) == str(made)
    with pytest.raises(cardzoo.CardzooError, match="teams need four players"):
        pyspiel.load_game("cardzoo_la_malilla(players=3,teams=True)")


def test_openspiel_writes_a_playthrough():
    from open_spiel.python.algorithms.generate_playthrough import playthrough

    text = playthrough(str(cardzoo.make_openspiel("la_malilla", players=2, history=2)), None, seed=0)
    assert "InformationStateString(1)" in text and "IsTerminal() = True" in text


def test_outcome_sampling_gathers_regrets():
    from open_spiel.python.algorithms.outcome_sampling_mccfr import OutcomeSamplingSolver

    solver = OutcomeSamplingSolver(cardzoo.make_openspiel("la_malilla", players=2))
    for _ in range(3):
        solver.iteration()
    assert any(regrets.std() > 0 for regrets, _ in solver._infostates.values())


@pytest.mark.slow
def test_nfsp_trains():
    pytest.importorskip("tree")
    from open_spiel.python import rl_environment
    from open_spiel.python.pytorch import nfsp

    env = rl_environment.Environment(cardzoo.make_openspiel("la_malilla", players=2))
    sizes = env.observation_spec()["info_state"][0], env.action_spec()["num_actions"]
    small = {"batch_size": 8, "min_buffer_size_to_learn": 8, "learn_every": 8}
    agents = [nfsp.NFSP(seat, *sizes, [16], 100, 1.0, replay_buffer_capacity=100, **small) for seat in (0, 1)]
    for _ in range(2):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.observations["current_player"]].step(step).action])
        for agent in agents:
            agent.step(step)
    assert np.isfinite([float(loss) for agent in agents for loss in agent.loss]).all()


@pytest.mark.slow
def test_the_examples_ismcts_plays_a_tournament_that_its_seed_repeats():
    bot = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "openspiel_ismcts.py"))["ismcts"]
    bot.__globals__["SIMULATIONS"] = 3
    first, again = (cardzoo.evaluate("la_malilla", [bot, "random"], deals=1) for _ in range(2))
    assert first.results[0].points == again.results[0].points
