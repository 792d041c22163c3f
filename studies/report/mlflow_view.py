"""Keeping a study's page in MLflow up to date: the saved view of the front, the choice, and the report."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from studies.choosing.choice import Choice, ChoiceLostError, recorded
from studies.core.records import Record
from studies.core.study import Study
from studies.engine.mlflow_runs import change_name, changes, is_shortlisted
from tracking.annotations import add_metrics, retag, save_view, save_view_and_report
from tracking.store import Store
from tracking.tag_names import CHOSEN_TAG, REASON_TAG, SHORTLIST_TAG
from tracking.urls import StoreError, without_passwords
from tracking.view import Column, View

REPORT = "report.html"
REGISTERED = "The model is registered, but the study's view in MLflow is not up to date."


def show(study: Study, store: Store) -> bool:
    """Bring the view, the tags, the changes against the base and the parent run's report up to date.

    Returns:
        False if the study is not in MLflow, or its experiment was deleted there.
    """
    parent = study.runs.parent_run_id
    if not parent:
        return False
    report = study.folder / REPORT
    if not save_view_and_report(store, parent, _view([study]), report, front=study.manifest.is_search):
        return False
    add_metrics(store, parent, {run_id: changes(study, record) for run_id, record in _logged(study).items()})
    choice = None
    with suppress(ChoiceLostError):
        choice = recorded(study)
    _tag(study, choice, store)
    return True


def show_together(studies: Sequence[Study], store: Store) -> None:
    """Save the view that has these studies in one table."""
    save_view(store, [str(study.runs.experiment_id) for study in studies], _view(studies))


def tag_choice(choice: Choice) -> None:
    """Move the tag `chosen`. The choice is in the folder, and stands even where MLflow cannot be told."""
    study = choice.study
    uri, in_environment = study.runs.tracking_uri, os.environ.get("MLFLOW_TRACKING_URI", "")
    if without_passwords(in_environment) == uri:
        uri = in_environment  # the folder keeps no password
    with or_warning("The choice is recorded, but not tagged in MLflow until `faircf ui` runs."):
        _tag(study, choice, Store(study.out, uri))


@contextmanager
def or_warning(done: str) -> Iterator[None]:
    """For what follows a command's real work: if MLflow fails now, the command has still succeeded."""
    try:
        yield
    except StoreError as error:
        print(f"{done} {error}", file=sys.stderr)


def _tag(study: Study, choice: Choice | None, store: Store) -> None:
    wanted = {}
    for run_id, record in _logged(study).items():
        is_chosen = choice is not None and choice.trial == record.trial
        wanted[run_id] = {SHORTLIST_TAG: str(is_shortlisted(study, record, is_chosen)).lower()}
        if choice and is_chosen:
            wanted[run_id] |= {CHOSEN_TAG: "true", REASON_TAG: choice.reason}
    if study.runs.parent_run_id:
        retag(store, study.runs.parent_run_id, (CHOSEN_TAG, REASON_TAG, SHORTLIST_TAG), wanted)


def _logged(study: Study) -> dict[str, Record]:
    """The trials that are in MLflow, by run id."""
    runs = study.runs.trials
    return {runs[str(r.trial)]["run_id"]: r for r in study.records if str(r.trial) in runs}


def _view(studies: Sequence[Study]) -> View:
    first, names = studies[0], [study.manifest.name for study in studies]
    columns = [Column("tags", "study", max(map(len, names)))] if len(studies) > 1 else []
    columns += [Column("metrics", name) for study in studies for name in _leading(study)]
    columns += [Column("tags", CHOSEN_TAG)]
    columns += [Column("metrics", name) for study in studies for name in _further(study)]
    return View(
        first.accuracy,
        first.manifest.objectives[first.accuracy] == "minimize",
        list(dict.fromkeys(columns)),
        max((len(study.run_name(record)) for study in studies for record in study.records), default=0),
        [str(study.runs.parent_run_id) for study in studies],
    )


def _leading(study: Study) -> list[str]:
    return [*study.manifest.objectives, *study.qualities]


def _further(study: Study) -> list[str]:
    """What fairness costs against the base, and the leaks as they were confirmed."""
    costs = [change_name(study.domain.metric(name)) for name in study.qualities]
    attacks = [name for name in study.notable if study.domain.metric(name).clear_leak]
    return costs + [f"confirmed_{name}" for name in (study.unfairness, *attacks) if study.confirmed]
