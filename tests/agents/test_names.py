"""Labels, arguments and folders in agents' names."""

import pickle
import shutil
import sys
from pathlib import Path

import pytest
from support import started

import cardzoo

RUN = Path(__file__).parents[1] / "fixtures" / "runs" / "selfplay"
BOTS = """
import pathlib, cardzoo

class Picks(cardzoo.Policy):
    def __init__(self, file=None, action=0):
        self.action = int(pathlib.Path(file).read_text()) if file else action

    def decide(self, turn):
        return [self.action] * len(turn)

def picks(view, legal_actions, action=0, note=""):
    return action

def draws(view, legal_actions, rng, action=0):
    return action + rng.integers(1)

class Exits(Picks):
    def __init__(self):
        raise SystemExit

def make(action):
    return lambda view, legal_actions: action

def name_of(file):
    return file

def ask(prompt, action):
    return str(action)

def say(prompt, action=0):
    return str(action)
"""
FIRST = "def {}(view, legal_actions):\n    return legal_actions[0]\n"


@pytest.fixture(autouse=True)
def bots_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("bots.py").write_text(BOTS)
    Path("a.pt").write_text("3")


def entered(*agents):
    return {each["name"]: each["version"] for each in cardzoo.evaluate("six", agents, 1).to_dict()["agents"]}


@pytest.mark.parametrize(
    "name",
    [
        "bots.py:Picks('a.pt')",
        "mine = bots.py:Picks(action=3)",
        "bots.py:picks(3)",
        "bots.py:picks(action=3, note='a=b:c.py:d+search')",
        "bots.py:picks(3, 'as many as a view and its actions')",
        "bots.py:draws(3)",
        "bots.py:draws(action=3)",
        "bots.py:make(3)",
        "text:bots.py:say(3)",
        "named_bots:Picks(action=3)",
        "text:bots.py:ask(action=3)",
    ],
)
def test_arguments_reach_a_class_a_function_or_a_maker_in_a_copy_too(name):
    Path("named_bots.py").write_text(BOTS)
    agent = cardzoo.make_agent(name)
    assert agent.act(started("six")) == pickle.loads(pickle.dumps(agent)).act(started("six")) == 3


def test_the_identity_follows_the_arguments_and_the_files_that_they_name_but_not_the_label():
    def identity(arguments, label=""):
        return cardzoo.make_agent(f"{label}bots.py:Picks{arguments}").identity

    assert identity("(file='a.pt', action=1)") == identity('( action=1,file="a.pt")', "mine=")
    found = {identity(each) for each in ("(action=1)", "(action=2)", "('a.pt')")}
    Path("a.pt").write_text("4")
    assert len({*found, identity("('a.pt')")}) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Picks(open('made', 'w'))", "must be Python literals"),
        ("Picks(a.pt)", "Text needs quotes"),
        ("Picks(1)(2)", "must be Python literals"),
        ("Picks(depth=2)", "unexpected keyword argument 'depth'"),
        ("picks(depth=2)", "unexpected keyword argument 'depth'"),
        ("Picks('missing.pt')", "FileNotFoundError"),
        ("picks(1, 2, 3)", "too many positional arguments"),
        ("draws(rng=1)", "unexpected keyword argument 'rng'"),
        ("name_of('a.pt')", "returned 'a.pt', which is no function"),
        ("Exits", "cannot make the bot"),
    ],
)
def test_bad_arguments_are_refused_and_never_run(arguments, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.make_agent(f"bots.py:{arguments}")
    assert not Path("made").exists()


def test_a_label_names_the_results_and_a_path_with_an_equals_sign_is_no_label():
    shutil.copytree(RUN, "rate=0.1")
    Path("rate=0.1/my.py").write_text(FIRST.format("bot"))
    assert entered("my bot=greedy", cardzoo.make_agent("b=random"), "rate=0.1", "c=rate=0.1/my.py:bot") == {
        "my bot": "greedy-v0",
        "b": "random-v0",
        "rate=0.1": "rate=0.1",
        "c": "rate=0.1/my.py:bot",
    }


def test_a_folder_stands_for_its_bots_and_not_for_their_helpers():
    files = {
        "ann.py": "import tools\n" + FIRST.format("other") + FIRST.format("bot"),
        "BEN.PY": FIRST.format("inner") + "def play(view, legal): return inner(view, legal)",
        "cem/entry.py": BOTS.partition("def picks")[0].replace(
            "[self.action] * len(turn)", "turn.action_masks.argmax(1)"
        ),
        "dia.py": "def choose(position, moves): return moves[0]",
        "tools.py": "def add(a, b): return a + b",
        "_draft.py": "(",
        "notes.txt": "",
    }
    for name, source in files.items():
        Path("class", name).parent.mkdir(exist_ok=True)
        Path("class", name).write_text(source)
    shutil.copytree(RUN, "class/run")
    found = entered("class")
    assert {name: Path(version).name for name, version in found.items()} == {
        "BEN": "BEN.PY:play",
        "ann": "ann.py:bot",
        "cem/entry": "entry.py:Picks",
        "dia": "dia.py:choose",
        "run": "run",
    }
    assert entered(Path("class")) == found and list(entered("old=class/cem", "random")) == [
        "old/entry",
        "random",
    ]


@pytest.mark.parametrize("data", ["config.toml", "best.safetensors"])
def test_a_bot_with_data_that_is_named_like_a_runs_file_is_no_run(data):
    Path("class/ann").mkdir(parents=True)
    Path("class/ann/bot.py").write_text(FIRST.format("bot"))
    shutil.copy(RUN / data, "class/ann")
    assert list(entered("class", "random")) == ["ann/bot", "random"]


def test_a_file_that_is_nested_too_deeply_to_parse_is_named():
    Path("class").mkdir()
    Path("class/deep.py").write_text("1" + "+1" * 100_000)
    with pytest.raises(cardzoo.CardzooError, match=r"cannot load .*deep\.py"):
        entered("class")


def test_a_file_whose_bot_is_unclear_is_refused_without_being_run():
    Path("class").mkdir()
    with pytest.raises(cardzoo.CardzooError, match="holds no bots"):
        entered("class")
    Path("class/two.py").write_text("open('made', 'w')\n" + FIRST.format("one") + FIRST.format("two"))
    with pytest.raises(cardzoo.CardzooError, match=r"it may be one or two\. Call it bot"):
        entered("class")
    assert not Path("made").exists()


@pytest.mark.parametrize("name", ["Picks(acton=1)", "picks(acton=1)"])
def test_a_misspelt_argument_is_shown_the_right_ones(name):
    with pytest.raises(cardzoo.CardzooError, match=r"'acton'. It takes \(.*action=0") as caught:
        cardzoo.make_agent(f"bots.py:{name}")
    assert "inspect" not in str(caught.value)


@pytest.mark.slow
def test_two_folders_may_each_hold_a_bot_of_one_name():
    for folder in ("one", "two"):
        Path(folder).mkdir()
        Path(folder, "bot.py").write_text(FIRST.format("bot"))
    Path("two", "late.py.txt").write_text(FIRST.format("bot"))
    with pytest.warns(UserWarning, match=r"late\.py\.txt is left out"):
        ranking = cardzoo.evaluate("six", ["one", "two"], 2).ranking
    assert {Path(each.agent).as_posix() for each in ranking} == {"one/bot.py", "two/bot.py"}


class NoPolicy:
    def decide(self, turn):
        return turn.action_masks.argmax(axis=1)


class Misspelt(NoPolicy, cardzoo.Policy):
    observations = "raw"


@pytest.mark.parametrize(
    ("bot", "cause"),
    [
        (NoPolicy, "derive its class from"),
        (NoPolicy(), "derive its class from"),
        (Misspelt, "called `observation`"),
    ],
)
def test_a_slip_in_a_policy_is_named(bot, cause):
    with pytest.raises(cardzoo.CardzooError, match=cause):
        cardzoo.make_agent(bot)
