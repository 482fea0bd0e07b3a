"""`cardzoo.train`."""

import dataclasses
import os
import time
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.failure import BotError
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.registry import AgentLike
from cardzoo.agents.sampling import Sampled
from cardzoo.agents.torch.source import ModelSource
from cardzoo.registry import address_of, find_game
from cardzoo.rule_options import merged_rules
from cardzoo.support.commands import as_command
from cardzoo.support.errors import CardzooError
from cardzoo.support.extras import needs_extra
from cardzoo.support.settings import checked_fields
from cardzoo.training.runs.config import resolve_config
from cardzoo.training.runs.config_layers import ConfigLike
from cardzoo.training.runs.files import CHECKPOINT, CONFIG
from cardzoo.training.runs.folder import RunFolder
from cardzoo.training.runs.origins import OpponentLike, Origins, made_agents, name_in_config

if TYPE_CHECKING:
    import torch

    from cardzoo.training.runs.loop import Loop

InitLike = Union[str, os.PathLike[str], "torch.nn.Module", Mapping[str, Any]]


class Metrics(list[dict[str, float]]):
    """The rows of `metrics.csv`. A column's name, as in `metrics["points"]`, gives the last row's figure."""

    def __getitem__(self, index: Any) -> Any:
        return self[-1][index] if isinstance(index, str) else super().__getitem__(index)


@dataclass(frozen=True)
class Run:
    """A run that has finished or was stopped. It is also a path, and so the name of an agent.

    Attributes:
        path: The run folder.
        config: The resolved config.
        steps: The decisions that it learned from.
        seconds: The time that it trained for.
        metrics: The rows of its `metrics.csv`.
        selected_steps: The decisions that its best weights had learned from.
    """

    path: Path
    config: dict[str, Any]
    steps: int
    seconds: float
    metrics: Metrics
    selected_steps: int | None = None
    _model: ModelSource | None = field(default=None, repr=False, compare=False)

    def agent(self, sample: bool = False, seed: int | None = None) -> Agent:
        """The best weights as an agent."""
        agent = trained_agent(self.path, self._model, seed)
        return Sampled(agent, seed) if sample else agent

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Status:
    """What a `callback` is told of a run at a measurement.

    Attributes:
        steps: The decisions that it has learned from.
        metrics: Its measurements so far. `metrics["points"]` is the latest margin over the opponent.
    """

    steps: int
    metrics: Metrics
    _agent: Callable[[], Agent] = field(repr=False, compare=False)

    def agent(self, sample: bool = False) -> Agent:
        """The weights of this moment as an agent, which later training leaves as it is."""
        return Sampled(self._agent()) if sample else self._agent()


def train(
    game: str,
    *,
    algo: str | None = None,
    out: str | os.PathLike[str] | None = None,
    config: ConfigLike | None = None,
    resume: bool = False,
    opponent: OpponentLike | None = None,
    teacher: AgentLike | None = None,
    init: InitLike | None = None,
    callback: Callable[[Status], object] | None = None,
    rules: Mapping[str, Any] | None = None,
    progress: bool | Callable[[int, int], object] = True,
    **settings: Any,
) -> Run:
    """Trains an agent, as `cardzoo train` does. Ctrl-C saves the run and raises `KeyboardInterrupt`.

    Args:
        game: A game's name, such as "six", or `MODULE:GAME`.
        algo: "maskable-ppo" (the default), "selfplay", "best-response" or "imitate".
        out: The run folder; by default a new one under `runs/`.
        config: A TOML file, or a dict of the same, that overrides the game's tuned one.
        resume: Continues the run in `out`.
        opponent: An agent, a function or an agent's name. A dict of them, with weights, is a pool.
        teacher: The agent that "imitate" learns from; by default "expert".
        init: A run folder, a weights file, "torch:RUN", "expert", a module or a state dict to start from.
        callback: Is called with a `Status` at each measurement. If it returns False, the run is saved and
            stops. If it raises an exception, the run is saved and the exception passes on.
        rules: The game's rule options.
        progress: Whether to show progress on standard error, or a function to call as `progress(done, total)`
            between updates. It counts decisions if the run has `steps`, and otherwise seconds.
        **settings: Rule options, and settings such as `minutes` and `observation`, which override the config.
            `model` takes a `torch.nn.Module`'s class too.
    """
    start = Path.cwd()  # a bot may leave it, even as it is loaded
    if not (callback is None or callable(callback)):
        raise CardzooError(f"callback must be a function, not {callback!r:.60}")
    agents = made_agents(opponent, teacher)
    with chdir(start):
        stored = Path(out or "") / CONFIG if resume else None
        if stored is not None and (out is None or not stored.is_file()):
            raise CardzooError(
                f"there is no run to resume in {out}" if out else "--resume needs the run's --out"
            )
        given = overrides(with_rules(game, rules, settings), agents, init)
        resolved = resolve_config(find_game(game), algo, config, given, stored)
        name = resolved.spec.game.name
        folder = RunFolder(Path(out or f"runs/{name}-{resolved.algo}-{time.strftime('%Y%m%d-%H%M%S')}"))
        if not resume:
            folder.check_free(resolved)
        first = None if folder.holds(CHECKPOINT) else resolved.first_weights()
    origins = Origins.of(resolved, agents, first, start)

    with needs_extra("train"):
        from cardzoo.training.runs.run import carry_out, showing_progress
    try:
        with showing_progress(progress) as watch:
            loop = carry_out(resolved, folder, origins, resume, watch, partial(_call_back, callback))
    except BotError as error:
        error.save_position()
        raise
    except KeyboardInterrupt as stop:
        command = as_command(
            ["cardzoo", "train", address_of(resolved.spec.game), "--out", folder.path, "--resume"]
        )
        stop.add_note(f"To go on from the last checkpoint: {command}")
        raise
    figures = loop.steps, loop.seconds, _metrics(loop), loop.selected_steps
    return Run(folder.reachable(), resolved.to_dict(), *figures, resolved.model)


def _call_back(callback: Callable[[Status], object] | None, loop: "Loop") -> None:
    if callback is not None:
        answer = callback(
            Status(loop.steps, _metrics(loop), partial(loop.learner.agent, loop.learner.weights()))
        )
        loop.stopped = isinstance(answer, bool | np.bool_) and not answer


def _metrics(loop: "Loop") -> Metrics:
    return Metrics(map(dataclasses.asdict, loop.measurements))


def trained_agent(path: Path, model: ModelSource | None, seed: int | None = None) -> Agent:
    """A run that this process has trained, so that its model's code is trusted already."""
    if model is None:
        return NetworkAgent.load(path, seed)
    with needs_extra("train"):
        from cardzoo.agents.torch.agent import TorchAgent
    return TorchAgent.load(path, seed, model)


def with_rules(game: str, rules: Mapping[str, Any] | None, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings and the rule options as one dict. A setting among the `rules` is refused."""
    merged = merged_rules(game, rules, settings)
    checked_fields(find_game(game).rules.Options, rules or {}, "option")
    return merged


def overrides(settings: dict[str, Any], agents: dict[str, Agent], init: InitLike | None) -> dict[str, Any]:
    """The caller's arguments, as a config would hold them."""
    given = settings | {"init": os.fspath(init) if isinstance(init, os.PathLike) else init}
    given |= {role: name_in_config(agent) for role, agent in agents.items()}
    return {key: value for key, value in given.items() if value is not None}
