"""A metric's mean over several seeds of training, with its spread or its interval."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import TypedDict

_Z_95 = 1.96


class Spread(TypedDict):
    mean: float
    sd: float | None  # one value has no standard deviation


def spread(values: Sequence[float]) -> Spread:
    return {"mean": fmean(values), "sd": stdev(values) if len(values) > 1 else None}


def estimate(values: Sequence[float], errors: Sequence[float]) -> tuple[float | None, float | None]:
    """The mean, and half its 95 % interval: Student's for the seeds, added to the users' standard errors."""
    from scipy.stats import t  # slow to load, and `spread` does not need it

    margins = [_Z_95 * fmean(errors)] if errors else []
    if (count := len(values)) > 1:
        margins.append(t.ppf(0.975, count - 1) * stdev(values) / math.sqrt(count))
    return fmean(values) if values else None, math.hypot(*margins) if margins else None
