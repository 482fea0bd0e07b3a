"""A study's run by a user's function, `trainer(game, seed, out, **config)`, which returns an agent."""

import inspect
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import CellType, FunctionType
from typing import Any

import cloudpickle
import msgspec

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.loading import FileFunction, find_function, users_traceback
from cardzoo.agents.registry import make_agent
from cardzoo.envs.core.spec import Spec
from cardzoo.stats.scores import Score
from cardzoo.support.errors import CardzooError
from cardzoo.support.identity import digest
from cardzoo.support.settings import read_json
from cardzoo.tournament.duel import duel
from cardzoo.training.api import Run
from cardzoo.training.runs.folder import RunFolder
from cardzoo.training.runs.legs import one_at_a_time
from cardzoo.training.studies.runs import EVALUATION_SEED, Course, StudyRun, check_format

TRAINER_FORMAT = 1


@dataclass(frozen=True)
class Trainer:
    """A function with one config. Its digests are taken before it first runs."""

    game: str
    spec: Spec
    origin: Any  # the function, or the file that holds it
    keywords: dict[str, Any]
    settings: dict[str, Any]
    code_sha256: str
    config_sha256: str

    @classmethod
    def of(cls, game: str, spec: Spec, name: str, config: Mapping[str, Any]) -> "Trainer":
        """From a config that holds the function as `trainer`."""
        keywords = dict(config)
        given = keywords.pop("trainer")
        origin = find_function(given) if isinstance(given, str) else given
        if not callable(function := origin.find() if isinstance(origin, FileFunction) else origin):
            raise CardzooError(f"trainer must be a function or FILE.py:FUNCTION, not {given!r:.60}")
        try:
            inspect.signature(function).bind(game, 0, Path(), **keywords)
        except TypeError as error:
            wanted = ", ".join(["game", "seed", "out", *map(str, keywords)])
            raise CardzooError(
                f"for the config {name!r}, the trainer must take ({wanted}): {error}"
            ) from None
        title = given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
        settings = {"trainer": title} | {key: _for_json(value) for key, value in keywords.items()}
        digests = digest(_without_variables(origin)), digest((spec.game.env_id, sorted(keywords.items())))
        return cls(game, spec, origin, keywords, settings, *digests)

    def __getstate__(self) -> bytes:
        return bytes(cloudpickle.dumps(vars(self)))  # so that a lambda or a notebook's function can travel

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))


@dataclass(frozen=True)
class Stored:
    """The file beside a run's folder. The folder itself is all the trainer's."""

    format: int
    settings: dict[str, Any]
    code_sha256: str
    config_sha256: str
    scores: dict[str, Score] = field(default_factory=dict)
    course: Course | None = None


@dataclass(frozen=True)
class Outcome:
    scores: tuple[Score, ...] = ()
    course: Course | None = None
    failure: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass
class TrainersRun(StudyRun):
    """Its agent cannot be stored, so one task trains it and evaluates it too."""

    trainer: Trainer
    has_shared_disk: bool
    is_vouched_for: bool  # that a changed trainer still trains as it did

    def __post_init__(self) -> None:
        trainer = self.trainer
        self._stored = Stored(TRAINER_FORMAT, trainer.settings, trainer.code_sha256, trainer.config_sha256)
        self._parent = RunFolder(self.folder.path.parent, self.folder.absolute.parent)
        self._name = f"{self.folder.path.name}.json"
        self._keys = {each.name: f"{self.deals} deals against {each.identity}" for each in self.yardsticks}

    def open(self) -> None:
        file, remedy = self._parent.reachable() / self._name, "Choose another --out, or rename the config"
        if not file.exists():
            if any(self.folder.absolute.glob("[!.]*")):
                raise CardzooError(f"{self.folder.path} holds another run. {remedy}")
            return
        check_format(file, written := read_json(file), TRAINER_FORMAT)
        try:
            stored = msgspec.convert(written, Stored)
        except msgspec.ValidationError as error:
            raise CardzooError(f"{file} is damaged ({error}). {remedy}") from None
        if stored.config_sha256 != self.trainer.config_sha256:
            raise CardzooError(f"{self.folder.path} holds another run, of {stored.settings!r:.300}. {remedy}")
        if stored.scores and stored.code_sha256 != self.trainer.code_sha256 and not self.is_vouched_for:
            raise CardzooError(
                f"the trainer has changed since it made {self.folder.path}. {remedy}. "
                "If it still trains as it did, add --resume (resume=True)"
            )
        self._stored = replace(self._stored, scores=stored.scores, course=stored.course)
        if self._stored != stored:
            self._save()

    def next_task(self) -> Callable[[], Outcome]:
        self._save()
        task = partial(train_and_evaluate, self.trainer, self.seed, self.yardsticks, self.deals)
        if self.has_shared_disk:
            return partial(task, self.folder.absolute)
        return partial(_in_a_copy, task, _files_in(self.folder.absolute))

    def accept(self, outcome: Outcome) -> None:
        for name, contents in outcome.files.items():
            self.folder.write(name, contents)
        self.failure = outcome.failure
        if outcome.failure is None:
            scores = dict(zip(self._keys.values(), outcome.scores, strict=True))
            self._stored = replace(self._stored, scores=scores, course=outcome.course)
            self._save()

    def score(self, opponent: Agent) -> Score | None:
        return self._stored.scores.get(self._keys[opponent.name])

    def settings(self) -> dict[str, Any]:
        return self.trainer.settings

    def course(self) -> Course | None:
        return self._stored.course

    def _save(self) -> None:
        self._parent.write(self._name, msgspec.json.format(msgspec.json.encode(self._stored)))


def train_and_evaluate(
    trainer: Trainer, seed: int, yardsticks: Sequence[Agent], deals: int, out: Path
) -> Outcome:
    function = trainer.origin.find() if isinstance(trainer.origin, FileFunction) else trainer.origin
    out.mkdir(parents=True, exist_ok=True)
    try:
        with one_at_a_time:
            returned = function(trainer.game, seed, out, **trainer.keywords)
    except (Exception, SystemExit) as error:
        theirs = error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
        return Outcome(failure=f"the trainer raised an exception:\n{users_traceback(theirs)}")
    try:
        agent = returned.agent() if isinstance(returned, Run) else make_agent(returned)
        scores = tuple(duel(trainer.spec, agent, each, deals, EVALUATION_SEED) for each in yardsticks)
    except CardzooError as error:
        return Outcome(failure=f"what the trainer returned cannot be evaluated: {error}")
    if not isinstance(returned, Run):
        return Outcome(scores)
    curve = tuple((int(row["steps"]), row["points"]) for row in returned.metrics)
    return Outcome(scores, Course(str(returned.config["opponent"]), curve, returned.selected_steps))


def _in_a_copy(task: Callable[[Path], Outcome], files: dict[str, bytes]) -> Outcome:
    """For a worker on another machine. The folder travels there, and back again."""
    with tempfile.TemporaryDirectory() as out:
        for name, contents in files.items():
            RunFolder(Path(out)).write(name, contents)
        return replace(task(Path(out)), files=_files_in(Path(out)))


def _files_in(folder: Path) -> dict[str, bytes]:
    files = (each for each in folder.rglob("*") if each.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _without_variables(trainer: Any) -> Any:
    """A list or a dict that a function closes over is as often its log as a setting."""
    if not isinstance(trainer, FunctionType):
        return trainer
    cells = [
        CellType() if each == CellType() or isinstance(each.cell_contents, list | dict | set) else each
        for each in trainer.__closure__ or ()
    ]
    twin = FunctionType(trainer.__code__, trainer.__globals__, None, trainer.__defaults__, tuple(cells))
    twin.__kwdefaults__ = trainer.__kwdefaults__
    return twin


def _for_json(value: Any) -> Any:
    """Only people read it: the digest decides what is the same config."""

    def name_of(each: Any) -> Any:
        if isinstance(each, os.PathLike):
            return os.fspath(each)
        is_number = getattr(each, "ndim", None) == 0
        return each.tolist() if is_number else getattr(each, "__name__", type(each).__name__)

    try:
        return msgspec.json.decode(msgspec.json.encode(value, enc_hook=name_of))
    except TypeError:
        return name_of(value)
