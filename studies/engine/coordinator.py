"""The one process that hands out jobs and writes. Workers only compute."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from faircf._util.files import write_file, write_folder
from faircf._util.startup import claim_forking
from faircf._util.threads import limit_threads, threads_each
from faircf.errors import InputError
from studies.core import records as stored
from studies.core.errors import StudyError
from studies.core.files import to_json
from studies.core.interrupts import is_interrupt
from studies.core.records import COMPLETE, FAIL, Record
from studies.core.study import Study, read_study
from studies.core.version import code_version
from studies.engine.execution import Pool, Result
from studies.engine.front_plot import front_plot
from studies.engine.problem import Job, Outcome, Problem
from studies.engine.progress import Display
from studies.engine.search_options import RunOptions
from studies.engine.stores import Stores
from studies.engine.study_folder import open_study
from studies.engine.workers import InProcess, Processes, default_jobs

_ATTEMPTS = 3  # for a job whose worker dies
_ERRORS_IN_A_ROW = 3

# Gets the jobs that are running, and returns the next one, or None if there is none for now.
JobSource = Callable[[Sequence[Job]], Job | None]


class Coordinator:
    def __init__(
        self, study: Study, problem: Problem, options: RunOptions, stores: Stores, display: Display
    ) -> None:
        self.study, self.problem, self.options, self.display = study, problem, options, display
        self.stores = stores
        self._pool: Pool | None = None
        self._errors = 0

    def slots(self) -> int:
        return self._pool.slots() if self._pool else 1

    def work(self, label: str, source: JobSource, count: int | None, deadline: float | None = None) -> None:
        """Run the source's jobs, about `count` of them, refilling each worker as soon as it is free."""
        if source([]) is None:
            return
        pool = self._pool or self._start_pool(count)
        running: list[Job] = []
        deaths: Counter[tuple[int, int]] = Counter()
        with self.display.phase(label, count, deadline):
            while True:
                while len(running) < pool.slots() and (job := source(running)):
                    pool.submit(job)
                    running.append(job)
                if not running:
                    return
                # Opening the stores takes seconds, so it waits until the workers have jobs that last as long.
                is_early = not self.stores.opened and any(map(self._is_reference, running))
                if not is_early:
                    self.study = self.stores.step(self.study, running)
                for result in pool.collect(0 if self.stores.behind and not is_early else 1):
                    job = result.job
                    deaths[job.trial, job.seed] += result.lost
                    if result.lost and deaths[job.trial, job.seed] < _ATTEMPTS:
                        self.display.say(f"Trial {job.trial} starts again: {result.error}.")
                        pool.submit(job)
                    else:
                        running.remove(job)
                        self._record(result)

    def work_through(self, label: str, jobs: Sequence[Job], deadline: float | None = None) -> None:
        """Run those of the jobs that have no record yet."""

        def missing(running: Sequence[Job]) -> list[Job]:
            return [job for job in jobs if job not in running and not self._folder(job).exists()]

        def source(running: Sequence[Job]) -> Job | None:
            if deadline:
                return None if time.monotonic() >= deadline else next(iter(missing(running)), None)
            # A worker trains a base for each seed that it meets, so each keeps to a seed of its own.
            busy = Counter(job.seed for job in running)
            return min(missing(running), key=lambda job: busy[job.seed], default=None)

        self.work(label, source, len(missing([])), deadline)

    def stop_workers(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def _start_pool(self, count: int | None) -> Pool:
        problem, options = self.problem, self.options
        # A fork would share the stores' connections, and whatever the user's modules have started.
        fork = claim_forking() and not (self.stores.opened or problem.user_modules or problem.on_gpu)
        if options.scheduler:
            try:
                from studies.engine.cluster import Cluster
            except ImportError:
                raise InputError("--scheduler needs Dask: pip install 'faircf[cluster]'.") from None
            self._pool = Cluster(problem, options.scheduler, options.jobs, self.study.manifest.id)
        else:
            jobs = options.jobs or default_jobs(problem.worker_bytes, problem.on_gpu)
            # The same workers confirm afterwards, which may be more work than is left of the search.
            confirmations = options.confirmations if problem.spaces else 0
            if count:
                jobs = min(jobs, max(count, confirmations))
            folder = self.study.folder
            self._pool = InProcess(problem) if jobs == 1 else Processes(problem, jobs, folder, fork=fork)
        self.display.say(f"{self.study.manifest.title}: preparing the data and the base model")
        with limit_threads(threads_each(1)):
            shared = problem.prepare(self.study.folder)
        self._pool.start(shared)
        return self._pool

    def _is_reference(self, job: Job) -> bool:
        return job.method in self.study.manifest.references and not job.confirming

    def _folder(self, job: Job) -> Path:
        if job.confirming:
            return stored.confirmation_folder(self.study.folder, job.trial, job.seed)
        return self.study.trial_folder(job.trial)

    def _record(self, result: Result) -> None:
        job, outcome, study = result.job, result.outcome or Outcome({}), self.study
        self._stop_if_hopeless(result)
        record = Record(
            job.trial,
            job.method,
            dict(job.params),
            job.seed,
            COMPLETE if result.outcome else FAIL,
            {name: float(value) for name, value in outcome.metrics.items()},
            result.error,
            dict(outcome.facts),
            result.started,
            result.seconds,
            code_version(),
            study.domain.training_version,
            outcome.guaranteed,
            outcome.references,
        )
        files = {**outcome.files, stored.RECORD: to_json(asdict(record))}
        if outcome.curves:
            files[stored.CURVES] = to_json({"curves": outcome.curves}, indent=None)
        if result.trace:
            files[stored.TRACEBACK] = result.trace.encode()
        write_folder(self._folder(job), files)
        if job.confirming:
            self.study = replace(study, confirmations=stored.in_order([*study.confirmations, record]))
        else:
            self.study = replace(study, records=stored.in_order([*study.records, record]))
        self.display.finished(record, study)

    def _stop_if_hopeless(self, result: Result) -> None:
        """Stop where going on would only use up the study's trials."""
        job, manifest = result.job, self.study.manifest
        if result.outcome and not job.confirming:
            wanted = [*manifest.objectives, *(bound.metric for bound in self.study.constraints)]
            if absent := [name for name in wanted if name not in result.outcome.metrics]:
                raise InputError(
                    f"Trials on this data do not measure {', '.join(absent)}. "
                    f"They measure: {', '.join(result.outcome.metrics)}."
                )
        self._errors = self._errors + 1 if result.trace or result.lost else 0
        is_reference = self._is_reference(job)
        if self._errors >= _ERRORS_IN_A_ROW or (result.error and is_reference):
            which = "a reference" if is_reference else f"{self._errors} trials in a row"
            advice = " Try fewer --jobs." if result.lost else ""
            raise StudyError(
                f"{result.trace}The study stops, because {which} failed: {result.error}.{advice}"
            )


@contextmanager
def coordinate(problem: Problem, options: RunOptions, *, quiet: bool = False) -> Iterator[Coordinator]:
    """Open or resume the study. However the block ends, workers stop and the stores catch up."""
    display = Display(quiet)
    stores = Stores(problem, options, display.say)
    with open_study(Path(options.out).resolve(), problem) as study, ExitStack() as cleanup:
        cleanup.callback(stores.close)
        if options.storage or stores.tracking.shared_uri:
            # A mistyped address should fail before any training. Local stores open while the workers run.
            stores.connect(study)
        coordinator = Coordinator(study, problem, options, stores, display)
        try:
            try:
                yield coordinator
            finally:
                coordinator.stop_workers()
            if coordinator.study.references and coordinator.study.searched:
                write_file(study.folder / "front.png", front_plot(coordinator.study).png())
        except BaseException as error:
            if stores.opened or coordinator.study.records:
                # The first error is the one to report, and the next run mends whatever this cannot.
                with suppress(Exception):
                    status = "KILLED" if is_interrupt(error) else "FAILED"
                    stores.end(read_study(study.folder, problem.domain), status)
            raise
        coordinator.study = stores.end(coordinator.study, "FINISHED")
        if waiting := ", ".join(map(str, stores.queue.enqueued)):
            display.say(
                f"Enqueued in Optuna and still waiting: trial {waiting}. A search with time left runs it."
            )
