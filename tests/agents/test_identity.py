"""An agent's identity follows all that decides its play, and nothing else."""

import functools
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import cardzoo

RUNS = Path(__file__).parents[1] / "fixtures" / "runs"
SCRIPT = """
import dataclasses, threading, numpy as np, cardzoo

@dataclasses.dataclass
class Taste:
    words: set

class Mine(cardzoo.Policy):
    def __init__(self):
        self.taste, self.lock, self.table = Taste({"a", "b", "c", "d"}), threading.Lock(), np.arange(9)
        self.helper, self.itself = cardzoo.make_agent("greedy"), self

    def decide(self, turn):
        return np.argmax(turn.action_masks, axis=1)

print(cardzoo.make_agent(Mine()).identity)
"""
LOG, PLACE = [], 0


def identity(agent):
    return cardzoo.make_agent(agent).identity


class Tuned(cardzoo.Policy):
    def __init__(self, setting):
        self.setting, self.lock = setting, threading.Lock()

    def decide(self, turn):
        return turn.action_masks.argmax(axis=1)


def logging_bot(view, legal):
    LOG.append(view)
    return legal[PLACE]


def test_different_agents_differ(monkeypatch):
    def closure(place):
        return lambda view, legal: legal[place[0]]

    def with_place(view, legal, place):
        return legal[place]

    agents = [
        *("greedy", "heuristic", "expert-v0", "expert", "sample:expert", "expert+search", "expert+search:9"),
        *(RUNS / "selfplay", RUNS / "raw", f"sample:{RUNS / 'raw'}", f"{RUNS / 'raw'}+search"),
        *(lambda view, legal: legal[0], lambda view, legal: legal[-1], closure([0]), closure([-1])),
        *(functools.partial(with_place, place=place) for place in (0, -1)),
        *map(Tuned, (1, 1.0, "1", [1], {1: 2}, np.zeros(2), np.ones(2), cardzoo.make_agent("greedy"))),
        logging_bot,
    ]
    identities = list(map(identity, agents))
    monkeypatch.setitem(globals(), "PLACE", -1)
    assert len({*identities, identity(logging_bot)}) == len(agents) + 1


def test_an_agent_is_the_same_under_any_name_and_after_playing(tmp_path):
    assert identity("Expert") == identity("expert-v2")
    assert identity(RUNS / "raw") == identity(shutil.copytree(RUNS / "raw", tmp_path / "moved"))
    for bot in (Tuned(1), logging_bot):
        before = identity(bot)
        cardzoo.evaluate("six", [bot, "random"], deals=1)
        assert identity(bot) == before


@pytest.mark.slow
def test_it_follows_an_objects_attribute_and_a_modules_weights():
    torch = pytest.importorskip("torch")
    policy = Tuned(torch.nn.Linear(2, 2).bfloat16())
    agent = cardzoo.make_agent(policy)
    before = agent.identity
    assert policy.setting.eval() and agent.identity == before
    with torch.no_grad():
        policy.setting.bias += 1
    assert agent.identity != before


def test_it_follows_the_modules_beside_a_file(tmp_path):
    def with_files(folder, helper, line_end="\n"):
        (tmp_path / folder).mkdir()
        bot = "def f(view, legal):\n    import beside\n    return legal[beside.X]\n"
        for name, source in {"bot.py": bot, "beside.py": helper, "other.py": folder}.items():
            (tmp_path / folder / name).write_text(source, newline=line_end)
        return identity(f"{tmp_path / folder}/bot.py:f")

    assert with_files("a", "X = 0\n") == with_files("b", "X = 0\n", "\r\n") != with_files("c", "X = 1\n")


@pytest.mark.slow
def test_an_object_has_the_same_identity_in_another_process():
    def run(hash_seed):
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.run([sys.executable, "-c", SCRIPT], env=env, capture_output=True, check=True).stdout

    assert run("1") == run("2")
