"""The tables that the shared suite runs over, and the helpers that it needs."""

import copy
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import toy_game  # noqa: F401 (it registers highest_card)

import cardzoo

GAMES = [*cardzoo.GAMES, "highest_card"]
BASELINES = ["random", "greedy", "heuristic"]

TABLES = [
    *(("six", {"players": players}) for players in (2, 3, 4, 5)),
    *(("spite_and_malice", {"players": players}) for players in (2, 3)),
    ("krambambuli", {}),
    ("la_malilla", {}),
    ("la_malilla", {"teams": False}),
    *(("la_malilla", {"players": players}) for players in (3, 2)),
    ("highest_card", {}),
]
HOUSE_RULES = {
    "six": [{"variant": "golf"}],
    "spite_and_malice": [{"must_play": True}],
    "krambambuli": [{"melds": "romme"}],
    "la_malilla": [{"must_trump": True}, {"discard": "blank"}, {"must_trump": True, "discard": "blank"}],
    "highest_card": [],
}
RULE_SETS = [(game, table | rules) for game, table in TABLES for rules in [{}, *HOUSE_RULES[game]]]


def over(cases):
    ids = ["-".join([game, *(f"{key}={value}" for key, value in options.items())]) for game, options in cases]
    return pytest.mark.parametrize(("game", "options"), cases, ids=ids)


every_game = pytest.mark.parametrize("game", GAMES)
every_table = over(TABLES)
every_rule_set = over(RULE_SETS)


def env_id(game):
    return f"cardzoo/{game.title().replace('_', '')}-v0"


def started(game, seed=0, **options):
    env = cardzoo.make_env(game, **options)
    env.reset(seed=seed)
    return env


def at(game, position, **options):
    """An env at a written position, in which an illegal action raises."""
    env = cardzoo.make_env(game, illegal="raise", **options)
    env.reset(seed=0, options={"position": position})
    return env


def is_over(env):
    return env.terminations[env.agent_selection]


def legal(env):
    return np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()


def play(env, seed=0):
    """Plays to the end, and yields before each step. Half the moves are sensible, to reach late positions."""
    rng = np.random.default_rng(seed)
    agents = [cardzoo.make_agent(name, seed=seed) for name in ("random", "heuristic")]
    skill = rng.choice([0.0, 0.5, 0.95])
    while not is_over(env):
        yield env
        env.step(agents[int(rng.random() < skill)].act(env))


def moments(game, options, episodes=3, each=8):
    """Copies of an env from all stages of a few episodes."""
    for seed in range(episodes):
        copies = [copy.deepcopy(env) for env in play(started(game, seed, **options), seed)]
        rng = np.random.default_rng(seed)
        for index in sorted({0, len(copies) - 1, *rng.integers(len(copies), size=each)}):
            yield copies[index]


def trace(env, seed=0):
    """Everything that the rest of an episode shows to its agents."""
    seen = [
        (env.agent_selection, env.observe(env.agent_selection)["observation"].tobytes())
        for _ in play(env, seed)
    ]
    return seen, env.position(), env._cumulative_rewards


def hidden_places(position, view):
    """The container and the index of each card in `position` that `view` does not show."""
    keys = view if isinstance(view, dict) else range(len(view))
    is_pile = isinstance(view, list) and all(card is None or isinstance(card, str) for card in view)
    shown = Counter(view) if is_pile else None
    for key in keys:
        if isinstance(view[key], dict | list):
            yield from hidden_places(position[key], view[key])
        elif is_pile and view[key] is None and position[key] is not None:
            # A view may list the cards that it shows in a hidden hand first.
            moved = any(seen not in (None, card) for seen, card in zip(view, position, strict=True))
            if not (moved and shown[position[key]]):
                yield position, key
        elif not is_pile and view[key] is None and position[key] is not None:
            yield position, key


def with_hidden_cards_exchanged(env, agent, seed=0):
    """A copy in which the cards that the agent cannot see have changed places, whatever the history says."""
    position = env.position()
    # Jokers stay put, since some piles cannot hold one.
    places = [(pile, key) for pile, key in hidden_places(position, env.view(agent)) if pile[key] != "JK"]
    cards = np.random.default_rng(seed).permutation([pile[key] for pile, key in places]).tolist()
    for (pile, key), card in zip(places, cards, strict=True):
        pile[key] = card
    twin = copy.deepcopy(env)
    twin.reset(seed=seed + 1000, options={"position": position})
    return twin


def assert_golden(name, text):
    """UPDATE_GOLDEN=1 writes a file that is missing. To replace one, delete it first."""
    path = Path(__file__).parent / "golden" / name
    if os.environ.get("UPDATE_GOLDEN") and not path.exists():
        path.write_text(text)
    assert text == path.read_text()
