"""The examples of a user's own methods run, and achieve what they set out to."""

import re
import runpy
from pathlib import Path

import pytest

import cardzoo

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_a_search_of_24_worlds_beats_greedy():
    result = cardzoo.evaluate("la_malilla", [f"{EXAMPLES}/search.py:Search", "greedy"], 24).results[0]
    assert result.points_ci[0] > 0


@pytest.mark.slow
def test_the_recurrent_policy_learns_to_beat_random():
    pytest.importorskip("torch").manual_seed(0)
    policy = runpy.run_path(str(EXAMPLES / "recurrent.py"))["imitate"](150)
    assert cardzoo.evaluate("six", [policy, "random"], 50).results[0].points_ci[0] > 10


@pytest.mark.slow
def test_the_belief_model_beats_a_blind_guess(capsys):
    pytest.importorskip("torch").manual_seed(0)
    runpy.run_path(str(EXAMPLES / "belief.py"))["main"](1500)
    learned, blind = map(float, re.findall(r"\d\.\d+", capsys.readouterr().out))
    assert learned < blind - 0.01
