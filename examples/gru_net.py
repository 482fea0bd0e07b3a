"""A recurrent network. Each seat has a memory of its own, which lasts for an episode.

cardzoo train six --model gru_net.py:GruNet --observation raw --minutes 3 --out runs/gru
cardzoo evaluate six torch:runs/gru random
"""

from torch import nn


class GruNet(nn.Module):
    memory = 64

    def __init__(self, sizes):
        super().__init__()
        self.encoder = nn.Linear(sizes.observation, self.memory)
        self.cell = nn.GRUCell(self.memory, self.memory)
        self.policy, self.value = nn.Linear(self.memory, sizes.actions), nn.Linear(self.memory, 1)

    def forward(self, inputs):
        seen = self.encoder(inputs.observations.asinh()).relu()  # counts are larger than the planes' ones
        memory = self.cell(seen, inputs.memory)
        hidden = seen + memory
        return self.policy(hidden), self.value(hidden)[:, 0], memory
