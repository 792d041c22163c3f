"""What a study shows in MLflow's UI beyond what its trials measured: a view, a report, derived figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from faircf.metrics.spec import MetricValues
from tracking.artifacts import log_files
from tracking.experiment import DESCRIPTION_TAG, as_metrics, runs_of_trials, unlogged
from tracking.store import Store
from tracking.view import View, view_tag, with_link_to_view


def show_study(store: Store, parent_run_id: str, view: View, report: Path, *, front: bool) -> bool:
    """Save the view, link to it from the description, and log the report if there is one.

    Returns:
        False if the user has deleted the experiment, which then takes nothing.
    """
    client = store.client()
    with store.errors():
        # Ids mean nothing in another store, so it is asked for the run before anything is written.
        parent = client.get_run(parent_run_id).info
        experiment = client.get_experiment(parent.experiment_id)
        if experiment.lifecycle_stage != "active":
            return False
        save_view(store, [parent.experiment_id], view)
        described = experiment.tags.get(DESCRIPTION_TAG, "")
        linked = with_link_to_view(described, parent.experiment_id, front=front)
        client.set_experiment_tag(parent.experiment_id, DESCRIPTION_TAG, linked)
        if report.is_file():
            log_files(client, parent, {report.name: report})
    return True


def save_view(store: Store, experiment_ids: Sequence[str], view: View) -> None:
    with store.errors():
        store.client().set_experiment_tag(*view_tag(experiment_ids), view.as_tag())


def add_metrics(store: Store, parent_run_id: str, wanted: Mapping[str, MetricValues]) -> None:
    """Give the trials under this parent those of the figures, by run id, that they lack."""
    client = store.client()
    with store.errors():
        for run in runs_of_trials(client, parent_run_id):
            if missing := unlogged(wanted.get(run.info.run_id, {}), run.data.metrics):
                client.log_batch(run.info.run_id, as_metrics(missing))
