"""`faircf report`."""

from pathlib import Path

from studies.api.browsing import write_report
from studies.api.study import load_study
from studies.choosing.study_notes import warnings
from studies.commands.common import command_for, print_result


def show(report: Path, json: bool) -> None:
    study = load_study(report.parent.name, out=report.parents[2])
    print_result("report", json, {"warnings": warnings(study), **study.about, "report": report})


app = command_for("report", write_report, show)
