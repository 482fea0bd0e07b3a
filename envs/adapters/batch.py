"""Many games at once, with every seat in the caller's hands."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cardzoo.envs.adapters import common
from cardzoo.envs.adapters.simulator import Simulator
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine, kernels
from cardzoo.envs.engine.fresh import FreshArrays
from cardzoo.envs.engine.history import WHOLE_DEAL
from cardzoo.envs.engine.threads import in_threads
from cardzoo.envs.jit.structs import Array


class Batch(common.GameEnv):
    """Games that step together and restart as they finish. `cardzoo.make_batch` makes one.

    Each step replaces the arrays below with new ones.

    Attributes:
        seats: The seat to move in each game.
        observations: That seat's observation.
        action_masks: That seat's legal actions.
        final_totals: Each seat's points in the games that the last step finished, and 0 in the others.
    """

    def __init__(
        self, spec: Spec, num_envs: int, seed: int | None = None, threads: int = 1, history: int = 0
    ) -> None:
        self._games = Engine(spec, num_envs, seed, threads, history)
        self.num_envs, self.players = len(self._games.rows), spec.players
        self.num_actions = spec.game.rules.NUM_ACTIONS
        layout = spec.observation_layout
        self._fresh_observations = FreshArrays((self.num_envs, layout.size), layout.dtype)
        self._fresh_masks = FreshArrays((self.num_envs, self.num_actions), np.int8)
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Starts the next episode in every slot, or the first ones of `seed`."""
        if seed is not None:
            self._games.reseed(seed)
        self._games.start_next(self._games.rows)
        self._look()

    def step(self, actions: ArrayLike) -> tuple[Array, Array]:
        """Plays one action in each game. An illegal one raises an error, and no game changes.

        Returns:
            The rewards, of shape `(num_envs, players)`, and which games finished and were restarted.
        """
        games, game = self._games, self._games.spec.game
        checked = games.checked_actions(actions)
        if illegal := games.illegal_moves(games.rows, checked):
            raise games.illegal_action_error(*illegal[0])
        rewards = np.zeros((self.num_envs, self.players), np.float32)
        totals = np.zeros((self.num_envs, self.players), np.int32)
        done, seats = np.zeros(self.num_envs, np.bool_), np.empty(self.num_envs, np.int64)
        observed, masks = self._fresh_observations.empty(), self._fresh_masks.empty()
        loop = kernels.step_and_restart(game.rules, game.history, game.observer(games.spec.observation))
        results = (rewards, done, totals, seats, observed, masks)
        by_game = (games.states, games.logs, checked, games.episodes, *results)
        in_threads(games.threads, loop, (games.key, self.num_envs), by_game)
        games.memories.forget(done)
        if games.history_kept == WHOLE_DEAL:
            games.make_room()
        self.seats, self.observations, self.action_masks, self.final_totals = seats, observed, masks, totals
        return rewards, done

    @property
    def history(self) -> Array:
        """The latest rows of each deal as its mover numbers them, with rows of -1 in front."""
        return self._games.history(self._games.rows, self.seats)

    def simulator(self, *, reward: str | None = None, history: int | None = None) -> Simulator:
        """A copy of the games, hidden cards and all. It may have another reward, or less history."""
        return Simulator.of(self._games, self._games.rows, reward=reward, history=history)

    def state(self) -> Array:
        """Everything, hidden cards too, for a critic. Each row starts with the mover's observation."""
        return self._games.state(self._games.rows)

    def action_features(self) -> Array:
        """A row for each legal action, in the order of `np.nonzero(batch.action_masks)`."""
        return self._games.action_features(self._games.rows)

    def _restore(self, saved: dict[str, Any]) -> None:
        self._games.restore(saved)
        self._look()

    def _look(self) -> None:
        games = self._games
        self.seats = games.tables["to_play"].copy()
        self.observations, self.action_masks = games.observe(games.rows, self.seats)
        self.final_totals = np.zeros((self.num_envs, self.players), np.int32)
