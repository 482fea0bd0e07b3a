"""Exact answers in Kuhn poker, against the literature and OpenSpiel's own `kuhn_poker`."""

from pathlib import Path

import cardzoo_kuhn
import faulty_game  # noqa: F401 (it registers faulty)
import numpy as np
import pytest
from click.testing import CliRunner

import cardzoo
from cardzoo.cli import main
from cardzoo.training import exact

pyspiel = pytest.importorskip("pyspiel")
from open_spiel.python import policy as policies  # noqa: E402
from open_spiel.python.algorithms import cfr, expected_game_score, exploitability  # noqa: E402

pytestmark = pytest.mark.slow

# The chance of a bet with a jack, a queen and a king, by the moves so far.
NASH = {"": (0, 0, 0), "p": (1 / 3, 0, 1), "b": (0, 1 / 3, 1), "pb": (0, 1 / 3, 1)}
LOOSE = {"": (0.3, 0.2, 0.9), "p": (0.4, 0.1, 0.8), "b": (0.1, 0.6, 0.7), "pb": (0.2, 0.3, 0.9)}


def rounded(bets):
    return {moves: np.round(chances) for moves, chances in bets.items()}


def by_openspiel(bets):
    game = pyspiel.load_game("kuhn_poker")
    table = policies.TabularPolicy(game)
    for key in table.state_lookup:
        bet = bets[key[1:]][int(key[0])]
        table.policy_for_key(key)[:] = 1 - bet, bet
    return exploitability.exploitability(game, table)


class Mixing(cardzoo.Policy):
    """It states some chances of a bet, and plays by others or the same."""

    def __init__(self, stated, played):
        self.stated, self.played = stated, played

    def bets(self, table, turn):
        seen = turn.observation_layout.decode(turn.observations)
        moves = 2 * (seen["stakes"][:, 1] == 2) + (seen["is_first"] == 0)
        return np.array([table[key] for key in ("", "p", "pb", "b")])[moves, seen["card"].argmax(axis=1)]

    def probabilities(self, turn):
        return np.stack([1 - self.bets(self.stated, turn), self.bets(self.stated, turn)], axis=1)

    def decide(self, turn):
        return (turn.rng.random(len(turn)) < self.bets(self.played, turn)).astype(int)


def test_the_example_is_short_and_imports_only_the_sdk():
    lines = Path(cardzoo_kuhn.__file__).read_text(encoding="utf-8").splitlines()
    assert len(lines) <= 70
    assert [line for line in lines if "cardzoo" in line] == ["from cardzoo import sdk"]


def test_the_game_starts_with_one_chance_node_over_its_deals():
    game = cardzoo.make_openspiel("kuhn")
    root = game.new_initial_state()
    assert root.chance_outcomes() == [(deal, 1 / 6) for deal in range(6)]
    assert {root.child(deal).current_player() for deal in range(6)} == {0}
    pyspiel.random_sim_test(game, 3, serialize=True, verbose=False)
    with pytest.raises(cardzoo.CardzooError, match="outcomes are 0 to 5, not 6"):
        root.apply_action(6)
    assert len(cardzoo.make_openspiel("kuhn", match=True).new_initial_state().chance_outcomes()) == 256


def test_cfr_takes_the_steps_that_it_takes_in_openspiels_own_game():
    found = []
    for game in (cardzoo.make_openspiel("kuhn"), pyspiel.load_game("kuhn_poker")):
        solver = cfr.CFRPlusSolver(game)
        uniform = exploitability.exploitability(game, solver.average_policy())
        for _ in range(20):
            solver.evaluate_and_update_policy()
        average = solver.average_policy()
        value = expected_game_score.policy_value(game.new_initial_state(), [average] * 2)[0]
        found.append(
            (uniform, len(average.state_lookup), value, exploitability.exploitability(game, average))
        )
    assert found[0] == pytest.approx(found[1])
    assert found[0][:3] == pytest.approx((11 / 24, 12, -1 / 18), abs=2e-3)


def test_the_command_gives_the_exact_figure_and_trains_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = CliRunner().invoke(main, ["exploit", "cardzoo_kuhn:game", "random"], catch_exceptions=False)
    assert "Exact exploitability: 0.4583" in run.stdout and not run.stderr
    assert not list(tmp_path.iterdir())
    found = cardzoo.exploit("kuhn", "random")
    assert [found.exact, found.points, found.bound, *found.points_ci] == pytest.approx([11 / 24] * 5)
    assert found.best_response is found.search is None


def test_an_equilibrium_cannot_be_exploited_and_has_the_games_value():
    found = cardzoo.exploit("kuhn", Mixing(NASH, NASH))
    assert found.exact == pytest.approx(0, abs=1e-12)
    assert "first:  -0.0556" in str(found) and "second: +0.0556" in str(found)


def test_an_agent_is_measured_as_it_plays_and_not_as_it_says():
    assert by_openspiel(LOOSE) != pytest.approx(by_openspiel(rounded(LOOSE)), abs=0.05)
    assert cardzoo.exploit("kuhn", Mixing(LOOSE, LOOSE)).exact == pytest.approx(by_openspiel(LOOSE))
    pure = cardzoo.exploit("kuhn", Mixing(LOOSE, rounded(LOOSE)))
    assert pure.exact == pytest.approx(by_openspiel(rounded(LOOSE))) and "sample:" in str(pure)
    with pytest.raises(cardzoo.CardzooError, match="not by its `probabilities`"):
        cardzoo.exploit("kuhn", Mixing(NASH, LOOSE))


def test_a_bot_that_plays_the_seats_differently_is_measured_in_both():
    def bets_in_seat_0_if_it_dealt(view, legal_actions):
        return int(view["to_play"] == view["dealer"] == 0)

    passive = dict.fromkeys(NASH, (0, 0, 0))
    both = by_openspiel(passive), by_openspiel(passive | {"p": (1, 1, 1), "b": (1, 1, 1)})
    assert cardzoo.exploit("kuhn", bets_in_seat_0_if_it_dealt).exact == pytest.approx(np.mean(both))


class Remembering(cardzoo.Policy):
    """It passes at its first decision, and bets at its second."""

    memory, note = 1, staticmethod(lambda turn: 1)

    def decide(self, turn):
        actions = (turn.memory[:, 0] > 0).astype(int)
        turn.memory[:, 0] = self.note(turn)
        return actions


def test_a_memory_is_followed_through_the_tree_unless_it_holds_chance():
    expected = by_openspiel(dict.fromkeys(NASH, (0, 0, 0)) | {"pb": (1, 1, 1)})
    agent = Remembering()
    assert cardzoo.exploit("kuhn", agent).exact == pytest.approx(expected)
    agent.note = lambda turn: turn.rng.random(len(turn))
    with pytest.raises(cardzoo.CardzooError, match="keeps chance in its memory"):
        cardzoo.exploit("kuhn", agent)


def test_a_game_that_is_too_large_is_refused_with_its_size_before_the_agent_is_asked(monkeypatch):
    monkeypatch.setattr(exact, "MAX_STATES", 50)
    with pytest.raises(
        cardzoo.CardzooError, match=r"too large to solve: it has 6 deals and about 5\d states"
    ):
        cardzoo.exploit("kuhn", lambda view, legal_actions: 1 / 0)
    with pytest.raises(cardzoo.CardzooError, match="does not list its deals"):
        cardzoo.exploit("six", "random", exact=True)
    with pytest.raises(cardzoo.CardzooError, match="a match has several deals"):
        cardzoo.exploit("kuhn", "random", exact=True, match=True)


def test_chance_that_is_not_listed_is_refused():
    with pytest.raises(cardzoo.CardzooError, match="Put all chance into DEALS"):
        cardzoo.exploit("faulty", "random", fault="later_chance")
    state = cardzoo.make_openspiel("faulty", fault="later_chance").new_initial_state().child(0)
    with pytest.raises(cardzoo.CardzooError, match="Put all chance into DEALS"):
        state.apply_action(0)


def test_no_argument_of_the_attack_is_passed_over_in_silence():
    with pytest.warns(UserWarning, match="needs no minutes or workers"):
        cardzoo.exploit("kuhn", "random", minutes=1, workers=2)
    with pytest.raises(cardzoo.CardzooError, match="trains nothing"):
        cardzoo.exploit("kuhn", "random", out="kept")
