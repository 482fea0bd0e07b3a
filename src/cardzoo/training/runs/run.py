"""Sets a run up, and carries it out."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import cast

import torch
from threadpoolctl import threadpool_limits

from cardzoo.agents.base import Agent
from cardzoo.agents.torch.generators import global_generators_kept, seed_torch_generators
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.support.errors import CardzooError
from cardzoo.support.progress import progress_display
from cardzoo.training.algorithms.imitation import Imitation
from cardzoo.training.algorithms.learner import Learner
from cardzoo.training.algorithms.maskable_ppo import MaskablePpo
from cardzoo.training.algorithms.networks import BuiltIn, GridScorer, Mlp, Network, Scorer
from cardzoo.training.algorithms.own_network import OwnNetwork
from cardzoo.training.algorithms.selfplay import SelfPlay
from cardzoo.training.algorithms.warm_start import grown
from cardzoo.training.compiled.selfplay import CompiledSelfPlay, can_compile
from cardzoo.training.runs.config import RunConfig
from cardzoo.training.runs.folder import RunFolder
from cardzoo.training.runs.loop import Loop, Watch
from cardzoo.training.runs.origins import Origins
from cardzoo.training.settings import NetworkSettings, PpoSettings, SelfPlaySettings


def carry_out(
    config: RunConfig,
    folder: RunFolder,
    origins: Origins,
    resume: bool,
    watch: Watch,
    measured: Watch = lambda loop: None,
) -> Loop:
    """Whatever can be refused is refused before a file of the run is written.

    `watch` is called between updates, and `measured` after each measurement.
    """
    settings = config.settings
    _check_device(settings.device)

    def undisturbed(loop: Loop) -> None:
        with global_generators_kept(settings.device):
            measured(loop)

    # Compiled self-play gives each thread a whole share. Torch splits each operation among its own.
    with global_generators_kept(settings.device), _threads(1 if can_compile(settings) else settings.threads):
        learner = make_learner(config, origins.teacher or origins.opponent)
        if origins.init is not None:
            learner.set_weights(grown(origins.init, learner.weights()))
        with folder.locked():
            loop = Loop(config, folder, learner, origins, undisturbed)
            if resume:
                loop.restore()
            else:
                folder.check_free(config)
            folder.write_config(config)
            loop.run(watch)
    return loop


@contextmanager
def showing_progress(progress: bool | Callable[[int, int], object]) -> Iterator[Watch]:
    """Without a terminal, there is a line for each measurement."""
    if callable(progress):
        yield lambda loop: progress(*_done_and_total(loop))
        return
    shown = 0

    def watch(loop: Loop) -> None:
        nonlocal shown
        last = loop.measurements[-1]
        left = timedelta(seconds=round(loop.seconds * (1 / loop.progress - 1))) if loop.progress else "?"
        strength = f"{last.points:+.1f} points and {last.win_rate:.0%} wins against {loop.opponent.name}"
        show(loop.progress, f"{left} left, {loop.steps:,} steps, {strength}", shown < len(loop.measurements))
        shown = len(loop.measurements)

    with progress_display(progress) as show:
        yield watch


def _done_and_total(loop: Loop) -> tuple[int, int]:
    settings = loop.config.settings
    total = settings.steps or math.ceil(60 * (settings.minutes or 0))
    return (total if loop.progress == 1 else min(round(loop.progress * total), total - 1)), total


def make_learner(config: RunConfig, other: Agent) -> Learner:
    """The `other` agent is the teacher if the run has one, and otherwise the opponent."""
    spec, settings = config.spec, config.settings
    seed_torch_generators(settings.device, key_from(settings.seed, Purpose.TRAINING))
    if not isinstance(settings, NetworkSettings):
        return MaskablePpo(spec, cast(PpoSettings, settings), other)
    network, values = _network(config, settings), dataclasses.asdict(settings)
    if values.pop("teacher", None):
        return Imitation(spec, SelfPlaySettings(**values, entropy=0, final_entropy=0), other, network)
    values.setdefault("opponent_share", 1)  # a best response meets its opponent in every game
    if can_compile(settings):
        return CompiledSelfPlay(spec, SelfPlaySettings(**values), other, cast(BuiltIn, network))
    return SelfPlay(spec, SelfPlaySettings(**values), other, network)


def _network(config: RunConfig, settings: NetworkSettings) -> Network:
    if config.model is not None:
        return OwnNetwork(config.spec, settings, config.model, config.recipe())
    return (GridScorer if settings.grid else Scorer if config.scores_features else Mlp)(config.spec, settings)


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # each backend fails in its own way
        raise CardzooError(f"cannot use the device {device!r}: {str(error).splitlines()[0]:.200}") from None


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """Left alone, torch and NumPy take every core, and small batches get slower."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)  # the averages of a dead unit decay into them, and they are slow
    try:
        with threadpool_limits(count, user_api="blas"):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
