"""Positions as people write and damage them."""

import copy
from random import Random

import pytest
from damage import damage, places
from support import BASELINES, at, every_game, every_rule_set, is_over, legal, moments, started

import cardzoo


@every_game
@pytest.mark.slow
def test_keys_and_values_may_be_typed_in_any_case_and_as_text(game):
    def as_typed(value):
        if isinstance(value, dict):
            return {key.upper(): as_typed(item) for key, item in value.items()}
        if isinstance(value, list):
            return tuple(map(as_typed, value))
        if isinstance(value, str):
            return value.lower().replace("t", "10") if len(value) == 2 else value.swapcase()
        return None if value is None else f" {value} "

    other = started(game)
    for env in moments(game, {}, episodes=1, each=30):
        other.reset(options={"position": as_typed(env.position())})
        assert other.position() == env.position()


def test_a_count_may_be_written_as_people_do():
    env = started("six", match=True, target="1e4")
    env.reset(options={"position": env.position() | {"totals": ["1_000", 1e3], "actions": "1e2"}})
    assert (env.position()["totals"], env.position()["actions"]) == ([1000, 1000], 100)


@pytest.mark.parametrize(
    ("game", "options", "totals", "deals"),
    [
        ("six", {}, [0, 0], 100),
        ("six", {"variant": "golf"}, [0, 0], 9),
        ("spite_and_malice", {"deals": 5}, [0, 0], 5),
        ("la_malilla", {"players": 3}, [5, 5, 0], 3),
        ("la_malilla", {"teams": False}, [5, 5, 0, 0], 4),
        ("la_malilla", {}, [5, 0, 5, 0], 6),
        ("la_malilla", {}, [5, 5, 5, 5], 6),
        ("la_malilla", {"players": 2}, [5, 5], 6),
    ],
)
def test_a_match_has_no_deal_after_its_last(game, options, totals, deals):
    last = started(game, **options).position() | {"totals": totals, "deals_done": deals - 1}
    assert legal(at(game, last, match=True, **options))
    with pytest.raises(cardzoo.CardzooError, match=f"deals_done: the match is over after {deals} deals"):
        at(game, last | {"deals_done": deals}, match=True, **options)
    assert is_over(at(game, last | {"deals_done": deals, "to_play": None}, match=True, **options))


def test_la_malillas_second_tie_break_needs_no_tie():
    position = started("la_malilla").position() | {"totals": [9, 5, 9, 5], "deals_done": 5}
    assert legal(at("la_malilla", position, match=True))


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
        ({"format": 2, "newer_key": 0}, "format: this cardzoo reads format 1 only, not 2"),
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


def move_cards(position, random):
    """Any number of them, from one pile to another: the pack stays whole, and a pile may overflow."""
    piles = [holder[key] for holder, key in places(position) if is_pile(holder[key])]
    if piles:
        source, target = random.choice([max(piles, key=len), random.choice(piles)]), random.choice(piles)
        for _ in range(random.choice([min(len(source), 1), random.randint(0, len(source))])):
            target.append(source.pop(0))


def hide_cards(position, random):
    share = random.random()
    for holder, key in list(places(position)):
        if is_pile(holder) and random.random() < share:
            holder[key] = None


def change_a_number(position, random):
    if numbers := [(holder, key) for holder, key in places(position) if isinstance(holder[key], int)]:
        holder, key = random.choice(numbers)
        others = [0, 1, 2, 3, 4, 12, 40, 128, 40_000, 10**6, -(10**6)]
        holder[key] = not holder[key] if isinstance(holder[key], bool) else random.choice(others)


def is_pile(value):
    return isinstance(value, list) and all(card is None or isinstance(card, str) for card in value)


@every_rule_set
@pytest.mark.slow
def test_a_damaged_position_is_refused_or_plays_on_safely(game, options):
    """The tests are bounds-checked, so an index past an array would raise here."""
    positions = [env.position() for env in moments(game, options, episodes=2)]
    env, random, accepted = started(game, match=True, **options), Random(0), 0
    agents = [cardzoo.make_agent(name, seed=0) for name in BASELINES]
    for _ in range(100):
        position = copy.deepcopy(random.choice(positions))
        for change in random.choices(
            [damage, move_cards, hide_cards, change_a_number], k=random.randint(1, 3)
        ):
            change(position, random)
        try:
            env.reset(options={"position": position})
        except cardzoo.CardzooError:
            continue
        accepted += 1
        assert env.state_space.contains(env.state())
        for agent in env.agents:
            assert env.observation_space(agent).contains(env.observe(agent))
        played = random.choice([env, env.resample(random.choice(env.agents), seed=0)])
        for _ in range(40):
            if not is_over(played):
                assert len(played.action_features()) == len(legal(played)) > 0
                played.step(random.choice(agents).act(played))
    assert 5 < accepted < 90
