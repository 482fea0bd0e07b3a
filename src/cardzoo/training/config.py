"""How the defaults, the tuned config, a user's config and the flags combine."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cardzoo import configs
from cardzoo.agents.expert import NAME as EXPERT
from cardzoo.agents.expert import network_for
from cardzoo.agents.names import with_version
from cardzoo.agents.weights import Weights
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.support.errors import CardzooError, match_name, plain
from cardzoo.support.settings import check_version, checked_fields, field_types, read_toml
from cardzoo.training.settings import ALGORITHMS, BestResponseSettings, Settings

CONFIG_FORMAT = 1
DEFAULT_MINUTES = 5.0
# A resumed run may get another budget or another machine. Anything else would make it another run.
_FREE_ON_RESUME = ("minutes", "steps", "device", "threads")


@dataclass(frozen=True)
class RunConfig:
    """All that decides a run."""

    algo: str
    spec: Spec
    settings: Settings

    def to_dict(self) -> dict[str, Any]:
        """The contents of a config file that repeats the run."""
        settings = {
            key: value for key, value in dataclasses.asdict(self.settings).items() if value is not None
        }
        about = {"format": CONFIG_FORMAT, "game": self.spec.game.name, "algo": self.algo}
        return about | settings | {"rules": self.spec.options_dict()}

    def first_weights(self) -> Weights | None:
        """What `init` names."""
        init = self.settings.init
        if init is None:
            return None
        if init == EXPERT:
            return network_for(self.spec).weights
        weights = Weights.read(os.path.expanduser(init))  # noqa: PTH111
        weights.check_game(init, self.spec)
        if not self.settings.transfer:
            try:
                weights.check_table(init, self.spec)
            except CardzooError as error:
                raise CardzooError(f"{error}. To start from it all the same, add --transfer") from None
        return weights

    def check_continues(self, earlier: dict[str, Any], source: str) -> None:
        """Refuses to resume, under this config, a run that had the earlier one."""
        stored = _Layer.of(earlier, source, self.spec.game)
        if stored.algo != self.algo:
            changes = [f"algo was {stored.algo!r}, and is now {self.algo!r}"]
        else:
            both = _combine(self.spec.game, self.algo, [stored]), self
            old, new = (dataclasses.asdict(each.settings) | each.spec.options_dict() for each in both)
            changes = [
                f"{name} was {old.get(name)!r}, and is now {new.get(name)!r}"
                for name in old | new
                if name not in _FREE_ON_RESUME and old.get(name) != new.get(name)
            ]
        if changes:
            raise CardzooError(f"cannot resume with changed settings: {'; '.join(changes)}")


def resolve_config(
    game: Game,
    algo: str | None,
    file: str | Path | None,
    given: Mapping[str, Any],
    resumed: Path | None = None,
) -> RunConfig:
    """From weakest to strongest: the tuned or the `resumed` config, `init`'s widths, `file`, `given`."""
    stored = None if resumed is None else _Layer.read(resumed, game)
    users = _Layer({}, "") if file is None else _Layer.read(file, game)
    algo = match_name("algo", algo or users.algo or (stored and stored.algo) or "maskable-ppo", ALGORITHMS)
    base = stored if stored is not None and stored.algo == algo else _tuned(game, algo)
    flags = _Layer(dict(given), "")
    config = _combine(game, algo, [base, users, flags])
    if resumed is not None:
        config.check_continues(read_toml(resumed), str(resumed))
    elif (weights := config.first_weights()) is not None:
        config = _combine(game, algo, [base, _shape_of(weights, config), users, flags])
    return config


@dataclass(frozen=True)
class _Layer:
    """Settings and rule options from one source, which errors name."""

    values: dict[str, Any]
    source: str
    algo: str | None = None

    @classmethod
    def read(cls, path: str | Path, game: Game) -> "_Layer":
        return cls.of(read_toml(path), str(path), game)

    @classmethod
    def of(cls, typed: dict[str, Any], path: str, game: Game) -> "_Layer":
        try:
            check_version(typed, CONFIG_FORMAT)
            values = _by_plain_key(typed)
            values.pop("format", None)
            if plain(str(named := values.pop("game", game.name))) not in (game.name, plain(game.env_id)):
                raise CardzooError(f"it is for the game {named!r}, not for {game.name!r}")
            algo = match_name("algo", values.pop("algo"), ALGORITHMS) if "algo" in values else None
            rules = values.pop("rules", {})
            if not isinstance(rules, dict) or any(plain(key) in values for key in rules):
                raise CardzooError("rules must be a table, [rules], that repeats no key from above it")
            return cls(values | _by_plain_key(rules), f"{path}: ", algo)
        except CardzooError as error:
            raise CardzooError(f"{path}: {error}") from None


def _by_plain_key(typed: dict[str, Any]) -> dict[str, Any]:
    values = {plain(key): value for key, value in typed.items()}
    if len(values) < len(typed):
        raise CardzooError("a key is given twice, in two spellings")
    return values


def _tuned(game: Game, algo: str) -> _Layer:
    if algo == "best-response":
        layer = _tuned(game, "selfplay")
        own = field_types(BestResponseSettings)
        return _Layer({key: value for key, value in layer.values.items() if key in own}, layer.source)
    path = Path(configs.__file__).parent / game.name / f"{algo}.toml"
    return _Layer.read(path, game) if path.exists() else _Layer({}, "")


def _shape_of(weights: Weights, config: RunConfig) -> _Layer:
    """The settings that give a network these layers. It must be of the config's kind."""
    scores_features = bool(weights.layers("scorer"))
    if scores_features != isinstance(config.settings, BestResponseSettings):
        fitting = "selfplay or best-response" if scores_features else "maskable-ppo"
        raise CardzooError(
            f"{config.algo} cannot start from {config.settings.init}'s network: use --algo {fitting}"
        )
    shape: dict[str, Any] = {"trunk": weights.widths("trunk")}
    if scores_features and (critic := weights.layers("critic")):
        public = shape["trunk"][-1] + config.spec.game.action_feature_layout.size
        shape |= {part: weights.widths(part)[:-1] for part in ("scorer", "critic")}
        shape["critic_sees_all"] = critic[0][0].shape[1] > public
    return _Layer(shape, f"{config.settings.init}: ")


def _combine(game: Game, algo: str, layers: list[_Layer]) -> RunConfig:
    kind, options = ALGORITHMS[algo], game.rules.Options
    settings: dict[str, Any] = {"minutes": DEFAULT_MINUTES}
    rules: dict[str, Any] = {}
    for layer in layers:
        try:
            names = [*field_types(kind), *field_types(options)]
            values = {match_name(f"{algo} setting", key, names): value for key, value in layer.values.items()}
            own = {name: values.pop(name) for name in field_types(kind) if name in values}
            if own.keys() & {"minutes", "steps"}:
                settings |= {"minutes": None, "steps": None}
            settings |= checked_fields(kind, own, "setting")
            rules |= checked_fields(options, values, "option")
        except CardzooError as error:
            raise CardzooError(f"{layer.source}{error}") from None
    if "opponent" in settings:
        settings["opponent"] = with_version(settings["opponent"])
    if settings.get("init") and with_version(settings["init"]) == EXPERT:
        settings["init"] = EXPERT
    if "device" in settings:
        settings["device"] = settings["device"].strip().lower()
    resolved = kind(**settings)
    return RunConfig(algo, Spec.of(game, rules, resolved.reward), resolved)
