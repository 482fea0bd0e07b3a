"""Spite and Malice: play off your main pile before the others do. See docs/games/spite_and_malice.md."""

from functools import partial

from cardzoo.envs.adapters.aec import CardEnv
from cardzoo.envs.core.game import Game
from cardzoo.envs.spite_and_malice import features, history, observation, position, rules, text, zones

__all__ = ["env"]

GAME = Game(
    "spite_and_malice", rules, observation, features, position, zones=zones, history=history, text=text
)
env = partial(CardEnv, GAME)
