"""`search`: compares moves by playing them out in the same sampled worlds. See docs/search-bot.md."""

import functools
import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from cardzoo.agents.base import Agent, Estimates
from cardzoo.agents.baselines import Baseline, has_heuristics, heuristics_of, policy_of
from cardzoo.agents.rollouts import play_out
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked_value

Simulations = Annotated[int, Meta(ge=1, le=10_000_000)]

ROLLOUTS_A_CALL = 1024  # Ctrl-C is noticed between calls
HOPE = 2.0  # a move stays in the race while it is within this many standard errors of the favourite
MIN_ROUNDS = 4


@dataclass(frozen=True)
class Tuning:
    """A game's heuristics module may set each of these as a constant, such as `SEARCH_TURNS`."""

    policy: str  # the baseline that plays the rollouts
    simulations: int
    turns: int  # a rollout stops once the move has passed to another seat so many times
    caution: float  # the standard errors by which a move must beat the favourite
    spread: float  # a guess at how far two moves' results differ in one world, in points
    trust: float  # the points that a unit of a guiding network's log-probability is worth


@functools.cache
def tuning_of(game: Game) -> Tuning:
    module = heuristics_of(game) if has_heuristics(game) else None
    return Tuning(
        policy="heuristic" if module else "random",
        simulations=getattr(module, "SEARCH_SIMULATIONS", 1000),
        turns=getattr(module, "SEARCH_TURNS", 1000),
        caution=getattr(module, "SEARCH_CAUTION", 1.0),
        spread=getattr(module, "SEARCH_SPREAD", game.rules.REWARD_SCALE / 2),
        trust=getattr(module, "SEARCH_TRUST", 0.15),
    )


class Search(Agent):
    """Plays the heuristic's move unless rollouts show clearly that another is better.

    Args:
        simulations: The most rollouts for a decision, or None for the game's default. Every candidate move
            gets at least one.
        seed: Decides the chance in `act` and `act_batch`.
    """

    block_deals = 4
    independent = explains = True
    unfit_for_search = "it is a search itself, and lacks a quick move for the rollouts"

    def __init__(self, simulations: int | None = None, seed: int | None = None) -> None:
        if simulations is not None:
            simulations = checked_value("simulations", simulations, Simulations)
        super().__init__("search-v0" if simulations is None else f"search-v0:{simulations}", seed)
        self.simulations = simulations

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        tables = games.tables
        actions: Array = tables["legal"][rows, 0].astype(np.int64)
        for index in np.flatnonzero(tables["num_legal"][rows] > 1):
            actions[index] = self._race(games, rows[index], noise[index]).winner()
        return actions

    def estimate(self, games: Engine, row: int, noise: int) -> Estimates:
        if games.tables["to_play"][row] == NOBODY:
            raise CardzooError("there is no player to move: the episode is over")
        race = self._race(games, row, noise)
        margins = race.estimates()
        return Estimates(race.leader(), margins, {})

    def candidates(self, world: Engine) -> dict[int, float]:
        """The moves to compare in `world`'s one game, each with a bonus in points.

        The first is the favourite, which is played unless another proves better. A subclass can take all
        this from a network.
        """
        policy = Baseline(tuning_of(world.spec.game).policy, seed=0)
        favourite = int(policy.choose(world, world.rows, np.array([world.key]))[0])
        return dict.fromkeys([favourite, *world.legal_actions(0)], 0.0)

    def _race(self, games: Engine, row: int, noise: int) -> "Race":
        # From here on, nothing can reach the real hidden cards.
        world = Engine(games.spec, 1, seed=0)
        world.states[0] = games.states[row]
        world.resample(int(games.tables["to_play"][row]), noise)
        tuning = tuning_of(games.spec.game)
        return Race(world, self.candidates(world), tuning, self.simulations or tuning.simulations)


class Race:
    """Successive halving. The favourite, move 0, runs in every world, and the others are measured from it."""

    def __init__(self, world: Engine, candidates: dict[int, float], tuning: Tuning, simulations: int) -> None:
        self._world, self._tuning, self._simulations = world, tuning, simulations
        self._actions = np.array(list(candidates), np.int64)
        self._bonuses = np.array(list(candidates.values())) - candidates[self._actions[0]]
        self._running = np.arange(len(candidates))
        self._favourites_total = 0.0
        # For each move: its worlds, and the sums of its leads over the favourite and of their squares.
        self._worlds, self._leads, self._squares = np.zeros((3, len(candidates)))

    def winner(self) -> int:
        if len(self._actions) == 1:
            return int(self._actions[0])
        self._run()
        return self.leader()

    def leader(self) -> int:
        merits = self._merits(-self._tuning.caution)[self._running]
        return int(self._actions[self._running[merits.argmax()]])

    def estimates(self) -> dict[int, float]:
        self._run()
        margins = self._favourites_total / self._worlds[0] + self._leads / self._worlds
        return dict(sorted(zip(self._actions.tolist(), margins.tolist(), strict=True)))

    def _run(self) -> None:
        simulations = self._simulations
        for rounds_left in range(max(math.ceil(math.log2(len(self._actions))), MIN_ROUNDS), 0, -1):
            worlds = max(simulations // rounds_left // len(self._running), 1)
            self._play(worlds)
            simulations -= worlds * len(self._running)
            if rounds_left > 1:
                self._drop_the_worse_half()
            if len(self._running) == 1 or simulations < len(self._running):
                return

    def _play(self, worlds: int) -> None:
        world, running = self._world, self._running
        game = world.spec.game
        loop = play_out(game.rules, policy_of(game, self._tuning.policy))
        first, at_once = int(self._worlds[0]), ROLLOUTS_A_CALL // len(running)
        for done in range(0, worlds, at_once):
            margins = np.empty((min(at_once, worlds - done), len(running)))
            loop(world.states, world.key, first + done, self._actions[running], self._tuning.turns, margins)
            leads = margins - margins[:, :1]
            self._favourites_total += margins[:, 0].sum()
            self._leads[running] += leads.sum(axis=0)
            self._squares[running] += (leads * leads).sum(axis=0)
        self._worlds[running] += worlds

    def _drop_the_worse_half(self) -> None:
        rivals, hopes = self._running[1:], self._merits(HOPE)
        best = rivals[np.argsort(-hopes[rivals], kind="stable")[: math.ceil(len(rivals) / 2)]]
        self._running = np.append(0, best[hopes[best] > 0])

    def _merits(self, errors: float) -> Array:
        """Each move's bonus and mean lead over the favourite, plus so many standard errors."""
        means = self._leads / self._worlds
        # The guessed spread counts as one more world, so that a few equal results prove nothing.
        scatter = np.maximum(self._squares - self._leads * means, 0) + self._tuning.spread**2
        merits: Array = self._bonuses + means + errors * np.sqrt(scatter) / self._worlds
        merits[0] = 0
        return merits
