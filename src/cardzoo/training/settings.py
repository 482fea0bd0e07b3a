"""What a run can be told. `config` combines the sources that tell it."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_HISTORY, MAX_STEPS, MAX_THREADS

MAX_ROLLOUT = 2**22
MAX_POOL = 1000
SMALLEST_MINIBATCH = 2  # one sample has no spread to normalise by

Widths = Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(min_length=1, max_length=8)]
Minutes = Annotated[float, Meta(gt=0, le=1_000_000)]
Steps = Annotated[int, Meta(ge=1, le=MAX_STEPS)]
PoolWeight = Annotated[float, Meta(gt=0, le=1e15)]
Opponent = str | Annotated[dict[str, PoolWeight], Meta(min_length=1, max_length=MAX_POOL)]


def _setting(description: str, **bounds: Any) -> Meta:
    return Meta(description=description, **bounds)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every algorithm takes."""

    seed: Annotated[int, _setting("decides all chance", ge=0)] = 0
    minutes: Annotated[Minutes | None, _setting("the whole run's budget")] = None
    steps: Annotated[Steps | None, _setting("the same in the learner's decisions")] = None
    opponent: Annotated[Opponent, _setting("the agent or pool that it is measured against")] = "heuristic-v0"
    init: Annotated[str | None, _setting("a run, a weights file or `expert` to start from")] = None
    transfer: Annotated[bool, _setting("lets `init` come from another table")] = False
    device: Annotated[str, _setting("any torch device")] = "cpu"
    threads: Annotated[int, _setting("the threads to train with", ge=1, le=MAX_THREADS)] = 1
    evaluations: Annotated[int, _setting("how often the strength is measured", ge=1, le=1000)] = 20
    selection_deals: Annotated[int, _setting("the deals of each measurement", ge=2, le=10**6)] = 400
    select: Annotated[Literal["best", "last"], _setting("the weights that the run stands for")] = "best"

    observation: Annotated[Literal["features", "raw"], _setting("what the network sees")] = "features"
    reward: Annotated[Literal["score", "dense", "win"], _setting("the reward to learn from")] = "score"
    num_envs: Annotated[int, _setting("games played at once", ge=1, le=65_536)] = 512
    rollout_steps: Annotated[int, _setting("steps of each game between updates", ge=2, le=65_536)] = 64
    epochs: Annotated[int, _setting("passes over each rollout", ge=1, le=100)] = 1
    minibatches: Annotated[int, _setting("gradient steps in each pass", ge=1, le=4096)] = 16
    learning_rate: Annotated[float, _setting("the step size; it falls to 0", gt=0, le=1e30)] = 2e-3
    gamma: Annotated[float, _setting("the discount for each own decision", ge=0, le=1)] = 1.0
    gae_lambda: Annotated[float, _setting("how far advantages look ahead", ge=0, le=1)] = 0.8
    value_weight: Annotated[float, _setting("the weight of the critic's loss", ge=0, le=100)] = 0.5
    max_grad_norm: Annotated[float, _setting("gradients are clipped to this norm", gt=0, le=1e6)] = 0.5
    trunk: Annotated[Widths, _setting("layer widths for the observation")] = (128, 128)

    def __post_init__(self) -> None:
        rollout, least = self.num_envs * self.rollout_steps, SMALLEST_MINIBATCH * self.minibatches
        if not least <= rollout <= MAX_ROLLOUT:
            raise CardzooError(
                f"num_envs x rollout_steps must be from twice the minibatches ({least}) "
                f"to {MAX_ROLLOUT:,}, not {rollout:,}"
            )

    def learning_rate_at(self, progress: float) -> float:
        return self.learning_rate * (1 - progress)


@dataclass(frozen=True, kw_only=True)
class PpoSettings(Settings):
    entropy: Annotated[float, _setting("the entropy bonus at the start", ge=0, le=10)] = 0.05
    final_entropy: Annotated[float, _setting("the entropy bonus at the end", ge=0, le=10)] = 0.01
    clip_range: Annotated[float, _setting("PPO's limit on the probability ratio", gt=0, le=10)] = 0.2

    def entropy_at(self, progress: float) -> float:
        return self.entropy + (self.final_entropy - self.entropy) * progress


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    """What the algorithms take that train our networks, or a user's."""

    grid: Annotated[int, _setting("the shared layers' width on `raw`", ge=0, le=512)] = 0
    scorer: Annotated[Widths, _setting("layer widths for each action")] = (64,)
    critic: Annotated[Widths, _setting("layer widths for the value")] = (64,)
    critic_sees_all: Annotated[bool, _setting("gives the critic the hidden cards too")] = False
    optimizer: Annotated[Literal["adam", "soap"], _setting("SOAP learns more from each decision")] = "adam"
    model: Annotated[str | None, _setting("a network of your own, as `FILE.py:CLASS`")] = None
    history: Annotated[int, _setting("the rows of history that `model` reads", ge=0, le=MAX_HISTORY)] = 0


@dataclass(frozen=True, kw_only=True)
class ImitationSettings(NetworkSettings):
    teacher: Annotated[str, _setting("the agent to imitate")] = "expert"


@dataclass(frozen=True, kw_only=True)
class BestResponseSettings(NetworkSettings, PpoSettings):
    pass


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
    "maskable-ppo": PpoSettings,
    "selfplay": SelfPlaySettings,
    "best-response": BestResponseSettings,
    "imitate": ImitationSettings,
}
