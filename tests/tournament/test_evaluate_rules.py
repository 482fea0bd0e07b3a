"""Rule options never clash with a tournament's own arguments."""

import pytest

import cardzoo

GAME, AGENTS = "spite_and_malice", ["greedy", "random"]


def test_rules_take_any_option_and_keywords_the_rest():
    found = cardzoo.evaluate(GAME, AGENTS, deals=2, rules={"deals": 3}, match=True).to_dict()
    assert (found["deals"], found["options"]["deals"], found["options"]["match"]) == (2, 3, True)


def test_deals_beside_some_rules_is_the_number_of_deals():
    found = cardzoo.evaluate(GAME, AGENTS, deals=3, match=True, players=2).to_dict()
    assert (found["deals"], found["options"]["deals"]) == (3, 2)


def test_an_envs_rule_options_are_not_taken_for_the_number_of_deals():
    options = cardzoo.make_env(GAME, match=True, deals=3).rule_options
    with pytest.raises(cardzoo.CardzooError, match=r"rules=env\.rule_options"):
        cardzoo.evaluate(GAME, AGENTS, **options)
    assert cardzoo.evaluate(GAME, AGENTS, deals=1, rules=options).to_dict()["options"] == options


@pytest.mark.parametrize(
    ("rules", "message"), [({"Must-Play": True}, "given twice"), (["match"], "must be a dict")]
)
def test_bad_rules_are_refused(rules, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.evaluate(GAME, AGENTS, deals=1, rules=rules, must_play=True)
