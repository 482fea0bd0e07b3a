"""Self-play in which each thread plays its own share of the games, and learns from those."""

from typing import Any

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.moves import describer
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine.bots import NOT_COMPILED, CompiledBot
from cardzoo.envs.engine.history import WHOLE_DEAL
from cardzoo.envs.jit.calls import address_of
from cardzoo.envs.jit.compiler import JIT_ENABLED
from cardzoo.envs.jit.sparse import LANES
from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms.decisions import Minibatch
from cardzoo.training.algorithms.learner import CHECKED_DECISIONS, check_sizes
from cardzoo.training.algorithms.networks import BuiltIn, Scorer
from cardzoo.training.algorithms.rollout import Rollout
from cardzoo.training.algorithms.selfplay import DRAWN, SelfPlay
from cardzoo.training.compiled import passes
from cardzoo.training.compiled.layers import Work
from cardzoo.training.compiled.layout import lay_out
from cardzoo.training.compiled.passes import FIGURES, Loss, Seen, Step, Targets
from cardzoo.training.compiled.play import Games, Players, Share, play
from cardzoo.training.compiled.soap import CompiledSoap
from cardzoo.training.compiled.threads import side_by_side
from cardzoo.training.settings import BestResponseSettings, SelfPlaySettings, Settings

MOVES_AT_ONCE = 2**18  # in all games together: a second Ctrl-C is heard only between two calls


def can_compile(settings: Settings) -> bool:
    if not isinstance(settings, BestResponseSettings) or settings.model or settings.grid:
        return False
    widths = settings.trunk + settings.scorer + settings.critic
    return settings.device == "cpu" and JIT_ENABLED and not any(width % LANES for width in widths)


class _Thread:
    """Its games, its view of the network, and the decisions that it has kept."""

    targets: Targets  # its part of the minibatch

    def __init__(self, spec: Spec, network: BuiltIn, shape: Any, work: Work, rows: Array) -> None:
        game, layout = spec.game, spec.observation_layout
        features = game.action_feature_layout.size if isinstance(network, Scorer) else 0
        self.share = Share(
            rows, np.empty((2, len(rows)), np.int64), np.empty(game.hidden_layout.size, np.float32)
        )
        self.shape, self.work, self.kept = shape, work, 0
        self.seen = Seen(
            scale=np.ones(layout.size, np.float32) if network.scale is None else network.scale.numpy(),
            bounds=np.zeros(1, np.int64),
            observations=np.empty((0, layout.size), layout.dtype),
            hidden=np.empty((0, len(network.hidden_columns)), np.float32),
            features=np.empty((0, features), np.float32),
            legal_actions=np.empty(0, np.int16),
        )
        parts = game.rules, game.history, game.observer(spec.observation), game.observations
        self.loop = play(*parts, describer(game, features))
        self.sample = address_of(passes.sample(), shape, work, self.seen, rows, rows, np.zeros(0, Step.dtype))

    def play(self, games: Games, others: list[CompiledBot], steps: Array) -> None:
        players = Players(self.sample, self.shape, self.work, tuple(bot.running() for bot in others))
        while True:
            played, self.kept = self.loop(games, self.share, players, self.seen, self.kept, steps)
            if not len(steps := steps[played:]):
                return
            self.make_room(games.states["table"]["num_legal"][self.share.rows])

    def make_room(self, num_legal: Array) -> None:
        """For twice the decisions that there are after the next step."""

        def grown(array: Array, used: int, added: int) -> Array:
            larger = np.empty((2 * (used + added), *array.shape[1:]), array.dtype)
            larger[:used] = array[:used]
            return larger

        seen, actions = self.seen, self.seen.bounds[self.kept]
        self.seen = Seen(
            seen.scale,
            grown(seen.bounds, self.kept + 1, len(num_legal)),
            *(grown(each, self.kept, len(num_legal)) for each in (seen.observations, seen.hidden)),
            *(grown(each, actions, num_legal.sum()) for each in (seen.features, seen.legal_actions)),
        )

    def learn(self, loss: Loss) -> Array:
        figures = np.zeros(FIGURES)
        passes.learn()(self.shape, self.work, self.seen, self.targets, loss, figures)
        return figures

    def check(self) -> None:
        numbers = np.arange(min(self.kept, CHECKED_DECISIONS))
        steps = np.zeros(len(numbers), Step.dtype)
        passes.sample()(self.shape, self.work, self.seen, numbers, numbers, steps)
        _check(steps)


class CompiledSelfPlay(SelfPlay):
    def __init__(self, spec: Spec, settings: SelfPlaySettings, opponent: Agent, network: BuiltIn) -> None:
        count = min(settings.threads, settings.num_envs)
        shape, works = lay_out(network, count)
        super().__init__(spec, settings, opponent, network)
        if settings.optimizer == "soap":
            self.optimizer = CompiledSoap(network.parameters(), settings.learning_rate, count)
        self.hidden_columns = network.hidden_columns
        self.threads = [
            _Thread(spec, network, shape, work, self.games.rows[first::count].copy())
            for first, work in enumerate(works)
        ]

    def forget(self) -> None:
        for thread in self.threads:
            thread.kept = 0

    def play(self, rollout: Rollout, past_self: Agent | None) -> int:
        games, count = self.games, self.settings.rollout_steps
        steps = np.zeros((count, len(games.rows)), Step.dtype)
        steps["uniform"] = self.rng.random(steps.shape)
        others = self.opponent if self.against_opponent else None, past_self
        found = [NOT_COMPILED if agent is None else agent.compiled(self.spec) for agent in others]
        asks_others = not all(found)
        bots = [NOT_COMPILED] * len(others) if asks_others else found
        # Python has work between two steps only if it plays for the others, or if a log may fill up.
        at_once = 1 if asks_others or games.history_kept == WHOLE_DEAL else MOVES_AT_ONCE // len(games.rows)
        for some in np.split(steps, range(at_once, count, at_once)):
            moves = self.others_moves(past_self) if asks_others else games.rows
            arrays = games.states, games.logs, games.episodes, self.is_learner
            given = Games(games.key, *arrays, self.against_opponent, moves, self.hidden_columns)
            side_by_side(_Thread.play, self.threads, given, bots, some)
            games.memories.forget(some["done"][-1])
            if games.history_kept == WHOLE_DEAL:
                games.make_room()
        _check(steps)
        threads = games.rows % len(self.threads)
        for step in steps:
            drawn = {name: step[name] for name in DRAWN}
            rollout.add(
                step["seat"], step["rewards"][:, : self.spec.players], step["done"], threads=threads, **drawn
            )
        return int(steps["is_ours"].sum())

    def descend(self, minibatches: list[Minibatch], targets: dict[str, Array], entropy_bonus: float) -> Array:
        settings, gradients, figures = self.settings, self.threads[0].work.gradients, []
        for chosen, _ in minibatches:
            weights = settings.clip_range, settings.value_weight, entropy_bonus, 1 / len(chosen)
            for index, thread in enumerate(self.threads):  # here, since the threads would wait for the GIL
                its = np.sort(chosen[targets["threads"][chosen] == index])
                thread.targets = Targets(*(targets[name][its] for name in Targets._fields))
            figures.append(sum(side_by_side(_Thread.learn, self.threads, Loss(*map(float, weights)))))
            for thread in self.threads[1:]:  # in a fixed order, so that a run repeats
                gradients += thread.work.gradients
            with np.errstate(all="ignore"):  # `check` says so if training diverges
                gradients *= min(settings.max_grad_norm / (float(np.linalg.norm(gradients)) + 1e-6), 1)
            self.optimizer.step()
        max(self.threads, key=lambda thread: thread.kept).check()
        return np.array(figures)


def _check(steps: Array) -> None:
    check_sizes(logits=np.abs(steps["log_total"]).max(), values=np.abs(steps["values"]).max())
