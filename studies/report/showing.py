"""What someone who browses a study in MLflow is shown: the front's view, the choice, and the report."""

from contextlib import suppress

from studies.choosing.choice import ChoiceLostError, recorded
from studies.core.study import Study
from tracking.showing import mark_chosen, show_study
from tracking.store import Store
from tracking.view import View

REPORT = "report.html"


def front_view(study: Study) -> View:
    objectives = study.manifest.objectives
    attacks = [name for name in study.notable if study.domain.metric(name).clear_leak]
    confirmed = [f"confirmed_{name}" for name in (study.unfairness, *attacks) if study.confirmed]
    columns = list(dict.fromkeys([*objectives, *study.qualities, *confirmed]))
    return View(study.accuracy, objectives[study.accuracy] == "minimize", columns, tags=["chosen"])


def show(study: Study, store: Store) -> None:
    """Bring the saved view, the `chosen` tags and the parent run's report up to date."""
    if not (parent := study.runs.parent_run_id):
        return
    show_study(store, parent, front_view(study), study.folder / REPORT, front=study.manifest.is_search)
    with suppress(ChoiceLostError):
        if (choice := recorded(study)) and (run_id := choice.row.get("run_id")):
            mark_chosen(store, parent, run_id, choice.reason)
