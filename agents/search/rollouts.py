"""The search behind `AGENT+search`. It imports public names only, so it can be copied and changed.

It is a rollout algorithm (Tesauro and Galperin, 1997) in determinized worlds, which spends its budget by
successive halving (Karnin, Koren and Somekh, 2013).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cardzoo import Agent, Policy, Simulator, Turn

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
LogOdds = Callable[[Turn, Integers, Simulator], Floats]  # of each decision's worlds

# For each round: the share of the worlds that is spent by its end, and how many rivals stay in after it.
ROUNDS = ((1 / 8, 4), (1 / 4, 2), (1 / 2, 1), (1, 1))
HOPE = 1.5  # a rival drops out when it trails the favourite by this many standard errors
CANDIDATES = 32  # under a belief, each world that is played out is drawn from so many
WORLDS_AT_ONCE = 512  # over all decisions, so that the rollouts stay in the processor's cache


@dataclass(frozen=True)
class Budget:
    worlds: int = 64  # the most in which a move is tried
    moves: int = 5  # the agent's likeliest moves are compared, and all that are as likely as the last of them
    turns: int = 1000  # a rollout stops once the move has passed to another seat so many times
    caution: float = 0.7  # the standard errors by which a rival must lead
    spread: float = 2.5  # a guess at how far two moves' results differ in one world, in points


class SuccessiveHalving:
    """The moves of some decisions, each measured world by world against the agent's favourite."""

    def __init__(self, chances: Floats, legal: NDArray[np.bool_], budget: Budget) -> None:
        chances = np.where(legal, chances.round(12), -1)  # the last digits depend on the size of the batch
        self.favourites = chances.argmax(axis=1)
        self.is_favourite = np.eye(legal.shape[1], dtype=np.bool_)[self.favourites]
        self.running = legal & (chances >= np.sort(chances)[:, -min(budget.moves, legal.shape[1]), None])
        self.worlds, self._leads, self._squares = np.zeros((3, *legal.shape))
        self._favourites_total, self._budget = np.zeros(len(legal)), budget

    def add(self, decisions: Integers, actions: Integers, margins: Floats) -> None:
        """Counts a row of results, one for each world, for every running move of some decisions."""
        favourite = self.is_favourite[decisions, actions]
        leads = margins - margins[favourite][np.searchsorted(decisions[favourite], decisions)]
        self._favourites_total[decisions[favourite]] += margins[favourite].sum(axis=1)
        self.worlds[decisions, actions] += margins.shape[1]
        self._leads[decisions, actions] += leads.sum(axis=1)
        self._squares[decisions, actions] += np.square(leads).sum(axis=1)

    def keep(self, rivals: int) -> None:
        hopes = np.where(self.running & ~self.is_favourite, self.leads() + HOPE * self.errors(), -np.inf)
        places = np.argsort(-hopes, axis=1, kind="stable").argsort(axis=1)
        self.running = self.is_favourite | ((places < rivals) & (hopes > 0))

    def leads(self) -> Floats:
        leads: Floats = self._leads / np.maximum(self.worlds, 1)
        return leads

    def errors(self) -> Floats:
        # The guessed spread counts as one more world, so that a few equal results prove nothing.
        scatter = np.maximum(self._squares - self._leads * self.leads(), 0) + self._budget.spread**2
        return np.where(self.is_favourite, 0.0, np.sqrt(scatter) / np.maximum(self.worlds, 1))

    def margins(self) -> Floats:
        favourites = self._favourites_total / np.maximum(self.worlds[self.is_favourite], 1)
        margins: Floats = favourites[:, None] + self.leads()
        return margins

    def winners(self) -> Integers:
        merits = np.where(self.running, self.leads() - self._budget.caution * self.errors(), -np.inf)
        winners: Integers = np.where(merits.max(axis=1) > 0, merits.argmax(axis=1), self.favourites)
        return winners


class RolloutSearch(Policy):
    """Plays an agent's likeliest moves out in the same sampled worlds, with that agent in every seat."""

    def __init__(self, agent: Agent, budget: Budget, belief: LogOdds | None = None) -> None:
        self.agent, self.budget, self.belief = agent, budget, belief
        self.history = max(agent.history, getattr(belief, "history", agent.history))

    def decide(self, turn: Turn) -> Integers:
        return self.race(turn).winners()

    def race(self, turn: Turn) -> SuccessiveHalving:
        # Any one world will do for the agent's policy, which depends only on what the mover sees.
        chances = self.agent.probabilities(turn.sample(1), seed=int(turn.rng.integers(2**62)))
        race, spent = SuccessiveHalving(chances, turn.action_masks > 0, self.budget), 0
        for share, rivals in ROUNDS:
            contested = np.flatnonzero((race.running.sum(axis=1) > 1) | (spent == 0))
            while (worlds := min(int(np.ceil(share * self.budget.worlds)) - spent, WORLDS_AT_ONCE)) > 0:
                for start in range(0, len(contested), WORLDS_AT_ONCE // worlds):
                    self.try_moves(turn, race, contested[start : start + WORLDS_AT_ONCE // worlds], worlds)
                spent += worlds
            race.keep(rivals)
        return race

    def try_moves(self, turn: Turn, race: SuccessiveHalving, decisions: Integers, worlds: int) -> None:
        places, actions = np.nonzero(race.running[decisions])
        games = self.sample(turn, worlds, decisions)[(places[:, None] * worlds + np.arange(worlds)).ravel()]
        margins = self.margins(games, actions.repeat(worlds), int(turn.rng.integers(2**62)))
        race.add(decisions[places], actions, margins.reshape(-1, worlds))

    def sample(self, turn: Turn, worlds: int, decisions: Integers) -> Simulator:
        if self.belief is None:
            return turn.sample(worlds, decisions)
        # Each world has candidates of its own, so none is played twice and the errors stay honest.
        candidates = turn.sample(worlds * CANDIDATES, decisions)
        odds = self.belief(turn, decisions, candidates).reshape(-1, CANDIDATES)
        drawn = (odds + turn.rng.gumbel(size=odds.shape)).argmax(axis=1)
        return candidates[np.arange(len(odds)) * CANDIDATES + drawn]

    def margins(self, games: Simulator, actions: Integers, seed: int) -> Floats:
        """Each mover's margin at the end of the deal, or its running margin where the rollout is cut off."""
        movers, deal = games.seats, games.deals_done
        rewards, _ = games.step(actions)
        turns = (self.budget.turns - (games.seats != movers)) * (games.deals_done == deal)
        rewards += games.play_out(self.agent, seed, turns)
        points = np.where(
            (games.deals_done == deal)[:, None], games.running_margins(), rewards * games.reward_scale
        )
        margins: Floats = points[np.arange(len(games)), movers].astype(np.float64).round(4)
        return margins
