"""A recurrent policy. A GRU learns to play Six as `heuristic` does, and keeps its state in `turn.memory`.

python examples/recurrent.py [UPDATES]
"""

import sys

import numpy as np
import torch

import cardzoo

GAME, GAMES, STEPS_AN_UPDATE = "six", 128, 4


class Recurrent(cardzoo.Policy):
    observation, memory = "raw", 64

    def __init__(self, batch):
        self.scale = torch.tensor(batch.observation_layout.bounds()[1]).clamp(min=1)
        self.cell = torch.nn.GRUCell(batch.observation_layout.size, self.memory)
        self.head = torch.nn.Linear(self.memory, batch.num_actions)

    def think(self, games, state):
        state = self.cell(torch.tensor(games.observations) / self.scale, state)
        return self.head(state).masked_fill(torch.tensor(games.action_masks) == 0, -1e9), state

    @torch.no_grad()
    def decide(self, turn):
        logits, state = self.think(turn, torch.tensor(turn.memory))
        turn.memory[:] = state.numpy()
        return logits.argmax(dim=1)


def imitate(updates):
    batch, teacher = (
        cardzoo.make_batch(GAME, GAMES, seed=0, observation="raw"),
        cardzoo.make_agent("heuristic"),
    )
    policy, games = Recurrent(batch), torch.arange(GAMES)
    optimizer = torch.optim.Adam([*policy.cell.parameters(), *policy.head.parameters()], lr=1e-2)
    states = torch.zeros(GAMES, batch.players, policy.memory)
    for _ in range(updates):
        loss, states = 0, states.detach()
        for _ in range(STEPS_AN_UPDATE):
            movers, actions = (games, torch.tensor(batch.seats)), teacher.act_batch(batch)
            logits, state = policy.think(batch, states[movers])
            loss += torch.nn.functional.cross_entropy(logits, torch.tensor(actions))
            _, done = batch.step(actions)
            states = states.index_put(movers, state) * torch.tensor(np.logical_not(done))[:, None, None]
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return policy


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    print(cardzoo.evaluate(GAME, [imitate(int(sys.argv[1]) if sys.argv[1:] else 2000), "random"], deals=200))
