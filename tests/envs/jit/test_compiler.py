"""Compiling and caching. Each test starts its own Pythons."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import GAMES

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[2]

PLAY = """
import sys, zlib
import cardzoo, toy_game
cardzoo.register_game(toy_game.GAME)
for game in sys.argv[1:]:
    batch, agent, checksum = cardzoo.make_batch(game, 2, seed=0), cardzoo.make_agent("random", seed=0), 0
    for _ in range(120):
        rewards, _ = batch.step(agent.act_batch(batch))
        checksum = zlib.crc32(batch.action_masks.tobytes() + rewards.tobytes(), checksum)
    print(game, checksum)
"""

CHECK_SIGNATURES = """
import numba
modules = [module for name, module in list(sys.modules.items()) if name.startswith("cardzoo.")]
functions = {value for module in modules for value in vars(module).values() if "dispatcher" in dir(value)}
used = [function for function in functions if function.dispatcher.signatures]
assert len(used) > 20, "the cache was warm"
for function in used:
    structs = {
        tuple(argument for argument in signature if isinstance(argument, numba.types.Record))
        for signature in function.dispatcher.signatures
        if not any(isinstance(argument, numba.types.Module) for argument in signature)
    }
    assert len(structs) <= 1, function
"""


def start(code, *arguments, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.Popen(command, cwd=TESTS, env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    text, _ = process.communicate()
    assert process.returncode == 0
    return text


def test_importing_loads_neither_torch_nor_numba():
    code = "import sys, cardzoo, cardzoo.cli; print(sorted({'torch', 'numba'} & set(sys.modules)))"
    assert output(start(code)) == "[]\n"


def test_the_same_code_runs_uncompiled():
    code = PLAY + "    print(round(batch.state().sum(dtype=float), 3))"
    assert output(start(code, *GAMES, NUMBA_DISABLE_JIT=1)) == output(start(code, *GAMES))


def test_games_cached_by_different_processes_keep_their_own_code(tmp_path):
    games = ["six", "highest_card"]
    apart = "".join(output(start(PLAY, game, NUMBA_CACHE_DIR=tmp_path)) for game in games)
    cached = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb?")}
    assert output(start(PLAY, *games, NUMBA_CACHE_DIR=tmp_path)) == apart
    assert cached and cached == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb?")}


def test_no_function_takes_two_games_structs_without_a_module(tmp_path):
    output(start(PLAY + CHECK_SIGNATURES, "six", "highest_card", NUMBA_CACHE_DIR=tmp_path))


def test_the_code_that_users_get_plays_alike():
    """The other tests compile bounds checks in."""
    assert output(start(PLAY, *GAMES, NUMBA_BOUNDSCHECK=0)) == output(
        start(PLAY, *GAMES, NUMBA_BOUNDSCHECK=1)
    )


def test_a_later_run_does_not_load_numbas_compiler(tmp_path):
    code = PLAY + "print('numba.np.linalg' in sys.modules)"
    runs = [output(start(code, "highest_card", NUMBA_CACHE_DIR=tmp_path, NUMBA_DISABLE_JIT=0)) for _ in "12"]
    assert [run.split()[-1] for run in runs] == ["True", "False"]


def test_processes_may_fill_an_empty_cache_at_once(tmp_path):
    processes = [start(PLAY, "highest_card", NUMBA_CACHE_DIR=tmp_path) for _ in range(4)]
    outputs = {*map(output, processes), output(start(PLAY, "highest_card", NUMBA_CACHE_DIR=tmp_path))}
    assert len(outputs) == 1


def test_it_runs_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    assert output(start(PLAY, "highest_card", NUMBA_CACHE_DIR=tmp_path / "file")).startswith("highest_card ")
    assert not list(TESTS.parent.glob("envs/**/*.nb?"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems find the cache folder in other ways")
def test_it_runs_for_a_user_without_a_home():
    homeless = "import os; os.environ.pop('HOME', 0); os.getuid = lambda: 54321\n"
    process = start(homeless + PLAY, "highest_card", NUMBA_CACHE_DIR="", XDG_CACHE_HOME="")
    assert output(process).startswith("highest_card ")
