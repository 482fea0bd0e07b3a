"""La Malilla: take tricks with valuable cards in them. See docs/games/la_malilla.md."""

from functools import partial

from cardzoo.envs.adapters.aec import CardEnv
from cardzoo.envs.core.game import Game
from cardzoo.envs.la_malilla import features, history, observation, position, rules, text, zones

__all__ = ["env"]

GAME = Game("la_malilla", rules, observation, features, position, zones=zones, history=history, text=text)
env = partial(CardEnv, GAME)
