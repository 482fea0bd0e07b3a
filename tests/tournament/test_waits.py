"""Ctrl-C ends every wait. Like Ctrl-C on Windows, `interrupt_main` wakes nobody who waits for a lock."""

import _thread
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cardzoo.support.workers import LocalWorkers, as_finished

pytestmark = pytest.mark.slow


def ctrl_c_soon():
    threading.Timer(0.2, _thread.interrupt_main).start()


def test_ctrl_c_ends_the_wait_for_a_result():
    released, outcomes = threading.Event(), []

    def task(seconds):
        ctrl_c_soon()
        outcomes.append(released.wait(seconds))

    with ThreadPoolExecutor(1) as executor:
        with pytest.raises(KeyboardInterrupt):
            list(as_finished(task, [20], executor))
        released.set()
    assert outcomes == [True]


def test_ctrl_c_ends_the_wait_for_the_workers_last_tasks():
    with pytest.raises(KeyboardInterrupt), LocalWorkers(1) as workers:
        task = workers.submit(time.sleep, 20)
        while not task.running():
            time.sleep(0.01)
        ctrl_c_soon()
    assert task.exception(timeout=60) is not None
