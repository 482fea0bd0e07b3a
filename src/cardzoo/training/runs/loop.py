"""The loop around any algorithm: the budget, measurements, checkpoints and stopping."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.weights import BEST, Weights
from cardzoo.agents.torch.generators import set_torch_generators, torch_generators
from cardzoo.agents.torch.model import ModelError
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.jit.compiler import clock_without_compiling
from cardzoo.stats.scores import Score
from cardzoo.support.errors import CardzooError
from cardzoo.tournament.duel import duel
from cardzoo.training.algorithms.learner import DivergedError, Learner, Update, prefixed, under
from cardzoo.training.runs import metrics
from cardzoo.training.runs.config import RunConfig
from cardzoo.training.runs.files import CHECKPOINT, CURVE, EVENTS, LATEST, METRICS
from cardzoo.training.runs.folder import RunFolder
from cardzoo.training.runs.metrics import Measurement
from cardzoo.training.runs.origins import INIT, Origins

CHECKPOINT_SECONDS = 15
# Saving takes time for each game in progress, so a run with more than this saves less often in proportion.
CHECKPOINT_GAMES = 512
# The best of many measurements is partly luck, so at the end it must beat the last weights on new deals.
PLAYOFF_FACTOR = 4
_STORED = ("steps", "seconds", "started", "best_steps", "played_off")
_BUDGETS = ("steps", "minutes")

Watch = Callable[["Loop"], object]


class Loop:
    """`best` holds the weights that measured best. They are selected only if they win the play-off."""

    def __init__(
        self, config: RunConfig, folder: RunFolder, learner: Learner, origins: Origins, measured: Watch
    ) -> None:
        """`measured` is called after each measurement. It may set `stopped`, as `run`'s `show` may."""
        self.config, self.folder, self.learner, self.opponent = config, folder, learner, origins.opponent
        self.measured = measured
        self.steps, self.seconds, self.started = 0, 0.0, time.time()
        self.measurements: list[Measurement] = []
        self.best, self.best_steps = learner.weights(), 0
        self.played_off = self.stopped = False
        self.origins, self.digests = origins, origins.to_store()

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        steps, minutes = self.config.settings.steps, self.config.settings.minutes
        return min(max(self.steps / (steps or math.inf), self.seconds / 60 / (minutes or math.inf)), 1.0)

    @property
    def selected_steps(self) -> int:
        """When the weights were taken that the folder stands for."""
        return self.best_steps if self.played_off else self.steps

    def run(self, show: Watch) -> None:
        """Trains until the budget is spent. Ctrl-C and SIGTERM take effect once the run is saved."""
        if not self.measurements:
            self.measure(Update())
        with _signals_held() as signals:
            if self.progress < 1:
                self.save(is_last=False)
                self.train(show, signals)
            if self.progress == 1 and not self.played_off:
                self.play_off()
            self.save()
            heading = str(self.config.spec), self.config.algo, self.opponent.name
            self.folder.write(CURVE, metrics.as_curve(self.measurements, *heading))
            show(self)

    def train(self, show: Watch, signals: list[int]) -> None:
        evaluations = self.config.settings.evaluations
        save_every = CHECKPOINT_SECONDS * max(self.config.settings.num_envs / CHECKPOINT_GAMES, 1)
        clock_start, saved_at = time.monotonic() - self.seconds, self.seconds
        while self.progress < 1 and not signals:
            show(self)
            if self.stopped:
                break
            before = self.progress
            with clock_without_compiling() as clock:
                update = self.learn()
            clock_start += time.perf_counter() - clock()  # a first run gets the same budget as later ones
            self.steps, self.played_off = self.steps + update.steps, False
            self.seconds = time.monotonic() - clock_start
            if int(self.progress * evaluations) > int(before * evaluations):
                self.measure(update)
            if self.progress < 1 and self.seconds - saved_at >= save_every:
                self.save(is_last=False)
                saved_at = self.seconds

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

    def strength(self, weights: Weights, rival: Agent, deals: int, seed: int) -> Score:
        return duel(self.config.spec, self.learner.agent(weights), rival, deals, seed, Purpose.SELECTION)

    def measure(self, update: Update) -> None:
        weights, settings = self.learner.weights(), self.config.settings
        score = self.strength(weights, self.opponent, settings.selection_deals, settings.seed)
        strength = (score.points, *score.points_ci, score.win_rate, score.cut_short)
        self.measurements.append(Measurement(self.steps, self.seconds, *strength, *update[1:]))
        if self._goal(score) >= self._goal(self._best_measurement):
            self.best, self.best_steps = weights, self.steps
        try:
            self.measured(self)
        except Exception:
            self.save(is_last=False)
            raise

    def play_off(self) -> None:
        """The last weights are selected, unless the best are clearly better."""
        if self.measurements[-1].steps < self.steps:  # a smaller budget has ended it between measurements
            self.measure(Update())
        last = self.learner.weights()
        # Early weights often take the most from a weak opponent, and yet lose heavily to the last.
        rivals = [self.opponent, *([self.learner.agent(last)] if self.config.algo == "selfplay" else [])]
        is_open = self.config.settings.select == "best" and self.best_steps < self.steps
        if not is_open or not all(self._best_beats(last, rival) for rival in rivals):
            self.best, self.best_steps = last, self.steps
        self.played_off = True

    def save(self, is_last: bool = True) -> None:
        """The checkpoint comes first: all the other files can be written again from it."""
        latest, (arrays, data) = self.learner.weights(), self.learner.state()
        arrays |= prefixed("latest", latest.tensors) | prefixed("best", self.best.tensors)
        arrays |= torch_generators(self.config.settings.device)
        own = {name: getattr(self, name) for name in _STORED} | {"best_points": self._best_measurement.points}
        about = {"env_id": latest.header.env_id, "config": self.config.to_dict(), **self.digests}
        measurements = [asdict(row) for row in self.measurements]
        whole = about | {"loop": own, "history": measurements, "learner": data}
        self.folder.write_checkpoint(arrays, whole, is_last)
        self.folder.write(BEST, (self.best if self.played_off else latest).to_bytes(), is_last)
        self.folder.write(LATEST, latest.to_bytes(), is_last)
        self.folder.write(METRICS, metrics.as_csv(self.measurements), is_last)
        self.folder.write(EVENTS, metrics.as_events(self.measurements, self.started), is_last)

    def restore(self) -> None:
        """Continues from the folder's checkpoint, if it has one."""
        checkpoint = self.folder.read_checkpoint()
        if checkpoint is None:
            return
        arrays, data = checkpoint
        self.config.check_continues(data["config"], str(self.folder.path / CHECKPOINT))
        self.origins.check(data)
        self.digests.pop(INIT, None)  # only the checkpoint knows where the run began
        self.digests |= {INIT: data[INIT]} if INIT in data else {}
        set_torch_generators(self.config.settings.device, arrays)
        header = self.best.header
        self.learner.set_weights(Weights(header, under("latest", arrays)))
        self.learner.restore(arrays, data["learner"])
        self.best = Weights(header, under("best", arrays))
        self.measurements = [Measurement(**row) for row in data["history"]]
        vars(self).update({name: data["loop"][name] for name in _STORED})
        has_new_budget = any(
            data["config"].get(key) != getattr(self.config.settings, key) for key in _BUDGETS
        )
        if self.played_off and self.progress == 1 and has_new_budget:
            raise CardzooError(
                f"{self.folder.path} has already trained for {self.steps:,} steps and "
                f"{self.seconds / 60:.3g} minutes. The budget is the whole run's, so give a larger one"
            )

    @property
    def _best_measurement(self) -> Measurement:
        return next(row for row in self.measurements if row.steps == self.best_steps)

    def _goal(self, result: Score | Measurement) -> float:
        return result.win_rate if self.config.settings.reward == "win" else result.points

    def _best_beats(self, last: Weights, rival: Agent) -> bool:
        """Whether its lead against that rival has a 95% interval above 0, on deals that did not choose it."""
        settings = self.config.settings
        deals, seed = PLAYOFF_FACTOR * settings.selection_deals, key_from(settings.seed, Purpose.SELECTION)
        scores = [self.strength(weights, rival, deals, seed) for weights in (self.best, last)]
        (low, _), (_, high) = (
            each.win_rate_ci if settings.reward == "win" else each.points_ci for each in scores
        )
        ahead, behind = map(self._goal, scores)
        return ahead - behind > math.hypot(ahead - low, high - behind)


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
