"""Running jobs on this machine: in the coordinator itself, or in joblib's worker processes."""

import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from faircf._util.files import DRAFT
from faircf._util.startup import collect_rarely
from faircf._util.threads import cores, limit_threads, threads_each
from faircf.data.limits import machine_memory
from studies.engine.execution import Result, execute, lost
from studies.engine.problem import Job, Problem, TrialFunction
from studies.engine.shared_memory import Mapped, attach, share

_JOBS_ON_A_GPU = 4  # each worker holds its own CUDA context and copy of the data there
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def default_jobs(worker_bytes: int, on_gpu: bool = False) -> int:
    """One worker for each core, as far as the memory allows."""
    free = min(int(psutil.virtual_memory().available), machine_memory())
    by_memory = free // worker_bytes - 1  # the coordinator needs about as much as a worker
    by_processor = min(cores(), _JOBS_ON_A_GPU) if on_gpu else cores()
    return max(1, min(by_processor, by_memory))


class InProcess:
    """One job at a time, with all the cores and no second copy of torch."""

    def __init__(self, problem: Problem) -> None:
        self._trial = problem.trial
        self._waiting: list[Job] = []

    def start(self, shared: Any) -> None:
        self._shared = shared

    def slots(self) -> int:
        return 1

    def submit(self, job: Job) -> None:
        self._waiting.append(job)

    def collect(self, timeout: float) -> list[Result]:
        return [execute(self._trial, self._shared, self._waiting.pop(), threads_each(1))]

    def close(self) -> None:
        self._waiting.clear()


class Processes:
    """Worker processes, each in an executor of its own, so that one's death costs only its own job."""

    def __init__(self, problem: Problem, jobs: int, folder: Path, *, fork: bool = False) -> None:
        """With `fork`, the first workers need not import anything again. A replacement is never forked."""
        self._problem, self._jobs, self._threads = problem, jobs, threads_each(jobs)
        self._file = folder / f"{DRAFT}shared"
        self._idle = [self._spawn(fork) for _ in range(jobs)]
        for turn, worker in enumerate(self._idle):
            # Each worker compiles a different kernel first, and then finds the others in the cache.
            in_turn = deque(problem.warm_ups)
            in_turn.rotate(turn)
            worker.submit(_warm_up, in_turn)
        self._busy: dict[Future[Result], tuple[Job, ProcessPoolExecutor]] = {}

    def start(self, shared: Any) -> None:
        self._mapped = share(shared, self._file)

    def slots(self) -> int:
        return self._jobs

    def submit(self, job: Job) -> None:
        task = (_work, self._problem.trial, self._mapped, job, self._threads)
        try:
            future = self._idle[-1].submit(*task)
        except BrokenProcessPool:  # it died while it had nothing to do
            self._idle[-1] = self._spawn()
            future = self._idle[-1].submit(*task)
        self._busy[future] = (job, self._idle.pop())

    def collect(self, timeout: float) -> list[Result]:
        # One at a time, so that an error from one job cannot take another's result with it.
        for future in wait(self._busy, timeout, FIRST_COMPLETED).done:
            job, worker = self._busy.pop(future)
            died = isinstance(future.exception(), BrokenProcessPool)
            self._idle.append(self._spawn() if died else worker)
            return [lost(job, "its worker died, perhaps for lack of memory") if died else future.result()]
        return []

    def close(self) -> None:
        for worker in [*self._idle, *(worker for _, worker in self._busy.values())]:
            worker.shutdown(kill_workers=True)
        self._file.unlink(missing_ok=True)

    def _spawn(self, fork: bool = False) -> ProcessPoolExecutor:
        limits = dict.fromkeys(_THREAD_VARIABLES, str(self._threads))
        worker = ProcessPoolExecutor(
            1,
            context=multiprocessing.get_context("fork") if fork else None,
            initializer=_initialise,
            initargs=(os.getpid(), self._problem.imports, limits),
            env=limits,
        )
        # In a new thread Ctrl-C cannot cut the start short, and a fork inherits no team of OpenMP's.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_start_without_ctrl_c, worker).result()
        return worker


def _start_without_ctrl_c(worker: ProcessPoolExecutor) -> None:
    """Ctrl-C reaches the whole process group, and only the coordinator is to hear it."""
    resource_tracker.ensure_running()  # loky would start it, and that unblocks the signal
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # a new process inherits this
    worker.submit(int)  # the process starts with its first task


def _initialise(coordinator: int, imports: Sequence[str], limits: dict[str, str]) -> None:
    gc.freeze()  # a collection would copy every page that a fork shares
    os.environ.update(limits)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with, args=(coordinator,), daemon=True).start()
    # Whatever a method prints must stay out of the coordinator's JSON.
    os.dup2(2, 1)
    # loky takes 300 MB of growth for a leak and restarts the worker, but the data alone can be more.
    # It has no public setting for that, so a test checks that a worker which grows lives on.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    collect_rarely()
    for module in imports:
        importlib.import_module(module)
    gc.freeze()  # or each full collection would walk all of torch again


def _end_with(coordinator: int) -> None:
    """A coordinator that is killed cannot stop its workers, so each watches for that."""
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(coordinator)
        while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.3)
    os._exit(1)


def _warm_up(jobs: Sequence[Callable[[], None]]) -> None:
    with limit_threads(1):
        for job in jobs:
            job()


def _work(trial: TrialFunction, mapped: Mapped, job: Job, threads: int) -> Result:
    return execute(trial, attach(mapped), job, threads)
