"""One seat against bots: the Gymnasium env, the vector env and the Stable-Baselines3 VecEnv."""

import copy
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from support import env_id, every_game, every_table

import cardzoo

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def first_legal(masks):
    return np.argmax(masks, axis=-1)


def episode(env, **reset):
    observation, info = env.reset(**reset)
    steps, done = [(observation.tobytes(), 0.0)], False
    while not done:
        assert np.array_equal(env.action_masks(), info["action_mask"])
        observation, reward, done, truncated, info = env.step(first_legal(info["action_mask"]))
        assert not truncated and not info["illegal_action"]
        steps.append((observation.tobytes(), reward))
    return steps


@every_table
def test_both_check_envs(game, options):
    check_env(gymnasium.make(env_id(game), render_mode="ansi", **options), skip_render_check=bool(options))
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    checker.check_env(gymnasium.make(env_id(game), **options))


@every_game
def test_a_seed_gives_what_a_fresh_env_would(game):
    env = gymnasium.make(env_id(game), opponent="random")
    first, second = episode(env, seed=1), episode(env)
    assert first != second
    assert [episode(env, seed=1), episode(copy.deepcopy(env))] == [first, second]


@every_table
def test_the_learner_sits_in_each_place_equally_often(game, options):
    env, places = gymnasium.make(env_id(game), opponent="random", **options), Counter()
    players = env.rule_options["players"]
    for number in range(6 * players):
        _, info = env.reset(seed=None if number else 0)
        places[(info["seat"] - env.view()["dealer"]) % players] += 1
    assert places == dict.fromkeys(range(players), 6)


@every_table
def test_the_return_is_the_learners_margin(game, options):
    envs = [gymnasium.make(env_id(game), reward=reward, **options) for reward in ("score", "dense")]
    score, dense = (
        [sum(reward for _, reward in episode(env, seed=seed)) for seed in range(4)] for env in envs
    )
    assert any(score) and dense == pytest.approx(score)


def test_an_episode_that_ends_before_the_learners_move_is_reported_by_its_first_step():
    env = gymnasium.make(env_id("krambambuli"), melds="romme")
    lost_at_once = next(seed for seed in range(500) if env.reset(seed=seed)[1]["action_mask"].all())
    _, info = env.reset(seed=lost_at_once)
    _, reward, done, _, after = env.step(0)
    assert done and not after["illegal_action"]
    assert reward == -info["points"] / 50 < 0


def test_a_partner_holds_the_opposite_seat():
    seats = []

    def partner(view, legal_actions):
        seats.append(view["to_play"])
        return legal_actions[0]

    env = gymnasium.make(env_id("la_malilla"), partner=partner)
    episode(env, seed=0)
    assert set(seats) == {(env.reset(seed=0)[1]["seat"] + 2) % 4}
    with pytest.raises(cardzoo.CardzooError, match="no teams"):
        gymnasium.make(env_id("six"), partner="greedy")


@every_game
def test_illegal_actions(game):
    env = gymnasium.make(env_id(game))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    illegal = env.reset(seed=0)[1]["action_mask"].argmin()
    _, reward, terminated, truncated, info = env.step(illegal)
    assert (reward, terminated, truncated, info["illegal_action"]) == (-env.forfeit_penalty, True, False, 1)
    envs = gymnasium.make_vec(env_id(game), num_envs=2)
    masks = envs.reset(seed=0)[1]["action_mask"]
    _, rewards, terminated, _, infos = envs.step([illegal, masks[1].argmax()])
    assert (rewards[0], terminated[0], infos["illegal_action"].tolist()) == (reward, True, [1, 0])
    strict = gymnasium.make(env_id(game), illegal="raise")
    strict.reset(seed=0)
    with pytest.raises(cardzoo.IllegalActionError):
        strict.step(illegal)


def single_episodes(game):
    """The episodes that slot 1 of 3 should play."""
    env = gymnasium.make(env_id(game), reward="dense")
    return [episode(env, seed=2, options={"episode": number}) for number in (1, 4)]


@every_game
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_the_vector_env_plays_the_single_envs_episodes(game, mode):
    chosen = {} if mode == AutoresetMode.NEXT_STEP else {"autoreset_mode": mode}
    envs = gymnasium.make_vec(env_id(game), num_envs=3, reward="dense", threads=2, **chosen)
    assert envs.metadata["autoreset_mode"] == mode
    observations, infos = envs.reset(seed=2)
    for expected in single_episodes(game):
        steps, done = [(observations[1].tobytes(), 0.0)], [False] * 3
        while not done[1]:
            assert np.array_equal(envs.action_masks(), infos["action_mask"])
            observations, rewards, done, _, infos = envs.step(first_legal(infos["action_mask"]))
            last = infos["final_obs"] if done[1] and mode == AutoresetMode.SAME_STEP else observations
            steps.append((last[1].tobytes(), rewards[1]))
        assert steps == expected
        if mode == AutoresetMode.NEXT_STEP:
            observations, rewards, done, _, infos = envs.step(first_legal(infos["action_mask"]))
            assert (rewards[1], done[1]) == (0, False)
        elif mode == AutoresetMode.DISABLED:
            observations, infos = envs.reset(options={"reset_mask": done})


@every_game
def test_the_vec_env_plays_the_single_envs_episodes(game):
    masking = pytest.importorskip("sb3_contrib.common.maskable.utils")
    venv = cardzoo.make_sb3_env(game, num_envs=3, reward="dense")
    assert masking.is_masking_supported(venv) and not venv.has_attr("no_such_thing")
    venv.seed(2)
    observations = venv.reset()
    for expected in single_episodes(game):
        steps, done = [(observations[1].tobytes(), 0.0)], [False] * 3
        while not done[1]:
            observations, rewards, done, infos = venv.step(first_legal(masking.get_action_masks(venv)))
            steps.append((infos[1].get("terminal_observation", observations[1]).tobytes(), rewards[1]))
        assert steps == [(seen, np.float32(reward)) for seen, reward in expected]


def test_a_mistyped_keyword_is_refused_with_the_right_one():
    with pytest.raises(cardzoo.CardzooError, match=r"'oponent'\. Did you mean 'opponent'"):
        gymnasium.make(env_id("six"), oponent="greedy")
    for make in (cardzoo.make_env, cardzoo.make_batch):
        with pytest.raises(cardzoo.CardzooError, match=r"'rewards'\. Did you mean 'reward'"):
            make("six", rewards="win")


@pytest.mark.parametrize("options", [{"position": {"to_play": 0}}, {"episode": 0}])
def test_many_games_refuse_the_reset_options_of_one(options):
    with pytest.raises(cardzoo.CardzooError, match="needs an env of one game"):
        gymnasium.make_vec(env_id("six"), num_envs=2).reset(options=options)
    pytest.importorskip("stable_baselines3")
    venv = cardzoo.make_sb3_env("six", 2)
    venv.set_options(options)
    with pytest.raises(cardzoo.CardzooError, match="needs an env of one game"):
        venv.reset()
    assert len(venv.reset()) == 2
