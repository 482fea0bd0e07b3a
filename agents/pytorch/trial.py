"""Trying a user's model out on a few games."""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cardzoo.agents.pytorch.generators import global_generators_kept
from cardzoo.agents.pytorch.model import ModelError, Sizes, build, inputs_in_play, outputs
from cardzoo.agents.pytorch.source import ModelSource
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError

TRIAL_GAMES = 23  # unlike any width, so that a wrong shape shows


def trial_games(spec: Spec, history: int) -> Engine:
    """Games at their first to fourth move."""
    games = Engine(spec, TRIAL_GAMES, seed=0, history=history)
    games.start_next(games.rows)
    for first in range(0, TRIAL_GAMES, 8):
        games.step(rows := games.rows[first + 1 :], games.tables["legal"][rows, 0].astype(np.int64))
        games.start_next(np.flatnonzero(games.tables["num_legal"] == 0))
    return games


def verified(source: ModelSource, spec: Spec, history: int) -> ModelSource:
    """Drops the files of a class that was handed in, unless they define a model that computes the same."""
    sizes, games = Sizes.of(spec, history), trial_games(spec, history)

    def logits(model: torch.nn.Module) -> Tensor:
        inputs = inputs_in_play(games, games.rows, spec.observation, sizes, "cpu")
        with global_generators_kept():
            return outputs(model.eval(), inputs, TRIAL_GAMES, sizes)[0]

    with global_generators_kept():
        try:
            expected = logits(model := build(source.handed_in, sizes))
        except ModelError:
            return source  # the run's own trial names the fault
        with suppress(CardzooError, ModelError, RuntimeError):
            if source.files:
                copy = build(replace(source, handed_in=None).find(), sizes)
                copy.load_state_dict(model.state_dict())
                if torch.allclose(logits(copy), expected, equal_nan=True):
                    return source
    warnings.warn(
        f"the source of {source.name} cannot be kept, so only this process's Run.agent() will play the run. "
        "To play it as torch:RUN, move the class and what it uses to a file, and name it as FILE.py:CLASS",
        stacklevel=1,
    )
    return ModelSource(source.name, handed_in=source.handed_in)
