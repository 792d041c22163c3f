"""What someone who browses a study in MLflow is shown: the front's view, the choice, and the report."""

from studies.choosing.choice import recorded
from studies.core.study import Study
from tracking.artifacts import log_files
from tracking.experiment import DESCRIPTION_TAG
from tracking.store import Store
from tracking.tags import PARENT_TAG
from tracking.view import VIEW_TAG, View, with_link_to_runs

REPORT = "report.html"


def front_view(study: Study) -> View:
    objectives = study.manifest.objectives
    attacks = [name for name in study.notable if study.domain.metric(name).clear_leak]
    confirmed = [f"confirmed_{name}" for name in (study.unfairness, *attacks) if study.confirmed]
    columns = list(dict.fromkeys([*objectives, *study.qualities, *confirmed]))
    return View(study.accuracy, objectives[study.accuracy] == "minimize", columns, tags=["chosen"])


def show(study: Study, store: Store) -> None:
    """Bring the saved view, the `chosen` tags and the parent run's report up to date."""
    runs = study.runs
    if not (runs.experiment_id and runs.parent_run_id):
        return
    client = store.client()
    with store.errors():
        # Ids mean nothing in another store, so it is asked for the run before anything is written.
        parent = client.get_run(runs.parent_run_id)
        experiment = parent.info.experiment_id
        client.set_experiment_tag(experiment, VIEW_TAG, front_view(study).as_tag(runs.parent_run_id))
        described = client.get_experiment(experiment).tags.get(DESCRIPTION_TAG, "")
        linked = with_link_to_runs(described, experiment, front=study.manifest.kind != "train")
        client.set_experiment_tag(experiment, DESCRIPTION_TAG, linked)
        if (study.folder / REPORT).is_file():
            log_files(client, parent.info, {REPORT: study.folder / REPORT})
        if (choice := recorded(study)) and (run_id := choice.row.get("run_id")):
            chosen_trials = f"tags.chosen = 'true' and tags.`{PARENT_TAG}` = '{parent.info.run_id}'"
            for earlier in client.search_runs([experiment], chosen_trials):
                for tag in {"chosen", "chosen_because"} & set(earlier.data.tags):
                    client.delete_tag(earlier.info.run_id, tag)
            client.set_tag(run_id, "chosen_because", choice.reason)
            client.set_tag(run_id, "chosen", "true")
