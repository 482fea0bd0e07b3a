"""Users' Stable-Baselines3 models as agents."""

import pickle

import numpy as np
import pytest

import cardzoo

torch = pytest.importorskip("torch")
contrib = pytest.importorskip("sb3_contrib")
wrappers = pytest.importorskip("stable_baselines3.common.vec_env")


def saved(model, folder, name="model.zip"):
    model.save(folder / name)
    return f"sb3:{folder / name}"


def assert_plays_as(agent, predict, **options):
    batch = cardzoo.make_batch("six", 16, seed=0, **options)
    for _ in range(10):
        expected = predict(batch.observations, batch.action_masks)
        assert agent.act_batch(batch).tolist() == expected.tolist()
        batch.step(expected)


def predicting(model, scale=lambda observations: observations):
    return lambda seen, masks: model.predict(scale(seen), action_masks=masks, deterministic=True)[0]


def trained_on(env):
    return contrib.MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(64)


@pytest.fixture(scope="module")
def normalized():
    env = wrappers.VecNormalize(cardzoo.make_sb3_env("six", 4))
    return trained_on(env), env


def test_a_model_plays_as_it_predicts(tmp_path):
    name = saved(model := trained_on(cardzoo.make_sb3_env("six", 4)), tmp_path)
    before = torch.get_rng_state()
    agent = pickle.loads(pickle.dumps(cardzoo.make_agent(name)))
    assert torch.equal(torch.get_rng_state(), before)
    assert_plays_as(agent, predicting(model))
    with pytest.raises(cardzoo.CardzooError, match="cannot play cardzoo/LaMalilla-v0"):
        agent.act_batch(cardzoo.make_batch("la_malilla", 1))


@pytest.mark.parametrize(
    ("model_file", "statistics"),
    [
        ("model.zip", "vecnormalize.pkl"),
        ("model.zip", "Vec_Normalize.pkl"),
        ("rl_model_64_steps.zip", "rl_model_vecnormalize_64_steps.pkl"),
    ],
)
def test_the_statistics_of_vecnormalize_are_applied(model_file, statistics, normalized, tmp_path):
    model, env = normalized
    env.save(tmp_path / statistics)
    agent = pickle.loads(pickle.dumps(cardzoo.make_agent(saved(model, tmp_path, model_file))))
    assert_plays_as(agent, predicting(model, env.normalize_obs))


def test_statistics_that_are_missing_damaged_or_anothers_are_named(normalized, tmp_path):
    model, env = normalized
    name = saved(model, tmp_path)
    with pytest.raises(cardzoo.CardzooError, match=r"without its statistics.*vecnormalize\.pkl"):
        cardzoo.make_agent(name)
    (tmp_path / "vecnormalize.pkl").write_bytes(b"torn")
    with pytest.raises(cardzoo.CardzooError, match=r"vecnormalize\.pkl holds no VecNormalize"):
        cardzoo.make_agent(name)
    env.save(tmp_path / "vecnormalize.pkl")
    plain = trained_on(cardzoo.make_sb3_env("six", 4))
    assert_plays_as(cardzoo.make_agent(saved(plain, tmp_path)), predicting(plain))


def test_a_model_whose_rewards_alone_were_scaled_needs_no_statistics(tmp_path):
    model = trained_on(wrappers.VecNormalize(cardzoo.make_sb3_env("six", 4), norm_obs=False))
    assert_plays_as(cardzoo.make_agent(saved(model, tmp_path)), predicting(model))


def test_qrdqn_plays_its_best_legal_action(tmp_path):
    model = contrib.QRDQN("MlpPolicy", cardzoo.make_sb3_env("six", 1), buffer_size=1, seed=0)

    def best(observations, masks):
        values = model.quantile_net(torch.tensor(observations)).mean(dim=1).detach()
        return np.where(masks, values, -np.inf).argmax(axis=1)

    assert_plays_as(cardzoo.make_agent(saved(model, tmp_path)), best)


def test_a_model_that_was_trained_on_raw_gets_raw(tmp_path):
    model = trained_on(cardzoo.make_sb3_env("six", 4, observation="raw"))
    agent = cardzoo.make_agent(saved(model, tmp_path))
    assert_plays_as(agent, predicting(model), observation="raw")


@pytest.mark.parametrize("order", ["stack", "scale stack", "stack scale"])
def test_stacked_frames_are_those_of_the_seats_own_episode(order, tmp_path):
    env = inner = cardzoo.make_sb3_env("six", 4, seed=0)
    for wrapper in order.split():
        env = wrappers.VecFrameStack(env, 3) if wrapper == "stack" else wrappers.VecNormalize(env)
    model = trained_on(env)
    if normalizer := wrappers.unwrap_vec_normalize(env):
        normalizer.training = False
        normalizer.save(tmp_path / "vecnormalize.pkl")
    agent, observations = cardzoo.make_agent(saved(model, tmp_path)), env.reset()
    for _ in range(80):
        expected = predicting(model)(observations, inner.action_masks())
        assert agent.act_batch(inner).tolist() == expected.tolist()
        observations, *_ = env.step(expected)


def test_a_recurrent_model_keeps_its_state_through_an_episode(tmp_path):
    env, small = cardzoo.make_sb3_env("six", 4, seed=0), {"lstm_hidden_size": 8, "n_lstm_layers": 2}
    model = contrib.RecurrentPPO("MlpLstmPolicy", env, policy_kwargs=small, seed=0)
    agent, observations = cardzoo.make_agent(saved(model, tmp_path)), env.reset()
    state, done = tuple(torch.zeros(2, 2, 4, 8)), np.zeros(4)
    for _ in range(80):
        with torch.no_grad():
            policy, state = model.policy.get_distribution(
                torch.tensor(observations), state, torch.tensor(done).float()
            )
        expected = np.where(env.action_masks(), policy.distribution.logits, -np.inf).argmax(axis=1)
        assert agent.act_batch(env).tolist() == expected.tolist()
        observations, _, done, _ = env.step(expected)
