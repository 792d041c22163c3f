"""What a study shows in MLflow's UI beyond its runs: a saved view, a report, and which run was chosen."""

from pathlib import Path

from tracking.artifacts import log_files
from tracking.experiment import DESCRIPTION_TAG
from tracking.store import Store
from tracking.tags import PARENT_TAG
from tracking.view import VIEW_TAG, View, with_link_to_runs

_CHOSEN, _REASON = "chosen", "chosen_because"


def show_study(store: Store, parent_run_id: str, view: View, report: Path, *, front: bool) -> None:
    """Save the view, link to it or to all runs from the description, and log the report if there is one."""
    client = store.client()
    with store.errors():
        # Ids mean nothing in another store, so it is asked for the run before anything is written.
        parent = client.get_run(parent_run_id).info
        experiment = parent.experiment_id
        client.set_experiment_tag(experiment, VIEW_TAG, view.as_tag(parent_run_id))
        described = client.get_experiment(experiment).tags.get(DESCRIPTION_TAG, "")
        linked = with_link_to_runs(described, experiment, front=front)
        client.set_experiment_tag(experiment, DESCRIPTION_TAG, linked)
        if report.is_file():
            log_files(client, parent, {report.name: report})


def mark_chosen(store: Store, parent_run_id: str, run_id: str, reason: str) -> None:
    """Tag this run as chosen, and no other of its study."""
    client = store.client()
    with store.errors():
        experiment = client.get_run(parent_run_id).info.experiment_id
        chosen_trials = f"tags.{_CHOSEN} = 'true' and tags.`{PARENT_TAG}` = '{parent_run_id}'"
        for earlier in client.search_runs([experiment], chosen_trials):
            for tag in {_CHOSEN, _REASON} & set(earlier.data.tags):
                client.delete_tag(earlier.info.run_id, tag)
        if client.get_run(run_id).info.lifecycle_stage == "active":  # a deleted run takes no tags
            client.set_tag(run_id, _REASON, reason)
            client.set_tag(run_id, _CHOSEN, "true")
