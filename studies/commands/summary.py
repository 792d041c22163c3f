"""What a study prints when it ends."""

from typing import Any

from studies.choosing import findings
from studies.choosing.explanation import alternatives
from studies.commands.common import command_line, print_json, print_lines, print_table, print_warnings
from studies.core.domain import TEST
from studies.core.errors import StudyError
from studies.core.records import Record
from studies.core.study import Study


def print_study(study: Study, json: bool) -> None:
    if json:
        print_json(summary(study))
    else:
        _print_for_people(study)
    if study.searched and study.failed == len(study.searched):
        raise StudyError(f"Every trial failed. The last: {study.searched[-1].error}")


def summary(study: Study) -> dict[str, Any]:
    manifest = study.manifest
    return {
        "warnings": findings.warnings(study, study.searched),
        **study.about,
        "objectives": manifest.objectives,
        "constraints": manifest.constraints,
        "trials": len(study.searched),
        "failed": study.failed,
        "front": [study.row(record) for record in study.front_records],
        "references": [study.row(record) for record in study.references],
        "alternatives": [study.row(record) for record in study.alternatives],
        "guarantee": findings.guarantee(study, study.searched),
        "notes": [*alternatives(study), *_notes(study)],
        "dominated_by_references": study.dominated_by_references(),
        "hypervolume": study.hypervolumes(),
        "reference_point": study.reference_point,
        "folder": study.folder,
        "trials_csv": study.folder / "trials.csv",
        "experiment_id": study.runs.experiment_id,
        "run_id": study.runs.parent_run_id,
        "ui_command": command_line(study.out, "ui", study.name),
    }


def _print_for_people(study: Study) -> None:
    manifest, shown = study.manifest, [*study.front_records, *study.references]
    off_the_front = [record for record in study.alternatives if record.trial not in study.on_front]
    trials = f"{len(study.searched)} trials" + (f" ({study.failed} failed)" if study.failed else "")
    print_warnings(findings.warnings(study, study.searched))
    print(f"\n{manifest.title}: {len(study.on_front)} of {trials} are on the front\n")
    _table(study, shown, manifest.knobs, [*study.notable, *(TEST + name for name in study.qualities)])
    legend = "Figures are on validation unless they start with test_. The last rows are the references."
    print_lines("", legend, *_notes(study))
    if confirmed := [record for record in [*shown, *off_the_front] if record.trial in study.confirmed]:
        wider = ", and attacked by a wider panel" if study.domain.has_full_audit else ""
        print(f"\nConfirmed: trained again with new seeds{wider}\n")
        _table(study, confirmed, [], ["seeds", *study.notable], "confirmed_")
    for paragraph in filter(None, [*alternatives(study), findings.guarantee(study, study.searched)]):
        print_lines("", paragraph)
    print(f"\nTrials: {study.folder / 'trials.csv'}")
    if study.searched:
        print(f"Plot:   {study.folder / 'front.png'}")
    print(f"Browse: {command_line(study.out, 'ui', study.name)}")


def _notes(study: Study) -> list[str]:
    notes = [
        f"The reference '{study.domain.term(method).label}' dominates trial {', '.join(map(str, trials))}: "
        "it is at least as good in every objective."
        for method, trials in study.dominated_by_references().items()
    ]
    notes += [*findings.remarks(study), *study.manifest.data.get("notes", [])]
    if (guarantee := study.domain.guarantee) and guarantee.method in study.manifest.methods:
        notes.append(
            f"{guarantee.method} gets one trial. It has no knob to search, and picking the best of several "
            "runs would break its guarantee."
        )
    if study.constraints and study.searched and not study.on_front:
        notes.append(
            f"No trial meets {' and '.join(study.manifest.constraints)}. Run more, or loosen a bound."
        )
    if len(volumes := study.hypervolumes()) > 1:
        ranked = ", ".join(f"{m} {volumes[m]:.3f}" for m in sorted(volumes, key=lambda m: -volumes[m]))
        notes.append(f"Hypervolume against one reference point, higher is better: {ranked}.")
    return notes


def _table(study: Study, records: list[Record], knobs: list[str], names: list[str], prefix: str = "") -> None:
    term, rows = study.domain.term, []
    for row in map(study.row, records):
        method = term(row["method"]).label + (" (guaranteed)" if row["guaranteed"] else "")
        settings = [f"{row[knob]:g}" if knob in row else None for knob in knobs]
        rows.append([row["trial"], method, *settings, *(row.get(prefix + name) for name in names)])
    print_table(["trial", "method", *(term(knob).label for knob in knobs), *names], rows)
