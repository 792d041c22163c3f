"""What every output must say of a study or a trial, whatever is chosen."""

from collections.abc import Mapping, Sequence
from typing import Any

from studies.choosing import words
from studies.core.records import Record
from studies.core.study import Study
from studies.core.text import listed, table


def warnings(study: Study, records: Sequence[Record]) -> list[str]:
    """On those of the trials that leak clearly more than their base. It comes before all else."""
    leaking = [(record, leaks) for record in records if (leaks := study.excess_leaks(record))]
    if not leaking:
        return []
    trials = words.trials([record.trial for record, _ in leaking]).capitalize()
    excesses = [excess for _, leaks in leaking for excess in leaks]
    if len(leaking) > 1:
        metrics = words.labels(dict.fromkeys(excess.metric for excess in excesses), study)
        return [
            f"{trials} leak clearly more than the unfair base, in the {metrics}. `choose` passes over them."
        ]
    told = [
        f"the {study.domain.metric(e.metric).label} is {e.value:.3f} against {e.base:.3f}" for e in excesses
    ]
    return [f"{trials} leaks clearly more than the unfair base: {listed(told)}. Do not ship it."]


def guarantee(study: Study, records: Sequence[Record]) -> str | None:
    """What is and is not covered, if one of these trials is guaranteed."""
    proof, guaranteed = study.domain.guarantee, [record.trial for record in records if record.guaranteed]
    if not (proof and guaranteed):
        return None
    return f"Trial {guaranteed[0]} is guaranteed. {proof.covered} {proof.not_covered}"


def remarks(study: Study, record: Record | None = None) -> list[str]:
    """On what the trials are measured against. In a folder of single trainings, `record` says that."""
    said = study.domain.remarks(study.reference_figures(record)) if study.domain.remarks else []
    return said + earlier_training(study)


def earlier_training(study: Study) -> list[str]:
    earlier = [r.trial for r in study.records if r.training_version < study.domain.training_version]
    if not earlier:
        return []
    return [
        f"An earlier version of faircf trained {words.trials(earlier)} differently, so the same settings "
        "now give another model. All can still be chosen and served. For a like-for-like comparison, "
        "start again under a new --name."
    ]


def verdict_table(verdicts: Sequence[Mapping[str, Any]]) -> str:
    """A full audit's verdicts, a row an attack."""
    rows = []
    for one in verdicts:
        attribute = one["attribute"] if one["protected"] else f"{one['attribute']} (unprotected)"
        auc, low, high, floor, p = (
            f"{x:.3f}" for x in (one["auc"], *one["interval"], one["floor"], one["p_value"])
        )
        rows.append([attribute, one["from"], one["verdict"], auc, f"{low} to {high}", floor, p])
    return table(["attribute", "from", "verdict", "auc", "95 % interval", "shuffled", "p"], rows)
