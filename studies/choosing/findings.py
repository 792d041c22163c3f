"""What every output must say of a study or a trial, whatever is chosen."""

from collections.abc import Sequence

from studies.choosing.words import labels
from studies.core.records import Record
from studies.core.study import Study
from studies.core.text import listed

_MOST_LISTED = 8
_NO_PROOF = (
    "A low AUC means that these attackers could not read the attribute from these vectors. It is no proof "
    "that none can, and it says nothing of attributes that were not protected."
)


def warnings(study: Study, records: Sequence[Record]) -> list[str]:
    """On those of the trials that leak clearly more than their base. It comes before all else."""
    leaking = [(record, leaks) for record in records if (leaks := study.excess_leaks(record))]
    if not leaking:
        return []
    if len(leaking) == 1:
        (record, leaks), spec = leaking[0], study.domain.metric
        told = [f"the {spec(e.metric).label} is {e.value:.3f} against {e.base:.3f}" for e in leaks]
        return [
            f"Trial {record.trial} leaks clearly more than the unfair base: {listed(told)}. Do not ship it."
        ]
    metrics = dict.fromkeys(excess.metric for _, leaks in leaking for excess in leaks)
    return [
        f"Trials {listed([record.trial for record, _ in leaking], _MOST_LISTED)} leak clearly more than the "
        f"unfair base, in the {labels(metrics, study)}. `choose` does not pick them."
    ]


def assurance(study: Study, record: Record) -> list[str]:
    """What is and is not covered of a guaranteed trial, or that the audit of another proves nothing."""
    if record.guaranteed and (guarantee := study.domain.guarantee):
        return [f"Trial {record.trial} is guaranteed.", guarantee.covered, guarantee.not_covered]
    return [_NO_PROOF] if study.domain.has_full_audit else []


def guarantee(study: Study, records: Sequence[Record]) -> str:
    """The assurance of the first of these trials that is guaranteed, if any is."""
    return next((" ".join(assurance(study, record)) for record in records if record.guaranteed), "")


def remarks(study: Study, record: Record | None = None) -> list[str]:
    """On what the trials are measured against. In a folder of single trainings, `record` says that."""
    said = study.domain.remarks(study.yardsticks(record)) if study.domain.remarks else []
    return said + earlier_training(study)


def earlier_training(study: Study) -> list[str]:
    earlier = [r.trial for r in study.records if r.training_version < study.domain.training_version]
    if not earlier:
        return []
    trials = f"trial{'s' * (len(earlier) > 1)} {listed(earlier, _MOST_LISTED)}"
    same_base = " Later trials start from that base." if study.base and study.base.trial in earlier else ""
    return [
        f"An earlier version of faircf trained {trials} differently, so the same settings now give another "
        f"model.{same_base} All can still be chosen and served. For a like-for-like comparison, start again "
        "under a new --name."
    ]
