"""report.html: a study for someone who has to decide, in one file that works offline."""

import sys
from pathlib import Path

from faircf._util.files import write_file
from studies.choosing.choice import CHOICE
from studies.core.study import Study
from studies.report.mlflow_view import REPORT, show
from tracking.store import Store
from tracking.urls import StoreError


def publish(study: Study, store: Store, *, quiet: bool = False) -> Path:
    """Write the study's report.html, and preview it in the parent run if the store can be reached."""
    _write(study)
    try:
        show(study, store)
    except StoreError as error:
        if not quiet:
            print(f"The report is written, but its preview in MLflow is not. {error}", file=sys.stderr)
    return study.folder / REPORT


def refresh(study: Study, store: Store) -> bool:
    """Bring MLflow up to date as `show` does, with a new report if the one there is older than the choice."""
    report, choice = study.folder / REPORT, study.folder / CHOICE
    if report.is_file() and choice.is_file() and report.stat().st_mtime_ns <= choice.stat().st_mtime_ns:
        _write(study)
    return show(study, store)


def _write(study: Study) -> None:
    from studies.report.page import render

    write_file(study.folder / REPORT, render(study).encode())
