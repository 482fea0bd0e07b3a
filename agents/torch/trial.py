"""Trying a user's model out on a few games."""

import random
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cardzoo.agents.torch.generators import global_generators_kept, seed_torch_generators
from cardzoo.agents.torch.model import (
    Inputs,
    ModelError,
    Sizes,
    build,
    compute_input,
    inputs_in_play,
    memory_of,
    outputs,
    users_code,
)
from cardzoo.agents.torch.source import ModelSource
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
    """Refuses a model that would not play as it was trained.

    A class that was handed in loses its files if they do not load.
    """
    trial = _Trial(spec, history)
    with global_generators_kept():
        _seed_generators(1_000_001)
        model_class = source.find()
        try:
            expected = trial.logits(model := trial.as_if_trained(model_class))
            peeks = not _agree(trial.logits(model, sees_all=True), expected)
        except ModelError:
            return source  # the run's own trial names the fault
        if peeks:
            raise CardzooError(
                f"the logits of {source.name} depend on inputs.state, which holds the hidden cards and is "
                "zero in play. Use it for the values only, and keep it out of a memory"
            )
        _seed_generators(1_000_002)
        with _in_another_folder(source) as moved:
            found = trial.reloaded(moved, model)
        if found is None:  # there it may lack a data file, which the user can still put into the run's folder
            found = trial.reloaded(replace(source, handed_in=None), model)
        if found is None and source.handed_in is not None:
            warnings.warn(
                f"the source of {source.name} cannot be kept, so only Run.agent() will play the run. To play "
                "it as torch:RUN, move the class and what it uses to a file, and name it as FILE.py:CLASS",
                stacklevel=1,
            )
            source = ModelSource(source.name, handed_in=source.handed_in)
            found = trial.reloaded(source, model)
    if found is None or not _agree(found, expected):
        raise CardzooError(
            f"the model {source.name} does not play the same after saving and loading. Something that its "
            "logits depend on is not in its state_dict, such as a random tensor or a running mean: "
            "keep that with self.register_buffer"
        )
    return source


class _Trial:
    def __init__(self, spec: Spec, history: int) -> None:
        self.observation, self.sizes = spec.observation, Sizes.of(spec, history)
        self.games = trial_games(spec, history)

    def as_if_trained(self, model_class: Any) -> torch.nn.Module:
        """Its statistics have moved, and so have its weights: a layer that starts at zero hides a fault."""
        model = build(model_class, self.sizes)
        outputs(model.train(), self._inputs(model, sees_all=True), self.sizes)
        with users_code(), torch.no_grad():
            for parameter in model.parameters():
                if parameter.is_floating_point():
                    parameter.add_(torch.randn_like(parameter), alpha=0.05)
        return model

    def reloaded(self, source: ModelSource, model: torch.nn.Module) -> Tensor | None:
        """The logits of a new model from that source, with this one's weights. None if it cannot be made."""
        if source.files or source.handed_in is not None:
            with suppress(CardzooError, ModelError):
                model_class = source.find()
                _seed_generators(1_000_003)  # the file may have seeded them as it loaded
                copy = build(model_class, self.sizes)
                with users_code():
                    copy.load_state_dict(model.state_dict())
                return self.logits(copy)
        return None

    def logits(self, model: torch.nn.Module, sees_all: bool = False) -> Tensor:
        """With the memory beside them, on which later logits depend."""
        with global_generators_kept(), torch.no_grad():
            _seed_generators(1_000_000)
            logits, _, memory = outputs(model.eval(), self._inputs(model, sees_all), self.sizes)
        return torch.cat([logits, memory], dim=1)

    def _inputs(self, model: torch.nn.Module, sees_all: bool) -> Inputs:
        memory = torch.full((TRIAL_GAMES, memory_of(model)), 0.5)
        about = self.games, self.games.rows, self.observation, self.sizes
        if sees_all:
            return Inputs(lambda name: torch.from_numpy(compute_input(name, *about)), memory)
        return inputs_in_play(*about, memory)


@contextmanager
def _in_another_folder(source: ModelSource) -> Iterator[ModelSource]:
    """There its modules are run afresh, as they are when a later process loads the run."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in source.files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text)
        try:
            yield ModelSource(source.name, folder, source.files)
        finally:
            with suppress(ValueError):
                sys.path.remove(folder)


def _seed_generators(seed: int) -> None:
    """Each stage of a trial has its own seed, and none is one that a user is likely to have set."""
    random.seed(seed)
    np.random.seed(seed)
    seed_torch_generators("cpu", seed)


def _agree(first: Tensor, second: Tensor) -> bool:
    return torch.allclose(first, second, atol=1e-6, equal_nan=True)
