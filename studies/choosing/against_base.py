"""What a trial gives up and gains against the unfair base, metric by metric."""

from collections.abc import Collection

from faircf.metrics.spec import Comparison
from studies.choosing.noise import Noise
from studies.choosing.points import Point
from studies.core.domain import TEST
from studies.core.study import Study


def compared(study: Study, point: Point, names: Collection[str], noise: Noise) -> list[Comparison]:
    """Validation figures first, and then the stored model's on test."""
    base, stored = Point.of(study, study.base) if study.base else None, point.record.metrics
    on_validation = [
        Comparison(
            study.domain.metric(name),
            point.base_metrics.get(name),
            point.metrics[name],
            stored.get(name) if point.confirmed else None,
            noise.margin(point, base, name) if base else None,
        )
        for name in names
        if name in point.metrics
    ]
    # Test figures have no paired error, and the errors of each alone would hide a real change.
    twins = [TEST + name for name in names if TEST + name in stored]
    return on_validation + [Comparison(study.domain.metric(n), point.base.get(n), stored[n]) for n in twins]
