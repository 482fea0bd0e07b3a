"""Tells a search which worlds the others' play makes likely. It imports public names only."""

from os import PathLike

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from cardzoo import Simulator, Turn

HISTORY = 52  # the rows that a belief reads
FADING = 0.9  # of a move's trace, with each later move


def traces(history: NDArray[np.int16], seats: int, actions: int) -> NDArray[np.float32]:
    """For each seat and action: whether it was played, how lately, and whether it broke the seats' order."""
    game, row = np.nonzero(history[..., 1] >= 0)
    seat, action = history[game, row, 0], history[game, row, 1]
    before = np.where(row > 0, history[game, row - 1, 0], -1)
    marks = [np.ones(len(row)), FADING ** (history.shape[1] - 1 - row), seat != (before + 1) % seats]
    found = np.zeros((len(history), seats, actions, len(marks)), np.float32)
    np.maximum.at(found, (game, seat, action), np.stack(marks, axis=1, dtype=np.float32))
    return found.reshape(len(history), -1)


class Belief:
    """A network from what a seat has seen to a weight for each of the first hidden numbers of `state()`.

    Their weighted sum in a world is the logarithm of how much likelier than by chance that world is.
    """

    history = HISTORY

    def __init__(self, file: str | PathLike[str], seats: int) -> None:
        tensors, self.seats = load_file(file), seats
        self.layers = [
            (tensors[f"belief.{at}.weight"].astype(np.float64), tensors[f"belief.{at}.bias"])
            for at in range(len(tensors) // 2)
        ]

    def __call__(self, turn: Turn, decisions: NDArray[np.int64], worlds: Simulator) -> NDArray[np.float64]:
        """A row for each decision, whose worlds are consecutive."""
        seen = turn.observations[decisions]
        played = traces(turn.history[decisions, -HISTORY:], self.seats, turn.action_masks.shape[1])
        values = np.hstack([seen, played], dtype=np.float64)
        for weight, bias in self.layers[:-1]:
            values = np.maximum(values @ weight.T + bias, 0)
        weight, bias = self.layers[-1]
        hidden = worlds.state()[:, seen.shape[1] : seen.shape[1] + len(bias)]
        odds: NDArray[np.float64] = np.einsum(
            "dwh,dh->dw", hidden.reshape(len(seen), -1, len(bias)), values @ weight.T + bias
        )
        return odds
