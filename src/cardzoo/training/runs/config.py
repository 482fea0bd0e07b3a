"""All that decides a run, from the tuned config, earlier weights, a user's config and the flags."""

import dataclasses
import os
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cardzoo.agents.networks.expert import EXPERTS, network_for
from cardzoo.agents.networks.weights import BEST, Header, Weights, weights_file
from cardzoo.agents.torch.source import ModelSource, kept_source
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.registry import address_of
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
from cardzoo.training.settings import ALGORITHMS, NetworkSettings, SelfPlaySettings, Settings

# A resumed run may get another budget or another machine. Anything else would make it another run.
_FREE_ON_RESUME = ("minutes", "steps", "device", "threads")
_HANDED_IN = " (a Python class)"
_STATE_DICT = "a state dict (a Python object)"  # stands for it as `init`
POOL_SHARE = 0.5  # of self-play's games, where the config gives its opponent none


@dataclass(frozen=True)
class RunConfig:
    algo: str
    spec: Spec
    settings: Settings
    model: ModelSource | None = field(default=None, compare=False)
    state_dict: dict[str, Array] | None = field(default=None, compare=False)

    @property
    def model_name(self) -> str | None:
        return self.settings.model if isinstance(self.settings, NetworkSettings) else None

    @property
    def unused_settings(self) -> tuple[str, ...]:
        return unused_settings(self.spec, self.model_name, getattr(self.settings, "grid", 0))

    @property
    def model_files(self) -> dict[str, bytes]:
        return {} if self.model is None else self.model.files

    @property
    def scores_features(self) -> bool:
        """Whether its built-in network rates actions by their features."""
        return isinstance(self.settings, NetworkSettings) and has_action_features(self.spec)

    def to_dict(self) -> dict[str, Any]:
        """The contents of a config file that repeats the run."""
        about = {"format": CONFIG_FORMAT, "game": self.spec.game.name, "algo": self.algo}
        return about | self._used_settings() | {"rules": self.spec.options_dict()}

    def recipe(self) -> str:
        """How to start the run again."""
        if any(" (a Python " in str(value) for value in self._used_settings().values()):
            return "call cardzoo.train with the same arguments"
        if isinstance(self.settings.opponent, dict):
            return "train again with the same settings"
        game = self.spec.game
        _, usual = combine(game, self.algo, [tuned(game, self.algo, self.spec.observation)])
        own = {name: value for name, value in self._used_settings().items() if value != getattr(usual, name)}
        flags = [
            f"--set={name}={value}" for name, value in (own | {"observation": self.spec.observation}).items()
        ]
        return as_command(
            ["cardzoo", "train", address_of(game), "--algo", self.algo, *flags, *self.spec.flags()]
        )

    def first_weights(self) -> Weights | None:
        """What `init` names."""
        init = self.settings.init
        if init is None:
            return None
        if init == _STATE_DICT:
            if self.state_dict is None:
                raise CardzooError(f"init is {init}: hand it in again from Python, as init=")
            return Weights(dataclasses.replace(Header.of(self.spec), model=init), self.state_dict)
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
        unused, settings = self.unused_settings, dataclasses.asdict(self.settings)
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
    state_dict = _take_state_dict(users, flags)
    model_class = (users.values | flags.values).get("model")
    for layer in (users, flags):
        if isinstance(model := layer.values.get("model"), type):
            layer.values["model"] = model.__name__ + _HANDED_IN
        elif not isinstance(model, str | None):
            raise CardzooError(
                f"model must be a class or FILE.py:CLASS, not a {type(model).__name__} object. "
                "To start from a module, hand it in as init="
            )
    told = {plain(key) for key in users.values | flags.values}
    default = "imitate" if "teacher" in told else "selfplay" if "model" in told else "maskable-ppo"
    algo = match_name("algo", algo or users.algo or (stored and stored.algo) or default, ALGORITHMS)

    def over_tuned(*layers: Layer) -> RunConfig:
        if stored is not None and stored.algo == algo:
            layers = stored, *layers
        elif not users.is_whole:
            spec, _ = combine(game, algo, [tuned(game, algo, "features"), *layers])
            layers = tuned(game, algo, spec.observation), *layers
        return RunConfig(algo, *combine(game, algo, list(layers)), state_dict=state_dict)

    config = over_tuned(users, flags)
    if resumed is not None:
        config.check_continues(read_toml(resumed), str(resumed))
    elif state_dict is None and (weights := config.first_weights()) is not None:
        config = over_tuned(_network_of(weights, config), users, flags)
        _check_starts_from(weights, config)
    if resumed is None and "opponent_share" not in told:
        config = _meeting_its_pool(config)
    _check_all_is_used(config, told)
    if config.model_name is None:
        return config
    kept_in = resumed.parent if resumed and "model" not in told and resumed.with_name(BEST).exists() else None
    return dataclasses.replace(config, model=_source(config, model_class, kept_in))


def _take_state_dict(users: Layer, flags: Layer) -> dict[str, Array] | None:
    """Replaces a module or a state dict as `init` by a name. A module's class is the default model."""
    layer = flags if "init" in flags.values else users
    if isinstance(init := layer.values.get("init"), str | None):
        if init and zipfile.is_zipfile(init):  # as torch.save writes it
            raise CardzooError(f"init: torch's files are not read. In Python, give init=torch.load({init!r})")
        return None
    with needs_extra("train"):
        import torch

        from cardzoo.training.algorithms.learner import to_arrays
    if isinstance(init, torch.nn.Module):
        if "model" not in users.values | flags.values:
            layer.values["model"] = type(init)
        init = init.state_dict()
    if not isinstance(init, Mapping):
        raise CardzooError(
            f"init must be a run, a file, `expert`, a module or a state dict, not {init!r:.60}"
        )
    for name, tensor in init.items():
        if not isinstance(tensor, torch.Tensor | np.ndarray) or torch.as_tensor(tensor).isnan().any():
            raise CardzooError(f"init: a state dict holds tensors without NaN, and its {name!r:.60} is none")
    layer.values["init"] = _STATE_DICT
    return to_arrays({str(name): torch.as_tensor(tensor) for name, tensor in init.items()})


def _meeting_its_pool(config: RunConfig) -> RunConfig:
    """One opponent may be there only to measure against, but a pool is there to be met."""
    settings = config.settings
    if (
        not isinstance(settings, SelfPlaySettings)
        or settings.opponent_share
        or isinstance(settings.opponent, str)
    ):
        return config
    share = POOL_SHARE * (1 - settings.past_share)
    return dataclasses.replace(config, settings=dataclasses.replace(settings, opponent_share=share))


def _check_all_is_used(config: RunConfig, told: set[str]) -> None:
    if config.to_dict().get("history") and config.model_name is None:
        raise CardzooError("the built-in networks read no history: add --model")
    if unused := sorted(told.intersection(config.unused_settings)):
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
    is_self_play = isinstance(config.settings, NetworkSettings)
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
