"""The raw observation leaves out nothing that bears on play."""

import contextlib
import json

import numpy as np
import pytest
from support import RULE_SETS, at, legal, moments, over, started

import cardzoo
from cardzoo.envs.core.cards import CARD_NAMES

every_built_in_rule_set = over([case for case in RULE_SETS if case[0] in cardzoo.GAMES])
EDITED = [
    ("six", {"players": 2}),
    ("six", {"players": 5, "variant": "golf"}),
    ("spite_and_malice", {"players": 3, "must_play": True}),
    ("krambambuli", {}),
    ("krambambuli", {"melds": "romme"}),
    ("la_malilla", {"teams": False, "discard": "blank"}),
    ("la_malilla", {"players": 2}),
]


def ranks(cards):
    if isinstance(cards, list):
        return [ranks(card) for card in cards]
    return cards if cards in (None, "JK") else cards[0]


def bearing_on_six(view):
    return {key: ranks(view[key]) for key in ("grids", "held")} | {
        "discards": [sorted(ranks(view["discards"])), ranks(view["discards"][-1:])],
        "recycled": sorted(ranks(view["recycled"])),
    }


def bearing_on_spite_and_malice(view):
    return {
        "main_piles": ranks(view["main_piles"]),
        "hands": [sorted(ranks(hand), key=str) for hand in view["hands"]],
        "side_piles": [
            [[ranks(pile[-15:]), len(pile)] for pile in piles] + sorted(ranks(sum(piles, [])))  # noqa: RUF017
            for piles in view["side_piles"]
        ],
        "centre": ranks(view["centre"]),
        "recycled": sorted(ranks([card for lot in view["recycled"] for card in lot["cards"]])),
        "guesses": None,
        "actions": view["actions"],
    }


def bearing_on_la_malilla(view):
    card = view["trump_card"]
    is_played = card in view["played"] + view["trick"]
    past = dict.fromkeys(("last_trick", "last_leader", "last_winner"))
    return past | {"trump_card": card[1] if is_played else card}


def bearing_on_play(game, view):
    """The view without suits that do not count, orders that cannot matter, and what is merely past."""
    by_game = {
        "six": bearing_on_six,
        "spite_and_malice": bearing_on_spite_and_malice,
        "krambambuli": lambda view: {},
        "la_malilla": bearing_on_la_malilla,
    }
    return view | {"last_points": None, "actions": None} | by_game[game](view)


def places(value):
    """The container and the key of everything inside a position."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def edits(position, rng):
    """The position after each of many small edits. Some are impossible."""
    everything = list(places(position))
    cards = [(holder, key) for holder, key in everything if holder[key] in CARD_NAMES]
    piles = [holder[key] for holder, key in everything if isinstance(holder[key], list)]
    piles = [pile for pile in piles if all(card in CARD_NAMES for card in pile)]
    for holder, key in everything:
        if isinstance(old := holder[key], int):
            for holder[key] in [not old] if isinstance(old, bool) else [old + 1, old - 1, old + 128]:
                yield position
            holder[key] = old
    for first in rng.permutation(len(cards))[:40]:
        for second in (first - 1, rng.integers(len(cards))):
            (one, here), (other, there) = cards[first], cards[second]
            one[here], other[there] = other[there], one[here]
            yield position
            one[here], other[there] = other[there], one[here]
    for source in filter(None, piles):
        target = piles[rng.integers(len(piles))]
        target.append(source.pop())
        yield position
        source.append(target.pop())


@over(EDITED)
@pytest.mark.slow
def test_an_edit_that_bears_on_play_changes_the_observation(game, options):
    edited, rng = started(game, observation="raw", match=True, **options), np.random.default_rng(0)
    distinct = set()
    for env in moments(game, options, episodes=1, each=2):
        position, seen = env.position(), {}
        position |= {key: [] for key in ("history", "guesses") if key in position}
        for edit in edits(position, rng):
            with contextlib.suppress(cardzoo.CardzooError):
                edited.reset(options={"position": edit})
                for agent in env.agents[:2]:
                    observed = edited.observe(agent)
                    facts = bearing_on_play(game, edited.view(agent)), observed["action_mask"].tolist()
                    assert seen.setdefault((agent, observed["observation"].tobytes()), facts) == facts
        distinct |= seen.keys()
    assert len(distinct) > 100


@every_built_in_rule_set
def test_views_with_different_legal_moves_never_look_the_same(game, options):
    """Copies of one deal, which part slowly, so that many views are nearly alike."""
    simulator = started(game, observation="raw", **options).simulator(history=0)[np.zeros(200, int)]
    rng, masks, repeats = np.random.default_rng(0), {}, 0
    for _ in range(150):
        allowed, playing = simulator.action_masks, simulator.seats >= 0
        for observation, mask in zip(simulator.observations[playing], allowed[playing], strict=True):
            repeats += observation.tobytes() in masks
            assert masks.setdefault(observation.tobytes(), mask.tobytes()) == mask.tobytes()
        liking = np.where(rng.random((200, 1)) < 0.1, rng.random(allowed.shape), rng.random(allowed.shape[1]))
        simulator.step(((1 + liking) * allowed).argmax(axis=1))
    assert min(repeats, len(masks)) > 500


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_every_option_shows(game):
    more = {
        "six": [{"target": 101}, {"target": 356}, {"target": 10_000}],
        "spite_and_malice": [{"deals": 100}],
        "krambambuli": [{"target": 501}, {"target": 756}],
    }
    cases = [
        options | {"match": match} for name, options in RULE_SETS if name == game for match in (False, True)
    ]
    cases += [options | {"match": True} for options in more.get(game, [])]
    option_fields = {"players", "teams", "match", "target", "deals", "golf", "must_play", "romme"}
    option_fields |= {"must_trump", "discard_blank"}
    shown = set()
    for options in cases:
        fields = decoded(started(game, observation="raw", **options), "player_0")
        shown.add(json.dumps({name: fields[name].tolist() for name in fields if name in option_fields}))
    assert len(shown) == len(cases)


def decoded(env, agent):
    return env.observation_layout.decode(env.observe(agent)["observation"])


def marked(plane):
    return np.argwhere(plane).tolist()


def test_six_counts_seats_from_the_observer_and_writes_totals_in_digits():
    position = {
        "to_play": 0,
        "dealer": 1,
        "totals": [-12, 3450],
        "grids": [["5C", "JK", None, None, None, None], ["KC", "5D", None, None, None, None]],
        "face_up": [[True, True, False, False, False, False]] * 2,
        "discards": ["10H"],
        "held": "5H",
        "turns": 7,
    }
    env = at("six", position, observation="raw", match=True, target=9000)
    mover, other = decoded(env, "player_0"), decoded(env, "player_1")
    assert mover["grids"][:2].argmax(axis=2).tolist() == [[4, 13, 14, 14, 14, 14], [12, 4, 14, 14, 14, 14]]
    assert (marked(mover["held"]), marked(other["held"]), marked(other["discard"])) == ([[4]], [], [[9]])
    assert (mover["unseen"][4], other["unseen"][4]) == (1, 2)
    assert (other["rounds"], other["round_turns"], marked(other["mover"])) == (3, 1, [[1]])
    assert other["totals"][:2].tolist() == [[0, 5, 4, 3, 0], [-2, -1, 0, 0, 0]]


def test_spite_and_malice_lists_a_side_pile_from_its_top():
    deep = [rank + suit for rank in "QJT98" for suit in "CDHS"][2:]
    position = {
        "to_play": 0,
        "dealer": 1,
        "main_piles": [["KC"], ["KD"]],
        "hands": [["2C", "2D", "JK"], [None]],
        "side_piles": [[[], deep, [], []], [[], [], [], []]],
        "centre": [["AC", "JK", "3C", "4C", "5C", "6C", "7C"]],
    }
    env = at("spite_and_malice", position, observation="raw")
    env.step(15)  # the eight on side pile 1
    fields = decoded(env, "player_0")
    assert fields["side_order"][0, 1].tolist() == [8] * 3 + [9] * 4 + [10] * 4 + [11] * 4
    assert fields["side_counts"][0].tolist() == [0] * 7 + [3, 4, 4, 4, 2, 0, 0]
    assert fields["unseen"].tolist() == [7, 6, 7, 7, 7, 7, 7, 4, 4, 4, 4, 6, 6, 2]
    assert marked(fields["side_tops"]) == [[0, 1, 0, 7], [0, 1, 1, 7]]
    assert (marked(fields["centre_jokers"]), marked(fields["wanted"])) == ([[0, 1]], [[0], [8]])


def test_krambambuli_numbers_ends_among_all_that_show_the_card():
    position = {
        "to_play": 0,
        "dealer": 1,
        "hands": [["3C", "3C", "KD"], [None]],
        "rows": [{"owner": 1, "cards": ["2C", "2D"]}, {"owner": 0, "cards": ["5C", "9C", "2C"]}],
        "held": None,
        "new_row": [],
    }
    env = at("krambambuli", position, observation="raw")
    env.step(2)  # lays the three of clubs, which fits the second row alone
    fields = decoded(env, "player_0")
    assert legal(env) == [52 + 1, 52 + 4]
    assert marked(fields["ends"]) == [[0, 4], [0, 52 + 1], [1, 1], [1, 14]]
    assert (fields["ends"][0, 4], marked(fields["rank_ends"]), marked(fields["moving"])) == (
        3,
        [[1], [14]],
        [[2]],
    )
    assert fields["row_cards"][:6].tolist() == [2, 15, 5, 9, 2, 0]
    assert fields["row_starts"][:6].tolist() == [-1, 0, 1, 0, 0, 0]


def test_la_malilla_shows_who_played_each_card_of_the_trick():
    position = {
        "to_play": 3,
        "dealer": 3,
        "hands": [["AC"], [None], [None], ["KC", "5S"]],
        "trump_card": "5S",
        "favorito": "D",
        "trick": ["2C", "9C", "3D"],
    }
    fields = decoded(at("la_malilla", position, observation="raw"), "player_3")
    assert (marked(fields["hand"]), marked(fields["trump_card"])) == ([[12], [43]], [[43]])
    assert marked(fields["trick"]) == [[1, 1], [2, 8], [3, 15]]
    assert (marked(fields["leader"]), marked(fields["heading"])) == ([[1]], [[2]])
    assert (marked(fields["voids"]), fields["trick_points"]) == ([[3, 0]], 6)
