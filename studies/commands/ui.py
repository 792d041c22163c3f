"""`faircf ui`."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from faircf.errors import InputError
from studies.api.study import Study, load_study
from studies.commands.common import Json, Out, command_app, print_json
from studies.core.errors import StudyError
from studies.report import refresh
from studies.report.showing import REPORT, front_view
from tracking.server import HOST, free_port, serving
from tracking.store import Store
from tracking.view import artifact_link, comparison_link, runs_link

app = command_app()


@app.default
def ui(
    *names: str,
    out: Out = Path(),
    port: int | None = None,
    tracking_uri: str | None = None,
    json: Json = False,
) -> None:
    """Start the MLflow UI for this folder on loopback, and print the link to the front.

    Parameters
    ----------
    names
        The study to open; by default, the folder's latest. Name several to compare their fronts.
    port
        By default 5000, or a free one if that is taken.
    tracking_uri
        The studies' store, where its address has changed or needs a password.
    """
    studies = [load_study(name, out=out) for name in dict.fromkeys(names) or [None]]
    if unlogged := [study.name for study in studies if not study.runs.experiment_id]:
        raise InputError(f"{unlogged[0]} is not in MLflow yet. Run the study's command again to log it.")
    if not tracking_uri and len({study.runs.tracking_uri for study in studies}) > 1:
        raise InputError("These studies were logged to different stores, so one UI cannot show them all.")
    store = Store.at(out, tracking_uri or studies[0].runs.tracking_uri)
    port = port if store.is_server else free_port(port)
    for study in studies:
        refresh(study, store)
    if port is None or store.is_server:
        return _print_links(str(store).rstrip("/"), studies, json)
    with suppress(KeyboardInterrupt), serving(store, port) as server:
        _print_links(f"http://{HOST}:{port}", studies, json)
        print("Press Ctrl-C to stop.", file=sys.stderr)
        if server.wait():
            raise StudyError("The MLflow UI has stopped.")


def _print_links(address: str, studies: Sequence[Study], json: bool) -> None:
    first, ids = studies[0], [str(study.runs.experiment_id) for study in studies]
    links = {"url": runs_link(address, ids[0], front=first.manifest.kind != "train")}
    if len(studies) > 1:
        links["url"] = comparison_link(address, ids, replace(front_view(first), tags=["study", "chosen"]))
    elif (first.folder / REPORT).is_file():
        links["report_url"] = artifact_link(address, ids[0], str(first.runs.parent_run_id), REPORT)
    if json:
        print_json({"name": first.name, **links})
    else:
        print(f"{' and '.join(study.manifest.title for study in studies)}: {links.pop('url')}")
        for link in links.values():
            print(f"Its report: {link}")
    sys.stdout.flush()
