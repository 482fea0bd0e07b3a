"""The sources of a run's settings, and how they combine."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cardzoo import configs
from cardzoo.agents.baselines.baseline import has_heuristics
from cardzoo.agents.networks.expert import EXPERTS
from cardzoo.agents.registry import with_version
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.support.errors import CardzooError, match_name, plain
from cardzoo.support.settings import check_version, checked_fields, field_types, read_toml
from cardzoo.training.settings import ALGORITHMS, BestResponseSettings, ImitationSettings, Settings

ConfigLike = str | os.PathLike[str] | Mapping[str, Any]

CONFIG_FORMAT = 1
DEFAULT_MINUTES = 5.0
# A run's config.toml names every setting of its day. Those that came later must not take their tuned values.
_SIGNS_OF_A_WHOLE_CONFIG = {"format", "transfer", "critic_sees_all"}


@dataclass(frozen=True)
class Layer:
    """Settings and rule options from one source, which errors name."""

    values: dict[str, Any]
    source: str
    algo: str | None = None
    is_whole: bool = False

    @classmethod
    def read(cls, path: str | Path, game: Game) -> "Layer":
        return cls.of(read_toml(path), str(path), game)

    @classmethod
    def given(cls, config: ConfigLike, name: str, game: Game) -> "Layer":
        """A file, or a dict with what a file would hold, which errors call by that `name`."""
        if isinstance(config, str | os.PathLike):
            return cls.read(Path(config), game)
        if not isinstance(config, Mapping):
            raise CardzooError(f"{name} must be a TOML file or a dict of settings, not {config!r:.60}")
        values = {
            key: os.fspath(each) if isinstance(each, os.PathLike) else each for key, each in config.items()
        }
        return cls.of({str(key): each for key, each in values.items() if each is not None}, name, game)

    @classmethod
    def of(cls, typed: dict[str, Any], path: str, game: Game) -> "Layer":
        try:
            check_version(typed, CONFIG_FORMAT)
            values = _by_plain_key(typed)
            is_whole = values.keys() >= _SIGNS_OF_A_WHOLE_CONFIG
            if is_whole and isinstance(opponent := values.get("opponent"), str):
                values["opponent"] = _still_known(opponent)
            values.pop("format", None)
            if plain(str(named := values.pop("game", game.name))) not in (game.name, plain(game.env_id)):
                raise CardzooError(f"it is for the game {named!r}, not for {game.name!r}")
            algo = match_name("algo", values.pop("algo"), ALGORITHMS) if "algo" in values else None
            rules = values.pop("rules", {})
            if not isinstance(rules, dict) or any(plain(str(key)) in values for key in rules):
                raise CardzooError("rules must be a table, [rules], that repeats no key from above it")
            return cls(values | _by_plain_key(rules), f"{path}: ", algo, is_whole)
        except CardzooError as error:
            raise CardzooError(f"{path}: {error}") from None


def _still_known(opponent: str) -> str:
    """A stored run's opponent. The first search is gone, and its successor takes its place."""
    if not opponent.removeprefix("sample:").removeprefix("expert+").startswith("search-v0"):
        return opponent
    successor = with_version(opponent.replace("search-v0", "search-v1"))
    warnings.warn(f"there is no {opponent} any more, so the run's opponent is now {successor}", stacklevel=1)
    return successor


def _by_plain_key(typed: dict[str, Any]) -> dict[str, Any]:
    values = {plain(str(key)): value for key, value in typed.items()}
    if len(values) < len(typed):
        raise CardzooError("a key is given twice, in two spellings")
    return values


def tuned(game: Game, algo: str, observation: str) -> Layer:
    """A game without a file for raw has one tuning for both observations."""
    if algo == "best-response":
        layer = tuned(game, "selfplay", observation)
        taken = field_types(BestResponseSettings)
        return Layer({key: value for key, value in layer.values.items() if key in taken}, layer.source)
    names, own = (f"{algo}-{observation}", algo), getattr(game.rules, "SETTINGS", {})
    if name := next((each for each in names if each in own), None):  # a user's game brings its own
        return Layer.given(own[name], f"{game.name}'s SETTINGS[{name!r}]", game)
    files = [Path(configs.__file__).parent / game.name / f"{each}.toml" for each in names]
    return next((Layer.read(file, game) for file in files if file.exists()), Layer({}, ""))


def combine(game: Game, algo: str, layers: list[Layer]) -> tuple[Spec, Settings]:
    """Later layers are the stronger."""
    kind, options = ALGORITHMS[algo], game.rules.Options
    settings: dict[str, Any] = {"minutes": DEFAULT_MINUTES}
    settings |= {} if has_heuristics(game) else {"opponent": "random"}
    settings |= {"teacher": ImitationSettings.teacher} if kind is ImitationSettings else {}
    rules: dict[str, Any] = {}
    for layer in layers:
        try:
            names = [*field_types(kind), *field_types(options)]
            _refuse_other_algorithms(algo, [key for key in map(plain, layer.values) if key not in names])
            values = {match_name(f"{algo} setting", key, names): value for key, value in layer.values.items()}
            own = {name: values.pop(name) for name in field_types(kind) if name in values}
            if own.keys() & {"minutes", "steps"}:
                settings |= {"minutes": None, "steps": None}
            settings |= checked_fields(kind, own, "setting")
            rules |= checked_fields(options, values, "option")
        except CardzooError as error:
            raise CardzooError(f"{layer.source}{error}") from None
    settings |= {role: _with_versions(settings[role]) for role in ("opponent", "teacher") if role in settings}
    if settings.get("init") and (versioned := with_version(settings["init"])) in EXPERTS:
        settings["init"] = versioned
    if "device" in settings:
        settings["device"] = settings["device"].strip().lower()
    spec = Spec.of(game, rules, settings.get("reward", "score")).observed(
        settings.get("observation", "features")
    )
    unused = unused_settings(spec, settings.get("model"), settings.get("grid", 0))
    return spec, kind(**{name: value for name, value in settings.items() if name not in unused})


def _refuse_other_algorithms(algo: str, keys: Iterable[str]) -> None:
    for key in keys:
        if takers := [name for name, kind in ALGORITHMS.items() if key in field_types(kind)]:
            listed = " or ".join(", ".join(takers).rsplit(", ", 1))
            raise CardzooError(f"unknown {algo} setting {key!r}: it needs --algo {listed}")


def _with_versions(agents: str | dict[str, float]) -> str | dict[str, float]:
    if isinstance(agents, str):
        return with_version(agents)
    if len(pool := {with_version(name): weight for name, weight in agents.items()}) < len(agents):
        raise CardzooError(f"the pool names an agent twice: {', '.join(agents):.200}")
    return pool


def unused_settings(spec: Spec, model: str | None, grid: int) -> tuple[str, ...]:
    """Those that shape a network which the run does not have."""
    if model is not None:
        return "trunk", "scorer", "critic", "critic_sees_all", "grid"
    if spec.observation == "features":
        return ("grid",) if has_action_features(spec) else ("grid", "scorer")
    return () if grid else ("scorer",)


def has_action_features(spec: Spec) -> bool:
    return spec.observation == "features" and spec.game.action_feature_layout.size > 0
