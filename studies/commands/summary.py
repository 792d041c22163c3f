"""What a study prints when it ends."""

from collections.abc import Sequence

from studies.choosing import study_notes
from studies.choosing.decision import alternatives
from studies.commands.answer import answer, recommendation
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
    choice = recommendation(study)
    notes = {
        "on_alternatives": alternatives(study),
        "on_the_front": study_notes.say("front", study, study_notes.remarks(study)),
    }
    result = {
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
        "notes": notes["on_alternatives"] + notes["on_the_front"],
        "dominated_by_references": study.dominated_by_references(),
        "hypervolume": study.hypervolumes(),
        "reference_point": study.reference_point,
        "folder": study.folder,
        "trials_csv": study.folder / "trials.csv",
        "experiment_id": study.runs.experiment_id,
        "run_id": study.runs.parent_run_id,
        "ui_command": command_line(study.out, "ui", study.name),
        **answer(study, choice),
    }
    on_test = [TEST + name for name in study.qualities]
    notes["on_alternatives"] = alternatives(study, but=choice.trial if choice else None)  # the answer has it
    print_result("study", json, result, study=study, choice=choice, on_test=on_test, **notes)
