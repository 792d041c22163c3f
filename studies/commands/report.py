"""`faircf report`."""

import sys
from pathlib import Path

from studies.api.study import load_study
from studies.commands.common import Json, Out, command_app, print_json
from studies.report import write_report
from tracking.store import Store

app = command_app()


@app.default
def report(
    name: str | None = None, *, out: Out = Path(), tracking_uri: str | None = None, json: Json = False
) -> None:
    """Write results/NAME/report.html, and preview it in the study's MLflow run.

    Parameters
    ----------
    name
        The study. By default, the folder's latest.
    tracking_uri
        The study's store, where its address has changed or needs a password.
    """
    study = load_study(name, out=out)
    store = Store.at(out, tracking_uri or study.runs.tracking_uri)
    path = write_report(study, store, lambda warning: print(warning, file=sys.stderr))
    if json:
        print_json({"name": study.name, "caveat": study.manifest.caveat, "report": path})
    else:
        print(f"{study.manifest.title}: {path}")
