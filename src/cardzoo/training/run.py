"""Sets a planned run up, and carries it out."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from cardzoo.agents.base import Agent
from cardzoo.agents.sb3 import global_generators_kept
from cardzoo.agents.weights import Weights
from cardzoo.support.errors import CardzooError
from cardzoo.training.folder import RunFolder
from cardzoo.training.learner import Learner
from cardzoo.training.loop import Loop
from cardzoo.training.maskable_ppo import MaskablePpo
from cardzoo.training.progress import progress_display
from cardzoo.training.selfplay import SelfPlay
from cardzoo.training.settings import BestResponseSettings, Plan, SelfPlaySettings


def carry_out(
    plan: Plan,
    folder: RunFolder,
    opponent: Agent,
    resume: bool,
    progress: bool,
    init: Weights | None = None,
    watch: Callable[[Loop], None] | None = None,
) -> Loop:
    """Whatever can be refused is refused before a file of the run is written.

    `init` stands in for the file that the plan names, and `watch` is called between updates.
    """
    _check_device(plan.settings.device)
    with global_generators_kept(), _threads(plan.settings.threads):
        learner = make_learner(plan, opponent)
        with folder.locked():
            loop = Loop(plan, folder, learner, opponent)
            if not resume:
                folder.check_free()
            if not (resume and loop.restore()) and (first := init or plan.first_weights()):
                learner.set_weights(_with_fitting_critic(first, learner.weights()))
            folder.write_plan(plan)
            with progress_display(progress) as show:
                loop.run(watch or show)
    return loop


def make_learner(plan: Plan, opponent: Agent) -> Learner:
    settings = plan.settings
    if isinstance(settings, SelfPlaySettings):
        return SelfPlay(plan.spec, settings, opponent)
    if isinstance(settings, BestResponseSettings):
        return SelfPlay(
            plan.spec, SelfPlaySettings(**dataclasses.asdict(settings), opponent_share=1), opponent
        )
    return MaskablePpo(plan.spec, settings, opponent)


def _with_fitting_critic(first: Weights, fresh: Weights) -> Weights:
    """A critic does not play, so a run may start with a new one of another shape."""
    old, new = ([weight.shape for weight, _ in each.layers("critic")] for each in (first, fresh))
    if old == new:
        return first
    policy = {name: tensor for name, tensor in first.tensors.items() if not name.startswith("critic")}
    critic = {name: tensor for name, tensor in fresh.tensors.items() if name.startswith("critic")}
    return Weights(first.header, policy | critic)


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
    try:
        with threadpool_limits(count, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)
