"""The report's words and tables, and the page that holds them."""

import re
import shlex
from functools import partial
from pathlib import Path

from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from faircf.errors import InputError
from faircf.metrics.spec import Comparison
from studies.choosing import study_notes
from studies.choosing.against_base import compared
from studies.choosing.choice import chosen, is_recorded
from studies.choosing.decision import Choice, alternatives
from studies.choosing.noise import Noise
from studies.choosing.points import Point
from studies.choosing.remedies import Leak, remaining
from studies.choosing.request import Request, Rule
from studies.core import templates
from studies.core.errors import StudyError
from studies.core.front import more_trials
from studies.core.records import COMPLETE, SETTINGS
from studies.core.study import Study
from studies.report.explorer import explorer
from studies.report.importance import importances

_SCRIPTS = ("choose.js", "commands.js", "reasons.js", "plots.js", "report.js")


def render(study: Study) -> str:
    if not any(record.state == COMPLETE for record in study.records):
        raise InputError(f"{study.name} has no finished trial to report.")
    try:
        choice, no_choice = chosen(study), ""
    except StudyError as error:
        choice, no_choice = None, str(error)
    data = explorer(study, choice)
    # The page's script corrects these if the folder has been moved.
    out = Markup('<span class="out">{}</span>').format(shlex.quote(data["out"]))
    settings = study.folder / SETTINGS
    scripts = [Path(__file__).with_name(name).read_text("utf-8") for name in _SCRIPTS]
    return templates.render(
        "report/report.html",
        study=study,
        findings=study_notes,
        choice=choice,
        no_choice=no_choice,
        is_recorded=is_recorded(study),
        alternatives=alternatives(study),
        details=_details(study),
        remedies=_remedies(study, choice),
        importances=importances(study),
        out=out,
        prose=partial(_prose, out=out, written=shlex.quote(data["out"])),
        more_trials=more_trials([volume for _, volume in data["growth"]]),
        settings=settings.read_text("utf-8") if settings.is_file() else "",
        data=data,
        scripts=[get_plotlyjs(), *scripts],
    )


def _prose(sentence: str, out: Markup, written: str) -> Markup:
    """With its flags as code, where two hyphens do not look like a dash, and `out` for the `written` one."""
    sentence = sentence.replace(f" --out {written}", "")

    def as_code(found: re.Match[str]) -> str:
        code = found["quoted"] or found["flag"]
        return f"<code>{code} --out {out}</code>" if code.startswith("faircf ") else f"<code>{code}</code>"

    return Markup(
        re.sub(r"`(?P<quoted>[^`]+)`|(?<![\w-])(?P<flag>--[a-z][a-z0-9-]*)", as_code, escape(sentence))
    )


def _remedies(study: Study, choice: Choice | None) -> dict[int, list[Leak]]:
    """By trial: for the choice, and for the other confirmed trials under the usual bounds."""
    others = [record for record in study.searched if record.trial in study.confirmed]
    each = [Choice(study, Point.of(study, record), Rule.of(Request(), study), "") for record in others]
    return {one.trial: remaining(one) for one in [*each, choice] if one}


def _details(study: Study) -> list[tuple[Point, list[Comparison]]]:
    """What a click on each finished trial shows. Test figures are left out, lest they guide a choice."""
    noise, points = Noise(study), [Point.of(study, r) for r in study.records if r.state == COMPLETE]
    return [
        (point, [line for line in compared(study, point, study.notable, noise) if not line.spec.on_test])
        for point in points
    ]
