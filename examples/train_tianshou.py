"""Tianshou's PPO on the one-seat env: python examples/train_tianshou.py"""

import gymnasium
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import MLP

import cardzoo

NUM_ENVS, ROLLOUT = 8, 512


class MaskInObservation(gymnasium.ObservationWrapper):
    """Tianshou stores the info that follows an action, so the mask has to travel with the observation."""

    def __init__(self, env):
        super().__init__(env)
        mask = gymnasium.spaces.MultiBinary(int(env.action_space.n))
        self.observation_space = gymnasium.spaces.Dict(obs=env.observation_space, mask=mask)

    def observation(self, observation):
        return {"obs": observation, "mask": self.unwrapped.action_masks()}


class Actor(MLP):
    def forward(self, obs, state=None, info=None):
        return super().forward(obs.obs).masked_fill(torch.as_tensor(obs.mask) == 0, -1e9), state


class Critic(MLP):
    def forward(self, obs):
        return super().forward(obs.obs)


def make_env():
    return MaskInObservation(
        gymnasium.make("cardzoo/Six-v0", opponent="random", reward="dense", illegal="raise")
    )


def train(steps=50_000):
    torch.manual_seed(0)
    env, envs = make_env(), DummyVectorEnv([make_env] * NUM_ENVS)
    envs.seed(0)
    inputs = env.observation_space["obs"].shape[0]
    actor = Actor(input_dim=inputs, output_dim=int(env.action_space.n), hidden_sizes=[64, 64])
    ppo = PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=env.action_space),
        critic=Critic(input_dim=inputs, output_dim=1, hidden_sizes=[64, 64]),
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=1.0,
        gae_lambda=0.8,
    )
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(ppo, envs, VectorReplayBuffer(ROLLOUT, NUM_ENVS)),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=ROLLOUT,
            update_step_num_repetitions=4,
        )
    )

    @torch.no_grad()
    def tianshou_ppo(observations, action_masks):
        return actor(Batch(obs=observations, mask=action_masks))[0].argmax(dim=1).numpy()

    return tianshou_ppo


if __name__ == "__main__":
    torch.set_num_threads(1)  # more only slow so small a network down
    print(cardzoo.evaluate("six", [train(), "random"], deals=200))
