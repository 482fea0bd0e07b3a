"""Masked PPO over a batch in which one network holds every seat, or all but a frozen opponent's."""

import functools
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cardzoo.agents.base import Agent, draw, games_of
from cardzoo.agents.networks.weights import Weights
from cardzoo.agents.sampling import Sampled
from cardzoo.envs.adapters.batch import Batch
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms import optimizer
from cardzoo.training.algorithms.decisions import Decisions, Store, sequences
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
from cardzoo.training.algorithms.rollout import Experience, Rollout
from cardzoo.training.algorithms.threads import side_by_side
from cardzoo.training.settings import SMALLEST_MINIBATCH, SelfPlaySettings

SMALLEST_SHARE = 64  # decisions; fewer are not worth another thread


class SelfPlay:
    def __init__(self, spec: Spec, settings: SelfPlaySettings, opponent: Agent, network: Network) -> None:
        self.spec, self.settings, self.opponent = spec, settings, opponent
        key, history = key_from(settings.seed, Purpose.TRAINING), max(settings.history, opponent.history)
        self.threads = settings.threads if settings.shares_out else 1
        self.batch = Batch(spec, settings.num_envs, key, settings.threads // self.threads, history)
        self.games = games_of(self.batch)  # for what is asked of only some games
        self.rng = np.random.default_rng(key)
        self.network = network.to(settings.device)
        self.player = network.agent(network.weights())  # the games keep the network's memory as this agent's
        self.optimizer = optimizer.make_optimizer(self.network, settings, self.threads)
        self.seen = Store()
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
        # A new rollout drops each seat's unfinished decision, so a checkpoint holds nothing but the games.
        rollout, past_self, steps = Rollout(), self.past_self(), 0
        self.seen.clear()
        self.network.eval()
        # Forced moves and the others' turns may leave a short rollout with too few decisions.
        while rollout.ready < SMALLEST_MINIBATCH * self.settings.minibatches:
            steps += sum(self.step(rollout, past_self) for _ in range(self.settings.rollout_steps))
        return Update(steps, *self.update(rollout.take(), self.seen.decisions(), progress))

    def past_self(self) -> Agent | None:
        if not self.past_selves:
            return None
        agent = self.agent(self.past_selves[self.rng.integers(len(self.past_selves))])
        agent._token = self.player._token  # it goes on with the memory of the one before it, in other seats
        return Sampled(agent)

    def step(self, rollout: Rollout, past_self: Agent | None) -> int:
        """Plays a move in each game, and counts the learner's."""
        games, seats, legal = self.games, self.batch.seats, self.games.tables["legal"]
        ours = self.is_learner[games.rows, seats]
        actions = legal[:, 0].astype(np.int64)
        theirs = np.flatnonzero(~ours)
        groups = np.split(theirs, [np.searchsorted(theirs, self.against_opponent)])
        for agent, rows in zip((self.opponent, past_self), groups, strict=True):
            if agent is not None and len(rows):
                actions[rows] = agent.choose(games, rows, games.bots_noise(rows))

        # A forced move skips the network, unless that has to remember it.
        decides = ours & (games.tables["num_legal"] > (0 if self.network.header.memory else 1))
        rows, numbers = np.flatnonzero(decides), len(self.seen) + decides.cumsum() - 1
        drawn: dict[str, Array] = {
            name: np.zeros(len(seats), np.float32) for name in ("log_probabilities", "values")
        }
        drawn |= {"choices": np.zeros(len(seats), np.int64), **self.labels()}
        if len(rows):
            sample = functools.partial(self.sample, self.rng.random(len(seats)), drawn)
            for decisions in side_by_side(sample, self.shares(rows)):
                self.seen.add(decisions)
            actions[rows] = legal[rows, drawn["choices"][rows]]
        rewards, done = self.batch.step(actions)
        rollout.add(np.where(decides, seats, -1), rewards, done, numbers=numbers, **drawn)
        return int(ours.sum())

    def observe(self, rows: Array) -> Decisions:
        games, batch = self.games, self.batch
        inputs = {"observations": batch.observations[rows], **self.network.inputs(games, rows)}
        if self.network.header.memory:
            inputs["memory"] = self.player.memory_in(games)[rows, batch.seats[rows]]
        return Decisions.of(inputs, games.tables["num_legal"][rows], self.settings.device)

    def sample(self, uniform: Array, drawn: dict[str, Array], rows: Array) -> Decisions:
        """Draws a place among the legal actions in those games, and writes it to `drawn`."""
        decisions = self.observe(rows)
        with self.network.watching(self.games, rows), torch.no_grad():
            logits, values, memory = (output.detach().cpu() for output in self.network(decisions))
            self.network.check(logits, values)
        policy = logits.softmax(dim=0).numpy().T
        choices = drawn["choices"][rows] = draw(policy, uniform[rows])
        drawn["log_probabilities"][rows] = np.log(policy[np.arange(len(rows)), choices])
        drawn["values"][rows] = values.numpy()
        if self.network.header.memory:
            self.player.memory_in(self.games)[rows, self.batch.seats[rows]] = memory.numpy()
        return decisions

    def labels(self) -> dict[str, Array]:
        """What else `policy_loss` needs to know of each game's decision."""
        return {}

    def update(self, data: Experience, seen: Decisions, progress: float) -> list[float]:
        """Returns the means of `losses`, and the share of the returns' variance that the values explain."""
        settings = self.settings
        advantages = data.advantages("values", settings.gamma, settings.gae_lambda)
        targets = {name: data[name] for name in data} | {"returns": data["values"] + advantages}
        targets["advantages"] = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        optimizer.set_learning_rate(self.optimizer, settings.learning_rate_at(progress))
        parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]

        def gradients(links: Sequence[Array], total: int, chosen: Array) -> tuple[Tensor, Sequence[Tensor]]:
            """Of one thread's share of a minibatch of `total` decisions."""
            wanted = {name: seen.tensor(array[chosen]) for name, array in targets.items()}
            losses = self.losses(seen[targets["numbers"][chosen]], links, wanted) * (len(chosen) / total)
            policy_loss, value_loss, entropy = losses[:3]
            loss = policy_loss + settings.value_weight * value_loss - settings.entropy_at(progress) * entropy
            return losses.detach(), torch.autograd.grad(loss, parameters, allow_unused=True)

        self.network.train()
        figures = []
        for chosen, links in (each for _ in range(settings.epochs) for each in self.minibatches(data)):
            shares = side_by_side(functools.partial(gradients, links, len(chosen)), self.shares(chosen))
            losses, by_thread = zip(*shares, strict=True)
            figures.append(torch.stack(losses).sum(dim=0))
            optimizer.descend(self.optimizer, parameters, by_thread, settings.max_grad_norm)
        self.network.eval()
        with torch.no_grad():
            check_outputs(*self.network(seen[targets["numbers"][chosen[:CHECKED_DECISIONS]]])[:2])
        explained = 1 - advantages.var() / variance if (variance := targets["returns"].var()) else 0
        return [*torch.stack(figures).mean(dim=0).tolist(), float(explained)]

    def minibatches(self, data: Experience) -> list[tuple[Array, list[Array]]]:
        """Each one's decisions. For a network with memory, they are whole sequences, and have links."""
        if self.network.header.memory:
            return sequences(data, self.settings.minibatches, self.rng)
        shuffled = self.rng.permutation(len(data))
        return [(chosen, []) for chosen in np.array_split(shuffled, self.settings.minibatches)]

    def losses(self, decisions: Decisions, links: Sequence[Array], targets: dict[str, Tensor]) -> Tensor:
        """The policy loss, the value loss, the entropy, the KL divergence and the clip fraction."""
        logits, values, _ = self.network.unrolled(decisions, links) if links else self.network(decisions)
        log_policy = logits.log_softmax(dim=0)
        log_ratio = log_policy.gather(0, targets["choices"][None])[0] - targets["log_probabilities"]
        ratio = log_ratio.exp()
        value_loss = (values - targets["returns"]).square().mean()
        entropy = -(logits.softmax(dim=0) * log_policy).sum(dim=0).mean()
        with torch.no_grad():
            divergence = (ratio - 1 - log_ratio).mean()
            clipped = ((ratio - 1).abs() > self.settings.clip_range).float().mean()
        policy_loss = self.policy_loss(log_policy, ratio, targets)
        return torch.stack([policy_loss, value_loss, entropy, divergence, clipped])

    def policy_loss(self, log_policy: Tensor, ratio: Tensor, targets: dict[str, Tensor]) -> Tensor:
        clipped = ratio.clamp(1 - self.settings.clip_range, 1 + self.settings.clip_range)
        return -torch.minimum(ratio * targets["advantages"], clipped * targets["advantages"]).mean()

    def shares(self, rows: Array) -> list[Array]:
        return np.array_split(rows, max(min(self.threads, len(rows) // SMALLEST_SHARE), 1))

    def weights(self) -> Weights:
        return self.network.weights()

    def set_weights(self, weights: Weights) -> None:
        self.network.set_weights(weights)

    def agent(self, weights: Weights) -> Agent:
        return self.network.agent(weights)

    def state(self) -> tuple[dict[str, Array], dict[str, Any]]:
        arrays = optimizer.optimizer_arrays(self.optimizer)
        arrays |= memory_arrays(self.games, opponent=self.opponent, network=self.player)
        for age, past in enumerate(self.past_selves):
            arrays |= prefixed(f"past/{age}", past.tensors)
        data = {"updates": self.updates, "rng": self.rng.bit_generator.state, "games": self.games.saved()}
        return arrays, data

    def restore(self, arrays: dict[str, Array], data: dict[str, Any]) -> None:
        optimizer.restore_optimizer(self.optimizer, arrays)
        while tensors := under(f"past/{len(self.past_selves)}", arrays):
            self.past_selves.append(Weights(self.network.header, tensors))
        self.updates, self.rng.bit_generator.state = data["updates"], data["rng"]
        self.batch._restore(data["games"])
        restore_memory(self.games, arrays, opponent=self.opponent, network=self.player)
