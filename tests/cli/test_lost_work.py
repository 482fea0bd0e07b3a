"""However `cardzoo evaluate` ends, each file is whole, and the finished deals are kept."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

import cardzoo
from cardzoo.cli import main
from cardzoo.support.files import write_whole

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")
slow = pytest.mark.slow

RECORD = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"

# Notes each episode that it starts, and at the AT-th of its process does what ACT says.
BOT = """
import ctypes, os, sys, time
episodes = 0

def bot(view, legal_actions, rng):
    global episodes
    if not any(view["face_up"][view["to_play"]]):
        episodes += 1
        with open("started", "a") as file:
            file.write(".")
        if episodes == int(os.environ.get("AT", 0)):
            print("under way", file=sys.stderr, flush=True)
            exec(os.environ["ACT"])
    return int(rng.choice(legal_actions))
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text(BOT)


def run(command, **env):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False, env=env)


@contextmanager
def started(command, **env):
    with subprocess.Popen(
        [sys.executable, "-m", "cardzoo", *command.split()],
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def read(name):
    return json.loads(Path(name).read_text()) | {"seconds_a_decision": None}


@contextmanager
def files_of_at_most(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@slow
@posix_only
def test_a_failed_write_is_named_keeps_the_old_file_and_costs_no_other():
    too_large = ["old.csv", "old.jsonl", "old.png", "old.gif"]
    for name in too_large:
        Path(name).write_text("old")
    files = "--json new.json --csv old.csv --record old.jsonl --latex new.tex --plot old.png"
    with files_of_at_most(4000):
        results = run(f"evaluate six random greedy --deals 50 {files}"), run(f"replay {RECORD} --gif old.gif")
    assert [result.exit_code for result in results] == [1, 1]
    for name in too_large:
        assert f"cannot write {name}" in "".join(result.stderr for result in results)
        assert Path(name).read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {*too_large, "bot.py", "new.json", "new.tex"}
    assert read("new.json")["deals"] == 50


@pytest.mark.parametrize(("write", "rows"), [("write_records", "episodes"), ("write_csv", "csv_rows")])
def test_ctrl_c_while_writing_leaves_the_old_file(write, rows, monkeypatch):
    def cut_short():
        yield first
        raise KeyboardInterrupt

    found = cardzoo.evaluate("six", ["random", "greedy"], deals=2, record=True)
    first = next(getattr(found, rows)())
    monkeypatch.setattr(found, rows, cut_short)
    Path("old").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        getattr(found, write)("old")
    assert Path("old").read_text() == "old"


@pytest.mark.parametrize("indent", ["", "    "], ids=["on loading", "in play"])
@pytest.mark.slow
def test_a_bot_that_changes_the_folder_moves_no_file(indent, tmp_path):
    Path("its").mkdir()
    Path("its/data").touch()
    move = f"os.chdir({str(tmp_path / 'its')!r})"
    body = f"def bot(view, legal):\n    {move * bool(indent)}\n    os.stat('data')\n    return legal[0]\n"
    for name in ("one.py", "two.py"):
        Path(name).write_text(f"import os\n{move * (not indent)}\n{body}")
    Path("plain.py").write_text("def bot(view, legal): return legal[0]")
    assert run("evaluate six one.py:bot plain.py:bot --deals 2 --json a.json --checkpoint a").exit_code == 0
    cardzoo.evaluate("six", ["two.py:bot", "plain.py:bot"], deals=2, checkpoint="b").write_json("b.json")
    assert {"a", "a.json", "b", "b.json"} <= {path.name for path in tmp_path.iterdir()}
    assert os.listdir(tmp_path / "its") == ["data"]  # noqa: PTH208


@slow
@posix_only
def test_sigterm_keeps_the_finished_deals():
    with started("evaluate six bot.py:bot random --json out.json", AT="50", ACT="time.sleep(99)") as process:
        assert any("under way" in line for line in process.stderr)
        for _ in range(2):  # as `timeout` does
            process.terminate()
        out, errors = process.communicate(timeout=60)
    assert (process.returncode, read("out.json")["partial"]) == (143, True)
    assert "PARTIAL" in out and "Traceback" not in errors


@slow
@posix_only
def test_a_bot_that_is_stuck_in_native_code_can_be_stopped_under_workers():
    command = "evaluate six bot.py:bot random --deals 1 --workers 2"
    with started(command, AT="1", ACT="sum(range(10**15))") as process:
        assert any("under way" in line for line in process.stderr)
        process.terminate()
        process.communicate(timeout=30)  # the pipes close only when the worker has ended too
    assert process.returncode == 143


@slow
@posix_only
def test_a_killed_tournament_continues_to_the_same_figures_and_repeats_only_the_deal_under_way():
    command = "evaluate six bot.py:bot random --deals 20"
    unbroken = run(f"{command} --json unbroken.json --record unbroken.jsonl")
    episodes = Path("started").stat().st_size
    Path("started").unlink()
    command += " --checkpoint kept --json out.json --record out.jsonl"
    with started(command, AT=str(episodes // 2), ACT="os.kill(os.getpid(), 9)") as process:
        assert process.wait(timeout=120) == -signal.SIGKILL
    continued = run(command)
    assert "Continuing: 9 of 20 deals" in continued.stderr
    assert Path("started").stat().st_size == episodes + 2 + 2  # and the one that checks the bot
    assert (continued.stdout, read("out.json")) == (unbroken.stdout, read("unbroken.json"))
    assert Path("out.jsonl").read_bytes() == Path("unbroken.jsonl").read_bytes()


def test_a_bots_error_saves_the_finished_deals():
    result = run("evaluate six bot.py:bot random-v0 --deals 20 --json out.json", AT="15", ACT="1 / 0")
    assert result.exit_code == 1 and "ZeroDivisionError" in result.stderr and "PARTIAL" in result.stdout
    found = read("out.json")
    assert (found["deals"], found["planned_deals"]) == (7, 20)
    run(found["command"].removeprefix("cardzoo") + " --json again.json")
    assert read("again.json")["results"] == found["results"]


def test_partial_results_do_not_replace_whole_ones():
    command = "evaluate six bot.py:bot random-v0 --deals 20 --json out.json"
    Path("out.json").write_text("whole")
    Path("bot.py").write_text(f"{BOT}# not the module whose count another test has used\n")
    assert "goes to out.partial.json" in run(command, AT="15", ACT="1 / 0").stderr
    assert Path("out.json").read_text() == "whole" and read("out.partial.json")["deals"] < 20


def test_no_output_replaces_a_checkpoint():
    run("evaluate six greedy random --deals 4 --checkpoint kept.jsonl")
    kept = Path("kept.jsonl").read_bytes()
    result = run("evaluate six greedy random --deals 4 --record kept.jsonl")
    assert result.exit_code == 1 and "which is a tournament's checkpoint" in result.stderr
    assert Path("kept.jsonl").read_bytes() == kept


def test_ctrl_c_while_a_bot_loads_exits_with_its_status():
    Path("slow.py").write_text("raise KeyboardInterrupt")
    assert run("evaluate six slow.py:bot").exit_code == 130


@slow
def test_the_suite_continues_from_a_checkpoint():
    command = "evaluate six random --suite --checkpoint kept"
    unbroken = run(f"{command} --json unbroken.json")
    lines = Path("kept").read_bytes().splitlines(keepends=True)
    Path("kept").write_bytes(b"".join(lines[: 1 + 6 * 3]))
    continued = run(f"{command} --json out.json --latex out.tex")
    assert "Continuing: 3,000 of 8,000 deals" in continued.stderr
    assert (continued.stdout, read("out.json")) == (unbroken.stdout, read("unbroken.json"))
    assert "players=5 & heuristic-v0 & $-$" in Path("out.tex").read_text()


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to")]
)
def test_running_out_of_memory_is_named(error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr("cardzoo.envs.engine.Engine.start", fail)
    result = run("evaluate six random greedy")
    assert result.exit_code == 1 and "Error: out of memory" in result.stderr


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems take only Unicode names")
def test_a_folders_name_need_not_be_utf8():
    folder = Path(os.fsdecode(b"caf\xe9"))
    folder.mkdir()
    bot = f"{Path('bot.py').rename(folder / 'bot.py')}:bot"
    files = {"json": "a.json", "csv": "a.csv", "plot": "a.pdf", "latex": "a.tex", "checkpoint": "a"}
    flags = " ".join(f"--{flag} {folder / name}" for flag, name in (files | {"record": "a.jsonl"}).items())
    for command in (
        *[f"evaluate six {bot} random --deals 1 {flags}"] * 2,
        f"replay {folder / 'a.jsonl'}",
        f"replay {folder / 'a.jsonl'} --gif {folder / 'a.gif'}",
    ):
        assert run(command).exit_code == 0
    assert cardzoo.read_records(folder / "a.jsonl")[0].agents[0] == bot


def test_two_writers_at_once_leave_one_whole_file():
    def lines(letter):
        for _ in range(100):
            both_under_way.wait(timeout=20)
            yield letter * 10_000

    both_under_way = threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write_whole, ["out"] * 2, map(lines, (b"a", b"b"))))
    assert Path("out").read_bytes() in (b"a" * 10**6, b"b" * 10**6)
