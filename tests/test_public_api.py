"""`cardzoo.__all__` and the API reference name the same things, and the manual uses no others."""

import pkgutil
import re
from pathlib import Path

import pytest

import cardzoo

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
ENTRIES = re.findall(r"^\.\. auto\w+:: (\S+)", REFERENCE, re.MULTILINE)


def test_the_reference_has_an_entry_for_each_public_name_and_no_other():
    written_out = re.findall(r"^\.\. data:: (\w+)", REFERENCE, re.MULTILINE)
    from_docstrings = [entry.removeprefix("cardzoo.") for entry in ENTRIES if entry.count(".") == 1]
    assert sorted(written_out + from_docstrings) == sorted(cardzoo.__all__)


def test_the_references_overview_lists_the_public_names():
    overview = "".join(re.findall(r"^\| \[.*", REFERENCE, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", overview)) == sorted(cardzoo.__all__)


@pytest.mark.parametrize("entry", ENTRIES)
def test_each_entry_exists_and_has_a_docstring(entry):
    assert pkgutil.resolve_name(entry).__doc__


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_each_games_module_offers_only_its_env(game):
    module = getattr(cardzoo.envs, game)
    assert module.__all__ == ["env"]
    assert isinstance(module.env(), cardzoo.CardEnv)


def test_the_manual_and_the_examples_use_only_what_the_reference_names():
    allowed = {"cardzoo.__all__", "cardzoo.__version__", *ENTRIES}
    allowed |= {f"cardzoo.{name}" for name in cardzoo.__all__}
    allowed |= {f"cardzoo.envs.{game}.env" for game in cardzoo.GAMES}
    allowed |= {"cardzoo.games"}  # the group of entry points
    for file in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.py")):
        used = set(re.findall(r"(?<![\w/.-])cardzoo(?:\.\w+)+", file.read_text(encoding="utf-8")))
        assert used <= allowed, file
