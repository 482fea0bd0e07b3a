"""Each user's file runs with its own neighbours, whatever else is loaded."""

import os
import pickle
import sys
from pathlib import Path

import pytest

import cardzoo
from cardzoo.agents.custom.loading import FileFunction, find_function

# Each layout's `f` answers with the value of CHOICE in its own folder.
LAYOUTS = {
    "module": {"bot.py": "import HELPER\ndef f(): return HELPER.X", "HELPER.py": "X = CHOICE"},
    "inside a function": {"bot.py": "def f():\n from HELPER import X\n return X", "HELPER.py": "X = CHOICE"},
    "package": {
        "bot.py": "import HELPER.deep\ndef f(): return HELPER.deep.f()",
        "HELPER/__init__.py": "from .last import X",
        "HELPER/deep.py": "def f():\n import HELPER.last as last\n return last.X",
        "HELPER/last.py": "X = CHOICE",
    },
    "directory": {
        "bot.py": "from HELPER import last\ndef f(): return last.X",
        "HELPER/last.py": "X = CHOICE",
    },
    "through another": {
        "bot.py": "from HELPER_FOLDER import f",
        "HELPER_FOLDER.py": "def f():\n import HELPER\n return HELPER.X",
        "HELPER.py": "X = CHOICE",
    },
    "importlib": {
        "bot.py": "import importlib.util\ndef f(): return importlib.import_module('HELPER').X",
        "HELPER.py": "X = CHOICE",
    },
    "its own path": {
        "bot.py": "import sys\nsys.path.insert(0, __file__[:-6] + 'lib')\n"
        "def f():\n import HELPER\n return HELPER.X",
        "lib/HELPER.py": "X = CHOICE",
    },
}


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """A module name that no other test uses."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    return f"helper_{tmp_path.name}"


def write_two(files, helper):
    for folder, choice in (("a", "0"), ("b", "-1")):
        for name, source in files.items():
            name, source = (
                text.replace("HELPER", helper).replace("FOLDER", folder).replace("CHOICE", choice)
                for text in (name, source)
            )
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(source)


def load(address):
    found = find_function(address)
    function = found.find()

    def run():
        with found.running():
            return function()

    return run


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_files_each_import_their_own_helper(layout, first, helper):
    write_two(LAYOUTS[layout], helper)
    a, b = load("a/bot.py:f"), load("b/bot.py:f")
    (a, b)[first]()
    assert (a(), b()) == (0, -1)


@pytest.mark.slow
def test_two_bots_score_as_they_do_with_no_helper_in_workers_too(helper):
    bot = "def f(view, legal):\n import HELPER\n return legal[HELPER.X]"
    write_two({"bot.py": bot, "HELPER.py": "X = CHOICE"}, helper)

    def points(*agents, **more):
        return cardzoo.evaluate("six", agents, deals=3, **more).results[0].points

    right = points(lambda view, legal: legal[0], lambda view, legal: legal[-1])
    assert right != points("a/bot.py:f", "a/bot.py:f")
    assert points("a/bot.py:f", "b/bot.py:f") == points("a/bot.py:f", "b/bot.py:f", workers=2) == right


def test_a_script_shares_the_helper_beside_it_and_does_not_lend_it(helper):
    write_two(LAYOUTS["module"], helper)
    sys.path.insert(0, str(Path("a").resolve()))
    __import__(helper).X = 7
    assert (load("a/bot.py:f")(), load("b/bot.py:f")()) == (7, -1)


def test_a_file_that_lacks_its_helper_does_not_get_another_folders(helper):
    write_two(LAYOUTS["module"], helper)
    Path(f"b/{helper}.py").unlink()
    assert load("a/bot.py:f")() == 0
    with pytest.raises(cardzoo.CardzooError, match=f"No module named '{helper}'"):
        load("b/bot.py:f")


def test_a_pickle_gets_the_class_from_its_own_folder(helper):
    bot = "import pickle\nf = pickle.loads(b'cHELPER\\nNet\\n.')"
    write_two({"bot.py": bot, "HELPER.py": "class Net: X = CHOICE"}, helper)
    net = load("a/bot.py:f")()
    assert net.X == pickle.loads(pickle.dumps(net)).X == 0
    assert load("b/bot.py:f")().X == -1


def test_an_edited_helper_is_loaded_anew_and_the_old_bot_keeps_its_own(helper):
    write_two(LAYOUTS["inside a function"], helper)
    old = load("a/bot.py:f")
    assert old() == 0
    Path(f"a/{helper}.py").write_text("X = 100")
    assert (load("a/bot.py:f")(), old()) == (100, 0)


@pytest.mark.parametrize("on_disk", [None, "X = 100"])
def test_a_bot_carries_its_helpers_to_where_they_are_missing_or_differ(helper, on_disk):
    write_two(LAYOUTS["inside a function"], helper)
    found, file = find_function("a/bot.py:f"), Path(f"a/{helper}.py")
    file.write_text(on_disk) if on_disk else file.unlink()
    with found.running():
        assert found.find()() == 0


def test_loading_leaves_imports_as_they_were(helper):
    finders = sys.meta_path.copy()
    write_two(LAYOUTS["module"], helper)
    assert [load(f"{folder}/bot.py:f")() for folder in "ab"] == [0, -1]
    assert (sys.meta_path, __import__(helper).X) == (finders, 0)


def test_a_module_by_name_is_the_one_in_the_current_folder_or_is_refused(helper, monkeypatch):
    write_two(LAYOUTS["module"] | {"HELPER_bot.py": "from HELPER import X\ndef f(): return X"}, helper)
    load("a/bot.py:f")
    monkeypatch.chdir("b")
    with pytest.raises(cardzoo.CardzooError, match=f"another module is named '{helper}' too"):
        find_function(f"{helper}:f")


def test_a_neighbour_hides_no_library(helper):
    bot = "import random, scipy, click\ndef f(): return random.Random, scipy.stats, click.echo"
    write_two({"bot.py": bot, "random.py": "", "scipy/logs.txt": "", "click.py": ""}, helper)
    assert len(load("a/bot.py:f")()) == 3


def test_an_error_in_a_helper_shows_the_users_lines_alone(helper):
    write_two({"bot.py": "import HELPER", "HELPER.py": "1 / 0"}, helper)
    with pytest.raises(cardzoo.CardzooError, match="ZeroDivisionError") as error:
        load("a/bot.py:f")
    assert str(error.value).count('  File "') == 2


def test_stored_source_gives_a_class_where_the_file_is_gone(helper):
    assert FileFunction(str(Path("gone/nets.py").resolve()), b"class Net: X = 3", "net").find().X == 3


def test_a_files_name_may_start_with_a_tilde(helper):
    with pytest.raises(cardzoo.CardzooError, match=r"cannot read ~bots\.py"):
        cardzoo.make_agent("~bots.py:f")
    Path("~bots.py").write_text("def f(): return 1")
    assert load("~bots.py:f")() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folders_name_need_not_be_utf8(helper):
    (folder := Path(os.fsdecode(b"caf\xe9"))).mkdir()
    (folder / "bot.py").write_text("def f(): return 1")
    assert load(f"{folder}/bot.py:f")() == 1


def test_a_file_in_another_encoding_is_refused_plainly(tmp_path):
    (tmp_path / "bot.py").write_text("def bot(view, legal): return legal[0]", encoding="utf-16")
    with pytest.raises(cardzoo.CardzooError, match=r"bot.py: it is not UTF-8 text; save it as UTF-8$"):
        cardzoo.make_agent(f"{tmp_path}/bot.py:bot")
