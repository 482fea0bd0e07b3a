"""Games are found by entry point and by address, and a bad plug-in harms no other game."""

import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import cardzoo_kuhn
import gymnasium
import pytest
from click.testing import CliRunner

import cardzoo
from cardzoo.cli import main
from cardzoo.registry import address_of, game_named

EXAMPLE = Path(cardzoo_kuhn.__file__)
KUHN = EXAMPLE.read_text(encoding="utf-8")


def install(folder, package, entry, source=None):
    """What pip leaves of a package with one module and one entry point."""
    (about := folder / f"{package}-1.0.dist-info").mkdir()
    (about / "entry_points.txt").write_text(f"[cardzoo.games]\n{entry}\n\n[console_scripts]\nno_game = a:b\n")
    if source is not None:
        (folder / f"{package}.py").write_text(source, encoding="utf-8")


def named(name):
    return KUHN.replace('"kuhn"', name)


@pytest.mark.slow
def test_an_installed_game_is_found_by_gymnasium_and_workers_and_is_not_imported_before(tmp_path):
    project = tomllib.loads(EXAMPLE.with_name("pyproject.toml").read_text(encoding="utf-8"))["project"]
    [(name, address)] = project["entry-points"]["cardzoo.games"].items()
    install(tmp_path, "cardzoo_kuhn", f"{name} = {address}")
    install(tmp_path, "broken", "broken = broken:game\nno id! = broken:game", "raise SystemExit(3)")
    code = f"""
import pickle, sys
sys.path += {[str(tmp_path), str(EXAMPLE.parent)]}
import cardzoo, gymnasium
assert not {{"cardzoo_kuhn", "importlib.metadata", "numba"}} & set(sys.modules)
assert "cardzoo/Kuhn-v0" in gymnasium.registry
sent = pickle.load(sys.stdin.buffer)  # as a worker gets a game
assert sent == cardzoo.registry.find_game("Kuhn")
print(gymnasium.make("cardzoo/Kuhn-v0").unwrapped.opponent)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(cardzoo_kuhn.game))
    assert b"random-v0" in printed


@pytest.mark.slow
def test_an_address_serves_without_installing():
    run = CliRunner().invoke(main, ["evaluate", "cardzoo_kuhn:game", "random", "random", "--deals=2"])
    assert run.stdout.startswith("cardzoo/Kuhn-v0")
    assert gymnasium.make("cardzoo_kuhn:cardzoo/Kuhn-v0").unwrapped.game == "kuhn"
    assert address_of(cardzoo_kuhn.game) == "cardzoo_kuhn:game"


def test_a_module_is_found_in_the_current_folder_but_never_by_a_name_from_a_file(tmp_path, monkeypatch):
    (tmp_path / "lying_here.py").write_text(named('"lying_here"'))
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each not in ("", ".")])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(cardzoo.CardzooError, match="unknown game"):
        game_named("lying_here:game")
    assert "lying_here" not in sys.modules
    assert cardzoo.make_env("lying_here:game").game == "lying_here"


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("lacking", "import nowhere", r"lacking:game: .*No module named 'nowhere' \(.*lacking.py, line 1\)"),
        ("unreadable", "def (", "SyntaxError"),
        ("leaving", "raise SystemExit(3)", "SystemExit: 3"),
        ("empty", "", "has no attribute 'game'"),
        ("number", "game = 3", "is not a game"),
        ("thief", named('"six"'), "already a game named 'six'"),
        ("look_alike", named('"lamalilla"'), "already a game named 'la_malilla'"),
        ("misnamed", named('"otherwise"'), "leads to misnamed:game, a game named 'otherwise'"),
    ],
    ids=lambda value: value if value.isidentifier() else "",
)
def test_a_bad_plug_in_is_refused_when_it_is_asked_for(name, source, cause, tmp_path, monkeypatch):
    install(tmp_path, name, f"{name} = {name}:game", source)
    monkeypatch.syspath_prepend(tmp_path)
    for _ in range(2):
        with pytest.raises(cardzoo.CardzooError, match=cause):
            cardzoo.make_env(name)
    assert cardzoo.make_env("six").game == "six" and cardzoo.make_env("kuhn").game == "kuhn"


def test_a_name_that_is_in_use_stays_with_its_game(tmp_path, monkeypatch):
    install(tmp_path, "usurper", "six = usurper:game", named('"six"'))
    install(tmp_path, "owner", "owned = owner:game", named('"owned"'))
    (tmp_path / "squatter.py").write_text(named('"owned"'))
    for package in ("first_twin", "second_twin"):
        install(tmp_path, package, f"twin = {package}:game", named('"twin"'))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(UserWarning, match="usurper:game is left out"):
        assert cardzoo.make_env("six").action_space("player_0").n == 9
    with pytest.raises(cardzoo.CardzooError, match="already a game named 'owned', installed as owner:game"):
        cardzoo.make_env("squatter:game")
    assert address_of(game_named("owned")) == "owned"
    with pytest.raises(cardzoo.CardzooError, match="first_twin:game and second_twin:game are each named"):
        cardzoo.make_env("twin")
    assert cardzoo.make_env("second_twin:game").game == "twin"


def test_an_env_id_names_one_version(tmp_path, monkeypatch):
    install(
        tmp_path,
        "revised",
        "revised-v1 = revised:game",
        KUHN.replace('"kuhn", __name__', '"revised", __name__, version=1'),
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert cardzoo.make_env("cardzoo/Revised-v1").game == "revised"
    with pytest.raises(cardzoo.CardzooError, match="the version that is installed is cardzoo/Revised-v1"):
        cardzoo.make_env("cardzoo/Revised-v0")


@pytest.mark.parametrize("address", ["kuhn.py:game", "a/b:game", ":game", "cardzoo_kuhn:", "a:b:c"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(cardzoo.CardzooError, match="name a game as MODULE:GAME"):
        cardzoo.make_env(address)
