"""Keeping Optuna, MLflow and trials.csv in step with the records, through stores that may go away."""

import gc
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

from faircf._util.files import write_file
from studies.core.files import to_json
from studies.core.records import RUNS, study_folder
from studies.core.study import Study
from studies.engine.mlflow_runs import MlflowRuns
from studies.engine.optuna_storage import DATABASE, Storage
from studies.engine.optuna_study import OptunaStudy
from studies.engine.problem import Job, Problem, Queue
from studies.engine.search_options import RunOptions
from tracking.databases import check_apart
from tracking.store import Store
from tracking.urls import StoreError, sqlite_url, store_errors

_RETRY_SECONDS = 30


class Stores:
    """Optuna and MLflow for one study. Each is opened when it is first needed, and again after an error."""

    def __init__(self, problem: Problem, options: RunOptions, say: Callable[[str], None]) -> None:
        self._problem, self._options, self._say = problem, options, say
        self.tracking = Store.at(options.out, options.tracking_uri)
        check_apart(options.storage or sqlite_url(self.tracking.out / DATABASE), self.tracking.uri)
        if not (study_folder(self.tracking.out, problem.manifest.name) / RUNS).exists():
            self.tracking.check_room_for_a_study()
        self._storage: Storage | None = None
        self._optuna: OptunaStudy | None = None
        self._mlflow: MlflowRuns | None = None
        self._refused: dict[int, str] = {}
        self._retry_at = 0.0
        self._written: tuple[Study, list[Job]] | None = None
        self.queue = Queue()  # as it was last read
        self.behind = True  # MLflow may still lack a trial
        self.opened = False

    def connect(self, study: Study) -> None:
        self._update_optuna(study, [])
        self._open_mlflow(study)

    def read_queue(self, study: Study, running: Sequence[Job]) -> Queue:
        # Before the first trial there is nothing to read, and a start that fails should leave no study.
        if (study.records or self._optuna) and self._is_due():
            with self._retrying_later():
                self._update_optuna(study, running)
        return self.queue

    def refuse(self, number: int, reason: str) -> None:
        """Take an enqueued trial out of the queue. Optuna gets the reason with its next update."""
        self._refused[number] = reason
        rest = {other: params for other, params in self.queue.enqueued.items() if other != number}
        self.queue = Queue(rest, self.queue.taken | {number})

    def step(self, study: Study, running: Sequence[Job]) -> Study:
        """Log one trial at most, so that no worker waits for long."""
        has_changed = self.behind or self._retry_at or self._written != (study, list(running))
        self.behind = False
        if has_changed and self._is_due():
            with self._retrying_later():
                self._update_optuna(study, running)
                self.behind = self._open_mlflow(study).step(study)
                self._retry_at = 0.0
        return self._write_tables(study, running)

    def end(self, study: Study, status: str) -> Study:
        """Log all that is missing, and end the parent run with this status."""
        try:
            with self._closing_on_error():
                self._update_optuna(study, [])
                mlflow = self._open_mlflow(study)
                while mlflow.step(study):
                    pass
        finally:
            study = self._write_tables(study, [])
        mlflow.end(study, status)
        return study

    def close(self) -> None:
        if self._storage:
            self._storage.close()
        self._storage = self._optuna = self._mlflow = None

    def _update_optuna(self, study: Study, running: Sequence[Job]) -> None:
        if not self._problem.spaces:
            return
        with store_errors(f"Optuna's store at {self._options.storage or study.out / DATABASE}"):
            self._storage = self._storage or Storage(study, self._options.storage)
            self._optuna = self._optuna or OptunaStudy(
                self._storage, study, self._problem.all_spaces, self._say
            )
            self.queue = self._optuna.update(study, running, self._refused)

    def _open_mlflow(self, study: Study) -> MlflowRuns:
        self.opened = True
        self._mlflow = self._mlflow or MlflowRuns(self.tracking, study, self._problem, self._options)
        return self._mlflow

    def _is_due(self) -> bool:
        return time.monotonic() >= self._retry_at

    @contextmanager
    def _retrying_later(self) -> Iterator[None]:
        """A store that fails does not stop the search."""
        try:
            with self._closing_on_error():
                yield
        except StoreError as error:
            if not self._retry_at:
                self._say(f"{error}\nThe study goes on. Its trials are kept, and will be logged later.")
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                # An interrupted query's cursor lives on in the traceback, and keeps SQLite's file locked.
                traceback.clear_frames(error.__traceback__)
                gc.collect()
            # A write that failed or was interrupted may still have landed, so the stores are read again.
            self.close()
            raise

    def _write_tables(self, study: Study, running: Sequence[Job]) -> Study:
        if self._mlflow and (runs := self._mlflow.runs) != study.runs:
            write_file(study.folder / RUNS, to_json(asdict(runs)))
            study = replace(study, runs=runs)
        if not self._written or study is not self._written[0]:
            write_file(study.folder / "trials.csv", study.trials.to_csv(index=False).encode())
        self._written = (study, list(running))
        return study
