"""Running one job, the same way in this process, a local worker or a cluster's."""

import math
import re
import time
import traceback
from dataclasses import dataclass
from typing import Any, Protocol

from faircf._util.threads import limit_threads
from faircf.errors import DivergedError, InputError
from studies.core.interrupts import is_interrupt
from studies.engine.problem import Job, Outcome, TrialFunction


@dataclass(frozen=True)
class Result:
    """A job's outcome, or the reason that it has none."""

    job: Job
    outcome: Outcome | None = None
    error: str = ""
    trace: str = ""  # for an error that is not divergence, and so may be a bug
    lost: bool = False  # the worker died or ran out of memory, which need not be the job's fault
    started: float = 0.0
    seconds: float = 0.0


class Pool(Protocol):
    """Somewhere to run jobs."""

    def start(self, shared: Any) -> None: ...

    def slots(self) -> int:
        """How many jobs it runs at a time."""

    def submit(self, job: Job) -> None: ...

    def collect(self, timeout: float) -> list[Result]:
        """The jobs that have ended, after waiting up to `timeout` seconds for the first."""

    def close(self) -> None:
        """Stop at once, whatever is running."""


def execute(trial: TrialFunction, shared: Any, job: Job, threads: int) -> Result:
    outcome, error, trace = None, "", ""
    with limit_threads(threads):
        started, began = time.time(), time.perf_counter()
        try:
            outcome = trial(shared, job)
        except DivergedError as diverged:
            error = f"diverged: {diverged}"
        except InputError:
            raise
        except Exception as unexpected:
            if is_interrupt(unexpected):
                raise KeyboardInterrupt from None
            if _is_out_of_memory(unexpected):
                return lost(job, "it ran out of memory")
            if isinstance(unexpected, OSError) and unexpected.errno:
                raise  # the machine's fault, such as a full disk: the trial must stay to be run again
            error, trace = f"{type(unexpected).__name__}: {unexpected}", traceback.format_exc()
        seconds = round(time.perf_counter() - began, 3)
    if outcome and (bad := [name for name, value in outcome.metrics.items() if not math.isfinite(value)]):
        outcome, error = None, f"diverged: {bad[0]} is not finite"
    return Result(job, outcome, error, trace, started=started, seconds=seconds)


def _is_out_of_memory(error: Exception) -> bool:
    # torch reports a failed allocation as a RuntimeError.
    return isinstance(error, MemoryError) or bool(re.search("allocate memory|out of memory", str(error)))


def lost(job: Job, why: str) -> Result:
    return Result(job, error=why, lost=True, started=time.time())
