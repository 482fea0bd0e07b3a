"""Masked PPO over a batch in which one network holds every seat, or all but a frozen opponent's."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch

from cardzoo.agents.base import Agent, draw, games_of
from cardzoo.agents.networks.weights import Weights
from cardzoo.agents.sampling import Sampled
from cardzoo.envs.adapters.batch import Batch
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms.decisions import Decisions
from cardzoo.training.algorithms.learner import (
    CHECKED_DECISIONS,
    Update,
    check_outputs,
    memory_arrays,
    prefixed,
    restore_memory,
    under,
)
from cardzoo.training.algorithms.networks import Network
from cardzoo.training.algorithms.optimizer import (
    make_optimizer,
    optimizer_arrays,
    restore_optimizer,
    set_learning_rate,
)
from cardzoo.training.algorithms.rollout import Experience, Rollout
from cardzoo.training.settings import SMALLEST_MINIBATCH, SelfPlaySettings


class Minibatch(NamedTuple):
    decisions: Decisions
    choices: torch.Tensor
    old_log_probabilities: torch.Tensor
    advantages: torch.Tensor
    returns: torch.Tensor


class SelfPlay:
    def __init__(self, spec: Spec, settings: SelfPlaySettings, opponent: Agent, network: Network) -> None:
        self.spec, self.settings, self.opponent = spec, settings, opponent
        key = key_from(settings.seed, Purpose.TRAINING)
        history = max(settings.history, opponent.history)
        self.batch = Batch(spec, settings.num_envs, key, settings.threads, history)
        self.games = games_of(self.batch)
        self.rng = np.random.default_rng(key)
        self.network = network.to(settings.device)
        self.optimizer = make_optimizer(self.network, settings)
        self.past_selves: deque[Weights] = deque(maxlen=settings.past_selves)
        self.updates = 0

        # The first games are against the opponent, the next against a past self, the rest pure self-play.
        slots, seats = np.ogrid[: settings.num_envs, : spec.players]
        self.against_opponent = round(settings.opponent_share * settings.num_envs)
        against_others = round((settings.opponent_share + settings.past_share) * settings.num_envs)
        sides = 2 if spec.teams else spec.players
        self.is_learner = (slots >= against_others) | (seats % sides == slots % sides)

    def learn(self, progress: float) -> Update:
        if self.settings.past_share and self.updates % self.settings.past_every == 0:
            self.past_selves.append(self.weights())
        self.updates += 1
        rollout, steps = Rollout(), 0
        seen: list[Decisions] = []
        # Forced moves and the others' turns may leave a short rollout with too few decisions.
        while rollout.ready < SMALLEST_MINIBATCH * self.settings.minibatches:
            steps += self.play(rollout, seen)
        return Update(steps, *self.update(rollout.take(), Decisions.joined(seen), progress))

    def play(self, rollout: Rollout, seen: list[Decisions]) -> int:
        """Plays `rollout_steps` moves in each game, and counts the learner's, forced ones included."""
        games, past_self = self.games, None
        if self.past_selves:
            past_self = Sampled(self.agent(self.past_selves[self.rng.integers(len(self.past_selves))]))
        self.network.eval()
        steps = 0
        for _ in range(self.settings.rollout_steps):
            seats, legal = self.batch.seats, games.tables["legal"]
            ours = self.is_learner[games.rows, seats]
            steps += int(ours.sum())
            actions = legal[:, 0].astype(np.int64)  # a forced move skips the network

            theirs = np.flatnonzero(~ours)
            groups = np.split(theirs, [np.searchsorted(theirs, self.against_opponent)])
            for agent, rows in zip((self.opponent, past_self), groups, strict=True):
                if agent is not None and len(rows):
                    actions[rows] = agent.choose(games, rows, games.bots_noise(rows))

            rows = np.flatnonzero(decides := ours & (games.tables["num_legal"] > 1))
            numbers, choices = sum(map(len, seen)) + decides.cumsum() - 1, np.zeros_like(actions)
            log_probabilities, values = np.zeros((2, len(actions)), np.float32)
            if len(rows):
                seen.append(self.observe(rows))
                with self.network.watching(games, rows):
                    choices[rows], log_probabilities[rows], values[rows] = self.sample(seen[-1])
                actions[rows] = legal[rows, choices[rows]]
            drawn: dict[str, Any] = {
                "choices": choices,
                "log_probabilities": log_probabilities,
                "values": values,
            }
            rollout.add(np.where(decides, seats, -1), *self.batch.step(actions), numbers=numbers, **drawn)
        return steps

    def observe(self, rows: Array) -> Decisions:
        num_legal = self.games.tables["num_legal"][rows]
        return Decisions.of(self.network.inputs(self.games, rows), num_legal, self.settings.device)

    def sample(self, decisions: Decisions) -> tuple[Array, Array, Array]:
        """Choices that are drawn from the policy, their log-probabilities, and the values."""
        with torch.no_grad():
            logits, values = (output.detach().cpu() for output in self.network(decisions))
        self.network.check(logits, values)
        log_policy = logits.log_softmax(dim=1).numpy()
        choices = draw(np.exp(log_policy), self.rng.random(len(decisions)))
        return choices, log_policy[np.arange(len(decisions)), choices], values.numpy()

    def update(self, data: Experience, seen: Decisions, progress: float) -> tuple[float, float, float]:
        """PPO's clipped updates. Returns the mean of `gradient_step`'s figures."""
        numbers = data["numbers"]
        advantages = data.advantages("values", self.settings.gamma, self.settings.gae_lambda)
        normalised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        targets = data["choices"], data["log_probabilities"], normalised, data["values"] + advantages
        set_learning_rate(self.optimizer, self.settings.learning_rate_at(progress))

        self.network.train()
        losses = []
        for _ in range(self.settings.epochs):
            for chosen in np.array_split(self.rng.permutation(len(data)), self.settings.minibatches):
                minibatch = Minibatch(seen[numbers[chosen]], *(seen.tensor(each[chosen]) for each in targets))
                losses.append(self.gradient_step(minibatch, self.settings.entropy_at(progress)))
        self.network.eval()
        with torch.no_grad():
            check_outputs(*self.network(seen[numbers[chosen[:CHECKED_DECISIONS]]]))
        policy_loss, value_loss, entropy = torch.stack(losses).mean(dim=0).tolist()
        return policy_loss, value_loss, entropy

    def gradient_step(self, minibatch: Minibatch, entropy_weight: float) -> torch.Tensor:
        """Returns the policy loss, the value loss and the entropy."""
        settings = self.settings
        logits, values = self.network(minibatch.decisions)
        log_policy = logits.log_softmax(dim=1)
        log_probabilities = log_policy.gather(1, minibatch.choices[:, None])[:, 0]
        ratio = (log_probabilities - minibatch.old_log_probabilities).exp()
        clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        policy_loss = -torch.minimum(ratio * minibatch.advantages, clipped * minibatch.advantages).mean()
        value_loss = (values - minibatch.returns).square().mean()
        entropy = -(logits.softmax(dim=1) * log_policy).sum(dim=1).mean()
        loss = policy_loss + settings.value_weight * value_loss - entropy_weight * entropy

        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), settings.max_grad_norm)
        self.optimizer.step()
        return torch.stack([policy_loss, value_loss, entropy]).detach()

    def weights(self) -> Weights:
        return self.network.weights()

    def set_weights(self, weights: Weights) -> None:
        self.network.set_weights(weights)

    def agent(self, weights: Weights) -> Agent:
        return self.network.agent(weights)

    def state(self) -> tuple[dict[str, Array], dict[str, Any]]:
        arrays = optimizer_arrays(self.optimizer) | memory_arrays(self.opponent, self.games)
        for age, past in enumerate(self.past_selves):
            arrays |= prefixed(f"past/{age}", past.tensors)
        data = {"updates": self.updates, "rng": self.rng.bit_generator.state, "games": self.games.saved()}
        return arrays, data

    def restore(self, arrays: dict[str, Array], data: dict[str, Any]) -> None:
        restore_optimizer(self.optimizer, arrays)
        while tensors := under(f"past/{len(self.past_selves)}", arrays):
            self.past_selves.append(Weights(self.network.header, tensors))
        self.updates, self.rng.bit_generator.state = data["updates"], data["rng"]
        self.batch._restore(data["games"])
        restore_memory(self.opponent, self.games, arrays)
