"""sb3-contrib's MaskablePPO on the Gymnasium env, with no wrapper: python examples/train_maskable_ppo.py"""

import gymnasium
from sb3_contrib import MaskablePPO

import cardzoo


def train(steps=50_000):
    # For speed, hand it cardzoo.make_sb3_env("six", num_envs=256) instead.
    env = gymnasium.make("cardzoo/Six-v0", opponent="random", reward="dense", illegal="raise")
    model = MaskablePPO("MlpPolicy", env, n_steps=512, gamma=1.0, gae_lambda=0.8, seed=0)
    model.learn(steps)

    def maskable_ppo(observations, action_masks):
        # Without the masks, `predict` would choose among all actions.
        return model.predict(observations, action_masks=action_masks, deterministic=True)[0]

    return maskable_ppo


if __name__ == "__main__":
    print(cardzoo.evaluate("six", [train(), "random"], deals=200))
