"""`faircf report`."""

from pathlib import Path

from studies.api.browsing import write_report
from studies.api.study import load_study
from studies.choosing.findings import warnings
from studies.commands.common import command_for, print_json, print_warnings


def show(report: Path, json: bool) -> None:
    study = load_study(report.parent.name, out=report.parents[2])
    leaks = warnings(study, study.searched)
    if json:
        return print_json({"warnings": leaks, **study.about, "report": report})
    print_warnings(leaks)
    print(f"{study.manifest.title}: {report}")


app = command_for("report", write_report, show)
