"""The AEC env of every game."""

import copy
import json
import pickle
import random
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test
from pettingzoo.utils import BaseWrapper
from support import env_id, every_game, every_table, is_over, legal, moments, play, started, trace

import cardzoo


@every_table
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_own_checks(game, options):
    api_test(cardzoo.make_env(game, render_mode="ansi", **options), num_cycles=150)
    seed_test(lambda: cardzoo.make_env(game, **options), num_cycles=60)


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_every_way_to_make_an_env_gives_the_same_one(game):
    envs = [
        getattr(cardzoo.envs, game).env(match=True),
        cardzoo.make_env(game.upper().replace("_", " "), Match="True"),
    ]
    if hasattr(pettingzoo, "make"):
        envs.append(pettingzoo.make("aec", env_id(game), match=True))
    for env in envs:
        env.reset(seed=3)
        assert env.position() == started(game, 3).position()
        assert env.rule_options["match"] is True


@every_table
def test_the_loop_reports_each_reward_once(game, options):
    env = started(game, reward="dense", **options)
    agent = cardzoo.make_agent("greedy", seed=0)
    paid, reported = dict.fromkeys(env.agents, 0.0), dict.fromkeys(env.agents, 0.0)
    keys = set(env.infos["player_0"])
    for name in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        reported[name] += reward
        assert set(info) == keys and all(type(value) in (int, float) for value in info.values())
        assert not truncated and len(set(env.terminations.values())) == 1
        if terminated:
            assert observation["action_mask"].all()
            assert info["points"] == env.position()["totals"][int(name[-1])]
            env.step(None)
            continue
        assert not any(env.observe(other)["action_mask"].any() for other in env.agents if other != name)
        env.step(agent.act(BaseWrapper(env)))
        paid = {other: total + env.rewards[other] for other, total in paid.items()}
    assert any(paid.values()) and reported == pytest.approx(paid)


@every_table
@pytest.mark.parametrize("reward", ["score", "dense", "win"])
def test_an_illegal_action_forfeits(game, options, reward):
    env = started(game, reward=reward, **options)
    offender = env.agent_selection
    with pytest.warns(UserWarning, match="forfeit") as caught:
        env.step(int(env.observe(offender)["action_mask"].argmin()))
    assert len(caught) == 1
    assert all(env.terminations.values()) and not any(env.truncations.values())
    assert [agent for agent, info in env.infos.items() if info["illegal_action"]] == [offender]
    assert sum(env.rewards.values()) == pytest.approx(0)
    losers = [agent for agent, paid in env.rewards.items() if paid == -env.forfeit_penalty]
    assert offender in losers and len(losers) == (2 if env.rule_options.get("teams") else 1)
    env.reset(options={"position": env.position()})
    assert is_over(env)


@every_game
def test_a_refused_action_changes_nothing(game):
    env = started(game, illegal="raise")
    before, illegal = env.position(), int(env.last()[0]["action_mask"].argmin())
    with pytest.raises(
        cardzoo.IllegalActionError, match=f"action {illegal} .* legal actions are {legal(env)[0]} "
    ):
        env.step(illegal)
    for outside in (-1, env.action_space("player_0").n, 2**70):
        with pytest.raises(ValueError, match="outside the action space"):
            env.step(outside)
    for no_integer in (1.0, "1", None, True, np.float32(1), np.True_, [1]):
        with pytest.raises(TypeError):
            env.step(no_integer)
    assert env.position() == before
    env.step(np.array(legal(env)[0], np.uint8))
    assert env.position() != before


@every_game
def test_use_before_reset_is_an_error(game):
    env = cardzoo.make_env(game)
    with pytest.raises(AttributeError, match="before reset"):
        env.last()
    for call in (
        lambda: env.step(0),
        lambda: env.observe("player_0"),
        env.agent_iter,
        env.state,
        env.position,
    ):
        with pytest.raises(AssertionError, match="reset"):
            call()
    with pytest.raises(cardzoo.CardzooError, match="unknown reset option"):
        env.reset(options={"unknown": 1})
    env.reset()
    with pytest.raises(AssertionError, match="need to call step"):
        list(env.agent_iter())


def deals_of_a_match(game, seed, player):
    env, agent = started(game, seed, match=True), cardzoo.make_agent(player, seed=seed)
    deals = [env.state().tobytes(), env.position()["random_state"]]
    while env.position()["deals_done"] == 0:
        env.step(agent.act(env))
    return deals, {
        key: value for key, value in env.position().items() if key not in ("totals", "last_points")
    }


@every_game
def test_a_deal_does_not_depend_on_earlier_play(game):
    assert deals_of_a_match(game, 1, "random") == deals_of_a_match(game, 1, "heuristic")
    played, skipped = started(game, 4), started(game, 4)
    list(play(played))
    played.reset()
    skipped.reset()
    chosen = started(game)
    chosen.reset(seed=4, options={"episode": 1})
    assert played.position() == skipped.position() == chosen.position()
    assert played.position() not in (started(game, 4).position(), started(game, 5).position())
    played.reset(seed=4)
    assert played.position() == started(game, 4).position()


@every_table
def test_the_first_dealer_is_drawn_evenly(game, options):
    env, dealers = started(game, **options), []
    for _ in range(400):
        env.reset()
        dealers.append(env.position()["dealer"])
    assert np.bincount(dealers) == pytest.approx([400 / env.num_agents] * env.num_agents, abs=35)


@every_game
def test_no_global_generator_is_touched(game):
    before = random.getstate(), pickle.dumps(np.random.get_state())
    env = cardzoo.make_env(game)
    env.reset()
    list(play(env.resample("player_0")))
    assert (random.getstate(), pickle.dumps(np.random.get_state())) == before


@every_game
def test_copies_and_positions_continue_identically(game):
    for env in moments(game, {"reward": "dense"}, episodes=1, each=3):
        resumed = started(game, 9, reward="dense")
        resumed.reset(options={"position": json.loads(json.dumps(env.position()))})
        copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        expected = trace(env)
        assert [trace(twin) for twin in copies] == [expected, expected]
        assert trace(resumed)[:2] == expected[:2]
        assert resumed.rewards == env.rewards


@every_game
def test_a_seed_replaces_a_positions_random_state(game):
    env = started(game, match=True)
    position = env.position()
    env.reset(seed=1, options={"position": position})
    assert env.position()["random_state"] != position["random_state"]
    assert env.position() | {"random_state": None} == position | {"random_state": None}
    assert "random_state" not in env.view("player_0")


@every_game
def test_arrays_that_were_handed_out_are_never_written_again(game):
    env, handed_out = started(game), []
    for _ in play(env):
        for array in (*env.last()[0].values(), *env.last()[0].values()):
            handed_out.append((array, array.copy()))
    assert all(np.array_equal(*pair) for pair in handed_out)
    assert len({array.ctypes.data for array, _ in handed_out}) == len(handed_out)


@every_game
def test_layouts_name_every_number(game):
    env = started(game)
    observation, state = env.last()[0]["observation"], env.state()
    fields = env.observation_layout.decode(observation)
    assert np.array_equal(np.concatenate([values.ravel() for values in fields.values()]), observation)
    assert env.state_space.contains(state) and np.array_equal(state[: len(observation)], observation)
    assert len(env.state_layout.decode(state)) == len(env.state_layout.fields)
    assert env.action_features().shape == (len(legal(env)), env.action_feature_layout.size)
    actions = env.action_space("player_0").n
    assert len({env.action_name(action) for action in range(actions)}) == actions
    assert cardzoo.make_env(game, match=True).observation_space("player_0") == env.observation_space(
        "player_0"
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cardzoo.make_env("sixx"), "unknown game 'sixx'. Did you mean 'six'"),
        (lambda: cardzoo.make_env("six", player=3), "unknown option 'player'. Did you mean 'players'"),
        (lambda: cardzoo.make_batch("six", illegal="forfeit"), "unknown option 'illegal'"),
        (lambda: cardzoo.make_env("six", players=6), "players must be a whole number from 2 to 5, not 6"),
        (lambda: cardzoo.make_env("six", players=2.5), "players must be a whole number"),
        (lambda: cardzoo.make_env("six", target=0), "target must be a whole number from 1 to 10,000"),
        (lambda: cardzoo.make_env("six", match="maybe"), "match must be true or false"),
        (lambda: cardzoo.make_env("six", reward="points"), "unknown reward 'points'"),
        (lambda: cardzoo.make_env("six", illegal="rase"), "Did you mean 'raise'"),
        (lambda: cardzoo.make_env("six", render_mode="asci"), "Did you mean 'ansi'"),
        (lambda: cardzoo.make_env("six").reset(seed=-1), "seed must be a whole number from 0"),
        (lambda: cardzoo.make_batch("six", 10**9), "num_envs must be a whole number from 1 to 1,048,576"),
        (lambda: cardzoo.make_agent("heuristik"), "Did you mean 'heuristic'"),
        (lambda: started("six").view("player_2"), "unknown agent 'player_2'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with warnings.catch_warnings(action="error"), pytest.raises(cardzoo.CardzooError, match=message):
        call()


@pytest.mark.parametrize("game", cardzoo.GAMES)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_own_checks_pass_on_raw_observations(game):
    env = cardzoo.make_env(game, observation="raw")
    assert env.observation_space("player_0")["observation"].dtype == np.int8
    api_test(env, num_cycles=150)


@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("stopped", [["player_0", "player_1", "player_2"], ["player_1"]])
def test_a_wrapper_can_end_the_episode(flags, stopped):
    class Limit(BaseWrapper):
        moves = 0

        def step(self, action):
            super().step(action)
            self.moves += action is not None
            if self.moves == 5 and action is not None:
                getattr(self.env, flags).update(dict.fromkeys(stopped, True))

    env, retired = Limit(started("six", players=3, illegal="raise")), []
    for agent in env.agent_iter(max_iter=20):
        observation, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            retired.append(agent)
            assert terminated == (flags == "terminations" and agent in stopped)
            with pytest.raises(ValueError, match="only valid action is None"):
                env.step(0)
        env.step(None if terminated or truncated else observation["action_mask"].argmax())
    assert sorted(retired) == env.possible_agents and not env.agents
    env.reset(seed=0)
    assert trace(env.unwrapped) == trace(started("six", players=3))
