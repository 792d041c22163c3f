"""What a study prints when it ends."""

from collections.abc import Sequence
from typing import Any

from studies.choosing import study_notes
from studies.choosing.choice import is_recorded
from studies.choosing.decision import Choice, alternatives
from studies.choosing.remedies import command_for_more_trials
from studies.commands.answer import Answer
from studies.commands.common import print_result
from studies.core.domain import TEST
from studies.core.errors import StudyError
from studies.core.study import Study
from studies.core.text import command_line

Studies = Study | Sequence[Study]


def print_study(done: Studies, json: bool) -> None:
    if isinstance(done, Study):
        _print_one(done, json)
    else:
        _print_several(done, json)
    for study in [done] if isinstance(done, Study) else done:
        if study.searched and study.failed == len(study.searched):
            raise StudyError(f"Every trial failed. The last of {study.name}: {study.searched[-1].error}")


def _print_several(studies: Sequence[Study], json: bool) -> None:
    first, names = studies[0], [study.name for study in studies]
    result = {
        "warnings": [f"{study.name}: {text}" for study in studies for text in study_notes.warnings(study)],
        "studies": names,
        "dataset": first.manifest.dataset,
        "caveat": first.manifest.caveat,
        "folders": [study.folder for study in studies],
        "compare_command": command_line(first.out, "compare", *names),
    }
    print_result("studies", json, result, each=studies)


def _print_one(study: Study, json: bool) -> None:
    found, front_notes = Answer.recommended(study), study_notes.front_notes(study)
    answer, refusal = (found, None) if isinstance(found, Answer) else (None, found)
    choice, report = answer.choice if answer else None, study.folder / "report.html"
    next_command = command_line(study.out, "choose", study.name) if answer else command_for_more_trials(study)
    result: dict[str, Any] = {
        "warnings": study_notes.warnings(study),
        **study.about,
        "studies": [study.name],
        "objectives": study.manifest.objectives,
        "constraints": study.manifest.constraints,
        "trials": len(study.searched),
        "failed": study.failed,
        "front": [study.row(record) for record in study.front_records],
        "references": [study.row(record) for record in study.references],
        "alternatives": [study.row(record) for record in study.alternatives],
        "guarantee": study_notes.guarantee(study),
        "notes": alternatives(study) + front_notes,
        "dominated_by_references": study.dominated_by_references(),
        "hypervolume": study.hypervolumes(),
        "reference_point": study.reference_point,
        "folder": study.folder,
        "trials_csv": study.folder / "trials.csv",
        "experiment_id": study.runs.experiment_id,
        "run_id": study.runs.parent_run_id,
        "ui_command": command_line(study.out, "ui", study.name),
        "recommended": answer and {**answer.choice.row, "reason": answer.choice.reason, **answer.as_json()},
        "nearest": refusal.nearest if refusal else [],
        "has_recorded_choice": is_recorded(study),
        "report": report if report.is_file() else None,
        "next_command": next_command,
    }
    # The answer describes the recommended trial, so the paragraphs before it leave that one out.
    paragraphs = alternatives(study, but=choice.trial if choice else None)
    if result["guarantee"]:
        paragraphs.append(result["guarantee"])
    in_text: dict[str, Any] = {"answer": answer, "front_notes": front_notes, "paragraphs": paragraphs}
    in_text["refusal"] = str(refusal).splitlines() if refusal else []
    print_result("study", json, result, study=study, **in_text, **_tables(study, choice))


def _tables(study: Study, choice: Choice | None) -> dict[str, Any]:
    """The rows and columns of the front's table and of the confirmed trials' table, and each row's mark."""
    shown = study.front_records + study.references
    in_order = {record.trial: record for record in shown + study.alternatives + study.searched}
    return {
        "front_records": shown,
        "front_metrics": study.notable + [TEST + name for name in study.qualities],
        "confirmed_records": [record for trial, record in in_order.items() if trial in study.confirmed],
        "marks": dict.fromkeys(choice.tied, "tied") | {choice.trial: "recommended"} if choice else {},
    }
