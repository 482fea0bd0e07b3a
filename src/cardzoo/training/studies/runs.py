"""The runs of a study: what each still lacks, and how the tasks for that reach an executor."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.weights import BEST
from cardzoo.envs.core.spec import Spec
from cardzoo.stats.scores import Score
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import read_json, read_toml
from cardzoo.tournament.duel import duel
from cardzoo.tournament.playing import executor_for
from cardzoo.training.api import trained_agent
from cardzoo.training.runs.config import RunConfig
from cardzoo.training.runs.files import CHECKPOINT, CONFIG, LATEST
from cardzoo.training.runs.folder import RunFolder
from cardzoo.training.runs.legs import Leg, Trained, train_leg
from cardzoo.training.runs.origins import Origins, origins_in

RESULT, RESULT_FORMAT = "result.json", 1
EVALUATION_SEED = 0
# So often a checkpoint comes back. It is also how long a cluster works on after Ctrl-C.
LEG_SECONDS = 15.0
WAKE_SECONDS = 0.5  # on Windows, Ctrl-C does not interrupt a wait
WORKER_DIED = "its worker process died. A bot may have crashed it, or memory may have run out"


@dataclass(frozen=True)
class RunScore:
    """What a finished run keeps for its study. It holds as long as the best weights have that checksum."""

    format: int
    weights_sha256: str
    curve: tuple[tuple[int, float], ...]
    scores: dict[str, Score]
    selected_steps: int | None = None  # older files do not say
    origins: dict[str, str | None] = field(default_factory=dict)  # as in the checkpoint, which may be deleted


@dataclass(frozen=True)
class Course:
    opponent: str
    curve: tuple[tuple[int, float], ...]  # steps, and the margin over that opponent
    selected_steps: int | None


@dataclass
class StudyRun(ABC):
    """One config with one seed."""

    name: str  # the config's
    seed: int
    spec: Spec
    folder: RunFolder
    yardsticks: Sequence[Agent]
    deals: int
    failure: str | None = field(default=None, init=False)
    progress: float | None = field(default=None, init=False)  # while it is between two legs
    suspect: bool = field(default=False, init=False)  # its last task was lost with a worker

    def __str__(self) -> str:
        return f"{self.name}, seed {self.seed}"

    @abstractmethod
    def open(self) -> None:
        """Reads what is done already, and refuses a folder that holds another run."""

    @abstractmethod
    def next_task(self) -> Callable[[], Any]:
        """What an executor can run."""

    @abstractmethod
    def accept(self, outcome: Any) -> None:
        """Stores what `next_task` came to."""

    @abstractmethod
    def score(self, opponent: Agent) -> Score | None: ...

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Its config, ready for JSON."""

    @abstractmethod
    def course(self) -> Course | None:
        """How its training went, if that is over and was measured."""

    @property
    def unmet(self) -> list[Agent]:
        """The opponents that it has yet to be evaluated against."""
        return [each for each in self.yardsticks if self.score(each) is None]


@dataclass
class BuiltInRun(StudyRun):
    """A run of `cardzoo.train`. Only this process writes to its folder."""

    config: RunConfig
    origins: Origins
    result: RunScore | None = field(default=None, init=False)

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.config.to_dict().items() if key != "seed"}

    def course(self) -> Course | None:
        if self.result is None:
            return None
        return Course(self.origins.opponent.name, self.result.curve, self.result.selected_steps)

    def open(self) -> None:
        file, settings = self.folder.reachable() / CONFIG, self.config.settings
        if not file.exists():
            self.folder.check_free(self.config)
            return
        result = self._stored_result()
        try:
            stored = read_toml(file)
            if stored.get("opponent") == self.origins.opponent.name:  # older studies name a function unmarked
                self.config = replace(self.config, settings=replace(settings, opponent=stored["opponent"]))
            self.config.check_continues(stored, str(file))
            # A run that is extended has had other schedules than a new one, so it would not compare.
            for budget in ("minutes", "steps"):
                if stored.get(budget) != getattr(settings, budget):
                    raise CardzooError(
                        f"{budget} was {stored.get(budget)}, and is now {getattr(settings, budget)}"
                    )
            self.origins.check(result.origins if result else self._stored_origins())
        except CardzooError as error:
            raise CardzooError(
                f"{self.folder.path} holds another run ({error}). Choose another --out, or rename the config"
            ) from None
        self.result = result

    def next_task(self) -> Callable[[], Trained | Score]:
        """The next leg of training, or else the next evaluation."""
        if self.result is None:
            names = (CHECKPOINT, LATEST, BEST)
            files = {name: data for name in names if (data := self.folder.read(name)) is not None}
            return partial(train_leg, Leg(self.config, self.origins, self.folder.path, files, LEG_SECONDS))
        agent = trained_agent(self.folder.reachable(), self.config.model)
        return partial(duel, self.config.spec, agent, self.unmet[0], self.deals, EVALUATION_SEED)

    def accept(self, outcome: Trained | Score) -> None:
        with self.folder.locked():
            if isinstance(outcome, Trained):
                for name, contents in outcome.files.items():  # the next leg starts from the checkpoint
                    self.folder.write(name, contents, is_last=bool(outcome.curve) or name == CHECKPOINT)
                self.progress, self.failure = None if outcome.curve else outcome.progress, outcome.failure
                if outcome.curve:
                    about = outcome.selected_steps, self._stored_origins()
                    self.result = RunScore(RESULT_FORMAT, self._weights_sha256(), outcome.curve, {}, *about)
            elif self.result is not None:
                self.result.scores[self._key(self.unmet[0])] = outcome
            if self.result is not None:
                self.folder.write(RESULT, msgspec.json.format(msgspec.json.encode(self.result)))

    def score(self, opponent: Agent) -> Score | None:
        return None if self.result is None else self.result.scores.get(self._key(opponent))

    def _key(self, opponent: Agent) -> str:
        """It is a baseline, or else the run's own opponent, whose identity `open` has checked."""
        return f"{self.deals} deals against {opponent.name} {opponent.sha256 or ''}".strip()

    def _stored_origins(self) -> dict[str, str | None]:
        return origins_in(self._checkpoint() or {})

    def _checkpoint(self) -> dict[str, Any] | None:
        """None if it is missing or damaged, which fails this run alone once it has to go on."""
        with suppress(CardzooError):
            if checkpoint := self.folder.read_checkpoint():
                return checkpoint[1]
        return None

    def _weights_sha256(self) -> str:
        return hashlib.sha256(self.folder.read(BEST) or b"").hexdigest()

    def _stored_result(self) -> RunScore | None:
        file = self.folder.reachable() / RESULT
        if not file.exists():
            return None
        check_format(file, stored := read_json(file), RESULT_FORMAT)
        try:
            result = msgspec.convert(stored, RunScore)
        except msgspec.ValidationError as error:
            raise CardzooError(f"{file} is damaged ({error}). Delete it, and it is made again") from None
        if result.selected_steps is None and (checkpoint := self._checkpoint()):
            result = replace(result, selected_steps=checkpoint["loop"]["best_steps"])
        result = replace(result, origins=result.origins or self._stored_origins())
        return result if result.weights_sha256 == self._weights_sha256() else None


def check_format(file: Path, stored: object, known: int) -> None:
    found = stored.get("format") if isinstance(stored, dict) else None
    if found != known:
        raise CardzooError(f"{file} has format {found!r:.60}; this cardzoo reads {known}")


def finish(
    runs: Sequence[StudyRun], workers: int | Executor, cluster: str | None, tell: Callable[[StudyRun], None]
) -> None:
    """Takes every run to its end, or to its failure."""
    queue = [run for run in runs if run.unmet]
    at_once = workers if isinstance(workers, int) and cluster is None else len(queue)
    while queue:
        with executor_for(workers, cluster) as executor:
            _work_off(queue, executor, at_once, tell)


def _work_off(
    queue: list[StudyRun], executor: Executor | None, at_once: int, tell: Callable[[StudyRun], None]
) -> None:
    """Empties the queue, unless the executor breaks."""
    under_way: dict[Future[Any], StudyRun] = {}
    broken = False
    try:
        while under_way or (queue and not broken):
            # A dying worker takes other runs' tasks with it. Trying each alone shows which is to blame.
            queue.sort(key=lambda run: not run.suspect)
            room = 1 if any(run.suspect for run in (*queue, *under_way.values())) else at_once
            while queue and not broken and len(under_way) < room:
                run = queue.pop(0)
                under_way[_start(run, executor)] = run
            for future in wait(under_way, WAKE_SECONDS, FIRST_COMPLETED).done:
                run, error = under_way.pop(future), future.exception()
                broken |= isinstance(error, BrokenExecutor)
                run.suspect = _worker_died(error) and not run.suspect
                if error is None:
                    _accept(run, future.result())
                elif not run.suspect:
                    run.failure = _cause(error)
                tell(run)
                if run.unmet and run.failure is None:
                    queue.insert(0, run)
    finally:
        for future in under_way:
            future.cancel()


def _start(run: StudyRun, executor: Executor | None) -> Future[Any]:
    """Without an executor, the task runs here and now."""
    future: Future[Any] = Future()
    try:
        task = run.next_task()
        if executor is not None:
            return executor.submit(task)
        future.set_result(task())
    except Exception as error:  # whatever stops one run must not stop the others
        future.set_exception(error)
    return future


def _accept(run: StudyRun, outcome: object) -> None:
    try:
        run.accept(outcome)
    except CardzooError as error:  # such as a file of this run's that another program has open
        run.failure = str(error)


def _worker_died(error: BaseException | None) -> bool:
    # Dask's error goes by its name, since Dask may not be installed.
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


def _cause(error: BaseException) -> str:
    if _worker_died(error):
        return WORKER_DIED
    return str(error) if isinstance(error, CardzooError) else f"{type(error).__name__}: {error}"
