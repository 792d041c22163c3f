"""Running jobs on a Dask cluster. Its workers share no disk with the coordinator or with each other."""

import importlib
import logging
import pickle
import shutil
import tempfile
import threading
import zlib
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import distributed

from faircf import __version__
from studies.engine.execution import Result, execute, lost
from studies.engine.problem import Job, Problem
from tracking.urls import StoreError

_GONE = "The Dask scheduler has gone away, or was restarted."
# Trials set the process's thread count and torch's seed, so two in one process would disturb each other.
_ONE_AT_A_TIME = threading.Lock()


class _Shared(distributed.WorkerPlugin):
    """The scheduler hands a plugin once to each worker, those that join or restart later included."""

    def __init__(self, shared: object) -> None:
        self.version = __version__
        self.packed = zlib.compress(pickle.dumps(shared, protocol=5), 1)
        self.value: Any = None

    def unpacked(self) -> Any:
        if self.version != __version__:
            raise StoreError(f"A worker has faircf {__version__}; the coordinator has {self.version}.")
        if self.packed:
            self.value, self.packed = pickle.loads(zlib.decompress(self.packed)), b""
        return self.value


class Cluster:
    def __init__(self, problem: Problem, address: str, jobs: int | None, study_id: str) -> None:
        self._problem, self._jobs = problem, jobs
        self._plugin = f"faircf-{study_id}"
        self._busy: dict[distributed.Future, tuple[Job, str | None]] = {}  # with the worker that it went to
        self._news = threading.Event()
        logging.getLogger("distributed").setLevel(logging.ERROR)
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot reach the Dask scheduler at {address}: {error}") from None

    def start(self, shared: Any) -> None:
        for module in self._problem.user_modules:
            self._upload(module.partition(".")[0])
        self._client.register_plugin(_Shared((self._problem.trial, shared)), name=self._plugin)

    def slots(self) -> int:
        workers = self._workers()
        # With no worker yet, one job waits at the scheduler for the first to join.
        return self._jobs or max(1, len(workers))

    def submit(self, job: Job) -> None:
        # From 20 workers on, Dask hands tasks out in turn, to busy workers too.
        taken = {worker for _, worker in self._busy.values()}
        idle = next((worker for worker in self._workers() if worker not in taken), None)
        future = self._client.submit(
            _work, self._plugin, job, pure=False, workers=idle, allow_other_workers=idle is not None
        )
        future.add_done_callback(lambda _: self._news.set())
        self._busy[future] = job, idle

    def collect(self, timeout: float) -> list[Result]:
        self._news.clear()
        if not any(future.done() for future in self._busy):
            self._news.wait(timeout)
        for future in [future for future in self._busy if future.done()]:
            job, _ = self._busy.pop(future)
            try:
                return [future.result()]
            except distributed.KilledWorker:  # Dask has already tried it on other workers
                return [lost(job, "its workers died, perhaps for lack of memory")]
            except CancelledError:
                raise StoreError(_GONE) from None
        return []

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, ValueError):  # it was never registered, or the scheduler has just gone
                self._client.unregister_worker_plugin(self._plugin)
        self._client.close()

    def _workers(self) -> list[str]:
        with suppress(OSError):
            if self._client.status == "running":
                return list(self._client.nthreads())
        raise StoreError(_GONE)

    def _upload(self, name: str) -> None:
        """Send a module of the user's own. One that pip installed here must be installed there too."""
        module = importlib.import_module(name)
        if name in packages_distributions() or name in ("faircf", "studies"):
            return
        if not hasattr(module, "__path__"):
            self._client.upload_file(module.__file__)
            return
        package = Path(next(iter(module.__path__)))
        with tempfile.TemporaryDirectory() as scratch:
            self._client.upload_file(shutil.make_archive(f"{scratch}/{name}", "zip", package.parent, name))


def _work(plugin: str, job: Job) -> Result:
    worker = distributed.get_worker()
    with _ONE_AT_A_TIME:
        shared = worker.plugins[plugin]
        assert isinstance(shared, _Shared)
        trial, data = shared.unpacked()
        return execute(trial, data, job, worker.state.nthreads)
