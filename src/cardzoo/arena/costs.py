"""What a move cost: finds a better one in some sampled worlds, and measures its gain in others."""

import dataclasses
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cardzoo import configs
from cardzoo.agents.base import Agent
from cardzoo.agents.lookahead import WORLDS_AT_ONCE, Budget, Lookahead, Race
from cardzoo.agents.policy import Turn
from cardzoo.agents.searching import budget_of
from cardzoo.envs.core.records import Array
from cardzoo.support.settings import checked, read_toml

CHOOSING_SHARE = 1 / 2  # of the worlds that measure


class Costs(NamedTuple):
    """By decision. Where no better move was found, `better` is the move itself, and the figures are 0."""

    better: Array
    points: Array
    errors: Array  # the standard errors of the points


def budget_for(game: str) -> Budget:
    """That of the game's search, but for what its review.toml sets."""
    path = Path(configs.__file__).parent / game / "review.toml"
    settings = dataclasses.asdict(budget_of(game)) | (read_toml(path) if path.exists() else {})
    return checked(Budget, settings, "setting")


def costs_of(turn: Turn, played: Array, judge: Agent, budget: Budget) -> Costs:
    """A turn offers no way to the true hidden cards, and each of its samples holds new worlds."""
    search = Lookahead(judge, dataclasses.replace(budget, worlds=math.ceil(CHOOSING_SHARE * budget.worlds)))
    better = search.decide(turn)
    # In the worlds that chose it, the best of several moves would lead by luck alone.
    is_played, is_better = np.eye(turn.action_masks.shape[1], dtype=np.bool_)[[played, better]]
    rematch = Race(is_played.astype(np.float64), is_played | is_better, dataclasses.replace(budget, moves=2))
    if len(doubted := np.flatnonzero(better != played)):
        at_once = max(WORLDS_AT_ONCE // len(doubted), 1)
        for done in range(0, budget.worlds, at_once):
            search.try_moves(turn, rematch, doubted, min(at_once, budget.worlds - done))
    return Costs(better, rematch.leads()[is_better], rematch.errors()[is_better])
