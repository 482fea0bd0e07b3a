"""What a run can be told, and how defaults, the tuned config, a user's config and flags combine."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from cardzoo import configs
from cardzoo.agents.expert import NAME as EXPERT
from cardzoo.agents.expert import network_for
from cardzoo.agents.names import with_version
from cardzoo.agents.weights import Weights
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.support.errors import CardzooError, match_name, plain
from cardzoo.support.limits import MAX_STEPS, MAX_THREADS
from cardzoo.support.settings import check_version, checked_fields, field_types, read_toml

CONFIG_FORMAT = 1
MAX_ROLLOUT = 2**22

Widths = Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(min_length=1, max_length=8)]
Minutes = Annotated[float, Meta(gt=0, le=1_000_000)]
Steps = Annotated[int, Meta(ge=1, le=MAX_STEPS)]


def _setting(description: str, **bounds: Any) -> Meta:
    return Meta(description=description, **bounds)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every algorithm takes."""

    seed: Annotated[int, _setting("decides the deals, the first weights and all draws", ge=0)] = 0
    minutes: Annotated[Minutes | None, _setting("the whole run's budget of time")] = None
    steps: Annotated[Steps | None, _setting("the whole run's budget of the learner's decisions")] = None
    opponent: Annotated[str, _setting("the agent that it is measured against, and meets")] = "heuristic-v0"
    init: Annotated[str | None, _setting("a run folder, a weights file or `expert` to start from")] = None
    transfer: Annotated[bool, _setting("lets `init` come from another table of the game")] = False
    device: Annotated[str, _setting("any torch device")] = "cpu"
    threads: Annotated[int, _setting("the threads of the games, torch and NumPy", ge=1, le=MAX_THREADS)] = 1
    evaluations: Annotated[int, _setting("how often the strength is measured", ge=1, le=1000)] = 20
    selection_deals: Annotated[int, _setting("the deals of each measurement", ge=2, le=10**6)] = 400

    reward: Annotated[Literal["score", "dense", "win"], _setting("the reward to learn from")] = "score"
    num_envs: Annotated[int, _setting("games played at once", ge=1, le=65_536)] = 512
    rollout_steps: Annotated[int, _setting("steps of each game between updates", ge=2, le=65_536)] = 64
    epochs: Annotated[int, _setting("passes over each rollout", ge=1, le=100)] = 1
    minibatches: Annotated[int, _setting("gradient steps in each pass", ge=1, le=4096)] = 16
    learning_rate: Annotated[float, _setting("Adam's step size; it falls to 0", gt=0, le=1e30)] = 2e-3
    entropy: Annotated[float, _setting("the entropy bonus at the start", ge=0, le=10)] = 0.05
    final_entropy: Annotated[float, _setting("the entropy bonus at the end", ge=0, le=10)] = 0.01
    gamma: Annotated[float, _setting("the discount for each own decision", ge=0, le=1)] = 1.0
    gae_lambda: Annotated[float, _setting("how far advantages look ahead", ge=0, le=1)] = 0.8
    clip_range: Annotated[float, _setting("PPO's limit on the probability ratio", gt=0, le=10)] = 0.2
    value_weight: Annotated[float, _setting("the weight of the critic's loss", ge=0, le=100)] = 0.5
    max_grad_norm: Annotated[float, _setting("gradients are clipped to this norm", gt=0, le=1e6)] = 0.5
    trunk: Annotated[Widths, _setting("the widths of the layers that read the observation")] = (128, 128)

    def __post_init__(self) -> None:
        rollout = self.num_envs * self.rollout_steps
        if not 2 * self.minibatches <= rollout <= MAX_ROLLOUT:
            raise CardzooError(
                f"num_envs x rollout_steps must be from twice the minibatches ({2 * self.minibatches}) "
                f"to {MAX_ROLLOUT:,}, not {rollout:,}"
            )

    def learning_rate_at(self, progress: float) -> float:
        return self.learning_rate * (1 - progress)

    def entropy_at(self, progress: float) -> float:
        return self.entropy + (self.final_entropy - self.entropy) * progress


@dataclass(frozen=True, kw_only=True)
class BestResponseSettings(Settings):
    scorer: Annotated[Widths, _setting("the widths of the layers that score each action")] = (64,)
    critic: Annotated[Widths, _setting("the widths of the layers that estimate the return")] = (64,)
    critic_sees_all: Annotated[bool, _setting("gives the critic the hidden cards too")] = False


@dataclass(frozen=True, kw_only=True)
class SelfPlaySettings(BestResponseSettings):
    opponent_share: Annotated[float, _setting("the share of games against `opponent`", ge=0, le=1)] = 0.0
    past_share: Annotated[float, _setting("the share of games against past selves", ge=0, le=1)] = 0.0
    past_selves: Annotated[int, _setting("how many past selves are kept", ge=1, le=100)] = 8
    past_every: Annotated[int, _setting("the updates between two of them", ge=1, le=10**6)] = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.opponent_share + self.past_share > 1:
            raise CardzooError("opponent_share and past_share must add up to at most 1")


ALGORITHMS: dict[str, type[Settings]] = {
    "maskable-ppo": Settings,
    "selfplay": SelfPlaySettings,
    "best-response": BestResponseSettings,
}
DEFAULT_MINUTES = 5.0
# A resumed run may get another budget or another machine. Anything else would make it another run.
_FREE_ON_RESUME = ("minutes", "steps", "device", "threads")


@dataclass(frozen=True)
class Plan:
    """All that decides a run."""

    algo: str
    spec: Spec
    settings: Settings

    def as_config(self) -> dict[str, Any]:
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

    def check_continues(self, config: dict[str, Any], source: str) -> None:
        """Refuses to resume, under this plan, a run that had that config."""
        stored = _Layer.of(config, source, self.spec.game)
        if stored.algo != self.algo:
            changes = [f"algo was {stored.algo!r}, and is now {self.algo!r}"]
        else:
            plans = _combine(self.spec.game, self.algo, [stored]), self
            old, new = (dataclasses.asdict(plan.settings) | plan.spec.options_dict() for plan in plans)
            changes = [
                f"{name} was {old.get(name)!r}, and is now {new.get(name)!r}"
                for name in old | new
                if name not in _FREE_ON_RESUME and old.get(name) != new.get(name)
            ]
        if changes:
            raise CardzooError(f"cannot resume with changed settings: {'; '.join(changes)}")


def make_plan(
    game: Game,
    algo: str | None,
    config: str | Path | None,
    given: Mapping[str, Any],
    resumed: Path | None = None,
) -> Plan:
    """From weakest to strongest: the tuned or the `resumed` config, `init`'s widths, `config`, `given`."""
    stored = None if resumed is None else _Layer.read(resumed, game)
    users = _Layer({}, "") if config is None else _Layer.read(config, game)
    algo = match_name("algo", algo or users.algo or (stored and stored.algo) or "maskable-ppo", ALGORITHMS)
    base = stored if stored is not None and stored.algo == algo else _tuned(game, algo)
    flags = _Layer(dict(given), "")
    plan = _combine(game, algo, [base, users, flags])
    if resumed is not None:
        plan.check_continues(read_toml(resumed), str(resumed))
    elif (weights := plan.first_weights()) is not None:
        plan = _combine(game, algo, [base, _shape_of(weights, plan), users, flags])
    return plan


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


def _shape_of(weights: Weights, plan: Plan) -> _Layer:
    """The settings that give a network these layers. It must be of the plan's kind."""
    scores_features = bool(weights.layers("scorer"))
    if scores_features != isinstance(plan.settings, BestResponseSettings):
        fitting = "selfplay or best-response" if scores_features else "maskable-ppo"
        raise CardzooError(
            f"{plan.algo} cannot start from {plan.settings.init}'s network: use --algo {fitting}"
        )
    shape: dict[str, Any] = {"trunk": weights.widths("trunk")}
    if scores_features and (critic := weights.layers("critic")):
        public = shape["trunk"][-1] + plan.spec.game.action_feature_layout.size
        shape |= {part: weights.widths(part)[:-1] for part in ("scorer", "critic")}
        shape["critic_sees_all"] = critic[0][0].shape[1] > public
    return _Layer(shape, f"{plan.settings.init}: ")


def _combine(game: Game, algo: str, layers: list[_Layer]) -> Plan:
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
    return Plan(algo, Spec.of(game, rules, resolved.reward), resolved)
