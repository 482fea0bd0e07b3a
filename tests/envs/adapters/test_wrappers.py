"""Other libraries' wrappers and buffers keep what they make of a raw observation."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

import cardzoo

SIX, RAW = "cardzoo/Six-v0", {"observation": "raw", "opponent": "random"}


@pytest.mark.parametrize("batched", [True, False])
def test_ppo_learns_from_the_scaled_observations_that_it_acted_on(batched):
    contrib = pytest.importorskip("sb3_contrib")
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    acted_on = []

    def note(variables, _):
        acted_on.append(variables["obs_tensor"].numpy().copy())
        return len(acted_on) < 7

    env = (
        cardzoo.make_sb3_env("six", 1, **RAW)
        if batched
        else DummyVecEnv([lambda: gymnasium.make(SIX, **RAW)])
    )
    model = contrib.MaskablePPO("MlpPolicy", VecNormalize(env), n_steps=8, batch_size=8, seed=0)
    model.learn(8, callback=note)
    assert np.any(np.array(acted_on) % 1)
    assert np.array_equal(model.rollout_buffer.observations[:6], acted_on[:6])


@pytest.mark.parametrize("batched", [True, False])
def test_gymnasiums_wrappers_scale_exactly(batched):
    kinds = wrappers.vector if batched else wrappers

    def make():
        return gymnasium.make_vec(SIX, 2, **RAW) if batched else gymnasium.make(SIX, **RAW)

    plain, space = make().reset(seed=0)[0].astype(float), make().observation_space
    rescaled = kinds.RescaleObservation(make(), 0, 1).reset(seed=0)[0]
    assert np.allclose(rescaled, (plain - space.low) / (space.high.astype(float) - space.low), atol=1e-6)
    normalizer = kinds.NormalizeObservation(make())
    normalized, statistics = normalizer.reset(seed=0)[0], normalizer.obs_rms
    assert np.allclose(normalized, (plain - statistics.mean) / np.sqrt(statistics.var + 1e-8), atol=1e-3)


def test_one_seat_gets_the_raw_numbers_as_floats():
    env, aec = gymnasium.make(SIX, **RAW).unwrapped, cardzoo.make_env("six", observation="raw")
    observation, _ = env.reset(seed=0)
    aec.reset(options={"position": env.position()})
    assert np.array_equal(observation, aec.last()[0]["observation"])
    assert env.state() in env.state_space
    assert observation.dtype == env.state().dtype == env.state_space.dtype == np.float32
