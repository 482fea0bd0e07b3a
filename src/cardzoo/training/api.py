"""`cardzoo.train`."""

import dataclasses
import os
import time
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.user import UsersAgent
from cardzoo.agents.failure import BotError
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.registry import AgentLike, make_agent
from cardzoo.agents.sampling import Sampled
from cardzoo.agents.torch.source import ModelSource
from cardzoo.registry import find_game
from cardzoo.rule_options import merged_rules
from cardzoo.support.commands import as_command
from cardzoo.support.errors import CardzooError
from cardzoo.support.extras import needs_extra
from cardzoo.support.settings import checked_fields
from cardzoo.training.runs.config import RunConfig, resolve_config
from cardzoo.training.runs.config_layers import ConfigLike
from cardzoo.training.runs.files import CHECKPOINT, CONFIG
from cardzoo.training.runs.folder import RunFolder
from cardzoo.training.runs.origins import Origins

# Marks an opponent that no name can make again. A function called `greedy` must not resume as the baseline.
_HANDED_IN = " (a Python function)"


@dataclass(frozen=True)
class Run:
    """A finished run. It is also a path, and so the name of an agent.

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
    metrics: list[dict[str, float]]
    selected_steps: int | None = None
    _model: ModelSource | None = field(default=None, repr=False, compare=False)

    def agent(self, sample: bool = False, seed: int | None = None) -> Agent:
        """The best weights as an agent."""
        agent = trained_agent(self.path, self._model, seed)
        return Sampled(agent, seed) if sample else agent

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    game: str,
    *,
    algo: str | None = None,
    out: str | os.PathLike[str] | None = None,
    config: ConfigLike | None = None,
    resume: bool = False,
    opponent: AgentLike | None = None,
    init: str | os.PathLike[str] | None = None,
    rules: Mapping[str, Any] | None = None,
    progress: bool | Callable[[int, int], object] = True,
    **settings: Any,
) -> Run:
    """Trains an agent, as `cardzoo train` does. Ctrl-C saves the run and raises `KeyboardInterrupt`.

    Args:
        game: One of `cardzoo.GAMES`.
        algo: "maskable-ppo" (the default), "selfplay" or "best-response".
        out: The run folder; by default a new one under `runs/`.
        config: A TOML file, or a dict of the same, that overrides the game's tuned one.
        resume: Continues the run in `out`.
        opponent: An agent, a function or an agent's name.
        init: A run folder, a weights file, "torch:RUN" or "expert" to start from.
        rules: The game's rule options.
        progress: Whether to show progress on standard error, or a function to call as `progress(done, total)`
            between updates. It counts decisions if the run has `steps`, and otherwise seconds.
        **settings: Rule options, and settings such as `minutes` and `observation`, which override the config.
            `model` takes a `torch.nn.Module`'s class too.
    """
    start = Path.cwd()  # a bot may leave it, even as it is loaded
    rival = None if opponent is None else make_agent(opponent)
    with chdir(start):
        stored = Path(out or "") / CONFIG if resume else None
        if stored is not None and (out is None or not stored.is_file()):
            raise CardzooError(
                f"there is no run to resume in {out}" if out else "--resume needs the run's --out"
            )
        given = overrides(with_rules(game, rules, settings), rival, init)
        resolved = resolve_config(find_game(game), algo, config, given, stored)
        name = resolved.spec.game.name
        folder = RunFolder(Path(out or f"runs/{name}-{resolved.algo}-{time.strftime('%Y%m%d-%H%M%S')}"))
        if not resume:
            folder.check_free(resolved)
        first = None if folder.holds(CHECKPOINT) else resolved.first_weights()
    rival = rival or opponent_named_in(resolved, start)
    origins = Origins.of(resolved, rival, first)
    rival.check(resolved.spec)

    with needs_extra("train"):
        from cardzoo.training.runs.run import carry_out, showing_progress
    try:
        with showing_progress(progress) as watch:
            loop = carry_out(resolved, folder, rival, first, origins, resume, watch)
    except BotError as error:
        error.save_position()
        raise
    except KeyboardInterrupt as stop:
        command = as_command(["cardzoo", "train", name, "--out", folder.path, "--resume"])
        stop.add_note(f"To go on from the last checkpoint: {command}")
        raise
    metrics = [dataclasses.asdict(row) for row in loop.measurements]
    figures = loop.steps, loop.seconds, metrics, loop.selected_steps
    return Run(folder.reachable(), resolved.to_dict(), *figures, resolved.model)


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


def overrides(
    settings: dict[str, Any], opponent: Agent | None, init: str | os.PathLike[str] | None
) -> dict[str, Any]:
    """The caller's arguments, as a config would hold them."""
    given = {key: value for key, value in settings.items() if value is not None}
    if opponent is not None:
        has_no_address = isinstance(opponent, UsersAgent) and ":" not in opponent.name
        given["opponent"] = opponent.name + _HANDED_IN * has_no_address
    if init is not None:
        given["init"] = os.fspath(init)
    return given


def opponent_named_in(config: RunConfig, start: Path) -> Agent:
    """A relative path in its name is taken from `start`."""
    if (name := config.settings.opponent).endswith(_HANDED_IN):
        raise CardzooError(f"the opponent is {name}: hand it in again from Python, as opponent=")
    if Path.cwd() == start:
        return make_agent(name)
    with chdir(start):
        return make_agent(name)
