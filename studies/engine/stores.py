"""Keeping Optuna, MLflow and trials.csv in step with the records, through stores that may go away."""

import gc
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, replace

from studies.core.files import to_json, write_file
from studies.core.records import RUNS
from studies.core.study import Study
from studies.engine.mlflow_runs import MlflowRuns
from studies.engine.options import RunOptions
from studies.engine.optuna_study import OptunaStudy
from studies.engine.problem import Problem
from tracking.store import Store
from tracking.urls import StoreError

_RETRY_SECONDS = 30


class Stores:
    def __init__(self, problem: Problem, options: RunOptions, warn: Callable[[str], None]) -> None:
        self._problem, self._options, self._warn = problem, options, warn
        self.store = Store.at(options.out, options.tracking_uri)
        self._optuna: OptunaStudy | None = None
        self._mlflow: MlflowRuns | None = None
        self._retry_at = 0.0
        self._written: Study | None = None
        self.behind = True
        self.opened = False

    def connect(self, study: Study) -> None:
        if self._optuna is None and self._problem.spaces:
            self._optuna = OptunaStudy(study.out, self._options.storage, study.manifest, self._problem.spaces)
        if self._mlflow is None:
            self.opened = True
            self._mlflow = MlflowRuns(self.store, study, self._problem, self._options)

    def step(self, study: Study) -> Study:
        """Copy one trial, so that no worker waits for long. A store that fails is tried again later."""
        due = self.behind or self._retry_at or study is not self._written
        self.behind = False
        if due and time.monotonic() >= self._retry_at:
            try:
                self.behind = self._copy(study)
                self._retry_at = 0.0
            except StoreError as error:
                if not self._retry_at:
                    self._warn(f"{error}\nThe study goes on. Its trials are kept, and will be logged later.")
                self._retry_at = time.monotonic() + _RETRY_SECONDS
        return self._write_tables(study)

    def end(self, study: Study, status: str) -> Study:
        """Copy all that is missing, and end the parent run with this status."""
        try:
            while self._copy(study):
                pass
        finally:
            study = self._write_tables(study)
        assert self._mlflow
        self._mlflow.end(study, status)
        return study

    def close(self) -> None:
        if self._optuna:
            self._optuna.close()
        self._optuna = self._mlflow = None

    def _copy(self, study: Study) -> bool:
        try:
            self.connect(study)
            if self._optuna:
                self._optuna.update(study)
            assert self._mlflow
            return self._mlflow.step(study)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                # An interrupted query's cursor lives on in the traceback, and keeps SQLite's file locked.
                traceback.clear_frames(error.__traceback__)
                gc.collect()
            # A write that failed or was interrupted may still have landed, so read the stores again.
            self.close()
            raise

    def _write_tables(self, study: Study) -> Study:
        if self._mlflow and (runs := self._mlflow.runs) != study.runs:
            write_file(study.folder / RUNS, to_json(asdict(runs)))
            study = replace(study, runs=runs)
        if study is not self._written:
            write_file(study.folder / "trials.csv", study.trials.to_csv(index=False).encode())
            self._written = study
        return study
