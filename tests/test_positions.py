"""Positions as people write and damage them."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import every_game, every_table, is_over, legal, moments, started

import cardzoo


@every_game
def test_keys_and_cards_may_be_typed_in_any_case(game):
    def as_typed(value):
        if isinstance(value, dict):
            return {key: as_typed(item) for key, item in value.items()}
        if isinstance(value, list):
            return tuple(map(as_typed, value))
        return value.lower().replace("t", "10") if isinstance(value, str) and len(value) == 2 else value

    *_, env = moments(game, {}, episodes=1)
    other = started(game)
    other.reset(options={"position": {key.upper(): as_typed(value) for key, value in env.position().items()}})
    assert other.position() == env.position()


@every_game
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"to_play": 4}, "to_play: the seats are 0 to"),
        ({"dealer": "left"}, "dealer must be a whole number"),
        ({"totals": [0]}, "totals: expected"),
        ({"stok": []}, "unknown key 'stok'. Did you mean 'stock'"),
        ({"stock": ["1X"]}, "stock: '1X' is not a card"),
        ({"stock": ["9C"] * 3}, "stock: 9C is in the position"),
        ({"stock": "9C"}, "stock: Expected `array"),
        ({"random_state": "7"}, "random_state: expected 32"),
        ({"format": 2}, "format: this cardzoo reads format 1"),
    ],
)
def test_a_bad_position_is_refused_and_changes_nothing(game, change, message):
    env, untouched = started(game), started(game)
    with pytest.raises(cardzoo.CardzooError, match=message):
        env.reset(seed=7, options={"position": env.position() | change})
    with pytest.raises(cardzoo.CardzooError, match="the key 'dealer' is missing"):
        env.reset(
            options={"position": {key: value for key, value in env.position().items() if key != "dealer"}}
        )
    assert env.position() == untouched.position()
    env.reset()
    untouched.reset()
    assert env.position() == untouched.position()


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damage(position, random):
    """Moves, drops or replaces one value. Moved cards often leave a position that is still accepted."""
    everywhere = list(places(position))
    container, key = random.choice(
        everywhere if random.random() < 0.6 else [(position, key) for key in position]
    )
    kind = random.choice(["move", "move", "drop", "replace", "replace"])
    if kind == "replace":
        container[key] = random.choice(
            [None, True, False, -1, 0, 1, 2, 3, 12, 99, 10**6, "AC", "JK", "C", [], {}]
        )
    elif kind == "drop" or isinstance(container, dict):
        del container[key]
    else:
        piles = [holder[at] for holder, at in everywhere if isinstance(holder[at], list)]
        moved = container.pop(key)
        if not isinstance(moved, dict | list):
            random.choice(piles).append(moved)


@every_table
def test_a_damaged_position_is_refused_or_plays_on_safely(game, options):
    """The tests are bounds-checked, so an index past an array would raise here."""
    positions = [env.position() for env in moments(game, options, episodes=2)]
    env, agents = (
        started(game, match=True, **options),
        [cardzoo.make_agent(name) for name in ("greedy", "heuristic")],
    )

    @given(st.randoms(use_true_random=True))
    def check(random):
        for _ in range(4):
            position = copy.deepcopy(random.choice(positions))
            for _ in range(random.randint(1, 2)):
                damage(position, random)
            try:
                env.reset(options={"position": position})
            except cardzoo.CardzooError:
                continue
            env.resample(env.agent_selection, seed=0)
            assert env.state_space.contains(env.state())
            for _ in range(40):
                if not is_over(env):
                    assert len(env.action_features()) == len(legal(env)) > 0
                    env.step(random.choice([*legal(env)[:1], *(agent.act(env) for agent in agents)]))

    check()
