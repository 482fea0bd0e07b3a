"""`make_batch`, and copies of everything in other processes."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import gymnasium
import numpy as np
import pytest
from support import env_id, every_game, every_table, is_over, started, trace

import cardzoo


@every_table
def test_slot_i_of_n_plays_the_aec_envs_episodes(game, options):
    batch = cardzoo.make_batch(game, 3, seed=5, reward="dense", **options)
    agent, env = cardzoo.make_agent("greedy", seed=0), started(game, reward="dense", **options)
    for episode in (1, 4):
        env.reset(seed=5, options={"episode": episode})
        while not is_over(env):
            seen = env.last()[0]
            assert env.agent_selection == f"player_{batch.seats[1]}"
            assert np.array_equal(batch.observations[1], seen["observation"])
            assert np.array_equal(batch.action_masks[1], seen["action_mask"])
            assert np.array_equal(batch.state()[1], env.state())
            assert np.array_equal(
                batch.action_features()[batch.action_masks.nonzero()[0] == 1], env.action_features()
            )
            actions = agent.act_batch(batch)
            rewards, done = batch.step(actions)
            env.step(actions[1])
            assert rewards[1] == pytest.approx(list(env.rewards.values()), abs=1e-6)
            assert done[1] == is_over(env)
        assert batch.final_totals[1].tolist() == env.position()["totals"]


def run(batch, agent, steps=150):
    """Every array that the batch hands out, kept and as it was at the time."""
    arrays = []
    for _ in range(steps):
        paid = batch.step(agent.act_batch(batch))
        handed_out = (*paid, batch.seats, batch.observations, batch.action_masks, batch.final_totals)
        arrays += [
            (array, array.tobytes()) for array in (*handed_out, batch.state(), batch.action_features())
        ]
    assert all(array.tobytes() == then for array, then in arrays)
    return [then for _, then in arrays]


@every_game
@pytest.mark.slow
def test_threads_and_copies_give_the_same_results(game):
    agent = cardzoo.make_agent("random", seed=0)
    batch = cardzoo.make_batch(game, 7, seed=0, match=True)
    threaded = cardzoo.make_batch(game, 7, seed=0, match=True, threads=3)
    assert run(threaded, copy.deepcopy(agent)) == run(batch, agent)
    copies = [copy.deepcopy((threaded, agent)), pickle.loads(pickle.dumps((threaded, agent)))]
    assert [run(*pair) for pair in copies] == [run(batch, agent)] * 2
    batch.reset(seed=0)
    assert np.array_equal(batch.state(), cardzoo.make_batch(game, 7, seed=0, match=True).state())


@pytest.mark.parametrize(("num_envs", "threads"), [(2, 5), (1100, 2)])
def test_threads_step_each_game_once_however_the_batch_is_cut(num_envs, threads):
    batches = [cardzoo.make_batch("six", num_envs, seed=0, threads=count) for count in (1, threads)]
    alone, threaded = (run(batch, cardzoo.make_agent("random", seed=0), 2) for batch in batches)
    assert threaded == alone


@every_game
def test_a_refused_step_changes_no_game(game):
    batch = cardzoo.make_batch(game, 4, seed=0)
    before, actions = batch.state(), batch.action_masks.argmax(axis=1)
    illegal = np.where(np.arange(4) == 3, batch.action_masks.argmin(axis=1), actions)
    batch.action_masks[:] = 1
    with pytest.raises(cardzoo.IllegalActionError, match="in game 3"):
        batch.step(illegal)
    for bad, message in (
        (actions - 500, "outside"),
        (actions + 2**32, "outside"),
        (actions[:3], "expected 4"),
    ):
        with pytest.raises(ValueError, match=message):
            batch.step(bad)
    with pytest.raises(TypeError):
        batch.step(actions.astype(float))
    assert np.array_equal(batch.state(), before)
    batch.step(actions.tolist())
    assert not np.array_equal(batch.state(), before)


def play_everything(env, batch, one_seat, agent):
    steps = [one_seat.step(agent.act(one_seat))[0].tobytes() for _ in range(2)]
    return trace(env), run(batch, agent, 5), steps


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
@pytest.mark.slow
def test_everything_continues_in_another_process(method):
    jobs = []
    for game in cardzoo.GAMES:
        one_seat = gymnasium.make(env_id(game))
        one_seat.reset(seed=0)
        batch = cardzoo.make_batch(game, 4, seed=0, threads=2)
        jobs.append((started(game), batch, one_seat, cardzoo.make_agent("random", seed=0)))
    expected = [play_everything(*copy.deepcopy(job)) for job in jobs]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert list(pool.map(play_everything, *zip(*jobs, strict=True))) == expected
