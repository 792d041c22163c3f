"""The report's words and tables, and the page that holds them."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from faircf.errors import InputError
from studies.choosing import explanation, findings, words
from studies.choosing.choice import Choice, chosen, is_recorded
from studies.choosing.request import Request
from studies.core.errors import StudyError
from studies.core.records import COMPLETE, SETTINGS
from studies.core.study import Study
from studies.core.text import listed
from studies.report.explorer import explorer

_LEVELLED_OFF = 0.01
_FEWEST_TO_JUDGE = 12


def render(study: Study) -> str:
    if not any(record.state == COMPLETE for record in study.records):
        raise InputError(f"{study.name} has no finished trial to report.")
    choice: Choice | None
    try:
        choice, no_choice = chosen(study), ""
    except StudyError as error:
        choice, no_choice = None, str(error)
    data = explorer(study, choice.request if choice else Request())
    settings = study.folder / SETTINGS
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # The knee sums over the objectives in their order.
    environment.policies["json.dumps_kwargs"] = {}
    return environment.from_string(_asset("report.html")).render(
        study=study,
        manifest=study.manifest,
        words=words,
        explanation=explanation,
        findings=findings,
        listed=listed,
        metric=study.domain.metric,
        term=study.domain.term,
        choice=choice,
        no_choice=no_choice,
        is_recorded=is_recorded(study),
        warnings=explanation.warnings(choice) if choice else findings.warnings(study, study.searched),
        more_trials=more_trials([volume for _, volume in data["growth"]]),
        audit=_audit(choice) if choice and study.domain.has_full_audit else None,
        paper=study.domain.published(study.manifest) if study.domain.published else None,
        settings=settings.read_text("utf-8") if settings.is_file() else "",
        data=data,
        style=_asset("report.css"),
        scripts=[get_plotlyjs(), _asset("choose.js"), _asset("report.js")],
    )


def more_trials(volumes: list[float]) -> str:
    """Whether the hypervolume, after each trial, was still growing at the end."""
    if len(volumes) < _FEWEST_TO_JUDGE:
        return f"With only {len(volumes)} trials it is too early to tell. Run more."
    if not volumes[-1]:
        return "No trial has yet come within the references' range. Run more, or change the ranges searched."
    last = len(volumes) // 3
    gain = 1 - volumes[-last - 1] / volumes[-1]
    told = f"The last {last} trials added {100 * gain:.1f} % of the hypervolume."
    return f"Probably not. {told}" if gain < _LEVELLED_OFF else f"They may well. {told}"


def _audit(choice: Choice) -> dict[str, Any]:
    study = choice.study
    details = explanation.full_audit(study, choice.trial)
    control = explanation.full_audit(study, study.base.trial) if study.base else {}
    unfair = {(v["way"], v["attribute"]): v["auc"] for v in control.get("verdicts", [])}
    absent = explanation.not_measured(choice)
    # The audit has its own words for what was not measured, which would say it twice.
    said = tuple(sentence.partition(":")[0] for sentence in absent)
    return {
        "verdicts": [
            v | {"base": unfair.get((v["way"], v["attribute"]))} for v in details.get("verdicts", [])
        ],
        "groups": details.get("groups", {}),
        "base_groups": control.get("groups", {}),
        "notes": absent + [note for note in details.get("notes", []) if not note.startswith(said)],
    }


def _asset(name: str) -> str:
    return files("studies.report").joinpath(name).read_text("utf-8")
