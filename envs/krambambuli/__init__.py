"""Krambambuli: rob rows, and build new ones until the hand is empty. See docs/games/krambambuli.md."""

from functools import partial

from cardzoo.envs.adapters.aec import CardEnv
from cardzoo.envs.core.game import Game
from cardzoo.envs.krambambuli import features, history, observation, position, rules, text, zones

__all__ = ["env"]

GAME = Game("krambambuli", rules, observation, features, position, zones=zones, history=history, text=text)
env = partial(CardEnv, GAME)
