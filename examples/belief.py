"""A belief model: from what a seat of La Malilla has seen, it predicts who holds each unseen card.

python examples/belief.py [DEALS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

import cardzoo

SEATS, CARDS, EPOCHS = 4, 52, 3


def recorded_steps(deals):
    found = cardzoo.evaluate("la_malilla", ["heuristic", "heuristic"], deals, record=True)
    with tempfile.TemporaryDirectory() as folder:
        found.write_records(Path(folder) / "deals.jsonl")
        records = cardzoo.read_records(Path(folder) / "deals.jsonl")
    return records.arrays(observation="raw", history=48, hidden=True)


def inputs_of(steps):
    """The observation, and from the history which seat played which card."""
    played = np.zeros((len(steps.history), SEATS, CARDS), np.float32)
    step, row = np.nonzero(steps.history[..., 2] >= 0)
    played[step, steps.history[step, row, 0], steps.history[step, row, 2]] = 1
    return torch.tensor(np.hstack([steps.observations.clip(0, 4), played.reshape(len(played), -1)]))


def cross_entropy(logits, hands):
    """Of an unseen card's holder, in nats."""
    return -(logits.view_as(hands).log_softmax(dim=1) * hands).sum() / hands.sum()


def main(deals):
    steps = recorded_steps(deals)
    inputs = inputs_of(steps)
    hands = torch.tensor(steps.hidden_layout.decode(steps.hidden)["other_hands"])
    held_out = torch.tensor(steps.episodes % 10 == 0)  # whole deals, since the steps of one share its cards

    model = torch.nn.Sequential(
        torch.nn.Linear(inputs.shape[1], 64), torch.nn.ReLU(), torch.nn.Linear(64, hands[0].numel())
    )
    optimizer, rows = torch.optim.AdamW(model.parameters(), 2e-3, weight_decay=0.3), torch.where(~held_out)[0]
    for _ in range(EPOCHS):
        for minibatch in rows[torch.randperm(len(rows))].split(512):
            optimizer.zero_grad()
            cross_entropy(model(inputs[minibatch]), hands[minibatch]).backward()
            optimizer.step()
    loss = cross_entropy(model(inputs[held_out]), hands[held_out]).item()
    print(f"Nats a card on held-out deals: {loss:.3f}. A blind guess costs {np.log(SEATS - 1):.3f}.")


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
