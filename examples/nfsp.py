"""Neural fictitious self-play (Heinrich and Silver, arXiv 1603.01121) in one file.

Q-learning finds a best response to the other seats. A second network learns the average of those
responses, which approaches an equilibrium in a game for two. That one is the agent.

python examples/nfsp.py [GAME]
"""

import copy
import sys

import numpy as np
import torch
from torch import nn

import cardzoo


class Buffer:
    """Keeps the latest rows or, as a reservoir, an even sample of all."""

    def __init__(self, size, rng, reservoir=False):
        self.size, self.rng, self.reservoir, self.count, self.arrays = size, rng, reservoir, 0, None

    def add(self, *arrays):
        self.arrays = self.arrays or [np.empty((self.size, *each.shape[1:]), each.dtype) for each in arrays]
        numbers = self.count + np.arange(len(arrays[0]))
        drawn = self.rng.integers(numbers + 1) if self.reservoir else numbers % self.size
        places = np.where(numbers < self.size, numbers, drawn)
        for kept, new in zip(self.arrays, arrays, strict=True):
            kept[places[places < self.size]] = new[places < self.size]
        self.count += len(numbers)

    def sample(self, count=512):
        rows = self.rng.integers(min(self.count, self.size), size=count)
        return [array[rows] for array in self.arrays]


class Net(nn.Sequential):
    def __init__(self, inputs, actions):
        super().__init__(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, actions))

    def forward(self, observations, masks):
        return super().forward(torch.tensor(observations).float()).masked_fill(torch.tensor(masks == 0), -1e9)


class Average(cardzoo.Policy):
    def __init__(self, net):
        self.net = net

    @torch.no_grad()
    def probabilities(self, turn):
        return self.net(turn.observations, turn.action_masks).softmax(dim=1)

    def decide(self, turn):
        return draw(self.probabilities(turn).numpy(), turn.rng)


def draw(chances, rng):
    return (chances / rng.exponential(size=chances.shape)).argmax(axis=1)


def fit(game, seed, out, steps=5_000_000, anticipation=0.1, exploration=0.06, rate=1e-3, games=256):
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    batch, rollout = cardzoo.make_batch(game, games, seed=seed, reward="dense"), cardzoo.Rollout()
    rng = np.random.default_rng(seed)
    q, average = (Net(batch.observations.shape[1], batch.num_actions) for _ in range(2))
    optimizer = torch.optim.Adam([*q.parameters(), *average.parameters()], rate)
    transitions, responses = Buffer(50_000, rng), Buffer(500_000, rng, reservoir=True)
    responding = rng.random((games, batch.players)) < anticipation  # each seat keeps its role for an episode
    for step in range(steps // games):
        seats, seen, masks = batch.seats, batch.observations, batch.action_masks
        responds = responding[np.arange(games), seats]
        with torch.no_grad():
            best = np.where(rng.random(games) < exploration, draw(masks, rng), q(seen, masks).argmax(dim=1))
            actions = np.where(responds, best, draw(average(seen, masks).softmax(dim=1).numpy(), rng))
        rewards, done = batch.step(actions)
        responding[done] = rng.random((done.sum(), batch.players)) < anticipation
        responses.add(seen[responds], masks[responds], actions[responds])
        rollout.add(seats, rewards, done, seen=seen, masks=masks, actions=actions)
        data = rollout.take()
        later = data.next("seen"), data.next("masks")
        transitions.add(data["seen"], data["masks"], data["actions"], data.rewards, data.done, *later)
        if step % 50 == 0:
            target = copy.deepcopy(q).requires_grad_(False)
        if not (transitions.count and responses.count):
            continue

        seen, masks, actions, rewards, done, *later = transitions.sample()
        goals = torch.tensor(rewards) + target(*later).amax(dim=1) * torch.tensor(~done)
        loss = nn.functional.mse_loss(q(seen, masks)[np.arange(len(seen)), actions], goals)
        seen, masks, actions = responses.sample()
        optimizer.zero_grad()
        (loss + nn.functional.cross_entropy(average(seen, masks), torch.tensor(actions))).backward()
        optimizer.step()
    torch.save(average.state_dict(), out / "average.pt")
    return Average(average)


if __name__ == "__main__":
    print(cardzoo.study(sys.argv[1] if sys.argv[1:] else "six", trainer=fit, seeds=[0]))
