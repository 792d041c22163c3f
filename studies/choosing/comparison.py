"""What a trial gives up and gains against the unfair base, metric by metric."""

from collections.abc import Collection
from dataclasses import dataclass

from faircf.metrics import MetricSpec
from studies.choosing.noise import Noise
from studies.choosing.points import Point
from studies.core.domain import TEST
from studies.core.study import Study


@dataclass(frozen=True)
class Line:
    """One metric, for the unfair base and the chosen trial."""

    spec: MetricSpec
    base: float | None
    chosen: float
    searched: float | None = None  # what the search saw, where `chosen` is the confirmed figure
    margin: float | None = None  # the difference from the base that may be noise

    @property
    def better(self) -> bool | None:
        if self.base is None or self.base == self.chosen or self.spec.direction is None:
            return None
        return self.spec.sign * (self.chosen - self.base) < 0

    @property
    def within_noise(self) -> bool:
        if self.base is None or self.margin is None:
            return False
        return abs(self.chosen - self.base) <= self.margin

    @property
    def change(self) -> str:
        return "" if self.base is None else self.spec.change(self.base, self.chosen)

    @property
    def outcome(self) -> str:
        if self.within_noise:
            return "within noise"
        return {True: "gained", False: "given up", None: ""}[self.better]


def compared(study: Study, point: Point, names: Collection[str], noise: Noise) -> list[Line]:
    """Validation figures first, and then the stored model's on test."""
    base, stored = Point.of(study, study.base) if study.base else None, point.record.metrics
    on_validation = [
        Line(
            study.domain.metric(name),
            point.base_figures.get(name),
            point.figures[name],
            stored.get(name) if point.confirmed else None,
            noise.margin(point, base, name) if base else None,
        )
        for name in names
        if name in point.figures
    ]
    # Test figures have no paired error, and the errors of each alone would hide a real change.
    twins = [TEST + name for name in names if TEST + name in stored]
    return on_validation + [Line(study.domain.metric(n), point.base.get(n), stored[n]) for n in twins]
