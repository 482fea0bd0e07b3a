"""Masked PPO over a batch in which one network holds every seat, or all but a frozen opponent's."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch

from cardzoo.agents.base import Agent, games_of
from cardzoo.agents.network import NetworkAgent, draw
from cardzoo.agents.weights import Header, Weights
from cardzoo.envs.batch import Batch
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.training import learner
from cardzoo.training.model import Inputs, Model
from cardzoo.training.settings import SelfPlaySettings


class Step(NamedTuple):
    """One step of the batch: the network's decisions in it, and what every game then paid."""

    games: Array
    seats: Array
    inputs: Inputs
    choices: Array  # places among the legal actions
    log_probabilities: Array
    values: Array
    rewards: Array
    done: Array


class Lessons(NamedTuple):
    """For some decisions: what was chosen, how likely that was, and how it turned out."""

    choices: torch.Tensor
    log_probabilities: torch.Tensor
    advantages: torch.Tensor
    returns: torch.Tensor


class SelfPlay:
    def __init__(self, spec: Spec, settings: SelfPlaySettings, opponent: Agent) -> None:
        self.spec, self.settings, self.opponent = spec, settings, opponent
        key = key_from(settings.seed, Purpose.TRAINING)
        self.batch = Batch(spec, settings.num_envs, key, settings.threads)
        self.games = games_of(self.batch)
        self.rng = np.random.default_rng(key)
        self.secret_columns = _secret_columns(spec) if settings.critic_sees_all else np.empty(0, np.int64)

        torch.manual_seed(key)
        sizes = spec.game.observation_layout.size, spec.game.action_feature_layout.size
        self.model = Model(*sizes, len(self.secret_columns), settings).to(settings.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), eps=1e-5, fused=True)
        self.past_selves: deque[Weights] = deque(maxlen=settings.past_selves)
        self.updates = 0

        # The first games are against the opponent, the next against a past self, the rest pure self-play.
        slots, seats = np.ogrid[: settings.num_envs, : spec.players]
        self.against_opponent = round(settings.opponent_share * settings.num_envs)
        against_others = round((settings.opponent_share + settings.past_share) * settings.num_envs)
        sides = 2 if spec.teams else spec.players
        self.is_learner = (slots >= against_others) | (seats % sides == slots % sides)

    def learn(self, progress: float) -> learner.Update:
        if self.settings.past_share and self.updates % self.settings.past_every == 0:
            self.past_selves.append(self.weights())
        self.updates += 1
        rollout, decisions = self.play_rollout()
        return learner.Update(decisions, *self.improve(rollout, progress))

    def play_rollout(self) -> tuple[list[Step], int]:
        batch, games = self.batch, self.games
        past_self = None
        if self.past_selves:
            past_self = NetworkAgent("past", self.past_selves[self.rng.integers(len(self.past_selves))], True)
        rollout, decisions = [], 0
        for _ in range(self.settings.rollout_steps):
            seats, counts, legal = batch.seats, games.tables["num_legal"], games.tables["legal"]
            ours = self.is_learner[games.rows, seats]
            decisions += int(ours.sum())
            actions = legal[:, 0].astype(np.int64)  # a forced move needs nobody's thought

            theirs = np.flatnonzero(~ours & (counts > 1))
            groups = np.split(theirs, [np.searchsorted(theirs, self.against_opponent)])
            for agent, rows in zip((self.opponent, past_self), groups, strict=True):
                if agent is not None and len(rows):
                    actions[rows] = agent.choose(games, rows, games.bots_noise(rows))

            rows = np.flatnonzero(ours & (counts > 1))
            inputs = self.inputs(rows)
            choices, log_probabilities, values = self.decide(inputs)
            actions[rows] = legal[rows, choices]
            rollout.append(
                Step(rows, seats[rows], inputs, choices, log_probabilities, values, *batch.step(actions))
            )
        return rollout, decisions

    def inputs(self, rows: Array) -> Inputs:
        games = self.games
        secrets = games.hidden(rows, self.secret_columns)
        counts = games.tables["num_legal"][rows]
        observations = self.tensor(self.batch.observations).index_select(0, self.tensor(rows))
        others = map(self.tensor, (secrets, games.action_features(rows), counts))
        return Inputs._make([observations, *others, int(counts.max(initial=1))])

    def decide(self, inputs: Inputs) -> tuple[Array, Array, Array]:
        count = len(inputs.counts)
        if count == 0:
            return np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.float32)
        with torch.inference_mode():
            log_policy, values = (output.cpu().numpy() for output in self.model(inputs))
        choices = draw(log_policy, self.rng.random(count))
        return choices, log_policy[np.arange(count), choices], values

    def advantages(self, rollout: list[Step]) -> tuple[Array, Array]:
        """Generalised advantages along each seat's own decisions, and which of them are known.

        A decision earns all that its seat is paid until that seat's next decision, whoever moves in between.
        A seat's last decision before the rollout stops has no known result: it only lends its value.
        """
        gamma, decay = self.settings.gamma, self.settings.gamma * self.settings.gae_lambda
        shape = (self.settings.num_envs, self.spec.players)
        paid, next_value, next_advantage = (np.zeros(shape, np.float32) for _ in range(3))
        has_result = np.zeros(shape, np.bool_)
        advantages, known = [], []
        for step in reversed(rollout):
            paid[step.done] = next_value[step.done] = next_advantage[step.done] = 0
            has_result[step.done] = True
            paid += step.rewards
            at = step.games, step.seats
            surprise = paid[at] + gamma * next_value[at] - step.values
            known.append(has_result[at])
            advantages.append((surprise + decay * next_advantage[at]) * known[-1])
            paid[at], next_value[at], next_advantage[at], has_result[at] = (
                0,
                step.values,
                advantages[-1],
                True,
            )
        return np.concatenate(advantages[::-1]), np.concatenate(known[::-1])

    def improve(self, rollout: list[Step], progress: float) -> tuple[float, float, float]:
        """PPO's clipped updates. Returns the mean policy loss, value loss and entropy."""
        settings = self.settings
        advantages, known = self.advantages(rollout)
        usable = np.flatnonzero(known)
        if len(usable) < settings.minibatches:
            return 0.0, 0.0, 0.0
        inputs = Inputs.joined([step.inputs for step in rollout])
        counts = inputs.counts.cpu().numpy()
        starts = inputs.counts.cumsum(0) - inputs.counts
        taught = Lessons(
            self.tensor(np.concatenate([step.choices for step in rollout])),
            self.tensor(np.concatenate([step.log_probabilities for step in rollout])),
            self.tensor((advantages - advantages[usable].mean()) / (advantages[usable].std() + 1e-8)),
            self.tensor(np.concatenate([step.values for step in rollout]) + advantages),
        )
        self.optimizer.param_groups[0]["lr"] = settings.learning_rate_at(progress)

        measures = []
        for _ in range(settings.epochs):
            order = self.rng.permutation(usable)
            sizes = (int(part.sum()) for part in np.array_split(counts[order], settings.minibatches))
            for chosen, size in zip(
                self.tensor(order).tensor_split(settings.minibatches), sizes, strict=True
            ):
                lessons = Lessons(*(tensor[chosen] for tensor in taught))
                measures.append(self.descend(inputs.pick(chosen, starts[chosen], size), lessons, progress))
        policy, value, spread = torch.stack(measures).mean(dim=0).tolist()
        return policy, value, spread

    def descend(self, inputs: Inputs, lessons: Lessons, progress: float) -> torch.Tensor:
        """One gradient step. Returns its policy loss, value loss and entropy."""
        settings = self.settings
        log_policy, values = self.model(inputs)
        ratio = (log_policy.gather(1, lessons.choices[:, None])[:, 0] - lessons.log_probabilities).exp()
        clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        policy_loss = -torch.minimum(ratio * lessons.advantages, clipped * lessons.advantages).mean()
        value_loss = (values - lessons.returns).square().mean()
        entropy = -(log_policy.softmax(dim=1) * log_policy).sum(dim=1).mean()
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_at(progress) * entropy

        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), settings.max_grad_norm, foreach=True)
        self.optimizer.step()
        return torch.stack([policy_loss, value_loss, entropy]).detach()

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.settings.device)

    def weights(self) -> Weights:
        header = Header(self.spec.game.env_id, self.spec.options_dict(), "relu")
        return Weights(header, learner.to_arrays(self.model.state_dict()))

    def set_weights(self, weights: Weights) -> None:
        learner.load_arrays(self.model.state_dict(), weights.tensors)

    def state(self) -> tuple[dict[str, Array], dict[str, Any]]:
        arrays = learner.optimizer_arrays(self.optimizer)
        for age, past in enumerate(self.past_selves):
            arrays |= learner.prefixed(f"past/{age}", past.tensors)
        return arrays, {
            "updates": self.updates,
            "rng": self.rng.bit_generator.state,
            "games": self.games.saved(),
        }

    def restore(self, arrays: dict[str, Array], data: dict[str, Any]) -> None:
        learner.restore_optimizer(self.optimizer, arrays)
        while tensors := learner.under(f"past/{len(self.past_selves)}", arrays):
            self.past_selves.append(Weights(self.weights().header, tensors))
        self.updates, self.rng.bit_generator.state = data["updates"], data["rng"]
        self.batch._restore(data["games"])


def _secret_columns(spec: Spec) -> Array:
    """The columns of the game's `Hidden` record, without the long lists that are named `*_cards`."""
    kept = [field for field in spec.game.hidden_layout.fields if not field.name.endswith("_cards")]
    return np.array([column for field in kept for column in range(field.start, field.stop)], np.int64)
