"""The native vector env beside Gymnasium's own, which holds our single envs."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from support import env_id

import cardzoo

SIX = env_id("six")
MEMBERS = ["action_masks", "history", "state", "action_features"]


def native_and_sync(mode=AutoresetMode.NEXT_STEP, **options):
    return (
        gymnasium.make_vec(SIX, 3, autoreset_mode=mode, **options),
        gymnasium.make_vec(SIX, 3, "sync", {"autoreset_mode": mode}, **options),
    )


def assert_same(ours, theirs):
    """Two results of `reset` or `step`."""
    np.testing.assert_equal(ours[:-1], theirs[:-1])
    assert_same_infos(ours[-1], theirs[-1])


def assert_same_infos(ours, theirs):
    assert set(ours) == set(theirs)
    for key in (key for key in theirs if not key.startswith("_")):
        present = theirs[f"_{key}"]
        assert np.array_equal(ours[f"_{key}"], present)
        if key == "final_info":
            assert_same_infos(ours[key], theirs[key])
        else:
            np.testing.assert_equal(list(ours[key][present]), list(theirs[key][present]))


def first_legal(envs):
    return np.argmax(envs.call("action_masks"), axis=1)


def observations_of(envs, steps):
    return np.array([envs.step(first_legal(envs))[0] for _ in range(steps)])


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("limit", [None, 7])
@pytest.mark.slow
def test_with_a_list_of_seeds_it_is_gymnasiums_own_vector_env(mode, limit):
    options = {"max_episode_steps": limit, "history": 6, "reward": "dense", "illegal": "raise"}
    ours, theirs = native_and_sync(mode, opponent="random", **options)
    assert ours.autoreset_mode == theirs.autoreset_mode == mode
    assert_same(ours.reset(seed=[5, 9, 5]), theirs.reset(seed=[5, 9, 5]))
    ended, ends, truncations = np.zeros(3, bool), 0, 0
    for step in range(120):
        for member in MEMBERS:
            np.testing.assert_equal(ours.call(member), theirs.call(member))
        actions = first_legal(ours)
        if mode == AutoresetMode.NEXT_STEP:  # a slot that restarts ignores even an illegal action
            actions = np.where(ended, ours.action_masks().argmin(axis=1), actions)
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        ended = result[2] | result[3]
        ends, truncations = ends + ended.sum(), truncations + result[3].sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            seeds = [step, None, step + 1]
            assert_same(*(envs.reset(seed=seeds, options={"reset_mask": ended}) for envs in (ours, theirs)))
    assert ends > 6 and bool(truncations) == bool(limit)


def test_one_seed_with_a_reset_mask_leaves_the_other_slots_alone():
    mixed, old, new = (gymnasium.make_vec(SIX, 3, opponent="random") for _ in range(3))
    mixed.reset(seed=[3, 4, 5]), mixed.reset(seed=1), old.reset(seed=1), new.reset(seed=2)
    mixed.reset(seed=2, options={"reset_mask": np.array([False, True, False])})
    expected = observations_of(old, 100)
    expected[:, 1] = observations_of(new, 100)[:, 1]
    assert np.array_equal(observations_of(mixed, 100), expected)


@pytest.mark.parametrize("limit", [None, 4])
def test_without_autoreset_each_end_is_reported_once(limit):
    envs = gymnasium.make_vec(SIX, 4, autoreset_mode="Disabled", max_episode_steps=limit, reward="dense")
    envs.reset(seed=0)
    envs.step(first_legal(envs))
    observations, _ = envs.reset(options={"reset_mask": np.array([True, False, False, False])})
    ends = np.zeros(4, int)
    while not ends.all():
        before, waiting = observations, ends > 0
        observations, rewards, terminated, truncated, _ = envs.step(first_legal(envs))
        assert np.array_equal(observations[waiting], before[waiting]) and not rewards[waiting].any()
        ends += terminated | truncated
    assert ends.tolist() == [1, 1, 1, 1] and waiting.any()
    with pytest.raises(gymnasium.error.ResetNeeded, match="Every game has ended"):
        envs.step(first_legal(envs))


def test_attributes_are_a_single_envs():
    ours, theirs = native_and_sync(players=4, observation="raw")
    for name in ("opponent", "partner", "rule_options", "observation_space", "action_space", "state_space"):
        assert ours.get_attr(name) == theirs.get_attr(name)
    assert ours.call("action_name", 0) == theirs.call("action_name", 0)
    assert ours.reset(seed=0)[0] in ours.observation_space
    with pytest.raises(AttributeError, match="no_such_thing"):
        ours.get_attr("no_such_thing")


def test_the_vec_env_shows_what_the_vector_env_does():
    pytest.importorskip("stable_baselines3")
    options = {"history": 6, "observation": "raw"}
    venv = cardzoo.make_sb3_env("six", 3, seed=4, **options)
    envs = gymnasium.make_vec(SIX, 3, autoreset_mode="SameStep", **options)
    assert np.array_equal(venv.reset(), envs.reset(seed=4)[0])
    for _ in range(40):
        for member in MEMBERS:
            assert np.array_equal(getattr(venv, member)(), getattr(envs, member)())
            np.testing.assert_equal(venv.env_method(member, indices=[2, 0]), list(envs.call(member)[::-2]))
        actions = first_legal(envs)
        assert np.array_equal(venv.step(actions)[0], envs.step(actions)[0])
    assert venv.history().shape == (3, 6, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda envs: envs.reset(seed=[1, 2]), "one seed, or a list of 3, not of 2"),
        (lambda envs: envs.reset(seed=[1, 2, -3]), "a seed must be a whole number"),
        (lambda envs: envs.reset(seed=1, options={"reset_mask": [True]}), "needs 3 truth values"),
        (lambda envs: envs.call("reset"), "all slots together"),
        (lambda envs: envs.set_attr("show_all_cards", [True, False, True]), "one value for all"),
        (lambda _: gymnasium.make_vec(SIX, 3, max_episode_steps=0), "max_episode_steps must be"),
        (lambda _: gymnasium.make_vec(SIX, 3, max_episode_step=5), "Did you mean 'max_episode_steps'"),
        (lambda _: gymnasium.make_vec(SIX, 3, history=-1), "history must be"),
        (lambda _: gymnasium.make_vec(SIX, 3, observation="pixels"), "Choose from: features, raw"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, message):
    envs, untouched = gymnasium.make_vec(SIX, 3), gymnasium.make_vec(SIX, 3)
    envs.reset(seed=0), untouched.reset(seed=0)
    with pytest.raises(cardzoo.CardzooError, match=message):
        call(envs)
    assert np.array_equal(envs.reset()[0], untouched.reset()[0])
