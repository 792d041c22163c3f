"""What a study prints when it ends."""

from typing import Any

from studies.commands.common import command_line, print_json, print_table, printable
from studies.core.errors import StudyError
from studies.core.records import COMPLETE, Record, method_label
from studies.core.study import Study

_PROVIDERS = ("er_at_10", "provider_attacker_auc")
_BESIDE = ("ndcg_at_10", *_PROVIDERS, "test_rmse", "test_click_auc", "test_ndcg_at_10")
_SHORT = {"d1_steps": "d1", "d2_steps": "d2"}


def print_study(study: Study, json: bool) -> None:
    if json:
        print_json(summary(study))
    else:
        _print_for_people(study)
    if study.searched and all(record.state != COMPLETE for record in study.searched):
        raise StudyError(f"Every trial failed. The last: {study.searched[-1].error}")


def summary(study: Study) -> dict[str, Any]:
    manifest = study.manifest
    return {
        "name": study.name,
        "dataset": manifest.dataset,
        "caveat": manifest.caveat,
        "objectives": manifest.objectives,
        "constraints": manifest.constraints,
        "trials": len(study.searched),
        "failed": sum(record.state != COMPLETE for record in study.searched),
        "front": [study.row(record) for record in _front(study)],
        "references": [study.row(record) for record in study.references],
        "dominated_by_references": study.dominated_by_references(),
        "hypervolume": study.hypervolumes(),
        "reference_point": study.reference_point,
        "folder": study.folder,
        "trials_csv": study.folder / "trials.csv",
        "experiment_id": study.runs.experiment_id,
        "run_id": study.runs.parent_run_id,
        "ui_command": _ui_command(study),
    }


def _print_for_people(study: Study) -> None:
    manifest, shown = study.manifest, [*_front(study), *study.references]
    failed = sum(record.state != COMPLETE for record in study.searched)
    trials = f"{len(study.searched)} trials" + (f" ({failed} failed)" if failed else "")
    print(f"\n{manifest.title}: {len(study.on_front)} of {trials} are on the front\n")
    bounded = [bound.metric for bound in study.constraints]
    _table(study, shown, manifest.knobs, [*manifest.objectives, *bounded, *_BESIDE])
    print("\nFigures are on validation unless they start with test_. The last rows are the references.")
    for note in _notes(study):
        print(note)
    if confirmed := [record for record in shown if record.trial in study.confirmed]:
        wider = "" if manifest.kind == "news" else ", and attacked by a wider panel"
        print(f"\nConfirmed: trained again with new seeds{wider}\n")
        names = [
            "seeds",
            *manifest.objectives,
            *bounded,
            "ndcg_at_10",
            "auc_lists",
            "auc_hidden",
            *_PROVIDERS,
        ]
        _table(study, confirmed, [], names, "confirmed_")
    print(f"\nTrials: {study.folder / 'trials.csv'}")
    if study.searched:
        print(f"Plot:   {study.folder / 'front.png'}")
    print(f"Browse: {_ui_command(study)}")


def _notes(study: Study) -> list[str]:
    notes = [
        f"The reference '{method_label(method)}' dominates trial {', '.join(map(str, trials))}: "
        "it is at least as good in every objective."
        for method, trials in study.dominated_by_references().items()
    ]
    popular = next((r.metrics for r in study.references if "popular_ndcg_at_10" in r.metrics), None)
    if popular and "ndcg_at_10" in study.manifest.objectives:
        notes.append(
            f"Recommending the most popular items gives ndcg_at_10 {popular['popular_ndcg_at_10']:.4f}."
        )
    if study.manifest.kind == "news":
        notes += [
            f"Ranking by popularity gives click_auc {record.metrics['popular_click_auc']:.4f}."
            for record in study.references
            if "popular_click_auc" in record.metrics
        ]
        notes += map(printable, study.manifest.data["notes"])
    if study.constraints and study.searched and not study.on_front:
        notes.append(
            f"No trial meets {' and '.join(study.manifest.constraints)}. Run more, or loosen a bound."
        )
    if len(volumes := study.hypervolumes()) > 1:
        ranked = ", ".join(f"{m} {volumes[m]:.3f}" for m in sorted(volumes, key=lambda m: -volumes[m]))
        notes.append(f"Hypervolume against one reference point, higher is better: {ranked}.")
    return notes


def _table(study: Study, records: list[Record], knobs: list[str], names: list[str], prefix: str = "") -> None:
    rows = [study.row(record) for record in records]
    names = [name for name in dict.fromkeys(names) if any(prefix + name in row for row in rows)]
    print_table(
        ["trial", "method", *(_SHORT.get(knob, knob) for knob in knobs), *names],
        (
            [
                row["trial"],
                method_label(row["method"]),
                *(f"{row[knob]:g}" if knob in row else None for knob in knobs),
                *(row.get(prefix + name) for name in names),
            ]
            for row in rows
        ),
    )


def _front(study: Study) -> list[Record]:
    return [r for front in study.fronts.values() for r in sorted(front, key=lambda r: study.costs([r])[0, 0])]


def _ui_command(study: Study) -> str:
    return command_line(study.out, "ui", study.name)
