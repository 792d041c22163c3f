"""What every output must say of a study or a trial, whatever is chosen."""

from collections.abc import Sequence
from functools import partial

from studies.core.records import Record
from studies.core.study import Study
from studies.core.templates import sentences

say = partial(sentences, "choosing/sentences.txt.jinja")


def warnings(study: Study, records: Sequence[Record] | None = None) -> list[str]:
    """On those of these trials, or of all, that leak clearly more than their base. It comes first."""
    leaking = {r.trial: leaks for r in records or study.searched if (leaks := study.excess_leaks(r))}
    return say("excess_leaks", study, leaking)


def guarantee(study: Study, records: Sequence[Record] | None = None) -> str | None:
    """What is and is not covered, if one of these trials, or of all, is guaranteed."""
    proof, guaranteed = study.domain.guarantee, [r.trial for r in records or study.searched if r.guaranteed]
    if not (proof and guaranteed):
        return None
    return f"Trial {guaranteed[0]} comes with a proof. {proof.covered} {proof.not_covered}"


def remarks(study: Study, record: Record | None = None) -> list[str]:
    """On what the trials are measured against. In a folder of single trainings, `record` says that."""
    said = study.domain.remarks(study.reference_metrics(record)) if study.domain.remarks else []
    return said + say("earlier_training", study)
