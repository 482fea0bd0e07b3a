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
    with pytest.warns(UserWarning, match=r"unscaled observations.*vecnormalize\.pkl"):
        cardzoo.make_agent(name := saved(model, tmp_path))
    (tmp_path / "vecnormalize.pkl").write_bytes(b"torn")
    with pytest.raises(cardzoo.CardzooError, match=r"vecnormalize\.pkl holds no VecNormalize"):
        cardzoo.make_agent(name)
    env.save(tmp_path / "vecnormalize.pkl")
    plain = trained_on(cardzoo.make_sb3_env("six", 4))
    with pytest.warns(UserWarning, match=r"vecnormalize\.pkl is not used"):
        assert_plays_as(cardzoo.make_agent(saved(plain, tmp_path)), predicting(plain))


def test_qrdqn_plays_its_best_legal_action(tmp_path):
    model = contrib.QRDQN("MlpPolicy", cardzoo.make_sb3_env("six", 1), buffer_size=1, seed=0)

    def best(observations, masks):
        values = model.quantile_net(torch.tensor(observations)).mean(dim=1).detach()
        return np.where(masks, values, -np.inf).argmax(axis=1)

    assert_plays_as(cardzoo.make_agent(saved(model, tmp_path)), best)
