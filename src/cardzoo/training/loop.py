"""The loop around any algorithm: the budget, measurements, checkpoints and stopping."""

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
from cardzoo.agents.pytorch.generators import set_torch_generators, torch_generators
from cardzoo.agents.pytorch.model import ModelError
from cardzoo.agents.weights import BEST, Weights
from cardzoo.arena.duel import duel
from cardzoo.arena.scores import Score
from cardzoo.envs.core.chance import Purpose
from cardzoo.support.errors import CardzooError
from cardzoo.training import metrics
from cardzoo.training.config import RunConfig
from cardzoo.training.folder import RunFolder, check_same_code, code_digests
from cardzoo.training.learner import DivergedError, Learner, Update, prefixed, under
from cardzoo.training.metrics import Measurement
from cardzoo.training.run_files import CHECKPOINT, CURVE, EVENTS, LATEST, METRICS

CHECKPOINT_SECONDS = 15
# Saving takes time for each game in progress, so a run with more than this saves less often in proportion.
CHECKPOINT_GAMES = 512
# The best of many measurements is partly luck, so at the end it must beat the last weights on more deals.
PLAYOFF_FACTOR = 4


class Loop:
    def __init__(self, config: RunConfig, folder: RunFolder, learner: Learner, opponent: Agent) -> None:
        self.config, self.folder, self.learner, self.opponent = config, folder, learner, opponent
        self.steps, self.seconds, self.started = 0, 0.0, time.time()
        self.measurements: list[Measurement] = []
        self.best, self.best_points = learner.weights(), -math.inf

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        steps, minutes = self.config.settings.steps, self.config.settings.minutes
        return min(max(self.steps / (steps or math.inf), self.seconds / 60 / (minutes or math.inf)), 1.0)

    @property
    def selected_steps(self) -> int:
        """When the best weights were measured."""
        return [row.steps for row in self.measurements if row.points == self.best_points][-1]

    def run(self, show: Callable[["Loop"], None]) -> None:
        """Trains until the budget is spent. Ctrl-C and SIGTERM take effect once the run is saved."""
        if not self.measurements:
            self.measure(Update(0, 0.0, 0.0, 0.0))
        self.save()
        with _signals_held() as signals:
            if self.progress < 1:
                self.train(show, signals)
                self.save()
            heading = str(self.config.spec), self.config.algo, self.opponent.name
            self.folder.write(CURVE, metrics.as_curve(self.measurements, *heading))

    def train(self, show: Callable[["Loop"], None], signals: list[int]) -> None:
        evaluations = self.config.settings.evaluations
        save_every = CHECKPOINT_SECONDS * max(self.config.settings.num_envs / CHECKPOINT_GAMES, 1)
        clock_start, saved_at = time.monotonic() - self.seconds, self.seconds
        while self.progress < 1 and not signals:
            show(self)
            before = self.progress
            compiling: list[float] = []
            with event.install_timer("numba:compiler_lock", compiling.append):
                update = self.learn()
            clock_start += sum(compiling)  # a first run gets the same budget as later ones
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

    def learn(self) -> Update:
        try:
            update = self.learner.learn(self.progress)
            numbers = [np.array(update), *self.learner.weights().tensors.values()]
            if any(np.isnan(array).any() for array in numbers) or not np.isfinite(update).all():
                raise DivergedError("the loss is not finite")
        except DivergedError as cause:
            raise CardzooError(
                f"training has diverged after {self.steps:,} steps: {cause}. "
                f"{self.folder.path} keeps the last good checkpoint. A lower learning_rate usually helps"
            ) from None
        except ModelError as error:  # in a minibatch, which no longer knows its games
            raise CardzooError(
                f"the model {self.config.model_name} {error}\nIt was learning {self.config.spec}, "
                f"after {self.steps:,} steps.\nTo reproduce it: {self.config.recipe()}"
            ) from None
        return update

    def strength(self, weights: Weights, deals: int, rival: Agent | None = None) -> Score:
        agent, seed = self.learner.agent(weights), self.config.settings.seed
        return duel(self.config.spec, agent, rival or self.opponent, deals, seed, Purpose.SELECTION)

    def measure(self, update: Update) -> None:
        weights = self.learner.weights()
        score = self.strength(weights, self.config.settings.selection_deals)
        strength = (score.points, *score.points_ci, score.win_rate, score.cut_short)
        self.measurements.append(Measurement(self.steps, self.seconds, *strength, *update[1:]))
        if score.points >= self.best_points:
            self.best, self.best_points = weights, score.points

    def play_off(self) -> None:
        if self.best_points == self.measurements[-1].points:
            return
        last, deals = self.learner.weights(), PLAYOFF_FACTOR * self.config.settings.selection_deals
        lead = self.strength(self.best, deals).points - self.strength(last, deals).points
        if lead > 0 and self.config.algo == "selfplay":
            # Early weights often take the most from a weak opponent, and yet lose heavily to the last.
            lead = self.strength(self.best, deals, self.learner.agent(last)).points
        if lead <= 0:
            self.best, self.best_points = last, self.measurements[-1].points

    def save(self) -> None:
        """The checkpoint comes first: all the other files can be written again from it."""
        latest, (arrays, data) = self.learner.weights(), self.learner.state()
        arrays |= prefixed("latest", latest.tensors) | prefixed("best", self.best.tensors)
        arrays |= torch_generators(self.config.settings.device)
        own = {name: getattr(self, name) for name in ("steps", "seconds", "started", "best_points")}
        about: dict[str, Any] = {"env_id": latest.header.env_id, "config": self.config.to_dict()}
        about |= code_digests(self.config, self.opponent)
        measurements = [asdict(row) for row in self.measurements]
        self.folder.write_checkpoint(arrays, about | {"loop": own, "history": measurements, "learner": data})
        self.folder.write(BEST, self.best.to_bytes())
        self.folder.write(LATEST, latest.to_bytes())
        self.folder.write(METRICS, metrics.as_csv(self.measurements))
        self.folder.write(EVENTS, metrics.as_events(self.measurements, self.started))

    def restore(self) -> bool:
        """Continues from the folder's checkpoint, if it has one."""
        checkpoint = self.folder.read_checkpoint()
        if checkpoint is None:
            return False
        arrays, data = checkpoint
        self.config.check_continues(data["config"], str(self.folder.path / CHECKPOINT))
        check_same_code(data, self.config, self.opponent)
        set_torch_generators(self.config.settings.device, arrays)
        header = self.best.header
        self.learner.set_weights(Weights(header, under("latest", arrays)))
        self.learner.restore(arrays, data["learner"])
        self.best = Weights(header, under("best", arrays))
        self.measurements = [Measurement(**row) for row in data["history"]]
        vars(self).update(data["loop"])
        return True


@contextmanager
def _signals_held() -> Iterator[list[int]]:
    """Holds a first Ctrl-C or SIGTERM back until the block has ended. A second Ctrl-C stops at once."""
    signals: list[int] = []

    def hold(number: int, _: object) -> None:
        if signals and number == signal.SIGINT:  # `timeout` sends its SIGTERM twice
            raise KeyboardInterrupt
        signals.append(number)

    is_main = threading.current_thread() is threading.main_thread()  # no other thread gets signals
    handlers = {number: signal.signal(number, hold) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield signals
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if signal.SIGTERM in signals:
        signal.raise_signal(signal.SIGTERM)
    if signals:
        raise KeyboardInterrupt
