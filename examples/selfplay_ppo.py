"""Self-play PPO in one file. One network holds every seat, and scores each legal action by its features.

python examples/selfplay_ppo.py     studies it beside the built-in trainer, over three seeds
"""

import numpy as np
import torch
from torch import nn

import cardzoo


class Net(nn.Module):
    def __init__(self, observation, features):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(observation, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.context, self.features = nn.Linear(64, 64), nn.Linear(features, 64)
        self.score, self.value = nn.Linear(64, 1), nn.Linear(64, 1)

    def forward(self, observations, masks, features):
        situation, (decisions, actions) = self.trunk(observations), masks.nonzero(as_tuple=True)
        hidden = self.context(situation).index_select(0, decisions) + self.features(features[masks])
        scores, values = self.score(hidden.relu())[:, 0], self.value(situation)[:, 0]
        logits = torch.full(masks.shape, -1e9).index_put((decisions, actions), scores)
        return torch.distributions.Categorical(logits=logits, validate_args=False), values


def inputs_of(games):
    """Of a batch, or of a policy's turn. Each array has a row for each game."""
    masks, legal = games.action_masks > 0, games.action_features()
    features = np.zeros((*masks.shape, legal.shape[1]), np.float32)
    features[masks] = legal
    return {"observations": games.observations, "masks": masks, "features": features}


class Player(cardzoo.Policy):
    def __init__(self, net):
        self.net = net

    @torch.no_grad()
    def decide(self, turn):
        policy, _ = self.net(*map(torch.from_numpy, inputs_of(turn).values()))
        return policy.logits.argmax(dim=1)


def fit(game, seed, out, steps=1_000_000, rate=2e-3, clip=0.2, games=256, horizon=64, minibatches=16):
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    batch, rollout = cardzoo.make_batch(game, games, seed=seed), cardzoo.Rollout()
    net = Net(batch.observations.shape[1], batch.action_features().shape[1])
    optimizer = torch.optim.Adam(net.parameters(), rate, eps=1e-5)
    for left in np.linspace(1, 0, steps // (games * horizon), endpoint=False):
        for _ in range(horizon):
            seats, inputs = batch.seats, inputs_of(batch)
            with torch.no_grad():
                policy, values = net(*map(torch.from_numpy, inputs.values()))
                actions = policy.sample()
            drawn = {"actions": actions, "log_probabilities": policy.log_prob(actions), "values": values}
            rewards, done = batch.step(actions.numpy())
            rollout.add(seats, rewards, done, **inputs, **drawn)

        taken = rollout.take()
        data = {name: torch.from_numpy(taken[name]) for name in (*inputs, *drawn)}
        advantages = torch.from_numpy(taken.advantages("values", gamma=1.0, gae_lambda=0.8))
        returns, advantages = data["values"] + advantages, (advantages - advantages.mean()) / advantages.std()
        optimizer.param_groups[0]["lr"] = rate * left
        for rows in torch.randperm(len(taken)).tensor_split(minibatches):
            policy, values = net(*(data[name][rows] for name in inputs))
            ratio = (policy.log_prob(data["actions"][rows]) - data["log_probabilities"][rows]).exp()
            gain = torch.min(ratio * advantages[rows], ratio.clamp(1 - clip, 1 + clip) * advantages[rows])
            bonus = (0.01 + 0.04 * left) * policy.entropy()
            optimizer.zero_grad()
            (0.5 * (values - returns[rows]) ** 2 - gain - bonus).mean().backward()
            nn.utils.clip_grad_norm_(net.parameters(), 0.5)
            optimizer.step()
    torch.save(net.state_dict(), out / "net.pt")
    return Player(net)


if __name__ == "__main__":
    configs = {  # the budgets take about the same time
        "example": {"trainer": fit, "steps": 1_000_000},
        "built-in": {"algo": "selfplay", "steps": 1_000_000, "evaluations": 1},
    }
    print(cardzoo.study("six", configs, seeds=range(3), deals=2000))
