"""The loop around any algorithm: the budget, measurements, checkpoints and Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
from numba.core import event

from cardzoo.agents.base import Agent
from cardzoo.agents.network import NetworkAgent
from cardzoo.agents.weights import BEST, Weights
from cardzoo.arena.duel import duel
from cardzoo.arena.scores import Score
from cardzoo.envs.core.chance import Purpose
from cardzoo.support.errors import CardzooError
from cardzoo.training import metrics
from cardzoo.training.folder import RunFolder
from cardzoo.training.learner import Learner, Update, prefixed, under
from cardzoo.training.metrics import Measurement
from cardzoo.training.run_files import CHECKPOINT, CURVE, EVENTS, LATEST, METRICS
from cardzoo.training.settings import Plan

CHECKPOINT_SECONDS = 15
# Saving takes time for each game in progress, so a run with more than this saves less often in proportion.
CHECKPOINT_GAMES = 512
# The best of many measurements is partly luck, so at the end it must beat the last weights on more deals.
PLAYOFF_FACTOR = 4


class Loop:
    def __init__(self, plan: Plan, folder: RunFolder, learner: Learner, opponent: Agent) -> None:
        self.plan, self.folder, self.learner, self.opponent = plan, folder, learner, opponent
        self.steps, self.seconds, self.started = 0, 0.0, time.time()
        self.history: list[Measurement] = []
        self.best, self.best_points = learner.weights(), -math.inf

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        steps, minutes = self.plan.settings.steps, self.plan.settings.minutes
        return min(max(self.steps / (steps or math.inf), self.seconds / 60 / (minutes or math.inf)), 1.0)

    def run(self, show: Callable[["Loop"], None]) -> None:
        """Trains until the budget is spent. Ctrl-C saves, and then raises KeyboardInterrupt."""
        if not self.history:
            self.measure(Update(0, 0.0, 0.0, 0.0))
        self.save()
        if self.progress < 1:
            with _held_interrupt() as interrupted:
                self.train(show, interrupted)
                self.save()
        curve = metrics.as_curve(self.history, str(self.plan.spec), self.plan.algo, self.opponent.name)
        self.folder.write(CURVE, curve)
        if self.progress < 1:
            raise KeyboardInterrupt

    def train(self, show: Callable[["Loop"], None], interrupted: threading.Event) -> None:
        evaluations = self.plan.settings.evaluations
        save_every = CHECKPOINT_SECONDS * max(self.plan.settings.num_envs / CHECKPOINT_GAMES, 1)
        clock_start, saved_at = time.monotonic() - self.seconds, self.seconds
        while self.progress < 1 and not interrupted.is_set():
            show(self)
            before = self.progress
            compiling: list[float] = []
            with event.install_timer("numba:compiler_lock", compiling.append):
                update = self.learner.learn(before)
            clock_start += sum(compiling)  # a first run gets the same budget as later ones
            self.check_finite(update)
            self.steps += update.steps
            self.seconds = time.monotonic() - clock_start
            if int(self.progress * evaluations) > int(before * evaluations):
                self.measure(update)
            if self.progress == 1:
                self.play_off()
            elif self.seconds - saved_at >= save_every:
                self.save()
                saved_at = self.seconds
        show(self)

    def check_finite(self, update: Update) -> None:
        numbers = [np.array(update), *self.learner.weights().tensors.values()]
        if not all(np.isfinite(array).all() for array in numbers):
            raise CardzooError(
                f"the loss is not finite after {self.steps:,} steps, so the run has stopped. "
                f"{self.folder.path} keeps the last good checkpoint. A lower learning_rate usually helps"
            )

    def strength(self, weights: Weights, deals: int) -> Score:
        agent = NetworkAgent("learner", weights)
        return duel(self.plan.spec, agent, self.opponent, deals, self.plan.settings.seed, Purpose.SELECTION)

    def measure(self, update: Update) -> None:
        weights = self.learner.weights()
        score = self.strength(weights, self.plan.settings.selection_deals)
        strength = (score.points, *score.points_ci, score.win_rate, score.cut_short)
        self.history.append(Measurement(self.steps, self.seconds, *strength, *update[1:]))
        if score.points >= self.best_points:
            self.best, self.best_points = weights, score.points

    def play_off(self) -> None:
        if self.best_points == self.history[-1].points:
            return
        last, deals = self.learner.weights(), PLAYOFF_FACTOR * self.plan.settings.selection_deals
        if self.strength(last, deals).points >= self.strength(self.best, deals).points:
            self.best, self.best_points = last, self.history[-1].points

    def save(self) -> None:
        """The checkpoint comes first: all the other files can be written again from it."""
        latest, (arrays, data) = self.learner.weights(), self.learner.state()
        arrays |= prefixed("latest", latest.tensors) | prefixed("best", self.best.tensors)
        own = {name: getattr(self, name) for name in ("steps", "seconds", "started", "best_points")}
        about = {"env_id": latest.header.env_id, "config": self.plan.as_config()}
        history = [asdict(row) for row in self.history]
        self.folder.write_checkpoint(arrays, about | {"loop": own, "history": history, "learner": data})
        self.folder.write(BEST, self.best.to_bytes())
        self.folder.write(LATEST, latest.to_bytes())
        self.folder.write(METRICS, metrics.as_csv(self.history))
        self.folder.write(EVENTS, metrics.as_events(self.history, self.started))

    def restore(self) -> bool:
        """Continues from the folder's checkpoint, if it has one."""
        checkpoint = self.folder.read_checkpoint()
        if checkpoint is None:
            return False
        arrays, data = checkpoint
        self.plan.check_continues(data["config"], str(self.folder.path / CHECKPOINT))
        header = self.best.header
        self.learner.set_weights(Weights(header, under("latest", arrays)))
        self.learner.restore(arrays, data["learner"])
        self.best = Weights(header, under("best", arrays))
        self.history = [Measurement(**row) for row in data["history"]]
        vars(self).update(data["loop"])
        return True


@contextmanager
def _held_interrupt() -> Iterator[threading.Event]:
    """Notes a first Ctrl-C, so that the update in hand can finish. A second one stops at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(*_: Any) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
