"""Looking at a study: its report, and MLflow's UI."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import Popen

from faircf.errors import InputError
from studies.api.study import StrPath, Study, load_study
from studies.report import publish, refresh
from studies.report.showing import REPORT, front_view
from tracking.server import HOST, free_port, serving
from tracking.store import Store
from tracking.view import artifact_link, comparison_link, runs_link


def write_report(name: str | None = None, *, out: StrPath = ".", tracking_uri: str | None = None) -> Path:
    """Write results/NAME/report.html, and preview it in the study's MLflow run.

    Args:
        name: The study. By default, the folder's latest.
        out: The folder that holds mlflow.db and results/.
        tracking_uri: The study's store, where its address has changed or needs a password.

    Returns:
        The report. It is written even if MLflow cannot be reached.

    Raises:
        InputError: If there is no such study, or it has no finished trial.
    """
    study = load_study(name, out=out)
    return publish(study, Store.at(out, tracking_uri or study.runs.tracking_uri))


@dataclass(frozen=True)
class Ui:
    studies: list[Study]
    url: str
    report_url: str | None
    server: "Popen[bytes] | None"  # None where the studies are on a server that was running already


@contextmanager
def open_ui(
    *names: str, out: StrPath = ".", port: int | None = None, tracking_uri: str | None = None
) -> Iterator[Ui]:
    """Start the MLflow UI for this folder on loopback, and give the link to the front.

    Args:
        names: The study to open; by default, the folder's latest. Name several to compare their fronts.
        out: The folder that holds mlflow.db and results/.
        port: By default 5000, or a free one if that is taken.
        tracking_uri: The studies' store, where its address has changed or needs a password.

    Yields:
        The links, as `url` and `report_url`. The server runs until the `with` block ends.

    Raises:
        InputError: If a study is not in MLflow, or the port is taken.
    """
    studies = [load_study(name, out=out) for name in dict.fromkeys(names) or [None]]
    if unlogged := [study.name for study in studies if not study.runs.experiment_id]:
        raise InputError(f"{unlogged[0]} is not in MLflow yet. Run the study's command again to log it.")
    if not tracking_uri and len({study.runs.tracking_uri for study in studies}) > 1:
        raise InputError("These studies were logged to different stores, so one UI cannot show them all.")
    first, ids = studies[0], [str(study.runs.experiment_id) for study in studies]
    store = Store.at(out, tracking_uri or first.runs.tracking_uri)
    port = None if store.is_server else free_port(port)
    for study in studies:
        refresh(study, store)
    address = f"http://{HOST}:{port}" if port else str(store).rstrip("/")
    url, report_url = runs_link(address, ids[0], front=first.manifest.is_search), None
    if len(studies) > 1:
        url = comparison_link(address, ids, replace(front_view(first), tags=["study", "chosen"]))
    elif (first.folder / REPORT).is_file():
        report_url = artifact_link(address, ids[0], str(first.runs.parent_run_id), REPORT)
    with serving(store, port) if port else nullcontext() as server:
        yield Ui(studies, url, report_url, server)
