"""Who holds the other seats of a one-seat env: swapping them, and what they remember."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from support import env_id

import cardzoo


def make_native(game, **options):
    return gymnasium.make_vec(env_id(game), 3, autoreset_mode="SameStep", **options)


def make_sync(game, **options):
    return gymnasium.make_vec(env_id(game), 3, "sync", {"autoreset_mode": "SameStep"}, **options)


def make_vec_env(game, **options):
    pytest.importorskip("stable_baselines3")
    return cardzoo.make_sb3_env(game, 3, **options)


every_form = pytest.mark.parametrize("make", [make_native, make_sync, make_vec_env])
our_forms = pytest.mark.parametrize("make", [make_native, make_vec_env])


def start(envs):
    if isinstance(envs, gymnasium.vector.VectorEnv):
        envs.reset(seed=0)
    else:
        envs.seed(0), envs.reset()
    return envs


def run(envs, steps=40):
    """The observations, by step and slot."""
    call = getattr(envs, "call", None) or envs.env_method
    return np.array([envs.step(np.argmax(call("action_masks"), axis=1))[0] for _ in range(steps)])


def highest(view, legal_actions):
    return legal_actions[-1]


class Counter(cardzoo.Policy):
    """Remembers how often it has moved, and checks that against the public history."""

    memory, history = 1, 128

    def __init__(self):
        self.counts = set()

    def decide(self, turn):
        own_moves = ((turn.history[..., 0] == 0) & (turn.history[..., 1] >= 0)).sum(axis=1)
        assert np.array_equal(turn.memory[:, 0], own_moves)
        self.counts.update(own_moves.tolist())
        turn.memory += 1
        return turn.action_masks.argmax(axis=1)


@every_form
@pytest.mark.parametrize("role", ["opponent", "partner"])
@pytest.mark.slow
def test_a_swapped_in_agent_plays_as_if_the_env_had_been_made_with_it(make, role):
    envs = make("la_malilla", history=128)
    before = run(start(envs))
    for agent in ("random", highest, cardzoo.make_agent("greedy"), Counter()):
        envs.set_attr(role, agent)
        after = run(start(envs))
        assert np.array_equal(after, run(start(make("la_malilla", **{role: agent}))))
        assert not np.array_equal(after, before)
        if make is not make_sync or agent is not highest:  # Gymnasium would call a function
            assert list(envs.get_attr(role)) == [agent] * 3


@every_form
def test_a_swap_takes_effect_in_the_episode_under_way(make):
    asked = []

    def partner(view, legal_actions):
        asked.append(view["to_play"])
        return legal_actions[0]

    envs = start(make("la_malilla"))
    envs.set_attr("partner", partner)
    run(envs, 4)
    assert (count := len(asked)) >= 6
    envs.set_attr("partner", None)
    run(envs, 30)
    assert len(asked) == count and list(envs.get_attr("partner")) == [None] * 3


@every_form
def test_each_slot_may_have_its_own_agents(make):
    opponents, partners = ["random", "greedy", "random"], [None, "random", "heuristic"]
    envs = make("la_malilla")
    envs.set_attr("opponent", opponents), envs.set_attr("partner", partners)
    assert (list(envs.get_attr("opponent")), list(envs.get_attr("partner"))) == (opponents, partners)
    played = run(start(envs))
    for slot, (opponent, partner) in enumerate(zip(opponents, partners, strict=True)):
        alike = make("la_malilla", opponent=opponent, partner=partner)
        assert np.array_equal(played[:, slot], run(start(alike))[:, slot])


def test_indices_pick_the_slots_of_the_vec_env():
    venv = make_vec_env("six")
    venv.set_attr("opponent", ["greedy", "random"], indices=[2, 0])
    venv.set_attr("opponent", highest, indices=np.int64(1))
    assert venv.get_attr("opponent", indices=[0, -1]) == ["random", "greedy"]
    expected = run(start(make_vec_env("six", opponent=["random", highest, "greedy"])))
    assert np.array_equal(run(start(venv)), expected)
    with pytest.raises(cardzoo.CardzooError, match="no game 3"):
        venv.set_attr("opponent", "random", indices=3)
    with pytest.raises(cardzoo.CardzooError, match="one value for all slots"):
        venv.set_attr("show_all_cards", True, indices=0)
    assert venv.get_attr("show_all_cards") == [False] * 3


@our_forms
@pytest.mark.parametrize(
    ("role", "agents", "message"),
    [
        ("opponent", ["random", "random", "gready"], "Did you mean 'greedy'"),
        ("opponent", ["random", "random"], "a list of 3, not of 2"),
        ("opponent", None, "an agent must be"),
        ("opponent", Counter(), "Counter needs more history.*make them with history=128"),
        ("partner", "random", "no teams"),
    ],
)
def test_a_bad_agent_is_refused_and_changes_nothing(make, role, agents, message):
    envs = start(make("six"))
    with pytest.raises(cardzoo.CardzooError, match=message):
        envs.set_attr(role, agents)
    assert list(envs.get_attr("opponent")) == ["heuristic-v0"] * 3
    assert np.array_equal(run(envs), run(start(make("six"))))


@every_form
@pytest.mark.parametrize("name", ["reward", "players", "oponent"])
def test_setting_what_cannot_change_is_refused(make, name):
    with pytest.raises(cardzoo.CardzooError, match=f"cannot be changed.*'{name}'"):
        make("six").set_attr(name, 3)


def test_gymnasiums_async_env_swaps_through_wrappers():
    expected = run(start(make_sync("six", opponent="random", max_episode_steps=9)))
    envs = gymnasium.make_vec(env_id("six"), 3, "async", {"autoreset_mode": "SameStep"}, max_episode_steps=9)
    try:
        envs.set_attr("opponent", "random")
        assert np.array_equal(run(start(envs)), expected)
    finally:
        envs.close()


@every_form
def test_memory_is_kept_by_game_and_seat_and_starts_at_zero(make):
    envs = start(make("la_malilla", opponent=Counter(), partner=Counter()))
    for _ in range(3):
        run(envs, 17)
        envs.set_attr("opponent", list(envs.get_attr("opponent")))  # who stays keeps its memory
    if make is make_native:
        envs.reset(seed=[1, 2, 3])
        run(envs, 30)
    for role in ("opponent", "partner"):
        assert envs.get_attr(role)[0].counts >= set(range(10))


def test_the_memory_of_a_policy_that_has_left_is_freed():
    class Forgetful(Counter):
        def decide(self, turn):
            turn.memory += 1
            return turn.action_masks.argmax(axis=1)

    envs, sizes = start(make_native("six", history=128)), []
    for _ in range(8):
        policy = Forgetful()
        policy.memory = 10_000
        envs.set_attr("opponent", policy)
        run(start(envs), 3)
        sizes.append(len(pickle.dumps(envs)))
    assert sizes[-1] < 1.5 * sizes[1]


def test_an_env_with_a_lambda_swapped_in_can_be_copied():
    envs = start(make_native("six"))
    envs.opponent = [lambda view, legal_actions: legal_actions[-1], "random", "greedy"]
    twins = [pickle.loads(pickle.dumps(envs)), copy.deepcopy(envs)]
    expected = run(envs)
    assert all(np.array_equal(run(twin), expected) for twin in twins)
