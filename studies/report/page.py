"""The report's words and tables, and the page that holds them."""

from pathlib import Path

from plotly.offline import get_plotlyjs

from faircf.errors import InputError
from faircf.front import more_trials
from studies.choosing import findings
from studies.choosing.choice import chosen, is_recorded
from studies.choosing.decision import alternatives
from studies.choosing.request import Request
from studies.core import templates
from studies.core.errors import StudyError
from studies.core.records import COMPLETE, SETTINGS
from studies.core.study import Study
from studies.report.explorer import explorer


def render(study: Study) -> str:
    if not any(record.state == COMPLETE for record in study.records):
        raise InputError(f"{study.name} has no finished trial to report.")
    try:
        choice, no_choice = chosen(study), ""
    except StudyError as error:
        choice, no_choice = None, str(error)
    data = explorer(study, choice.request if choice else Request())
    settings = study.folder / SETTINGS
    scripts = [Path(__file__).with_name(name).read_text("utf-8") for name in ("choose.js", "report.js")]
    return templates.render(
        "report/report.html",
        study=study,
        findings=findings,
        choice=choice,
        no_choice=no_choice,
        is_recorded=is_recorded(study),
        alternatives=alternatives(study),
        more_trials=more_trials([volume for _, volume in data["growth"]]),
        settings=settings.read_text("utf-8") if settings.is_file() else "",
        data=data,
        scripts=[get_plotlyjs(), *scripts],
    )
