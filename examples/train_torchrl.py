"""Self-play PPO through TorchRL's PettingZoo wrapper: python examples/train_torchrl.py"""

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss

import cardzoo

OBSERVATION = ("observation", "observation")
EPISODES_AN_UPDATE, EPOCHS = 8, 8


def play(env, actor):
    """The decisions of one episode, each with all that its own seat was paid from then on."""

    def policy(step):
        actor(step["agents"])
        return step

    episode = env.rollout(100_000, policy, trust_policy=True)  # or it wraps the function in a module
    seats = episode["agents"]
    seats["value_target"] = episode["next", "agents", "reward"].flip(0).cumsum(0).flip(0)
    # The wrapper asks every seat at every step. Its "mask" says whose action was played.
    return seats[seats["mask"]]


def train(steps=20_000):
    torch.manual_seed(0)
    game = cardzoo.make_env("six", reward="dense", illegal="raise")
    env = PettingZooWrapper(game, use_mask=True, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP, seed=0)
    inputs, actions = game.observation_layout.size, int(game.action_space("player_0").n)
    network = MLP(inputs, actions, num_cells=[64, 64])
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=[OBSERVATION], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(inputs, 1, num_cells=[64, 64]), in_keys=[OBSERVATION])
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), lr=1e-3)

    while steps > 0:
        with torch.no_grad():
            batch = critic(torch.cat([play(env, actor) for _ in range(EPISODES_AN_UPDATE)]))
        batch["advantage"] = batch["value_target"] - batch["state_value"]
        for _ in range(EPOCHS):
            losses = ppo(batch)
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()
        steps -= len(batch)

    @torch.no_grad()
    def torchrl_ppo(observations, action_masks):
        logits = network(torch.tensor(observations))
        return logits.masked_fill(torch.tensor(action_masks) == 0, -torch.inf).argmax(dim=1).numpy()

    return torchrl_ppo


if __name__ == "__main__":
    torch.set_num_threads(1)  # more only slow so small a network down
    print(cardzoo.evaluate("six", [train(), "random"], deals=200))
