"""The simulator plays as the envs do, on copies."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from support import every_game, every_table, is_over, moments, started

import cardzoo


def positions(sim):
    return [sim.position(game) for game in range(len(sim))]


def under_way(game, count=6, **options):
    batch, bot = cardzoo.make_batch(game, count, seed=0, **options), cardzoo.make_agent("heuristic")
    for _ in range(3 if game == "highest_card" else 9):
        batch.step(bot.act_batch(batch))
    return batch


@every_game
@pytest.mark.parametrize("observation", ["features", "raw"])
def test_it_shows_and_pays_what_its_env_does(game, observation):
    env, bot = started(game, reward="dense", observation=observation), cardzoo.make_agent("greedy")
    sim = env.simulator()
    while not is_over(env):
        agent, seen = env.agent_selection, env.observe(env.agent_selection)
        assert env.possible_agents[sim.seats[0]] == agent
        assert np.array_equal(sim.action_masks[0], seen["action_mask"])
        assert np.array_equal(sim.observations[0], seen["observation"])
        assert np.array_equal(sim.history[0], env.history(agent))
        assert np.array_equal(sim.action_features(), env.action_features())
        assert np.array_equal(sim.state()[0], env.state())
        assert np.array_equal(env.state()[: len(seen["observation"])], seen["observation"])
        rewards, done = sim.step([action := bot.act(env)])
        env.step(action)
        assert rewards[0] == pytest.approx(list(env.rewards.values()), abs=1e-6)
        assert done[0] == is_over(env)
    assert (sim.position(0), sim.view(0, 1)) == (env.position(), env.view("player_1"))
    rewards, done = sim.step([-1])
    assert (sim.seats.tolist(), rewards.any(), done.tolist()) == ([-1], False, [True])


def test_it_takes_its_options_from_a_batch_and_leaves_the_batch_alone():
    batch = under_way("six", players=3, history=4, observation="raw")
    sim, before = batch.simulator(), batch.state()
    assert sim.rule_options == batch.rule_options
    assert np.array_equal(sim.observations, batch.observations)
    assert np.array_equal(sim.history, batch.history)
    assert np.array_equal(batch.simulator(history=3).history, batch.history[:, 1:])
    handed_out, kept = sim.observations, sim.observations.copy()
    sim.play_out("random", seed=0)
    assert np.array_equal(batch.state(), before)
    assert np.array_equal(handed_out, kept)
    with pytest.raises(cardzoo.CardzooError, match="make them with history=5"):
        batch.simulator(history=5)


def test_indexing_copies_rows_as_numpy_picks_them():
    sim = under_way("six", history=20).simulator()
    every = np.array(positions(sim))
    for rows in ([4, 4, 0], slice(1, None, 2), np.arange(6) > 3, [-1], [], range(3)):
        assert positions(sim[rows]) == every[rows].tolist()
    assert [each.position(0) for each in sim] == every.tolist()
    for clone in (sim[2], copy.copy(sim), copy.deepcopy(sim), pickle.loads(pickle.dumps(sim)), sim[[]]):
        clone.resample(0).play_out("greedy")
        clone.play_out("greedy")
    assert positions(sim) == every.tolist()


@every_table
def test_resampling_differs_by_game_and_only_in_what_the_seat_has_not_seen(game, options):
    sim = under_way(game, history=9, **options).simulator()[[0] * 4 + [1] * 4]
    before, seats = positions(sim), np.arange(8) // 2 % 2
    worlds = sim.resample(seats, seed=1)
    assert [worlds.view(row, seat) for row, seat in enumerate(seats)] == list(map(sim.view, range(8), seats))
    assert len({each.tobytes() for each in worlds.state()}) >= 7
    assert np.array_equal(worlds.history, sim.history)
    assert (
        positions(worlds) == positions(sim.resample(seats, seed=1)) != positions(sim.resample(seats, seed=2))
    )
    assert positions(sim) == before


@every_game
@pytest.mark.parametrize("turns", [None, 0, 3])
def test_playing_out_is_stepping_with_the_agent_to_the_end_of_the_deal(game, turns):
    env, bot = started(game, match=True, reward="dense"), cardzoo.make_agent("heuristic")
    compiled, stepped, paid, changes = env.simulator(), env.simulator(), 0, 0
    rewards = compiled.play_out("heuristic", turns=turns)

    class Relay(cardzoo.Policy):
        def decide(self, turn):
            return bot.act_batch(turn.sample(1))

    assert stepped.play_out(Relay(), turns=turns) == pytest.approx(rewards)
    while env.position()["deals_done"] == 0 and changes != turns:
        mover = env.agent_selection
        env.step(bot.act(env))
        paid, changes = paid + np.array(list(env.rewards.values())), changes + (env.agent_selection != mover)
    assert rewards[0] == pytest.approx(paid, abs=1e-5)
    assert compiled.position(0) == stepped.position(0) == env.position()


def test_the_seed_decides_a_random_play_out_and_each_game_has_its_own():
    sim = started("six").simulator()[[0] * 20]
    first, again, other = (sim[:].play_out("random", seed=seed)[:, 0].tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert len(set(first)) > 5


@every_game
def test_it_is_made_from_positions_or_views(game):
    envs = list(moments(game, {}, episodes=1, each=3))
    written = [env.position() for env in envs]
    assert positions(cardzoo.make_simulator(game, written)) == written
    view, seat = envs[0].view(envs[0].agent_selection), written[0]["to_play"]
    sim = cardzoo.make_simulator(game, [view] * 5, seed=0, history=2)
    assert [sim.view(row, seat) for row in range(5)] == [view] * 5
    assert len({each.tobytes() for each in sim.state()}) > 3
    with pytest.raises(cardzoo.CardzooError, match=r"positions\[1\]: bad position"):
        cardzoo.make_simulator(game, [view, {}])


def test_an_illegal_action_changes_no_game():
    sim = under_way("la_malilla").simulator()
    before, actions = positions(sim), sim.action_masks.argmax(axis=1)
    actions[-1] = sim.action_masks[-1].argmin()
    with pytest.raises(cardzoo.IllegalActionError, match="in game 5"):
        sim.step(actions)
    assert positions(sim) == before


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda sim: sim[[6]], "there is no game 6"),
        (lambda sim: sim.position(-7), "there is no game -7"),
        (lambda sim: sim[[0.5]], "rows must be whole numbers"),
        (lambda sim: sim[np.broadcast_to(0, 10**10)], "at most 1,048,576 games"),
        (lambda sim: sim[range(10**10)], "at most 1,048,576 games"),
        (lambda sim: sim.view(0, 2), "a seat must be a whole number from 0 to 1"),
        (lambda sim: sim.resample(-1), "a seat must be"),
        (lambda sim: sim.resample([0, 1, 0, 1, 0, 2]), "a seat must be"),
        (lambda sim: sim.resample([0, 1]), "one for each of the 6 games"),
        (lambda sim: sim.play_out("greedy", turns=-1), "turns must be"),
        (lambda sim: sim.play_out("gredy"), "Did you mean 'greedy'"),
        (lambda sim: sim.step([0]), "expected 6 actions"),
    ],
)
def test_bad_input_is_refused_before_memory_is_taken(misuse, message):
    sim = under_way("six").simulator()
    tracemalloc.start()
    try:
        with pytest.raises(cardzoo.CardzooError, match=message):
            misuse(sim)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()
