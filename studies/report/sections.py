"""The contents of the report's sections on single trials and on the choice's audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from faircf.metrics.spec import Comparison
from studies.choosing import study_notes
from studies.choosing.against_base import compared
from studies.choosing.decision import Choice
from studies.choosing.noise import Noise
from studies.choosing.points import Point
from studies.choosing.remedies import Leak, remaining_leaks
from studies.choosing.request import Request, Rule
from studies.choosing.verdicts import Finding, Verdict, not_cleared
from studies.core.records import COMPLETE
from studies.core.redaction import without_quotations
from studies.core.study import Study


@dataclass(frozen=True)
class TrialDetail:
    """What a click on a finished trial shows."""

    point: Point
    warnings: list[str]
    comparisons: list[Comparison]
    shows_change: bool  # against the unfair base
    notes: list[str]  # on how to read its metrics
    is_fully_audited: bool
    findings: list[Finding]  # the leaks that its full audit found, or could not rule out
    remedies: list[Leak]
    run_id: str | None


def trial_details(study: Study, choice: Choice | None) -> dict[int, TrialDetail]:
    """The detail of each finished trial, by its number."""
    noise = Noise(study)
    points = [Point.of(study, record) for record in study.records if record.state == COMPLETE]
    return {point.trial: _detail(study, point, noise, _remedies(study, point, choice)) for point in points}


def _detail(study: Study, point: Point, noise: Noise, remedies: list[Leak]) -> TrialDetail:
    record = point.record
    # Test metrics are left out, so that they cannot guide a choice.
    comparisons = [one for one in compared(study, point, study.notable, noise) if not one.spec.on_test]
    shows_change = record is not study.base and any(one.base is not None for one in comparisons)
    notes = []
    if study.manifest.is_search and record not in study.references:
        place = "on" if point.trial in study.on_front else "off"
        unconfirmed = "" if point.seeds else ", and was not confirmed with new seeds"
        notes.append(f"It is {place} the front{unconfirmed}.")
    if point.seeds:
        notes.append(f"Confirmed metrics are {point.seeds_in_words}.")
    if shows_change:
        notes.append(f"The change is against the unfair base{', as confirmed' if point.seeds else ''}.")
    verdicts = study.full_audit(point.trial).get("verdicts", [])
    return TrialDetail(
        point=point,
        warnings=study_notes.warnings(study, [record]),
        comparisons=comparisons,
        shows_change=shows_change,
        notes=notes,
        is_fully_audited=bool(verdicts),
        findings=not_cleared(verdicts),
        remedies=remedies,
        run_id=study.row(record).get("run_id"),
    )


def _remedies(study: Study, point: Point, choice: Choice | None) -> list[Leak]:
    """Remedies are offered for the choice, and for the other confirmed trials under the usual bounds."""
    if choice and choice.trial == point.trial:
        return remaining_leaks(choice)
    if point.trial in study.confirmed and point.record in study.searched:
        return remaining_leaks(Choice(study, point, Rule.of(Request(), study), ""))
    return []


class GroupCost(NamedTuple):
    """One metric within one group of users, for the unfair base and for the choice."""

    base: float | None
    chosen: float | None
    change: str


class GroupRow(NamedTuple):
    label: str
    users: int
    costs: list[GroupCost]  # one for each of the study's qualities


@dataclass(frozen=True)
class ChoiceAudit:
    """The full audit of the choice, beside that of the unfair base."""

    verdicts: Sequence[Verdict]
    base_aucs: list[float | None]  # one for each verdict
    notes: list[str]
    groups: list[GroupRow]

    @classmethod
    def of(cls, choice: Choice) -> "ChoiceAudit":
        study, not_measured = choice.study, choice.not_measured
        audit = study.full_audit(choice.trial)
        base_audit = study.full_audit(study.base.trial) if study.base else {}
        verdicts = audit.get("verdicts", [])
        base_aucs = {(one["way"], one["attribute"]): one["auc"] for one in base_audit.get("verdicts", [])}
        # The audit has its own note for a metric that was not measured, and once is enough.
        said = " ".join(not_measured)
        notes = [note for note in audit.get("notes", []) if f"{note.split()[0]} was not measured" not in said]
        return cls(
            verdicts,
            [base_aucs.get((one["way"], one["attribute"])) for one in verdicts],
            not_measured + without_quotations(notes),
            _group_rows(study, audit.get("groups", {}), base_audit.get("groups", {})),
        )


def _group_rows(study: Study, groups: Mapping[str, Any], base_groups: Mapping[str, Any]) -> list[GroupRow]:
    """Both mappings hold metrics by attribute and then by group."""

    def cost(metric: str, base: float | None, chosen: float | None) -> GroupCost:
        if base is None or chosen is None:
            return GroupCost(base, chosen, "")
        return GroupCost(base, chosen, study.domain.metric(metric).change(base, chosen))

    rows = []
    for attribute, by_group in groups.items():
        for group, metrics in by_group.items():
            base = base_groups.get(attribute, {}).get(group, {})
            costs = [cost(name, base.get(name), metrics.get(name)) for name in study.qualities]
            rows.append(GroupRow(f"{attribute}: {group}", metrics["users"], costs))
    return rows
