"""What is read from one method's trials in one study: the table's columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from faircf.errors import InputError
from faircf.metrics.bounds import Bound
from faircf.metrics.spec import MetricSpec
from studies.core.domain import TEST
from studies.core.front import Scale, costs_of
from studies.core.records import COMPLETE, Record
from studies.core.study import Study

HYPERVOLUME = "hypervolume"
_ABOVE_CHANCE = (0.05, 0.1)
_SHARES_OF_THE_BASE = {"minimize": (25, 50), "maximize": (150, 125)}


class Reading(NamedTuple):
    value: float
    trial: int | None = None  # the one that it is from


@dataclass(frozen=True)
class Measure:
    name: str  # in CSV and JSON
    heading: str
    sign: int  # turns the value into a cost
    digits: int
    # Gets a study and one method's trials in it. None where they have no such value.
    read: Callable[[Study, Sequence[Record]], Reading | None]
    is_paired: bool = False


@dataclass(frozen=True)
class Question:
    """What studies are compared on."""

    accuracy: MetricSpec  # on validation, where it picks a trial
    reported: MetricSpec  # its twin on test, if the studies have one
    unfairness: MetricSpec
    levels: Sequence[Bound]
    objectives: dict[str, str]  # those that every study has, for the hypervolume

    @classmethod
    def of(
        cls, studies: Sequence[Study], accuracy: str | None, unfairness: str | None, levels: Sequence[str]
    ) -> "Question":
        first = studies[0]
        picking = _metric(studies, "--accuracy", accuracy, [study.accuracy for study in studies])
        bounded = _metric(studies, "--unfairness", unfairness, [study.unfairness for study in studies])
        shared = {
            name: direction
            for name, direction in first.manifest.objectives.items()
            if all(name in study.manifest.objectives for study in studies)
        }
        reported = TEST + picking.name if _all_measured(studies, TEST + picking.name) else picking.name
        return cls(
            picking,
            first.domain.metric(reported),
            bounded,
            list(dict.fromkeys(_level(text, bounded) for text in levels)) or _usual_levels(bounded),
            shared if len(shared) > 1 else {spec.name: str(spec.direction) for spec in (picking, bounded)},
        )

    def scale(self, studies: Sequence[Study]) -> Scale:
        """One box for all these studies, from their references alone."""
        references = [record.metrics for study in studies for record in study.references]
        return Scale.between(costs_of(references, self.objectives))

    def measures(self, scale: Scale) -> list[Measure]:
        unfairness, reported = self.unfairness, self.reported
        best = "lowest" if unfairness.sign > 0 else "highest"
        at_levels = [
            Measure(
                f"{reported.name}_at_{_level_text(level)}",
                f"{self.accuracy.label} at {'≤' if level.at_most else '≥'} {_level_text(level)}",
                reported.sign,
                4,
                partial(self._most_accurate, level),
                is_paired=True,
            )
            for level in self.levels
        ]
        return [
            Measure(HYPERVOLUME, HYPERVOLUME, -1, 3, partial(self._hypervolume, scale), is_paired=True),
            Measure(
                f"{best}_{unfairness.name}", f"{best} {unfairness.label}", unfairness.sign, 3, self._fairest
            ),
            Measure(
                reported.name,
                f"best {self.accuracy.label}",
                reported.sign,
                4,
                partial(self._most_accurate, None),
            ),
            *at_levels,
        ]

    def _hypervolume(self, scale: Scale, study: Study, records: Sequence[Record]) -> Reading | None:
        if records[0].method in study.manifest.references:
            return None
        points = [record.metrics for record in counted(study, records)]
        return Reading(scale.hypervolume(costs_of(points, self.objectives)))

    def _fairest(self, study: Study, records: Sequence[Record]) -> Reading | None:
        return _best(counted(study, records), self.unfairness, self.unfairness)

    def _most_accurate(self, level: Bound | None, study: Study, records: Sequence[Record]) -> Reading | None:
        within = [
            record
            for record in counted(study, records)
            if level is None or level.against(study.base_metrics()).excess(record.metrics) <= 0
        ]
        return _best(within, self.accuracy, self.reported)


def counted(study: Study, records: Sequence[Record]) -> list[Record]:
    """The references, and the trials that `choose` could take: feasible, and with no new leak."""
    return [
        r for r in records if r in study.references or (study.is_feasible(r) and not study.excess_leaks(r))
    ]


def _best(records: Sequence[Record], by: MetricSpec, reported: MetricSpec) -> Reading | None:
    best = min(records, key=lambda record: by.sign * record.metrics[by.name], default=None)
    return Reading(best.metrics[reported.name], best.trial) if best else None


def _metric(studies: Sequence[Study], flag: str, given: str | None, own: Sequence[str]) -> MetricSpec:
    if given is None and len(set(own)) > 1:
        raise InputError(
            f"These studies searched for {' or '.join(dict.fromkeys(own))}. Pick one with {flag}."
        )
    spec = studies[0].domain.metric(given or own[0])
    if spec.on_test:
        raise InputError(f"{flag} picks trials, which test data may not. Use {spec.name.removeprefix(TEST)}.")
    if lacking := [study.name for study in studies if not _all_measured([study], spec.name)]:
        raise InputError(
            f"Not every trial of {lacking[0]} has {spec.name}. See the columns of its trials.csv."
        )
    if spec.direction is None:
        raise InputError(f"Neither end of {spec.name} is better, so it cannot be {flag}.")
    return spec


def _all_measured(studies: Sequence[Study], metric: str) -> bool:
    return all(metric in r.metrics for study in studies for r in study.records if r.state == COMPLETE)


def _level(text: str, unfairness: MetricSpec) -> Bound:
    try:
        level = Bound.parse(f"{unfairness.name}{'<=' if unfairness.sign > 0 else '>='}{text}")
    except InputError:
        raise InputError(
            f"--levels takes values or shares of the unfair base's, as in 0.55,0.6 or 25%,50%, not {text!r}."
        ) from None
    if unfairness.chance is not None and not level.relative and not unfairness.chance <= level.value <= 1:
        raise InputError(
            f"A level of {unfairness.name} is from {unfairness.chance} (chance) to 1, not {text}."
        )
    return level


def _usual_levels(unfairness: MetricSpec) -> list[Bound]:
    name, at_most = unfairness.name, unfairness.sign > 0
    if unfairness.chance is not None:
        return [Bound(name, at_most, round(unfairness.chance + step, 6)) for step in _ABOVE_CHANCE]
    return [Bound(name, at_most, share, True) for share in _SHARES_OF_THE_BASE[str(unfairness.direction)]]


def _level_text(level: Bound) -> str:
    return f"{level.value:.10g}{'%' if level.relative else ''}"
