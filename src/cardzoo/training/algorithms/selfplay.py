"""Masked PPO over a batch in which one network holds every seat, or all but a frozen opponent's."""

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
from cardzoo.training.algorithms.decisions import Decisions, Minibatch, Store, sequences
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
from cardzoo.training.settings import SMALLEST_MINIBATCH, SelfPlaySettings

# Of each decision: its number among those kept, the place of its move among the legal actions, and so on.
DRAWN = {"numbers": np.int64, "choices": np.int64, "log_probabilities": np.float32, "values": np.float32}


class SelfPlay:
    def __init__(self, spec: Spec, settings: SelfPlaySettings, opponent: Agent, network: Network) -> None:
        self.spec, self.settings, self.opponent = spec, settings, opponent
        key, history = key_from(settings.seed, Purpose.TRAINING), max(settings.history, opponent.history)
        self.batch = Batch(spec, settings.num_envs, key, settings.threads, history)
        self.games = games_of(self.batch)  # for what is asked of only some games
        self.rng = np.random.default_rng(key)
        self.network = network.to(settings.device)
        self.player = network.agent(network.weights())  # the games keep the network's memory as this agent's
        self.optimizer = optimizer.make_optimizer(self.network, settings)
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
        self.forget()
        self.network.eval()
        # Forced moves and the others' turns may leave a short rollout with too few decisions.
        while rollout.ready < SMALLEST_MINIBATCH * self.settings.minibatches:
            steps += self.play(rollout, past_self)
        return Update(steps, *self.update(rollout.take(), progress))

    def past_self(self) -> Agent | None:
        if not self.past_selves:
            return None
        agent = self.agent(self.past_selves[self.rng.integers(len(self.past_selves))])
        agent._token = self.player._token  # it goes on with the memory of the one before it, in other seats
        return Sampled(agent)

    def others_moves(self, past_self: Agent | None) -> Array:
        """An action for each game. Where the learner is to move, it is the first legal one."""
        games = self.games
        actions: Array = games.tables["legal"][:, 0].astype(np.int64)
        theirs = np.flatnonzero(~self.is_learner[games.rows, games.tables["to_play"]])
        groups = np.split(theirs, [np.searchsorted(theirs, self.against_opponent)])
        for agent, rows in zip((self.opponent, past_self), groups, strict=True):
            if agent is not None and len(rows):
                actions[rows] = agent.choose(games, rows, games.bots_noise(rows))
        if illegal := games.illegal_moves(theirs, actions[theirs]):
            raise games.illegal_action_error(*illegal[0])
        return actions

    def play(self, rollout: Rollout, past_self: Agent | None) -> int:
        """Plays `rollout_steps` moves in each game, and counts the learner's."""
        return sum(self.step(rollout, past_self) for _ in range(self.settings.rollout_steps))

    def step(self, rollout: Rollout, past_self: Agent | None) -> int:
        games, seats, legal = self.games, self.batch.seats, self.games.tables["legal"]
        actions, ours = self.others_moves(past_self), self.is_learner[games.rows, seats]
        # A forced move skips the network, unless that has to remember it.
        decides = ours & (games.tables["num_legal"] > (0 if self.network.header.memory else 1))
        rows, uniform = np.flatnonzero(decides), self.rng.random(len(seats))
        drawn: dict[str, Array] = {name: np.zeros(len(seats), dtype) for name, dtype in DRAWN.items()}
        drawn |= self.labels()
        if len(rows):
            self.sample(rows, uniform, drawn)
            actions[rows] = legal[rows, drawn["choices"][rows]]
        rewards, done = self.batch.step(actions)
        rollout.add(np.where(decides, seats, -1), rewards, done, **drawn)
        return int(ours.sum())

    def observe(self, rows: Array) -> Decisions:
        games, batch = self.games, self.batch
        inputs = {"observations": batch.observations[rows], **self.network.inputs(games, rows)}
        if self.network.header.memory:
            inputs["memory"] = self.player.memory_in(games)[rows, batch.seats[rows]]
        return Decisions.of(inputs, games.tables["num_legal"][rows], self.settings.device)

    def sample(self, rows: Array, uniform: Array, drawn: dict[str, Array]) -> None:
        """Decides in those games, keeps what it saw, and writes the DRAWN."""
        drawn["numbers"][rows] = len(self.seen) + np.arange(len(rows))
        self.seen.add(decisions := self.observe(rows))
        with self.network.watching(self.games, rows), torch.no_grad():
            logits, values, memory = (output.detach().cpu() for output in self.network(decisions))
            self.network.check(logits, values)
        policy = logits.softmax(dim=0).numpy().T
        choices = drawn["choices"][rows] = draw(policy, uniform[rows])
        drawn["log_probabilities"][rows] = np.log(policy[np.arange(len(rows)), choices])
        drawn["values"][rows] = values.numpy()
        if self.network.header.memory:
            self.player.memory_in(self.games)[rows, self.batch.seats[rows]] = memory.numpy()

    def forget(self) -> None:
        """Drops the decisions that `sample` has kept."""
        self.seen.clear()

    def labels(self) -> dict[str, Array]:
        """What else `policy_loss` needs to know of each game's decision."""
        return {}

    def update(self, data: Experience, progress: float) -> list[float]:
        """Returns the means of `losses`, and the share of the returns' variance that the values explain."""
        settings = self.settings
        advantages = data.advantages("values", settings.gamma, settings.gae_lambda)
        targets = {name: data[name] for name in data} | {"returns": data["values"] + advantages}
        targets["advantages"] = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        optimizer.set_learning_rate(self.optimizer, settings.learning_rate_at(progress))
        minibatches = [each for _ in range(settings.epochs) for each in self.minibatches(data)]
        figures = self.descend(minibatches, targets, settings.entropy_at(progress))
        explained = 1 - advantages.var() / variance if (variance := targets["returns"].var()) else 0
        return [*figures.mean(axis=0).tolist(), float(explained)]

    def descend(self, minibatches: list[Minibatch], targets: dict[str, Array], entropy_bonus: float) -> Array:
        """Takes a step for each minibatch, and returns their `losses`."""
        seen, figures = self.seen.decisions(), []
        parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self.network.train()
        for chosen, links in minibatches:
            wanted = {name: seen.tensor(array[chosen]) for name, array in targets.items()}
            losses = self.losses(seen[targets["numbers"][chosen]], links, wanted)
            policy_loss, value_loss, entropy = losses[:3]
            loss = policy_loss + self.settings.value_weight * value_loss - entropy_bonus * entropy
            optimizer.descend(self.optimizer, parameters, loss, self.settings.max_grad_norm)
            figures.append(losses.detach())
        self.network.eval()
        with torch.no_grad():
            check_outputs(*self.network(seen[targets["numbers"][chosen[:CHECKED_DECISIONS]]])[:2])
        return torch.stack(figures).cpu().numpy()

    def minibatches(self, data: Experience) -> list[Minibatch]:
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
