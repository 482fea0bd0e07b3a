"""A game may also be written with one float32 observation, and with action features alone as its features."""

import sys

import numpy as np
import toy_game

from cardzoo.envs.adapters.aec import CardEnv
from cardzoo.envs.core.cards import NO_CARD, RANKS
from cardzoo.envs.core.features import feature
from cardzoo.envs.core.game import Game
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Struct, as_struct

Hidden, reveal = toy_game.Hidden, toy_game.reveal


class Observation(Struct):
    hand = feature("the cards in hand / 2", RANKS)


@compiled
def observe(state, seat, out):
    for card in range(RANKS):
        out.hand[card] = 0.5 * (state.places[card] == seat)


class ActionFeatures(Struct):
    takes = feature("takes the trick")


@compiled
def describe_actions(state, rows):
    for index in range(state.table.num_legal):
        as_struct(ActionFeatures, rows[index]).takes = NO_CARD < state.led < state.table.legal[index]


def test_a_game_with_one_float_observation_and_action_features_plays():
    module = sys.modules[__name__]
    env = CardEnv(Game("float_card", toy_game.GAME.rules, module, module, toy_game.GAME.positions))
    env.reset(seed=0)
    env.step(led := int(env.last()[0]["action_mask"].argmax()))
    seen = env.last()[0]
    assert seen["observation"].dtype == np.float32
    assert seen["observation"].tolist() == (seen["action_mask"] * 0.5).tolist()
    assert env.action_features()[:, 0].tolist() == (np.flatnonzero(seen["action_mask"]) > led).tolist()
