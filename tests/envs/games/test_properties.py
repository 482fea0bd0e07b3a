"""What holds at every table and under every house rule."""

import numpy as np
import pytest
from support import assert_golden, every_rule_set, is_over, legal, started

import cardzoo


@pytest.mark.slow
@every_rule_set
def test_every_contract_holds(game, options):
    cardzoo.check_game(game, episodes=160, rules=options)


def first_episodes(game, options, choose, count=12):
    """The return and the points of each slot's first episode."""
    batch = cardzoo.make_batch(game, count, seed=2, **options)
    returns, totals = np.zeros((count, batch.players)), np.zeros((count, batch.players))
    playing = np.ones(count, bool)
    for _ in range(200_000):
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
