"""The trials as candidates: their figures, whether they meet a rule, and which is best.

studies/report/choose.js does the same for the report's sliders. Change the two together.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from faircf.metrics.bounds import Bound, Constraint, Miss
from studies.choosing.request import KNEE, Rule
from studies.core.leaders import by_distance_to_ideal
from studies.core.records import COMPLETE, Record
from studies.core.study import Study


@dataclass(frozen=True, eq=False)
class Point:
    record: Record
    confirmed: Mapping[str, float]  # empty unless it was trained again with new seeds
    base: Mapping[str, float]  # the unfair base's searched figures
    confirmed_base: Mapping[str, float]

    @classmethod
    def of(cls, study: Study, record: Record) -> "Point":
        confirmed = study.confirmed_metrics(record.trial)
        return cls(record, confirmed, study.base_metrics(), study.base_metrics(confirmed=True))

    @property
    def trial(self) -> int:
        return self.record.trial

    @cached_property
    def metrics(self) -> dict[str, float]:
        """What a choice is decided on."""
        return {**self.record.metrics, **self.confirmed}

    @property
    def base_metrics(self) -> Mapping[str, float]:
        """The unfair base's figures that compare with `figures`."""
        return self.confirmed_base if self.confirmed else self.base

    def misses(self, bounds: Sequence[Bound]) -> list[Miss]:
        """A bound must hold for the new seeds and for the searched model, which is the one that ships."""
        return [miss for bound in bounds if (miss := self._miss(bound))]

    def _miss(self, bound: Bound) -> Miss | None:
        measured = False
        for values, base in ((self.confirmed, self.confirmed_base), (self.record.metrics, self.base)):
            if bound.metric in values and (bound.metric in base or not bound.relative):
                measured, limit = True, bound.against(base)
                if limit.excess(values) > 0:
                    return Miss(limit, values[bound.metric], values is self.confirmed)
        return None if measured else Miss(Constraint(bound.metric, bound.at_most, bound.value), None)


def candidates(study: Study, guaranteed: bool = False) -> list[Point]:
    """Every finished trial but the references. One off the front may be the best that keeps its lists."""
    finished = [record for record in study.searched if record.state == COMPLETE]
    return [Point.of(study, record) for record in finished if record.guaranteed or not guaranteed]


def qualifying(study: Study, rule: Rule) -> list[Point]:
    """The points that meet the rule. None of them leaks more than its base."""
    return [
        point
        for point in candidates(study, rule.guaranteed)
        if rule.goal in (KNEE, *point.metrics)
        and not point.misses(rule.bounds)
        and not study.excess_leaks(point.record)
    ]


def objections(study: Study, point: Point, rule: Rule) -> list[str]:
    """Why the point does not qualify, in words."""
    leaks = [
        f"{e.metric} {e.value:.4f} is clearly above the base's {e.base:.4f}"
        for e in study.excess_leaks(point.record)
    ]
    return leaks + [str(miss) for miss in point.misses(rule.bounds)]


def competing(points: Sequence[Point], rule: Rule) -> Sequence[Point]:
    """The best of many noisy trials flatters itself, so confirmed points come first if there are any."""
    return [point for point in points if point.confirmed and not rule.unconfirmed] or points


def best_of(pool: Sequence[Point], study: Study, rule: Rule) -> Point:
    if rule.goal == KNEE:
        knee = by_distance_to_ideal(study, [replace(p.record, metrics=p.metrics) for p in pool])[0]
        return next(point for point in pool if point.trial == knee.trial)
    signs = {name: study.domain.metric(name).sign for name in (rule.goal, *study.manifest.objectives)}
    return min(pool, key=lambda point: [sign * point.metrics[name] for name, sign in signs.items()])


def by_nearness(study: Study, rule: Rule, points: Sequence[Point]) -> list[Point]:
    """First those that miss the bounds by least, in units of each metric's spread."""
    everything = [point.metrics for point in points] + [record.metrics for record in study.references]
    spreads = {}
    for bound in rule.bounds:
        values = [metrics[bound.metric] for metrics in everything if bound.metric in metrics] or [0.0]
        spreads[bound.metric] = max(values) - min(values) or 1.0

    def distance(miss: Miss) -> float:
        return (
            math.inf
            if miss.value is None
            else abs(miss.value - miss.limit.bound) / spreads[miss.limit.metric]
        )

    return sorted(points, key=lambda point: sum(map(distance, point.misses(rule.bounds))))
