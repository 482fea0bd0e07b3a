"""Tournaments and studies on a Dask cluster of two processes on this machine."""

import logging
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import as_completed, wait
from pathlib import Path

import pytest
from click.testing import CliRunner

import cardzoo
from cardzoo.cli import main

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

TINY = {
    "algo": "selfplay",
    "steps": 256,
    "num_envs": 8,
    "rollout_steps": 16,
    "minibatches": 2,
    "trunk": [16],
    "selection_deals": 4,
    "evaluations": 2,
}
# The first worker to make its 500th decision dies on the spot, once `fuse` exists.
BOT = """
import itertools, os
decisions = itertools.count()

def bot(view, legal_actions, rng):
    if next(decisions) == 500 and os.getpid() != {user}:
        try:
            os.remove({fuse!r})
        except FileNotFoundError:
            pass
        else:
            os._exit(1)
    return int(rng.choice(legal_actions))
"""
OWN_PROCESS = """
from distributed import LocalCluster
with LocalCluster(host="127.0.0.1", processes=True, dashboard_address="127.0.0.1:0") as cluster:
    print(cluster.scheduler_address, flush=True)
    input()
"""


@pytest.fixture(scope="module")
def cluster():
    from dask import config

    with (
        # On a busy machine, the cluster would give up on a killed worker before it has restarted.
        config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        # Dask's other defaults look for this machine's address on the internet.
        distributed.LocalCluster(
            host="127.0.0.1", processes=True, dashboard_address="127.0.0.1:0"
        ) as started,
    ):
        started.scale(2)
        yield started


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster.scheduler_address, set_as_default=False) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected


@pytest.fixture
def users_folder(cluster, tmp_path, monkeypatch):
    """The workers have another working folder, so a relative path leads them nowhere."""
    (tmp_path / "user").mkdir()
    monkeypatch.chdir(tmp_path / "user")
    Path("bot.py").write_text(BOT.format(user=os.getpid(), fuse=str(tmp_path / "fuse")))


def figures(evaluation):
    found = evaluation.to_dict()
    return found["results"], found["ranking"], list(evaluation.csv_rows())


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def test_the_figures_are_the_same_everywhere_even_if_a_worker_dies(cluster, client, users_folder, tmp_path):
    pytest.importorskip("torch")
    cardzoo.train("six", out="run", **TINY)
    agents = {name: cardzoo.make_agent(name) for name in ("bot.py:bot", "sample:run")}
    shutil.rmtree("run")
    Path("bot.py").unlink()

    def play(**where):
        return figures(cardzoo.evaluate("six", agents, deals=50, **where))

    alone = play()
    assert play(workers=2) == alone
    (tmp_path / "fuse").touch()
    assert play(cluster=cluster.scheduler_address) == alone
    assert not (tmp_path / "fuse").exists()


def test_the_command_takes_a_cluster(cluster, users_folder):
    command = "evaluate six bot.py:bot greedy --deals 30"
    result = run(f"{command} --cluster {cluster.scheduler_address}")
    assert (result.exit_code, result.stdout) == (0, run(command).stdout)


def test_a_study_gets_its_checkpoints_back(cluster, users_folder):
    pytest.importorskip("torch")
    cardzoo.train("six", out="first", **TINY)
    settings = TINY | {"seeds": [1], "deals": 4, "init": "first", "opponent": "bot.py:bot"}
    here = cardzoo.study("six", out="here", **settings)
    there = cardzoo.study("six", out="there", cluster=cluster.scheduler_address, **settings)
    assert there.results and there.to_dict() == here.to_dict()
    longer = cardzoo.train("six", out="there/selfplay/seed-1", resume=True, steps=600)
    assert longer.steps >= 600


def test_a_bots_error_comes_back(cluster, users_folder):
    Path("bad.py").write_text("def bot(view, legal_actions): return 1 // 0")
    with pytest.raises(cardzoo.BotError, match="ZeroDivisionError") as failure:
        cardzoo.evaluate("six", ["bad.py:bot", "random"], deals=2, cluster=cluster.scheduler_address)
    failure.value.path.unlink()


def test_a_bot_that_ends_its_process_is_disqualified_on_a_cluster_too(cluster, users_folder):
    Path("bad.py").write_text("import os\ndef bot(view, legal_actions): os._exit(1)")
    agents, where = ["bad.py", "random", "greedy"], {"cluster": cluster.scheduler_address}
    found = cardzoo.evaluate("six", agents, deals=1, on_error="disqualify", **where)
    assert [each.agent for each in found.disqualified] == ["bad.py"] and len(found.ranking) == 2


def test_a_module_that_the_workers_lack_is_named(cluster, users_folder, monkeypatch):
    Path("only_here.py").write_text("def bot(view, legal_actions): return legal_actions[0]")
    monkeypatch.syspath_prepend(Path.cwd())
    result = run(f"evaluate six only_here:bot random --deals 2 --cluster {cluster.scheduler_address}")
    assert result.exit_code == 1 and "lacks a module (No module named 'only_here')" in result.stderr


def test_a_worker_with_another_version_is_named(cluster, client):
    def set_version(version):
        import cardzoo

        cardzoo.__version__ = version

    def change_all(_):
        client.run(set_version, "0.0.1")

    address, odd = cluster.scheduler_address, min(client.nthreads())
    try:
        client.run(set_version, "0.0.1", workers=[odd])
        result = run(f"evaluate six random greedy --cluster {address}")
        assert result.exit_code == 1 and f"the worker at {odd} has cardzoo 0.0.1" in result.stderr
        # As if such workers had joined part-way.
        client.run(set_version, cardzoo.__version__)
        with pytest.raises(cardzoo.CardzooError, match=r"has cardzoo 0\.0\.1"):
            cardzoo.evaluate("six", ["search:20", "random"], 400, cluster=address, progress=change_all)
    finally:
        client.run(set_version, cardzoo.__version__)


def test_a_worker_on_another_commit_is_named_with_the_files_that_differ(cluster, client, tmp_path):
    """Its package is laid out as a wheel's, with CRLF and stray files. Only the two edits count."""
    package = tmp_path / "cardzoo"
    shutil.copytree(Path(cardzoo.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (*package.rglob("*.py"), *package.rglob("*.toml"), *package.rglob("*.js")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    (package / ".DS_Store").touch()
    (package / "makers.py~").touch()
    edited = [min(package.rglob("*.safetensors")), package / "makers.py"]
    for file in edited:
        file.write_bytes(file.read_bytes() + b"#")
    local = "--host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-nanny --nthreads 1"
    command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *local.split()]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}) as worker:
        try:
            client.wait_for_workers(3, timeout=120)
            client.run(exec, "import cardzoo")  # so that none is too busy to be checked
            result = run(f"evaluate six random greedy --deals 2 --cluster {cluster.scheduler_address}")
        finally:
            worker.kill()
    while len(client.nthreads()) > 2:
        time.sleep(0.05)
    names = ", ".join(file.relative_to(package).as_posix() for file in edited)
    assert result.exit_code == 1 and result.stderr.count("the worker at") == 1
    assert f"has another cardzoo, which differs in {names}. Install" in result.stderr


def test_a_worker_with_another_python_is_named_and_gets_no_code(cluster, client, monkeypatch):
    versions, odd = client.get_versions(), min(client.nthreads())
    versions["workers"][odd]["host"]["python"] = "3.99.1.final.0"
    monkeypatch.setattr(distributed.Client, "get_versions", lambda self: versions)
    monkeypatch.setattr(distributed.Client, "run", lambda *_, **__: pytest.fail("code was sent"))
    result = run(f"evaluate six random greedy --cluster {cluster.scheduler_address}")
    assert result.exit_code == 1 and f"the worker at {odd} runs Python 3.99, and this is" in result.stderr


def test_ctrl_c_drops_the_waiting_tasks(cluster, tmp_path):
    from cardzoo.support.cluster import cluster_at

    def task(file):
        time.sleep(0.2)
        file.touch()

    with pytest.raises(KeyboardInterrupt), cluster_at(cluster.scheduler_address) as executor:
        tasks = [executor.submit(task, tmp_path / str(number)) for number in range(100)]
        next(as_completed(tasks))
        raise KeyboardInterrupt
    while cluster.scheduler.tasks:
        time.sleep(0.05)
    assert len(list(tmp_path.iterdir())) < 100


def test_a_run_stops_once_the_workers_are_gone_and_keeps_its_deals(cluster, client, monkeypatch, tmp_path):
    from cardzoo.support.cluster import cluster_at

    monkeypatch.setattr("cardzoo.support.cluster.SECONDS_WITHOUT_WORKERS", 1)
    monkeypatch.setattr("cardzoo.support.cluster.SECONDS_BETWEEN_COUNTS", 0.1)
    address, finished, restored = cluster.scheduler_address, [], []
    deserted = f"{address} has had no workers for 1 s"

    def dismiss_workers(deals):
        finished.append(deals)
        cluster.scale(0)

    def play(**where):
        cardzoo.evaluate("six", ["search:20", "random"], 20_000, checkpoint=tmp_path / "kept", **where)

    def stop_at_restored(deals):
        restored.append(deals)
        raise KeyboardInterrupt

    try:
        with pytest.raises(cardzoo.CardzooError, match=deserted), cluster_at(address) as executor:
            with pytest.raises(cardzoo.CardzooError, match=deserted):
                play(cluster=address, progress=dismiss_workers)
            for task in wait([executor.submit(int)], timeout=60).done:  # as a study waits
                task.exception()
        monkeypatch.setattr("cardzoo.support.cluster.SECONDS_TO_ANSWER", 1)
        result = run(f"evaluate six random greedy --cluster {address}")
    finally:
        cluster.scale(2)
        client.wait_for_workers(2, timeout=120)
    assert result.exit_code == 1 and f"{address} has no workers" in result.stderr
    with pytest.raises(KeyboardInterrupt):
        play(progress=stop_at_restored)
    assert restored == [sum(finished)]


def test_a_lost_scheduler_is_named_without_a_traceback(caplog, monkeypatch):
    from cardzoo.support.cluster import cluster_at

    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWN_PROCESS], **pipes) as scheduler:
        address = scheduler.stdout.readline().strip()
        with (
            pytest.raises(cardzoo.CardzooError, match=f"{address} was lost"),
            cluster_at(address) as executor,
        ):
            task = executor.submit(time.sleep, 60)
            scheduler.kill()
            task.result()
    assert "Traceback" not in caplog.text


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("cardzoo.support.cluster.SECONDS_TO_ANSWER", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = run(f"evaluate six random greedy --cluster {address}")
    assert result.exit_code == 1 and f"cannot reach a Dask scheduler at {address}" in result.stderr


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:port", "127.0.0.1:99999", "http://127.0.0.1:1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(cardzoo.CardzooError, match="looks like tcp://HOST:8786"):
        cardzoo.evaluate("six", ["random", "greedy"], cluster=address)
