"""The commands in a container, a service or a pipeline. Each test starts its own Python."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")

RECORD = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
EVALUATE = "cardzoo evaluate six random random --deals 2 --json out.json"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(line, before="pass", **streams):
    """Runs the line in a session that has no terminal, with `before` ahead of each `cardzoo` command."""
    code = f"{before}; from cardzoo.cli import main; main()"
    return subprocess.run(
        ["sh", "-c", f'cardzoo() {{ "$PYTHON" -c "$CODE" "$@"; }}; {line}'],
        env=os.environ | {"PYTHON": sys.executable, "CODE": code, "RECORD": str(RECORD)},
        start_new_session=True,
        **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
    )


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def deals_written():
    return json.loads(Path("out.json").read_text())["deals"]


@pytest.mark.slow
def test_it_needs_no_writable_home():
    Path("home").touch()  # a file in the folder's place stops root too
    unset = "unset XDG_CACHE_HOME XDG_CONFIG_HOME NUMBA_CACHE_DIR MPLCONFIGDIR"
    done = shell(f'{unset}; export HOME="$PWD/home"; cardzoo replay "$RECORD" && cardzoo clear-cache')
    assert done.returncode == 0
    assert b"Final points" in done.stdout


@pytest.mark.slow
def test_it_needs_no_standard_streams():
    assert shell(f'{EVALUATE} <&- >&- 2>&- && cardzoo replay "$RECORD" <&-').returncode == 0
    assert deals_written() == 2


@pytest.mark.slow
def test_a_pipe_need_not_take_every_character():
    Path("牌.py").write_text("def bot(view, legal_actions): return legal_actions[0]")
    done = shell("export PYTHONIOENCODING=cp1252; cardzoo evaluate six 牌.py:bot random --deals 2")
    assert done.returncode == 0
    assert b".py:bot" in done.stdout


@pytest.mark.parametrize("encoding", ["cp1252:surrogateescape", "cp850:surrogateescape"])
@pytest.mark.slow
def test_a_replay_fits_a_pipe_as_windows_makes_it(encoding):
    done = shell(f'export PYTHONIOENCODING={encoding}; cardzoo replay "$RECORD"')
    assert done.returncode == 0
    assert b"Final points" in done.stdout


@pytest.mark.slow
def test_a_closed_pipe_ends_a_command_quietly(closed_pipe):
    assert shell('cardzoo replay "$RECORD"', stdout=closed_pipe).stderr == b""


@pytest.mark.slow
def test_a_closed_pipe_for_the_progress_costs_no_file(closed_pipe):
    often = "import cardzoo.support.progress as shown; shown.SECONDS_BETWEEN_LINES = 0"
    shell(EVALUATE, often, stdout=closed_pipe, stderr=closed_pipe)
    assert deals_written() == 2
