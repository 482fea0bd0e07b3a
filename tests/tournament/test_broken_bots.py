"""A tournament outlives its bots: they may fail to load, raise, cheat, exit, crash, hang or print."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import cardzoo

pytestmark = pytest.mark.slow

SOUND = "def bot(view, legal_actions):\n    return legal_actions[{} % len(legal_actions)]\n"
# Each plays a few deals before it goes wrong.
LATE = """import ctypes, itertools, os, sys
calls = itertools.count()
def bot(view, legal_actions):
    if next(calls) > 100:
        {}
    return legal_actions[0]
"""
BROKEN = {
    "syntax": ("def bot(view, legal_actions)\n", "SyntaxError"),
    "empty": ("x = 1\n", "no function of (view, legal_actions)"),
    "leaves": ("import os\nos._exit(4)\ndef bot(view, legal): pass", "ended its process with the status 4"),
    "raises": (LATE.format("1 / 0"), "ZeroDivisionError"),
    "reads": (LATE.format("input()"), "EOFError"),
    "illegal": (LATE.format("return 99"), "illegal action"),
    "exits": (LATE.format("sys.exit(0)"), "SystemExit"),
    "crashes": (LATE.format("ctypes.string_at(0)"), "crashed its process" if os.name == "posix" else ""),
    "native": (LATE.format("sum(range(10**15))"), "ran out of time"),
}
NOISY = """import ctypes, os, sys
print("NOISE")
def bot(view, legal_actions):
    print("NOISE")
    print("NOISE", file=sys.__stdout__)
    os.write(1, b"NOISE")
    if os.name == "posix":
        ctypes.CDLL(None).printf(b"NOISE")
    return legal_actions[0]
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def command(arguments):
    words = [sys.executable, "-m", "cardzoo", "evaluate", "six", *arguments.split()]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}  # so that prints can linger
    return subprocess.run(words, capture_output=True, text=True, env=buffered, timeout=300)


def test_the_sound_bots_of_a_class_are_ranked_as_if_the_broken_had_never_entered():
    Path("class").mkdir()
    for number in range(3):
        Path(f"class/m{number}.py").write_text(SOUND.format(number) if number else NOISY)
    alone = cardzoo.evaluate("six", "class", 3).to_dict()
    for name, (source, _) in BROKEN.items():
        Path(f"class/{name}.py").write_text(source)
    done = command("class --deals 3 --on-error disqualify --timeout 0.5 --json out.json --checkpoint kept")
    assert done.returncode == 0, done.stderr
    found = json.loads(Path("out.json").read_text())
    for key in ("results", "ranking", "not_told_apart", "agents", "command", "partial"):
        assert found[key] == alone[key]
    assert [each["agent"] for each in found["disqualified"]] == sorted(BROKEN)
    for each in found["disqualified"]:
        assert BROKEN[each["agent"]][1] in each["reason"]
        assert BROKEN[each["agent"]][1] in done.stdout
    assert "NOISE" not in done.stdout and "NOISE" in done.stderr


def test_a_bots_prints_never_reach_standard_output():
    Path("noisy.py").write_text(NOISY)
    done = command("noisy.py greedy --deals 1")
    assert "Ranking" in done.stdout and "NOISE" not in done.stdout and "NOISE" in done.stderr


def test_a_hang_stops_the_run_by_default_with_its_position_and_the_finished_deals():
    Path("loops.py").write_text(LATE.format("while view: pass"))
    with pytest.raises(
        cardzoo.BotError, match=r"(?s)loops.py:bot ran out of time.*cardzoo advise"
    ) as failure:
        cardzoo.evaluate("six", ["loops.py", "greedy"], 50, timeout=0.3, workers=2)
    env = cardzoo.make_env("six")
    env.reset(options={"position": json.loads(failure.value.path.read_text())})
    assert f"seat {env.position()['to_play']}'s move" in str(failure.value)
    assert not list(Path().glob("cardzoo-board-*"))


def test_objects_and_text_agents_are_disqualified_too_also_by_a_checkpoints_check():
    class Mine(cardzoo.Policy):
        def decide(self, turn):
            assert not Path("spoilt").exists()
            return turn.action_masks.argmax(axis=1)

    text, tournament = cardzoo.text_agent(lambda prompt: os._exit(1), name="text"), {"checkpoint": "kept"}
    cardzoo.evaluate("six", [Mine(), "greedy"], 2, **tournament)
    Path("spoilt").touch()
    agents = [Mine(), lambda view: 0, text, "greedy", "random"]
    found = cardzoo.evaluate("six", agents, 2, on_error="disqualify", **tournament)
    assert [each.agent for each in found.disqualified] == ["<lambda>", "Mine", "text"]
    assert found.results == cardzoo.evaluate("six", ["greedy", "random"], 2).results


def test_where_no_pair_is_left_the_error_gives_the_reasons():
    with pytest.raises(cardzoo.CardzooError, match=r"(?s)no two agents are left.*<lambda> is out.*illegal"):
        cardzoo.evaluate("six", [lambda view, legal: 99, "greedy"], on_error="disqualify")
