"""The shape of the imports, beyond the layers that `lint-imports` checks."""

import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import cardzoo


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("cardzoo", exclude_type_checking_imports=True, cache_dir=None)
    # The imports that a function makes when it is called, which the layers allow too.
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
    for late in settings["tool"]["importlinter"]["contracts"][0]["ignored_imports"][:1]:
        importer, imported = late.split(" -> ")
        graph.remove_import(importer=importer, imported=imported)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_imports_form_a_circle(imports):
    order = list(TopologicalSorter(imports).static_order())  # raises an error that lists the circle
    assert order.index("cardzoo.envs.six.state") < order.index("cardzoo.envs.six.rules")


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_a_game_stands_without_its_features(imports, game):
    folder = f"cardzoo.envs.{game}"
    files = {module for module in imports if module.startswith(f"{folder}.")}
    features = {module for module in files if module.startswith(f"{folder}.features")}
    usual = ("state", "rules", "resampling", "position", "observation", "history", "zones")
    assert {f"{folder}.{name}" for name in usual} <= files
    assert [module for module in files - features if imports[module] & (features | {folder})] == []
