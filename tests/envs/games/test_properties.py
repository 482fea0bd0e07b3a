"""What holds at every table and under every house rule."""

from collections import Counter

import numpy as np
import pytest
from support import (
    BASELINES,
    assert_golden,
    every_game,
    every_rule_set,
    is_over,
    legal,
    moments,
    play,
    started,
    what_a_seat_gets,
    with_hidden_cards_exchanged,
)

import cardzoo


def within(array, layout):
    low, high = layout.bounds()
    inside = ((low - 1e-6 <= array) & (array <= high + 1e-6)).all(axis=0)
    return [field.name for field in layout.fields if not inside[field.start : field.stop].all()] == []


@every_rule_set
@pytest.mark.parametrize("match", [False, True])
def test_batches_stay_in_bounds_and_pay_zero_sum(game, options, match):
    batch = cardzoo.make_batch(game, 24, seed=1, match=match, reward="dense", **options)
    agents = [cardzoo.make_agent(name, seed=0) for name in BASELINES]
    low, high = batch.observation_layout.bounds()
    for step in range(900):
        assert batch.action_masks.any(axis=1).all()
        assert ((low <= batch.observations) & (batch.observations <= high)).all()
        if step % 7 == 0:
            features = batch.action_features()
            assert len(features) == batch.action_masks.sum()
            assert within(features, batch.action_feature_layout)
            assert within(batch.state(), batch.state_layout)
        rewards, _ = batch.step(np.choose(np.arange(24) % 3, [agent.act_batch(batch) for agent in agents]))
        assert np.abs(rewards.sum(axis=1)).max() < 1e-4


def first_episodes(game, options, choose, count=12, limit=200_000):
    """The return and the points of each slot's first episode."""
    batch = cardzoo.make_batch(game, count, seed=2, **options)
    returns, totals = np.zeros((count, batch.players)), np.zeros((count, batch.players))
    playing = np.ones(count, bool)
    for _ in range(limit):
        rewards, done = batch.step(choose(batch))
        returns[playing] += rewards[playing]
        totals[playing & done] = batch.final_totals[playing & done]
        playing &= ~done
        if not playing.any():
            return returns, totals
    raise AssertionError("an episode did not end")


def margins(gains, teams):
    if teams:
        return gains - np.roll(gains, 1, axis=1)
    return gains - (gains.sum(axis=1, keepdims=True) - gains) / (gains.shape[1] - 1)


@every_rule_set
@pytest.mark.parametrize("match", [False, True])
def test_rewards_follow_the_points(game, options, match):
    options = options | {"match": match}
    greedy = cardzoo.make_agent("greedy", seed=0)
    (score, totals), (dense, _), (win, _) = (
        first_episodes(game, options | {"reward": reward}, cardzoo.make_agent(greedy.name, seed=0).act_batch)
        for reward in ("score", "dense", "win")
    )
    teams = cardzoo.make_env(game, **options).rule_options.get("teams")
    gains = totals if game in ("la_malilla", "highest_card") else -totals
    scale = {"krambambuli": 50, "highest_card": 1}.get(game, 10)
    assert score.any()
    assert score == pytest.approx(margins(gains, teams) / scale, abs=1e-4)
    assert dense == pytest.approx(score, abs=1e-3)
    assert win == pytest.approx(margins(1.0 * (gains == gains.max(axis=1, keepdims=True)), teams), abs=1e-6)


@every_rule_set
@pytest.mark.parametrize("end", [0, -1])
def test_players_who_stall_still_finish(game, options, end):
    def first_or_last(batch):
        return [np.flatnonzero(mask)[end] for mask in batch.action_masks]

    returns, _ = first_episodes(game, options, first_or_last, count=3, limit=5001)
    assert np.abs(returns).max() < cardzoo.make_env(game, **options).forfeit_penalty


@every_rule_set
def test_every_position_loads_again_unchanged(game, options):
    """Loading counts the pack, so this also shows that no card is lost or doubled."""
    other = started(game, match=True, **options)
    for env in moments(game, options | {"match": True}, episodes=2, each=25):
        other.reset(options={"position": env.position()})
        assert other.position() == env.position()
        for agent in env.agents:
            assert other.observe(agent)["observation"].tolist() == env.observe(agent)["observation"].tolist()
        assert legal(other) == legal(env)


@every_rule_set
def test_exchanging_unseen_cards_changes_nothing_that_a_seat_gets(game, options):
    changed = 0
    for seed, env in enumerate(moments(game, options)):
        for agent in env.agents:
            twin = with_hidden_cards_exchanged(env, agent, seed)
            assert what_a_seat_gets(twin, agent) == what_a_seat_gets(env, agent)
            changed += twin.state().tolist() != env.state().tolist()
    assert changed > 10


def cards_in(value):
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "random_state"]
    if isinstance(value, list):
        return sum(map(cards_in, value), Counter())
    return Counter([value] if isinstance(value, str) else [])


@every_rule_set
def test_resample_keeps_what_the_seat_has_seen(game, options):
    changed = 0
    for seed, env in enumerate(moments(game, options)):
        before = env.position()
        for agent in env.agents:
            twin = env.resample(agent, seed=seed)
            assert what_a_seat_gets(twin, agent) == what_a_seat_gets(env, agent)
            assert cards_in(twin.position()) == cards_in(before)
            assert twin.position()["random_state"] != before["random_state"]
            changed += twin.state().tolist() != env.state().tolist()
        assert env.position() == before
    assert changed > 10


@every_rule_set
def test_a_view_loads_as_a_position(game, options):
    other = started(game, **options)
    for env in moments(game, options, episodes=2):
        agent = env.agent_selection
        other.reset(options={"position": env.view(agent)})
        assert other.view(agent) == env.view(agent)
        assert legal(other) == legal(env)


@every_game
def test_a_finished_episode_loads(game):
    env = started(game)
    list(play(env))
    other = started(game)
    other.reset(options={"position": env.position()})
    assert is_over(other)
    assert other.position() == env.position()


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_golden_playthrough(game):
    """An env id and a baseline never change their play."""
    env, agent = started(game), cardzoo.make_agent("heuristic", seed=0)
    lines = [f"{key}: {value}" for key, value in env.position().items() if key != "history"]
    while not is_over(env):
        action, observation = agent.act(env), env.observe(env.agent_selection)["observation"]
        checksum = observation.astype(float) @ np.sqrt(np.arange(1, len(observation) + 1))
        lines.append(
            f"{env.agent_selection} sees {checksum:.1f}, may {legal(env)}: {env.action_name(action)}"
        )
        env.step(action)
    lines += [f"{key}: {value}" for key, value in env.position().items() if key != "history"]
    assert_golden(f"{game}.txt", "\n".join(lines) + "\n")
