"""`cardzoo.check_game` finds planted faults. tests/envs/games/test_properties.py runs it on our games."""

import faulty_game
import pytest

import cardzoo

pytestmark = pytest.mark.slow


def test_kuhn_poker_passes():
    cardzoo.check_game("cardzoo_kuhn:game", episodes=64)
    cardzoo.check_game(faulty_game.game, episodes=64, fault="none")


@pytest.mark.parametrize(
    ("fault", "contract", "cause"),
    [
        ("leak", "hidden cards", "`spare` in the raw observation leaks what seat . cannot see"),
        ("leaking_history", "hidden cards", "the history leaks [JQK]S"),
        ("leaking_bot", "hidden cards", "greedy-v0's move leaks"),
        ("leaking_reward", "hidden cards", "`running_points` leaks"),
        ("peeking_resample", "resample", "it depends on the hidden cards"),
        ("idle_resample", "resample", "it depends on the hidden cards"),
        ("fixed_resample", "resample", "the same cards whatever it rolls"),
        ("own_card_resampled", "resample", "it changes `hands` in the view"),
        ("bound", "bounds", "`spare` holds 2, outside 0 to 1"),
        ("margin", "bounds", "margin is 4 points, and MAX_MARGIN is 2"),
        ("no_action", "legal actions", "the player to move has none"),
        ("unknown_action", "legal actions", "one is outside 0 to 1"),
        ("illegal_bot", "legal actions", "chooses the illegal action 2"),
        ("endless", "ending", "has not ended after 8,192 moves"),
        ("unset_points", "positions", "a deal must set the points of every seat"),
        ("stale_field", "dealing", "`bets` depends on the deal before"),
        ("later_chance", "listed deals", "Put all chance into DEALS"),
    ],
)
def test_a_planted_fault_is_named_with_its_contract_and_position(fault, contract, cause):
    episodes = 256 if fault == "fixed_resample" else 64
    with pytest.raises(cardzoo.ContractError, match=f'breaks the contract "{contract}": .*{cause}') as caught:
        cardzoo.check_game("faulty", episodes=episodes, fault=fault, match=False)
    assert caught.value.contract == contract
    assert f'"hands": {caught.value.position["hands"]}'.replace("'", '"') in str(caught.value)


def test_a_tournament_refuses_a_heuristics_illegal_move():
    with pytest.raises(cardzoo.CardzooError, match="chose an illegal action: check_game shows where"):
        cardzoo.evaluate("faulty", ["heuristic", "random"], 4, fault="illegal_bot")


def test_the_position_of_a_failure_shows_it_again():
    with pytest.raises(cardzoo.ContractError) as caught:
        cardzoo.check_game("faulty", episodes=16, rules={"fault": "bound"})
    sim = cardzoo.make_simulator("faulty", caught.value.position, fault="bound")
    assert sim.observation_layout.decode(sim.observations)["spare"] == 2


def test_matches_are_checked_unless_the_rules_say_which(monkeypatch):
    monkeypatch.setattr(faulty_game.game.rules, "max_deals", lambda options: 1)
    cardzoo.check_game("faulty", episodes=16, match=False)
    with pytest.raises(cardzoo.ContractError, match=r"match=True.*a match outlasts `max_deals`, 1"):
        cardzoo.check_game("faulty", episodes=16)


def test_an_error_in_the_games_code_is_reported_with_its_cause():
    with pytest.raises(cardzoo.ContractError, match=r"(?s)\"running\".*KeyError: 'unheard_of'"):
        cardzoo.check_game("faulty", fault="unheard_of")


@pytest.mark.parametrize("bad", [{"episodes": 0}, {"seed": -1}, {"player": 2}, {"rules": 3}])
def test_a_bad_argument_is_not_taken_for_a_fault_of_the_game(bad):
    with pytest.raises(cardzoo.CardzooError, match=next(iter(bad))) as caught:
        cardzoo.check_game("faulty", **bad)
    assert not isinstance(caught.value, cardzoo.ContractError)
