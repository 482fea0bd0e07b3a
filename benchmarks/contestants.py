"""Each library's ordinary loop under random legal play, with an observation and a mask at each decision.

A contestant is a function that plays a short while and returns the decisions made.
"""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np

import cardzoo
from cardzoo.registry import find_game

Contestant = Callable[[], int]

BATCH = 1024
WARM_UP_STEPS = 200


def batch(game: str, num_envs: int = BATCH, threads: int = 1, observation: str = "features") -> Contestant:
    games = cardzoo.make_batch(game, num_envs, seed=0, threads=threads, observation=observation)
    agent = cardzoo.make_agent("random", seed=0)

    def play() -> int:
        games.step(agent.act_batch(games))
        return num_envs

    # All games start together, and their openings would be quicker than the usual mix of moves.
    for _ in range(WARM_UP_STEPS):
        play()
    return play


def rollouts(game: str, agent: str) -> Contestant:
    """As a search plays them: 512 games that are under way, each for up to six turns."""
    games, player = cardzoo.make_batch(game, 512, seed=0), cardzoo.make_agent(agent, seed=0)
    for _ in range(10):
        games.step(player.act_batch(games))
    worlds = games.simulator()

    def play() -> int:
        worlds[:].play_out(player, seed=0, turns=6)
        return len(worlds)

    return play


def one_seat(game: str, opponent: str = "heuristic-v0", num_envs: int | None = None) -> Contestant:
    """A Gymnasium env or vector env, in which only the learner's decisions count."""
    env_id, draw = find_game(game).env_id, random.Random(0).random
    make = gymnasium.make if num_envs is None else partial(gymnasium.make_vec, num_envs=num_envs)
    env = make(env_id, opponent=opponent)
    info = env.reset(seed=0)[1]

    def play_episode() -> int:
        info, done, decisions = env.reset()[1], False, 0
        while not done:
            legal = info["action_mask"].nonzero()[0].tolist()
            _, _, done, _, info = env.step(legal[int(draw() * len(legal))])
            decisions += 1
        return decisions

    def play_step() -> int:
        nonlocal info
        info = env.step(info["action_mask"].argmax(axis=1))[-1]
        return env.num_envs

    return play_episode if num_envs is None else play_step


def filling(game: str, observation: str) -> Contestant:
    """The limit: new arrays of a batch's sizes, merely filled."""
    games = cardzoo.make_batch(game, BATCH, seed=0, observation=observation)
    arrays = [games.observations, games.action_masks]

    def play() -> int:
        for index, array in enumerate(arrays):
            arrays[index] = np.full_like(array, 1)
        return BATCH

    return play


def aec(env: Any) -> Contestant:
    env.reset(seed=0)
    draw = random.Random(0).random

    def play() -> int:
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = observation["action_mask"].nonzero()[0].tolist()
                env.step(legal[int(draw() * len(legal))])
                decisions += 1
        env.reset()
        return decisions

    return play


def pettingzoo_holdem() -> Contestant:
    import pettingzoo

    return aec(pettingzoo.make("aec", "classic/texas_holdem-v4"))


def open_spiel(name: str) -> Contestant:
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, draw = pyspiel.load_game(name), random.Random(0).random
    observation = make_observation(game)  # its quickest way to a NumPy array

    def play() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            player = state.current_player()
            if player != pyspiel.PlayerId.CHANCE:
                observation.set_from(state, player)
                observation.tensor.copy()
                state.legal_actions_mask()
                decisions += 1
            legal = state.legal_actions()
            state.apply_action(legal[int(draw() * len(legal))])
        return decisions

    return play


def rlcard_game(name: str) -> Contestant:
    import rlcard

    env, choose = rlcard.make(name, {"seed": 0}), random.Random(0).choice

    def play() -> int:
        (state, _), decisions = env.reset(), 0
        while not env.is_over():
            state, _ = env.step(choose(list(state["legal_actions"])))
            decisions += 1
        return decisions

    return play


def pgx_game(name: str) -> Contestant:
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make(name)
    step_all = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def step(state: Any, key: Any) -> Any:
        key, for_actions, for_steps = jax.random.split(key, 3)
        actions = act_randomly(for_actions, state.legal_action_mask)
        return step_all(state, actions, jax.random.split(for_steps, BATCH)), key

    key = jax.random.PRNGKey(0)
    carried = [jax.vmap(env.init)(jax.random.split(key, BATCH)), key]

    def play() -> int:
        carried[:] = step(*carried)
        carried[0].observation.block_until_ready()
        return BATCH

    return play
