"""Six: swap cards into a grid of six until it is worth as little as possible. See docs/games/six.md."""

from functools import partial

from cardzoo.envs.adapters.aec import CardEnv
from cardzoo.envs.core.game import Game
from cardzoo.envs.six import features, history, observation, position, rules, text, zones

__all__ = ["env"]

GAME = Game("six", rules, observation, features, position, zones=zones, history=history, text=text)
env = partial(CardEnv, GAME)
