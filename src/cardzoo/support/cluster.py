"""A Dask cluster as an executor. Its workers need cardzoo, and none of the user's files."""

import logging
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from typing import Any, ParamSpec, TypeVar

import cloudpickle
from distributed import Client, KilledWorker

import cardzoo
from cardzoo.support.errors import CardzooError
from cardzoo.support.installed import file_digests

P = ParamSpec("P")
R = TypeVar("R")

SECONDS_TO_ANSWER = 5
SECONDS_WITHOUT_WORKERS = 60  # time enough for a nanny to restart one
SECONDS_BETWEEN_COUNTS = 1.0
_DASKS_LOG = logging.getLogger("distributed.client")
# Dask has other schemes too, and one of them looks for this machine's address on the internet.
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]{1,253}|\[[0-9a-f:.]+\]):(?P<port>\d{1,5})", re.ASCII)


@contextmanager
def cluster_at(address: str) -> Iterator[Executor]:
    """Connects to a scheduler. Leaving drops the tasks that have not started, and the cluster runs on."""
    client = _connect(address)

    def connected(*_: object) -> bool:
        return bool(client.status == "running")

    # Dask logs pages of tracebacks about a lost scheduler, which the error below names in a line.
    _DASKS_LOG.addFilter(connected)
    try:
        _check_workers(client, address)
        with _Cluster(client, address) as executor:
            yield executor
    except KilledWorker as error:
        raise CardzooError(
            f"a task killed each worker that tried it, the last at {error.last_worker.address}. "
            "A bot may have crashed them, or memory may have run out"
        ) from None
    except Exception as error:
        if isinstance(error, CancelledError) or not connected():
            raise CardzooError(f"the Dask scheduler at {address} was lost or restarted") from None
        if hasattr(error, "unfit_worker"):
            raise CardzooError(str(error)) from None
        raise
    finally:
        client.close()
        _DASKS_LOG.removeFilter(connected)


class _Cluster(Executor):
    """Sends each task as bytes, which only a worker with the same cardzoo opens.

    Dask waits for workers for ever. So when there have long been none, this cancels the tasks, and the
    `CancelledError` leaves its `with` block as an error that says why.
    """

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor: Executor = client.get_executor(pure=False)
        self._run = _task_runner()
        self._unfinished: set[Future[Any]] = set()
        self._deserted, self._left = False, threading.Event()
        self._watcher = threading.Thread(target=self._watch_workers, daemon=True)
        self._watcher.start()

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        future = self._executor.submit(self._run, cloudpickle.dumps((function, args, kwargs)))
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._left.set()
        self._watcher.join(SECONDS_TO_ANSWER)
        if self._deserted and isinstance(error, CancelledError):
            raise CardzooError(
                f"the Dask scheduler at {self._address} has had no workers for {SECONDS_WITHOUT_WORKERS} s. "
                "Start some, and run this again"
            ) from None

    def _watch_workers(self) -> None:
        last_seen = time.monotonic()
        while not self._left.wait(SECONDS_BETWEEN_COUNTS):
            with suppress(Exception):  # a lost scheduler cancels the tasks by itself
                if self._client.nthreads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
                    self._deserted = True
                    for future in self._unfinished.copy():
                        future.cancel()


def _connect(address: str) -> Any:
    plain = str(address).strip().lower().removesuffix("/")
    if not (found := _ADDRESS.fullmatch(plain)) or int(found["port"]) >= 2**16:
        raise CardzooError(f"a Dask scheduler's address looks like tcp://HOST:8786, not {address!r:.100}")
    connected: Future[Client] = Future()

    def connect() -> None:
        try:
            connected.set_result(Client(plain, timeout=SECONDS_TO_ANSWER, set_as_default=False))
        except Exception as error:
            connected.set_exception(error)

    # Dask's timeout leaves out the handshake, for which a frozen scheduler would keep it waiting for ever.
    threading.Thread(target=connect, daemon=True).start()
    try:
        return connected.result(timeout=SECONDS_TO_ANSWER + 3)
    except Exception as error:  # whatever else listens on that port can answer anything
        cause = re.sub(r"^in <.*?>: ", "", str(error.__cause__ or error)) or "it does not answer"
        raise CardzooError(f"cannot reach a Dask scheduler at {address}: {cause:.300}") from None


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=SECONDS_TO_ANSWER)
    except TimeoutError:
        raise CardzooError(f"the Dask scheduler at {address} has no workers") from None
    _check_python(client, address)
    # A worker that is too busy to answer, or joins later, is checked by its first task.
    with suppress(TimeoutError):
        check = _package_check()
        answers = client.run(check, on_error="ignore", callback_timeout=SECONDS_TO_ANSWER)
        if complaints := [answers[worker] for worker in sorted(answers) if answers[worker]]:
            raise CardzooError("\n".join(complaints))


def _check_python(client: Any, address: str) -> None:
    """Code is sent as bytecode, which would crash another Python. Asking for the versions sends none."""
    versions = client.get_versions()
    hosts = {f"the scheduler at {address}": versions["scheduler"]}
    hosts |= {f"the worker at {worker}": found for worker, found in sorted(versions["workers"].items())}
    pythons = {host: ".".join(found["host"]["python"].split(".")[:2]) for host, found in hosts.items()}
    ours = "{}.{}".format(*sys.version_info)
    if others := [f"{host} runs Python {python}" for host, python in pythons.items() if python != ours]:
        raise CardzooError(f"{', '.join(others)}, and this is Python {ours}: a cluster needs the same")


# These two return inner functions, which are pickled whole, and so run even where cardzoo is missing.


def _package_check() -> Callable[[Any], str | None]:
    wanted, ours = cardzoo.__version__, file_digests()

    def complaint(dask_worker: Any) -> str | None:
        worker = f"the worker at {dask_worker.address}"
        remedy = "Install the same commit there, and restart the worker"
        try:
            from cardzoo import __version__ as version

            if version != wanted:
                return f"{worker} has cardzoo {version}, and this is cardzoo {wanted}. {remedy}"
            from cardzoo.support.installed import file_digests
        except ImportError as error:
            return f"{worker} has no cardzoo, or another ({error}). {remedy}"
        if differing := sorted({name for name, _ in ours.items() ^ file_digests().items()}):
            more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
            return (
                f"{worker} has another cardzoo, which differs in {', '.join(differing[:3])}{more}. {remedy}"
            )
        return None

    return complaint


def _task_runner() -> Callable[[bytes], Any]:
    check = _package_check()

    def cardzoo_task(task: bytes) -> Any:
        import pickle

        from distributed import get_worker

        if not (complaint := check(get_worker())):
            try:
                function, args, kwargs = pickle.loads(task)
            except ImportError as error:
                complaint = (
                    f"the worker at {get_worker().address} lacks a module ({error}). Install it there. "
                    "A bot that is named as FILE.py:FUNCTION is sent to the workers"
                )
            else:
                return function(*args, **kwargs)
        refusal = RuntimeError(complaint)
        vars(refusal)["unfit_worker"] = True
        raise refusal

    return cardzoo_task
