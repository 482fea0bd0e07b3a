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
@pytest.mark.parametrize("observation", ["features", "raw"])
def test_both_check_envs(game, options, observation):
    options = options if observation == "features" else {**options, "observation": observation}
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


def test_an_unknown_reset_option_is_refused():
    envs = [cardzoo.make_env("six"), gymnasium.make(env_id("six")), gymnasium.make_vec(env_id("six"), 2)]
    for env in envs:
        with pytest.raises(cardzoo.CardzooError, match="unknown reset option 'postion'"):
            env.reset(options={"postion": {}})
        with pytest.raises(cardzoo.CardzooError, match="must be a dict"):
            env.reset(options=[("episode", 3)])
    pytest.importorskip("stable_baselines3")
    venv = cardzoo.make_sb3_env("six", 2)
    venv.set_options([{}, {"postion": {}}])
    with pytest.raises(cardzoo.CardzooError, match="no reset options, and got 'postion'"):
        venv.reset()


def test_the_vec_env_reports_episodes_as_a_monitor_would():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    ours, theirs = (cardzoo.make_sb3_env("six", 3, seed=0, reward="dense") for _ in range(2))
    monitored, episodes = vec_env.VecMonitor(theirs), 0
    for _ in range(2):  # a reset in mid-episode starts the count again
        ours.reset(), monitored.reset()
        for _ in range(80):
            actions = first_legal(ours.action_masks())
            for info, expected in zip(ours.step(actions)[3], monitored.step(actions)[3], strict=True):
                assert ("episode" in info) == ("episode" in expected)
                if "episode" in info:
                    assert info["episode"] | {"t": 0} == pytest.approx(
                        expected["episode"] | {"t": 0}, abs=1e-4
                    )
                    assert info["episode"]["t"] > 0
                    episodes += 1
    assert episodes > 6


@every_game
@pytest.mark.parametrize("observation", ["features", "raw"])
@pytest.mark.slow
def test_the_learner_gets_what_its_seat_gets_in_the_aec_env(game, observation):
    env = gymnasium.make(env_id(game), observation=observation)
    aec = cardzoo.make_env(game, observation=observation)
    for seed in range(3):
        (seen, info), done = env.reset(seed=seed), False
        agent = f"player_{info['seat']}"
        for _ in range(6):
            aec.reset(options={"position": env.position()})
            assert seen in env.observation_space and env.observation_layout == aec.observation_layout
            assert np.array_equal(seen, aec.observe(agent)["observation"])
            assert np.array_equal(env.history(), aec.history(agent))
            assert np.array_equal(env.state(), aec.state()) and env.state() in env.state_space
            assert np.array_equal(env.action_features(), aec.action_features())
            assert env.describe() == aec.describe(agent)
            action = first_legal(info["action_mask"])
            assert (
                env.parse_action(env.action_name(action))
                == aec.parse_action(aec.action_name(action))
                == action
            )
            assert (env.prompt(), env.move_text(action)) == (aec.prompt(), aec.move_text(action))
            assert env.simulator().position(0) == env.position()
            seen, _, done, _, info = env.step(action)
            if done:
                break
        while not done:
            seen, _, done, _, info = env.step(first_legal(info["action_mask"]))
        assert np.array_equal(env.state()[: len(seen)], seen)
        assert len(env.action_features()) == info["action_mask"].sum() and not env.action_features().any()


def test_help_describes_the_gymnasium_envs_own_game():
    env = gymnasium.make(env_id("six"), players=3)
    assert "cardzoo/Six-v0" in env.__doc__ and "players=3" in env.__doc__


def test_the_gymnasium_env_keeps_the_whole_deal():
    env, short = (gymnasium.make(env_id("la_malilla"), **each) for each in ({}, {"history": 5}))
    episode(env, seed=0), episode(short, seed=0)
    moves = env.history()[env.history()[:, 1] >= 0]
    assert len(moves) >= 40 and len(env.position()["history"]) == len(env.history())
    assert np.array_equal(short.history(), env.history()[-5:])


@pytest.mark.parametrize("member", ["history", "state", "action_features", "action_masks"])
def test_nothing_is_shown_before_a_reset(member):
    for env in (gymnasium.make(env_id("six")), gymnasium.make_vec(env_id("six"), 2)):
        with pytest.raises(gymnasium.error.ResetNeeded):
            getattr(env, member)()


@pytest.mark.parametrize("observation", ["features", "raw"])
@pytest.mark.parametrize("in_python", [("opponent",), ("partner",), ("opponent", "partner")])
def test_compiled_bots_reply_as_they_do_when_python_asks_them(in_python, observation):
    class Relay(cardzoo.Policy):
        def __init__(self, name):
            self.agent = cardzoo.make_agent(name)

        def decide(self, turn):
            return self.agent.act_batch(turn)

    bots = {"opponent": "expert", "partner": "greedy"}
    envs = [
        gymnasium.make(env_id("la_malilla"), match=True, reward="dense", observation=observation, **each)
        for each in (bots, bots | {role: Relay(bots[role]) for role in in_python})
    ]
    assert episode(envs[0], seed=0) == episode(envs[1], seed=0)
    assert envs[0].position() == envs[1].position()
