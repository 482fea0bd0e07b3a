"""A network of one's own, which reads the raw observation and the latest moves.

cardzoo train six --model history_net.py:HistoryNet --observation raw --set history=32 --out runs/mine
cardzoo evaluate six torch:runs/mine random
"""

import torch
from torch import nn

SEATS, CARDS, WIDTH = 5, 53, 8


class HistoryNet(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        # One table for a row's seat, action and two cards. Each column also has a place for -1.
        counts = torch.tensor([SEATS, sizes.actions, CARDS, CARDS]) + 1
        self.register_buffer("offsets", counts.cumsum(0) - counts + 1)
        self.moves = nn.EmbeddingBag(int(counts.sum()), WIDTH, mode="sum")
        nn.init.normal_(self.moves.weight, std=0.05)
        self.trunk = nn.Sequential(
            nn.Linear(sizes.observation + sizes.history * WIDTH, 128),
            nn.ReLU(),
            nn.Linear(128, 128),
            nn.ReLU(),
        )
        self.policy, self.value = nn.Linear(128, sizes.actions), nn.Linear(128, 1)

    def forward(self, inputs):
        observations = inputs.observations.asinh()  # scores are far larger than the planes' ones
        moves = self.moves((inputs.history + self.offsets).view(-1, 4)).view(len(observations), -1)
        hidden = self.trunk(torch.cat([observations, moves], dim=1))
        return self.policy(hidden), self.value(hidden)[:, 0]
