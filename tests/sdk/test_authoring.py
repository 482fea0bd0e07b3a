"""What `sdk.game` makes of a module: its defaults, its positions, and its refusals."""

import itertools
import os
import pickle
import re
import subprocess
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import cardzoo_kuhn
import pytest

import cardzoo

KUHN = Path(cardzoo_kuhn.__file__).read_text(encoding="utf-8").rpartition("game = ")[0]
NUMBERS = itertools.count()


@pytest.fixture
def kuhn_with(tmp_path, monkeypatch):
    """Imports Kuhn poker with more lines at its end, and returns that game's name."""

    def imported(lines):
        name = f"variant{next(NUMBERS)}"
        (tmp_path / f"{name}.py").write_text(f"{KUHN}{lines}\ngame = sdk.game({name!r}, __name__)\n")
        monkeypatch.syspath_prepend(tmp_path)
        return import_module(name).game.name

    return imported


def test_the_manual_quotes_the_example_as_it_is():
    page = (Path(__file__).parents[2] / "docs" / "adding-a-game.md").read_text(encoding="utf-8")
    quoted = "".join(re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)).splitlines()
    source = Path(cardzoo_kuhn.__file__).read_text(encoding="utf-8")
    assert quoted and [line for line in quoted if line not in source] == []


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("del resample, MAX_MARGIN", "lacks MAX_MARGIN, resample"),
        ("del ACTIONS", "needs ACTIONS"),
        ("ACTIONS = ('bet', 'bet')", "each of them once"),
        ("del PACK", "needs PACK"),
        ("PACK = sdk.pack('JS 1X')", "'1X' is not a card"),
        ("MAX_MARGIN = 0.5", "MAX_MARGIN must be a whole number"),
        ("GAIN = 2", "GAIN must be 1, or -1"),
        ("PLAYERS = 6", "PLAYERS must be a number or a range, from 2 to 5"),
        ("class Options: players = 2", "Options must be a frozen dataclass"),
        ("greedy = apply", "has greedy, so it needs heuristic too"),
        ("match_is_over = apply", "needs max_deals too"),
        ("class State: pass", "derived from sdk.Struct"),
        ("class State(sdk.Struct): dealer = sdk.numbers()", "every position has a key of that name"),
        ("class Observation(sdk.Struct): a = sdk.numbers()", "all by sdk.count, or all by sdk.feature"),
        ("class Observation(sdk.Struct): a, b = sdk.count('a'), sdk.feature('b')", "all by sdk.count"),
        ("class Observation(sdk.Struct): a = sdk.count('a', high=200)", "from -128 to 127"),
        ("class Hidden(sdk.Struct): a = sdk.count('a')", "declared all by sdk.feature"),
        ("SETTINGS = 3", "SETTINGS must be a dict"),
        ("sdk.cards(2, seen_by='me')", "unknown seen_by 'me'"),
        ("DEALS = list(DEALS)", "DEALS must be a dict"),
        ("DEALS = dict.fromkeys(DEALS, 0.2)", "add up to 1; their sum is 1.2"),
        ("DEALS = {(1,): 0.5, (1, 2): 0.5}", "one length"),
        ("DEALS = {'JS': 1}", "a tuple of whole numbers"),
        ("del DEALS", r"deal must take \(state\)"),
        ("sdk.game('Kuhn Poker', __name__)", "lower-case identifier"),
        ("sdk.game('script', '__main__')", "a file that is imported"),
    ],
)
def test_a_malformed_game_is_refused_with_the_cause(kuhn_with, lines, cause):
    with pytest.raises(cardzoo.CardzooError, match=cause):
        kuhn_with(lines)


@pytest.mark.slow
def test_a_match_has_a_deal_for_each_seat_and_an_env_pickles():
    env = pickle.loads(pickle.dumps(cardzoo.make_env("kuhn", match=True)))
    env.reset(seed=0)
    dealers = []
    while not env.terminations[env.agent_selection]:
        dealers.append(env.position()["dealer"])
        env.step(cardzoo_kuhn.BET)
    assert sorted(dealers) == [0, 0, 1, 1] and sum(env.position()["totals"]) == 4


TABLE = """
PLAYERS, PACK = range(2, 4), sdk.pack("AS 2S JS QS KS")
DEALS = {(JACK, QUEEN): 0.7, (QUEEN, KING): 0.05, (KING, JACK): 0.25}

class State(sdk.Struct):
    hands = sdk.cards(3, seen_by="owner")
    board = sdk.cards(2, seen_by="everybody")
    burnt = sdk.cards(seen_by="nobody")
    stakes = sdk.numbers(2, low=1, high=2)

def deal(state, hands):
    state.hands[0], state.hands[1] = hands[0], hands[1]
    state.board[0], state.board[1], state.burnt = sdk.NO_CARD, PACK[0], PACK[1]
    state.stakes[0] = state.stakes[1] = 1
"""


@pytest.mark.slow
def test_deals_come_as_often_as_they_are_listed_and_positions_follow_the_declarations(kuhn_with):
    game = kuhn_with(TABLE)
    sim = cardzoo.make_batch(game, 2000, seed=0).simulator()
    firsts = Counter(sim.position(row)["hands"][0] for row in range(len(sim)))
    assert [firsts[card] / len(sim) for card in ("JS", "QS", "KS")] == pytest.approx(
        [0.7, 0.05, 0.25], abs=0.03
    )

    position = sim.position(0) | {"hands": ["KS", "QS"]}
    sim = cardzoo.make_simulator(game, position)
    assert sim.position(0) == position
    view = sim.view(0, 1)
    assert (view["hands"], view["board"], view["burnt"]) == ([None, "QS"], ["", "AS"], None)
    filled = cardzoo.make_simulator(game, [view] * 60, seed=0)
    assert {filled.position(row)["hands"][0] for row in range(60)} == {"2S", "JS", "KS"}

    for edit, cause in [
        ({"hands": ["KS", "KS"]}, "KS is in the position twice"),
        ({"hands": ["KS", "3C"]}, "3C is not in this game's pack"),
        ({"hands": ["KS", "QS", "JS"]}, r"hands: expected lists of the shape \(2,\)"),
        ({"hands": [["KS"], "QS"]}, "hands: expected cards"),
        ({"burnt": 7}, "burnt: expected cards"),
        ({"stakes": [1, 3]}, "stakes: expected whole numbers from 1 to 2"),
        ({"stakes": [1, 1.5]}, "stakes: expected whole numbers"),
    ]:
        with pytest.raises(cardzoo.CardzooError, match=cause):
            cardzoo.make_simulator(game, position | edit)


@pytest.mark.slow
@pytest.mark.parametrize(
    "store", ["state.table.points[winner] = 0.5", "state.stakes[0] /= 2", "state.table.dealer = winner / 1"]
)
def test_a_fraction_is_never_cut_off_in_silence(kuhn_with, store):
    game = kuhn_with(f"def award(state, winner):\n    {store}\n    sdk.end_deal(state.table)")
    with pytest.raises(cardzoo.CardzooError, match=r"variant\d+.py, line \d+: a fraction would be cut off"):
        cardzoo.evaluate(game, "random", 10)


@pytest.mark.slow
def test_an_index_past_an_array_is_an_error_by_default(kuhn_with, tmp_path):
    game = kuhn_with("def observe(state, seat, out):\n    out.card[3] = 1")
    env = {name: each for name, each in os.environ.items() if name != "NUMBA_BOUNDSCHECK"}
    check = f"import cardzoo; cardzoo.check_game('{game}:game', episodes=16)"
    done = subprocess.run(
        [sys.executable, "-c", check], cwd=tmp_path, env=env, capture_output=True, text=True, check=False
    )
    assert "IndexError" in done.stderr and "NUMBA_DISABLE_JIT=1" in done.stderr
