"""All that decides a run, from the tuned config, earlier weights, a user's config and the flags."""

import dataclasses
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cardzoo.agents.networks.expert import EXPERTS, network_for
from cardzoo.agents.networks.weights import BEST, Weights, weights_file
from cardzoo.agents.torch.source import ModelSource, kept_source
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.support.commands import as_command
from cardzoo.support.errors import CardzooError, match_name, plain
from cardzoo.support.extras import needs_extra
from cardzoo.support.settings import read_toml
from cardzoo.training.algorithms import warm_start
from cardzoo.training.runs.config_layers import (
    CONFIG_FORMAT,
    ConfigLike,
    Layer,
    combine,
    has_action_features,
    tuned,
    unused_settings,
)
from cardzoo.training.settings import ALGORITHMS, BestResponseSettings, Settings

# A resumed run may get another budget or another machine. Anything else would make it another run.
_FREE_ON_RESUME = ("minutes", "steps", "device", "threads")
_HANDED_IN = " (a Python class)"


@dataclass(frozen=True)
class RunConfig:
    algo: str
    spec: Spec
    settings: Settings
    model: ModelSource | None = field(default=None, compare=False)

    @property
    def model_name(self) -> str | None:
        return self.settings.model if isinstance(self.settings, BestResponseSettings) else None

    @property
    def model_files(self) -> dict[str, bytes]:
        return {} if self.model is None else self.model.files

    @property
    def scores_features(self) -> bool:
        """Whether its built-in network rates actions by their features."""
        return isinstance(self.settings, BestResponseSettings) and has_action_features(self.spec)

    def to_dict(self) -> dict[str, Any]:
        """The contents of a config file that repeats the run."""
        about = {"format": CONFIG_FORMAT, "game": self.spec.game.name, "algo": self.algo}
        return about | self._used_settings() | {"rules": self.spec.options_dict()}

    def recipe(self) -> str:
        """How to start the run again."""
        if any(" (a Python " in str(value) for value in self._used_settings().values()):
            return "call cardzoo.train with the same arguments"
        game = self.spec.game
        _, usual = combine(game, self.algo, [tuned(game, self.algo, self.spec.observation)])
        own = {name: value for name, value in self._used_settings().items() if value != getattr(usual, name)}
        flags = [
            f"--set={name}={value}" for name, value in (own | {"observation": self.spec.observation}).items()
        ]
        return as_command(["cardzoo", "train", game.name, "--algo", self.algo, *flags, *self.spec.flags()])

    def first_weights(self) -> Weights | None:
        """What `init` names."""
        init = self.settings.init
        if init is None:
            return None
        if init in EXPERTS:
            return network_for(self.spec, init).weights
        weights = Weights.read(_path_in(init))
        weights.check_game(init, self.spec)
        if not self.settings.transfer:
            try:
                weights.check_table(init, self.spec)
            except CardzooError as error:
                raise CardzooError(f"{error}. To start from it all the same, add --transfer") from None
        return weights

    def check_continues(self, earlier: dict[str, Any], source: str) -> None:
        """Refuses to resume, under this config, a run that had the earlier one."""
        stored = Layer.of(earlier, source, self.spec.game)
        if stored.algo != self.algo:
            changes = [f"algo was {stored.algo!r}, and is now {self.algo!r}"]
        else:
            both = combine(self.spec.game, self.algo, [stored]), (self.spec, self.settings)
            old, new = (dataclasses.asdict(settings) | spec.options_dict() for spec, settings in both)
            changes = [
                f"{name} was {old.get(name)!r}, and is now {new.get(name)!r}"
                for name in old | new
                if name not in _FREE_ON_RESUME and old.get(name) != new.get(name)
            ]
        if changes:
            raise CardzooError(f"cannot resume with changed settings: {'; '.join(changes)}")

    def _used_settings(self) -> dict[str, Any]:
        unused, settings = unused_settings(self.spec, self.model_name), dataclasses.asdict(self.settings)
        return {name: value for name, value in settings.items() if value is not None and name not in unused}


def resolve_config(
    game: Game,
    algo: str | None,
    file: ConfigLike | None,
    given: Mapping[str, Any],
    resumed: Path | None = None,
    name: str = "config",
) -> RunConfig:
    """From weakest to strongest: the tuned or the `resumed` config, `init`'s network, `file`, `given`.

    `file` may be a dict, which errors call by that `name`.
    """
    stored = None if resumed is None else Layer.read(resumed, game)
    users = Layer({}, "") if file is None else Layer.given(file, name, game)
    flags = Layer(dict(given), "")
    model_class = given.get("model", users.values.get("model"))
    for layer in (users, flags):
        if isinstance(model := layer.values.get("model"), type):
            layer.values["model"] = model.__name__ + _HANDED_IN
        elif not isinstance(model, str | None):
            raise CardzooError(f"model must be a class or FILE.py:CLASS, not a {type(model).__name__} object")
    told = {plain(key) for key in users.values | flags.values}
    default = "selfplay" if "model" in told else "maskable-ppo"
    algo = match_name("algo", algo or users.algo or (stored and stored.algo) or default, ALGORITHMS)

    def over_tuned(*layers: Layer) -> RunConfig:
        if stored is not None and stored.algo == algo:
            layers = stored, *layers
        elif not users.is_whole:
            spec, _ = combine(game, algo, [tuned(game, algo, "features"), *layers])
            layers = tuned(game, algo, spec.observation), *layers
        return RunConfig(algo, *combine(game, algo, list(layers)))

    config = over_tuned(users, flags)
    if resumed is not None:
        config.check_continues(read_toml(resumed), str(resumed))
    elif (weights := config.first_weights()) is not None:
        config = over_tuned(_network_of(weights, config), users, flags)
        _check_starts_from(weights, config)
    _check_all_is_used(config, told)
    if config.model_name is None:
        return config
    kept_in = resumed.parent if resumed and "model" not in told and resumed.with_name(BEST).exists() else None
    return dataclasses.replace(config, model=_source(config, model_class, kept_in))


def _check_all_is_used(config: RunConfig, told: set[str]) -> None:
    if config.to_dict().get("history") and config.model_name is None:
        raise CardzooError("the built-in networks read no history: add --model")
    if unused := sorted(told.intersection(unused_settings(config.spec, config.model_name))):
        why = "a model of your own" if config.model_name else "the network for this observation"
        raise CardzooError(f"{why} does not use these settings: {', '.join(unused)}. Leave them out")


def _source(config: RunConfig, model_class: object, kept_in: Path | None) -> ModelSource:
    name = str(config.model_name)
    if kept_in is not None and ":" in str((weights := Weights.read(kept_in)).header.model):
        return _kept(kept_in, weights, name)
    if name.endswith(_HANDED_IN) and not isinstance(model_class, type):
        raise CardzooError(f"the model is {name}: hand it in again from Python, as model=")
    source = ModelSource.of(model_class) if isinstance(model_class, type) else ModelSource.at(name)
    with needs_extra("train"):
        from cardzoo.agents.torch.trial import verified
    return verified(source, config.spec, config.to_dict()["history"])


def _kept(folder: Path, weights: Weights, name: str) -> ModelSource:
    """A run goes on with the source that it began with."""
    source = kept_source(folder, weights)
    with suppress(CardzooError):  # the original may be gone
        if ".py:" in name.lower() and ModelSource.at(name).sha256 != source.sha256:
            warnings.warn(f"{name} has changed, and the run goes on with its copy in {folder}", stacklevel=1)
    return source


def _path_in(init: str) -> str:
    prefix, _, rest = init.partition(":")
    return os.path.expanduser(rest.strip() if rest and plain(prefix) == "torch" else init)  # noqa: PTH111


def _network_of(weights: Weights, config: RunConfig) -> Layer:
    """The settings that give a run the network of these weights."""
    init, header = str(config.settings.init), weights.header
    is_self_play = isinstance(config.settings, BestResponseSettings)
    if not is_self_play and (header.model or weights.layers("scorer")):
        raise CardzooError(
            f"{config.algo} cannot start from {init}'s network: use --algo selfplay or best-response"
        )
    if header.model is None:
        settings = warm_start.settings_of(weights, config.spec, is_self_play)
    else:
        settings = {"history": header.history}
        if plain(init).startswith("torch:") and config.model_name is None:
            address = kept_source(_path_in(init), weights).address
            settings["model"] = str(weights_file(_path_in(init)).parent / address)
    return Layer(settings | {"observation": header.observation}, f"{init}: ")


def _check_starts_from(weights: Weights, config: RunConfig) -> None:
    init, header = config.settings.init, weights.header
    if header.observation != config.spec.observation:
        raise CardzooError(
            f"{init} reads the observation {header.observation!r}, not {config.spec.observation!r}"
        )
    if header.model is not None and config.model_name is None:
        raise CardzooError(
            f"{init} holds a network of its own, {header.model}, and loading that runs its code; "
            f"if you trust it, write --init torch:{init}, or else name the class with --model"
        )
    if header.model is None and config.model_name is not None:
        raise CardzooError(f"{config.model_name} cannot start from {init}, which holds a built-in network")
    if header.model is None and config.scores_features and not weights.layers("scorer"):
        raise CardzooError(f"{config.algo} cannot start from {init}'s network: use --algo maskable-ppo")
