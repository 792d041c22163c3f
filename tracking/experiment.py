"""A study in MLflow: an experiment, a parent run, and a child run for each trial.

Every write can be repeated. A run is whole once it has ended, and one that has not is written again.
"""

import math
import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from faircf.errors import InputError
from tracking.artifacts import log_files
from tracking.store import Store, mend_after_move
from tracking.tag_names import FRONT_TAGS, PARENT_TAG, REMOVED_TAG, STUDY_TAG, TRIAL_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Run, RunInfo

DESCRIPTION_TAG = "mlflow.note.content"
_CURVE_POINTS = 50
_LONGEST_VALUE = 5000


@dataclass(frozen=True)
class Entry:
    """What is written to one run."""

    name: str = ""
    params: Mapping[str, object] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    curves: Mapping[str, Sequence[tuple[int, float]]] = field(default_factory=dict)
    files: Mapping[str, Path | bytes] = field(default_factory=dict)  # by path among the run's artifacts
    started: float = field(default_factory=time.time)
    seconds: float = 0.0  # spent on the trial before logging
    failed: bool = False


@dataclass
class LoggedRun:
    run_id: str
    tags: dict[str, str]
    metrics: dict[str, float]
    started: float
    seconds: float


class Experiment:
    """The runs of the study with this id. Opening it creates the experiment and parent if need be."""

    def __init__(self, store: Store, study_id: str, parent: Entry) -> None:
        mend_after_move(store.out, study_id)
        self.store = store
        self.client = store.client()
        self.trials: dict[int, LoggedRun] = {}
        self._unfinished: dict[int, str] = {}
        self._runs: dict[str, RunInfo] = {}
        self.parent_run_id = ""
        with store.errors():
            self.experiment_id = self._open(study_id, parent)
            self._read_runs()
            if not self.parent_run_id:
                self.parent_run_id = self._create_run(parent, {STUDY_TAG: study_id})

    def begin(self, parent: Entry, started: Mapping[int, float], logged_here: Collection[str]) -> None:
        """Mark the study as running, and set aside the runs whose trials were deleted from its folder.

        `started` has the time at which each trial in the folder began, and `logged_here` the ids of the runs
        that the folder has logged.
        """
        # A run is a trial's only if both began at the same time, which MLflow rounds to milliseconds.
        strays = [n for n, run in self.trials.items() if abs(run.started - started.get(n, 0)) > 0.01]
        if unknown := [number for number in strays if self.trials[number].run_id not in logged_here]:
            raise InputError(
                f"MLflow at {self.store} holds a trial {min(unknown)} of {parent.name} that is not this "
                "folder's. Go on from the copy of the folder that ran it, or name a new store, as in "
                "--tracking-uri sqlite:///new.db."
            )
        for number in strays:
            off_the_fronts = {tag: "false" for tag in self.trials[number].tags if tag in FRONT_TAGS}
            self.amend_trial(number, Entry(tags=off_the_fronts | {REMOVED_TAG: "true"}))
            del self.trials[number]
        with self.store.errors():
            self.client.update_run(self.parent_run_id, status="RUNNING")
            self._write(self.parent_run_id, parent)

    def log_trial(self, number: int, entry: Entry) -> None:
        began = time.perf_counter()
        with self.store.errors():
            if number not in self._unfinished:
                tags = {TRIAL_TAG: str(number), PARENT_TAG: self.parent_run_id}
                self._unfinished[number] = self._create_run(entry, tags)
            run_id = self._unfinished[number]
            self._write(run_id, entry)
            seconds = round(entry.seconds + time.perf_counter() - began, 3)
            self.client.log_batch(run_id, as_metrics({"seconds": seconds}))
            status = "FAILED" if entry.failed else "FINISHED"
            self.client.set_terminated(run_id, status, int((entry.started + seconds) * 1000))
        self.trials[number] = LoggedRun(
            self._unfinished.pop(number), dict(entry.tags), dict(entry.metrics), entry.started, seconds
        )

    def amend_trial(self, number: int, entry: Entry) -> None:
        """Add to a logged trial. Its tags are written last, so they can vouch for its files and metrics."""
        with self.store.errors():
            self._write(self.trials[number].run_id, entry)
        self.trials[number].tags.update(entry.tags)
        self.trials[number].metrics.update(entry.metrics)

    def update_trial(self, number: int, tags: Mapping[str, str], metrics: Mapping[str, float]) -> None:
        """Write those of the tags and metrics that have changed."""
        run = self.trials[number]
        changed = Entry(tags=dict(tags.items() - run.tags.items()), metrics=unlogged(metrics, run.metrics))
        if changed.tags or changed.metrics:
            self.amend_trial(number, changed)

    def end(self, summary: Entry, status: str) -> None:
        with self.store.errors():
            self._write(self.parent_run_id, summary)
            self.client.set_terminated(self.parent_run_id, status)

    def _open(self, study_id: str, parent: Entry) -> str:
        from mlflow.entities import ViewType

        # It is found by its tag, since the user may have renamed it.
        tagged = f"tags.`{STUDY_TAG}` = '{study_id}'"
        for found in self.client.search_experiments(ViewType.ALL, 1, tagged, ["creation_time DESC"]):
            if found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            return found.experiment_id
        # The plain name may be the user's own, or belong to another folder's study or to a deleted one.
        is_taken = self.client.get_experiment_by_name(parent.name) is not None
        name = f"{parent.name}-{study_id[:8]}" if is_taken else parent.name
        tags = {
            STUDY_TAG: study_id,
            DESCRIPTION_TAG: parent.tags.get(DESCRIPTION_TAG, ""),
            "mlflow.experimentKind": "custom_model_development",
        }
        return self.client.create_experiment(name, self.store.artifact_location(study_id), tags)

    def _read_runs(self) -> None:
        """Take up the parent run and its trials. Any other run in the experiment is the user's."""
        from mlflow.entities import ViewType

        runs = _search(self.client, self.experiment_id, "", ViewType.ALL)
        parent = next((run for run in runs if STUDY_TAG in run.data.tags), None)
        if parent is None:
            return
        self.parent_run_id = parent.info.run_id
        children = [run for run in runs if run.data.tags.get(PARENT_TAG) == self.parent_run_id]
        trials = [run for run in children if TRIAL_TAG in run.data.tags and REMOVED_TAG not in run.data.tags]
        for run in [parent, *trials]:
            self._runs[run.info.run_id] = run.info
            if run.info.lifecycle_stage == "deleted":
                self.client.restore_run(run.info.run_id)
        for run in trials:
            number, run_id = int(run.data.tags[TRIAL_TAG]), run.info.run_id
            if run.info.status == "RUNNING":
                self._unfinished[number] = run_id
            else:
                seconds = run.data.metrics.get("seconds", math.nan)
                self.trials[number] = LoggedRun(
                    run_id, dict(run.data.tags), dict(run.data.metrics), run.info.start_time / 1000, seconds
                )

    def _create_run(self, entry: Entry, tags: dict[str, str]) -> str:
        run = self.client.create_run(self.experiment_id, int(entry.started * 1000), tags, entry.name)
        self._runs[run.info.run_id] = run.info
        return run.info.run_id

    def _write(self, run_id: str, entry: Entry) -> None:
        from mlflow.entities import Param, RunTag

        log_files(self.client, self._runs[run_id], entry.files)
        # MLflow drops a value that it has with the same time and step, so a second try adds nothing.
        metrics = as_metrics(entry.metrics, entry.started)
        for name, curve in entry.curves.items():
            for step, value in _thinned(curve):
                # The UI shows a metric's last value, so a curve must not share a final metric's name.
                metrics += as_metrics({f"curve/{name}": value}, entry.started, step)
        params = [Param(as_key(k), str(v)[:_LONGEST_VALUE]) for k, v in entry.params.items()]
        tags = [RunTag(k, v[:_LONGEST_VALUE]) for k, v in entry.tags.items()]
        # Two calls, because MLflow splits a long batch and could then write the tags before the last metrics.
        self.client.log_batch(run_id, metrics=metrics)
        self.client.log_batch(run_id, params=params, tags=tags)


def runs_of_trials(client: "MlflowClient", parent_run_id: str, with_deleted: bool = False) -> list["Run"]:
    """The trials under this parent. Those that the user has deleted cannot be written to."""
    from mlflow.entities import ViewType

    experiment_id = client.get_run(parent_run_id).info.experiment_id
    stages = ViewType.ALL if with_deleted else ViewType.ACTIVE_ONLY
    children = _search(client, experiment_id, f"tags.`{PARENT_TAG}` = '{parent_run_id}'", stages)
    return [run for run in children if TRIAL_TAG in run.data.tags]


def unlogged(metrics: Mapping[str, float], logged: Mapping[str, float]) -> dict[str, float]:
    """The metrics that a run lacks, or has with another value."""
    by_key = {as_key(name): value for name, value in logged.items()}
    return {
        name: value
        for name, value in metrics.items()
        if math.isfinite(value) and not math.isclose(value, by_key.get(as_key(name), math.nan))
    }


def as_metrics(metrics: Mapping[str, float], when: float | None = None, step: int = 0) -> list["Metric"]:
    from mlflow.entities import Metric

    stamp = int((time.time() if when is None else when) * 1000)
    return [
        Metric(as_key(name), value, stamp, step) for name, value in metrics.items() if math.isfinite(value)
    ]


def _search(client: "MlflowClient", experiment_id: str, where: str, stages: int) -> list["Run"]:
    runs: list[Run] = []
    token = None
    while True:
        page = client.search_runs([experiment_id], where, stages, page_token=token)
        runs += page
        if not (token := page.token):
            return runs


@lru_cache(maxsize=4096)
def as_key(name: str) -> str:
    """The name as an MLflow key. It can hold a user's column name, and MLflow refuses most punctuation."""
    return re.sub(r"[^\w./ -]", "_", name)


def _thinned(curve: Sequence[tuple[int, float]]) -> Sequence[tuple[int, float]]:
    """Evenly spaced points of the curve, and its last one."""
    stride = math.ceil(len(curve) / _CURVE_POINTS) or 1
    return [*curve[:-1:stride], *curve[-1:]]
