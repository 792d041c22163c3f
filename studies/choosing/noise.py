"""Whether two trials differ by more than chance."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any

from faircf.audit import paired_error
from studies.choosing.points import Point
from studies.core.files import read_json
from studies.core.records import AUDIT
from studies.core.study import Study

_Z_95 = 1.96


class Noise:
    """Two sources add up: which users happened to be measured, and the seed of training."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._details = cache(self._read)

    def margin(self, first: Point, second: Point, metric: str) -> float | None:
        """The difference that chance exceeds one time in twenty. None if the study cannot tell."""
        details = [self._details(point.trial) for point in (first, second)]
        errors = [point.figures.get(f"{metric}_se") for point in (first, second)]
        variances = []
        if all(metric in each["resamples"] for each in details):
            variances.append(paired_error(details[0], details[1], metric) ** 2)
        elif errors[0] is not None and errors[1] is not None:
            variances.append(errors[0] ** 2 + errors[1] ** 2)
        if seed_variances := self._seed_variances(metric):
            variances.append(2 * fmean(seed_variances))
        return _Z_95 * math.sqrt(sum(variances)) if variances else None

    def tied(self, first: Point, second: Point, metrics: Sequence[str]) -> bool | None:
        """Whether the two are within noise in each of those metrics whose noise is known."""
        # A confirmed figure faced a wider panel, so it compares only with another confirmed one.
        both = first.confirmed and second.confirmed
        one, other = (point.figures if both else point.record.metrics for point in (first, second))
        within = [
            abs(one[metric] - other[metric]) <= margin
            for metric in metrics
            if metric in one
            and metric in other
            and (margin := self.margin(first, second, metric)) is not None
        ]
        return all(within) if within else None

    def _seed_variances(self, metric: str) -> list[float]:
        name = f"confirmed_{metric}_seed_sd"
        return [figures[name] ** 2 for figures in self._study.confirmed.values() if name in figures]

    def _read(self, trial: int) -> dict[str, Any]:
        path = self._study.trial_folder(trial) / AUDIT
        return {"resamples": read_json(path).get("resamples", {}) if path.is_file() else {}}
