"""Finds a better move from what the player could see, and measures its gain in the true deal.

Choosing, confirming and measuring each have their own worlds. In the worlds that picked it, a move would
lead by luck alone.
"""

import dataclasses
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cardzoo import configs
from cardzoo.agents.base import Agent
from cardzoo.agents.custom.policy import Turn
from cardzoo.agents.search.agent import budget_of
from cardzoo.agents.search.rollouts import WORLDS_AT_ONCE, Budget, RolloutSearch, SuccessiveHalving
from cardzoo.envs.core.chance import keys_under
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.stats.intervals import Interval, around, margin_interval
from cardzoo.support.settings import checked, read_toml
from cardzoo.tournament.judge import Judge

CHOOSING_SHARE = 1 / 2  # of the worlds that confirm
CHOOSING, MEASURING = range(2)  # the streams under a decision's key


class Cost(NamedTuple):
    """Where no better move was found, `better` is the move itself, and the figures are 0."""

    better: int
    clear_lead: float  # the better move's, as far as the player could know; 0 if it may be luck
    points: float
    error: float  # the standard error of the points
    interval: Interval


def budget_for(game: str) -> Budget:
    """That of the game's search, but for what its review.toml sets."""
    path = Path(configs.__file__).parent / game / "review.toml"
    settings = dataclasses.asdict(budget_of(game)) | (read_toml(path) if path.exists() else {})
    return checked(Budget, settings, "setting")


def costs_of(games: Engine, played: Array, keys: Array, judge: Agent, budget: Budget) -> list[Cost]:
    turn = Turn(games, games.rows, keys_under(keys, CHOOSING), "features", judge.history)
    better, leads = _better_moves(turn, played, judge, budget)
    costs = [Cost(action, 0.0, 0.0, 0.0, (0.0, 0.0)) for action in played.tolist()]
    rows = np.flatnonzero(better != played)
    found = Judge(judge, games.spec, budget.worlds).gains(
        games.take(rows), better[rows], played[rows], keys_under(keys[rows], MEASURING)
    )
    for row, gains in zip(rows.tolist(), found, strict=True):
        costs[row] = Cost(int(better[row]), float(leads[row]), *_mean(gains[:, turn.seats[row]], budget))
    return costs


def _better_moves(turn: Turn, played: Array, judge: Agent, budget: Budget) -> tuple[Array, Array]:
    """The moves and their clear leads. A turn offers no way to the true hidden cards."""
    search = RolloutSearch(
        judge, dataclasses.replace(budget, worlds=math.ceil(CHOOSING_SHARE * budget.worlds))
    )
    better = search.decide(turn)
    is_played, is_better = np.eye(turn.action_masks.shape[1], dtype=np.bool_)[[played, better]]
    rematch = SuccessiveHalving(
        is_played.astype(np.float64), is_played | is_better, dataclasses.replace(budget, moves=2)
    )
    if len(doubted := np.flatnonzero(better != played)):
        at_once = max(WORLDS_AT_ONCE // len(doubted), 1)
        for done in range(0, budget.worlds, at_once):
            search.try_moves(turn, rematch, doubted, min(at_once, budget.worlds - done))
    leads, errors = rematch.leads()[is_better], rematch.errors()[is_better]
    _, reach = around(0.0, 1.0, budget.worlds)
    return better, np.where(leads > reach * errors, leads, 0.0)


def _mean(gains: Array, budget: Budget) -> tuple[float, float, Interval]:
    """The mean over the worlds, its standard error and its interval. A single world is all that there is."""
    mean = float(gains.mean())
    if len(gains) == 1:
        return mean, 0.0, (mean, mean)
    error = float(gains.std(ddof=1)) / math.sqrt(len(gains))
    return mean, error, margin_interval(gains[:, None], usual=budget.spread, most=math.inf)
