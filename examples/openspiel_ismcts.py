"""OpenSpiel's information-set MCTS in one of our tournaments: python examples/openspiel_ismcts.py"""

import numpy as np
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator

import cardzoo

GAME = cardzoo.make_openspiel("la_malilla")
SIMULATIONS = 100


def ismcts(view, legal_actions, rng):
    # All chance comes from the tournament's generator, so that its seed repeats the figures.
    chance = np.random.RandomState(rng.integers(2**32))
    bot = ISMCTSBot(GAME, RandomRolloutEvaluator(1, chance), 2.0, SIMULATIONS, random_state=chance)
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, rng.random))
    return bot.step(GAME.state_at(view, seed=0))


if __name__ == "__main__":
    print(cardzoo.evaluate("la_malilla", [ismcts, "random"], deals=20))
