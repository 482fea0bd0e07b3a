"""`cardzoo.study`: trains every config with every seed, and evaluates all the runs on the same deals."""

import dataclasses
import itertools
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Any

from cardzoo.agents.base import Agent
from cardzoo.agents.baselines.baseline import BASELINES, has_heuristics
from cardzoo.agents.registry import AgentLike, make_agent
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.registry import find_game
from cardzoo.reports.terminal import printable
from cardzoo.rule_options import merged_rules
from cardzoo.support.errors import CardzooError, plain
from cardzoo.support.extras import needs_extra
from cardzoo.support.settings import (
    checked_fields,
    checked_value,
    field_types,
    parse_json,
    read_text,
    read_toml,
)
from cardzoo.support.workers import Workers
from cardzoo.tournament.settings import DEFAULT_DEALS, Deals, Seed
from cardzoo.training.api import InitLike, overrides, with_rules
from cardzoo.training.runs.config import RunConfig, resolve_config
from cardzoo.training.runs.config_layers import ConfigLike
from cardzoo.training.runs.files import CONFIG
from cardzoo.training.runs.folder import RunFolder
from cardzoo.training.runs.origins import OpponentLike, Origins, made_agents
from cardzoo.training.studies.own_trainer import Trainer, TrainersRun
from cardzoo.training.studies.report import STUDY_FORMAT, Study
from cardzoo.training.studies.runs import BuiltInRun, StudyRun, check_format, finish

PathLike = str | os.PathLike[str]
Configs = PathLike | Iterable[PathLike] | Mapping[str, Mapping[str, Any]]

MAX_SEEDS, MAX_CONFIGS = 1000, 100
FIGURES, REPORT, CURVES = "study.json", "study.txt", "study.png"
MAX_FIGURES_BYTES = 10**8

_FOLDER_NAME = re.compile(r"\w([\w .,=+-]{0,98}[\w+-])?")
_CONFIGS_HELP = (
    "configs must be TOML files, or a dict of named dicts such as {'slow': {'learning_rate': 1e-4}}"
)


def study(
    game: str,
    configs: Configs = (),
    seeds: str | Iterable[int] = range(5),
    *,
    out: PathLike | None = None,
    deals: int = DEFAULT_DEALS,
    workers: int | Executor = 1,
    cluster: str | None = None,
    trainer: Callable[..., Any] | str | None = None,
    resume: bool = False,
    algo: str | None = None,
    opponent: OpponentLike | None = None,
    teacher: AgentLike | None = None,
    init: InitLike | None = None,
    rules: Mapping[str, Any] | None = None,
    progress: bool | Callable[[int, int], object] = True,
    **settings: Any,
) -> Study:
    """Does what `cardzoo train --seeds` does. A run that fails is listed in `failures`, and raises nothing.

    Args:
        game: A game's name, such as "six", or `MODULE:GAME`.
        configs: TOML files to compare, or a dict of named dicts. Without any, the tuned config is studied.
        seeds: The training seeds, as numbers or as text such as "0-4".
        out: The study's folder. What it already holds is not done again.
        deals: The number of deals on which every run is evaluated.
        workers: A number of local processes, or any executor.
        cluster: The address of a Dask scheduler, in place of `workers`.
        trainer: A function, or "FILE.py:FUNCTION", to call as `trainer(game, seed, out, **config)`. It
            returns an agent. A single config may name one too, under the key "trainer".
        resume: Vouches that a trainer whose code has changed still trains as it did.
        algo: As for `cardzoo.train`. So are `opponent`, `teacher`, `init` and `settings`. All of them
            override every config.
        rules: The game's rule options, also one that is named like an argument here.
        progress: Whether to tell of each run on standard error, or a function to call as
            `progress(done, total)` with numbers of runs. One that has failed is done.
    """
    numbers, deals = _seeds(seeds), checked_value("deals", deals, Deals)
    if not isinstance(workers, Executor):
        workers = checked_value("workers", workers, Workers)
    start = Path.cwd()  # a bot may leave it, even as it is loaded
    agents, options = made_agents(opponent, teacher), field_types(find_game(game).rules.Options)
    merged_rules(game, None, {name: each for name, each in settings.items() if name in options}, deals=deals)
    if "seed" in map(plain, settings := with_rules(game, rules, settings)):
        raise CardzooError("a study takes its seeds from --seeds: leave out seed")
    # A user's trainer gets the arguments as they are, and the rule options as one of them.
    named_rules = {name: each for name, each in settings.items() if name in options or name in (rules or {})}
    theirs = {name: each for name, each in settings.items() if name not in named_rules}
    theirs["rules"] = checked_fields(find_game(game).rules.Options, named_rules, "option") or None
    theirs |= {"trainer": trainer, "algo": algo, "opponent": opponent, "teacher": teacher, "init": init}
    with chdir(start):
        resolved = _resolved(game, configs, algo, overrides(settings, agents, init), theirs)
        built_in = {name: config for name, config in resolved.items() if isinstance(config, RunConfig)}
        inits = {name: config.first_weights() for name, config in built_in.items()}
    spec = next(iter(resolved.values())).spec
    origins = {name: Origins.of(config, agents, inits[name], start) for name, config in built_in.items()}
    rivals = [each.opponent for each in origins.values()]
    yardsticks = _yardsticks(spec.game, [agents["opponent"]] if "opponent" in agents else rivals)
    for each in yardsticks:
        each.check(spec)
    if built_in and cluster is None:
        with needs_extra("train"):
            import_module("cardzoo.training.runs.run")  # or else every run would fail for it, one by one

    path = Path(out or f"runs/{spec.game.name}-study-{'-'.join(resolved):.60}")
    folder = RunFolder(path, start / path)

    def run_of(name: str, config: RunConfig | Trainer, seed: int) -> StudyRun:
        about = name, seed, config.spec, folder / name / f"seed-{seed}", yardsticks, deals
        if isinstance(config, Trainer):
            return TrainersRun(*about, config, has_shared_disk=cluster is None, is_vouched_for=resume)
        seeded = dataclasses.replace(config, settings=dataclasses.replace(config.settings, seed=seed))
        return BuiltInRun(*about, seeded, origins[name])

    # Seed by seed, so that an unfinished study already has pairs.
    runs = [run_of(name, config, seed) for seed in numbers for name, config in resolved.items()]
    _check_is_ours(folder.reachable())
    with folder.locked():
        for run in runs:
            run.open()
        finish(runs, workers, cluster, _start_telling(progress, folder, runs))
        found = Study(folder.reachable(), runs)
        folder.write(FIGURES, json.dumps(found.to_dict(), indent=2, allow_nan=False).encode() + b"\n")
        folder.write(REPORT, f"{found}\n".encode())
        folder.write(CURVES, found.picture())
    return found


def _seeds(seeds: str | Iterable[int]) -> list[int]:
    if isinstance(seeds, str):
        seeds = itertools.chain.from_iterable([_range(part, seeds) for part in seeds.split(",")])
    if not isinstance(seeds, Iterable):
        raise CardzooError(f"seeds must list the seeds, as range(5) and '0-4' do, not {seeds!r:.60}")
    numbers = [checked_value("a seed", seed, Seed) for seed in itertools.islice(seeds, MAX_SEEDS + 1)]
    if not 1 <= len(numbers) <= MAX_SEEDS:
        raise CardzooError(f"a study takes 1 to {MAX_SEEDS:,} seeds")
    if repeated := [seed for seed, count in Counter(numbers).items() if count > 1]:
        raise CardzooError(f"the seed {repeated[0]} is given twice")
    return sorted(numbers)


def _range(part: str, whole: str) -> range:
    found = re.fullmatch(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", part)
    if not found or not (seeds := range(int(found[1]), int(found[2] or found[1]) + 1)):
        raise CardzooError(f"seeds are numbers and rising ranges, such as 0-4 or 1,5,7-9, not {whole!r:.60}")
    return seeds


def _resolved(
    game: str, configs: Configs, algo: str | None, ours: dict[str, Any], theirs: dict[str, Any]
) -> dict[str, RunConfig | Trainer]:
    """Each config, under the name of its folder. The arguments override it as `ours`, or as a trainer's."""
    named = _named(configs)
    if len(named) > MAX_CONFIGS:
        raise CardzooError(f"a study takes at most {MAX_CONFIGS} configs, not {len(named)}")
    if not named and theirs["trainer"] is None:
        tuned = resolve_config(find_game(game), algo, None, ours)
        return {tuned.algo: tuned}
    resolved: dict[str, RunConfig | Trainer] = {}
    own = {
        name: dict(config) if isinstance(config, Mapping) else read_toml(Path(config))
        for name, config in (named or {"trainer": {}}).items()
    }
    given = {key: value for key, value in theirs.items() if value is not None}
    _check_differences_remain(own, given)
    for name, config in (named or own).items():
        keywords = own[name] | given
        if "trainer" in keywords:
            if "rules" in given:
                rules = checked_fields(find_game(game).rules.Options, own[name].get("rules", {}), "option")
                keywords["rules"] = rules | given["rules"]
            resolved[name] = Trainer.of(
                game, Spec.of(find_game(game), keywords.get("rules", {})), name, keywords
            )
        else:
            resolved[name] = resolve_config(find_game(game), algo, config, ours, name=f"the config {name!r}")
    first = next(iter(resolved))
    for name, each in resolved.items():
        if each.spec.options != resolved[first].spec.options:
            raise CardzooError(
                f"a study's runs play the same deals, so its configs need the same rules: "
                f"{first} has {resolved[first].spec}, and {name} has {each.spec}"
            )
    return resolved


def _check_differences_remain(configs: dict[str, dict[str, Any]], arguments: dict[str, Any]) -> None:
    for (one, first), (other, second) in itertools.combinations(configs.items(), 2):
        differing = [key for key in first | second if repr(first.get(key)) != repr(second.get(key))]
        if differing and all(plain(str(key)) in map(plain, arguments) for key in differing):
            raise CardzooError(
                f"{one} and {other} differ only in {', '.join(differing)}, which the study's own "
                "arguments override. Leave those out"
            )


def _named(configs: Configs) -> Mapping[str, ConfigLike]:
    if not isinstance(configs, Mapping):
        listed = [configs] if isinstance(configs, str | os.PathLike) else list(configs)
        if not all(isinstance(each, str | os.PathLike) for each in listed):
            raise CardzooError(_CONFIGS_HELP)
        paths = list(map(Path, listed))
        return dict(zip(_names(paths), paths, strict=True))
    if not all(isinstance(each, Mapping) for each in configs.values()):
        raise CardzooError(_CONFIGS_HELP)
    taken = {FIGURES, REPORT, CURVES, CONFIG}
    for name in configs:
        if not isinstance(name, str) or not _FOLDER_NAME.fullmatch(name) or name.casefold() in taken:
            raise CardzooError(
                f"a config's name is its folder's, so it cannot be {name!r:.60}: use letters, digits, spaces "
                "and _.,=+-, and names that differ by more than their case"
            )
        taken.add(name.casefold())
    return configs


def _names(paths: list[Path]) -> list[str]:
    """The files' names, each with its folder's in front if that is needed to tell them apart."""
    stems = Counter(path.stem.casefold() for path in paths)
    names: dict[str, tuple[str, Path]] = {}
    for path in paths:
        name = path.stem if stems[path.stem.casefold()] == 1 else f"{path.resolve().parent.name}-{path.stem}"
        name = printable(name).strip(". ") or "config"
        if name.casefold() in names:
            raise CardzooError(f"the configs {names[name.casefold()][1]} and {path} need different names")
        names[name.casefold()] = name, path
    return [name for name, _ in names.values()]


def _yardsticks(game: Game, rivals: list[Agent]) -> list[Agent]:
    """The configs' opponent if they all have the same one, and the baselines from the strongest down."""
    shared = rivals[:1] if len({each.name for each in rivals}) == 1 else []
    baselines = map(make_agent, reversed(BASELINES) if has_heuristics(game) else ["random"])
    return list({each.name: each for each in (*shared, *baselines)}.values())


def _check_is_ours(out: Path) -> None:
    """A study replaces its report, which must never cost a file of anybody else's."""
    if (out / CONFIG).exists():
        raise CardzooError(f"{out} holds a single run ({CONFIG}), not a study. Choose another --out")
    if (out / FIGURES).exists():
        stored = parse_json(read_text(out / FIGURES, MAX_FIGURES_BYTES), str(out / FIGURES))
        check_format(out / FIGURES, stored, STUDY_FORMAT)
    elif taken := [name for name in (REPORT, CURVES) if (out / name).exists()]:
        raise CardzooError(f"{out / taken[0]} would be overwritten. Remove it, or choose another --out")


def _start_telling(
    progress: bool | Callable[[int, int], object], folder: RunFolder, runs: list[StudyRun]
) -> Callable[[StudyRun], None]:
    """Says how much is done already, and returns what to call after each of a run's tasks."""
    missing = {str(run) for run in runs if run.unmet}
    if not callable(progress):
        if progress:
            print(f"{folder.path}: {len(missing)} of {len(runs)} runs to finish", file=sys.stderr)
        return _tell if progress else lambda _: None

    def count(run: StudyRun) -> None:
        if run.failure is not None or not run.unmet:
            missing.remove(str(run))
            progress(len(runs) - len(missing), len(runs))

    progress(len(runs) - len(missing), len(runs))
    return count


def _tell(run: StudyRun) -> None:
    if run.failure is not None:
        print(f"{run}: failed", file=sys.stderr)
    elif run.suspect:
        print(f"{run}: a worker died; trying again", file=sys.stderr)
    elif run.progress is not None:
        print(f"{run}: {run.progress:.0%}", file=sys.stderr)
    elif not run.unmet:
        print(f"{run}: trained and evaluated", file=sys.stderr)
