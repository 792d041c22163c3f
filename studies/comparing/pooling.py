"""Values over seeds: a mean with its spread, and a paired difference with its interval."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean, stdev

BySeed = Mapping[int, float]


@dataclass(frozen=True)
class Pooled:
    mean: float | None  # None where no seed has the value
    sd: float | None  # the sample's standard deviation; None for fewer than two seeds
    seeds: int

    @classmethod
    def of(cls, by_seed: BySeed) -> "Pooled":
        values = list(by_seed.values())
        return cls(fmean(values) if values else None, stdev(values) if len(values) > 1 else None, len(values))


@dataclass(frozen=True)
class Difference:
    mean: float
    low: float | None  # the ends of its 95 % interval; None for one pair
    high: float | None
    seeds: int

    @classmethod
    def paired(cls, own: BySeed, other: BySeed) -> "Difference | None":
        """Student's t interval for own less other, over the seeds that both have. None if they share none."""
        from scipy.special import stdtrit

        pooled = Pooled.of({seed: own[seed] - other[seed] for seed in own if seed in other})
        if pooled.mean is None:
            return None
        if pooled.sd is None:
            return cls(pooled.mean, None, None, pooled.seeds)
        margin = float(stdtrit(pooled.seeds - 1, 0.975)) * pooled.sd / math.sqrt(pooled.seeds)
        return cls(pooled.mean, pooled.mean - margin, pooled.mean + margin, pooled.seeds)

    def verdict(self, sign: int) -> str:
        """`sign` turns the value into a cost."""
        if self.low is None or self.high is None:
            return "unknown"
        if self.low <= 0 <= self.high:
            return "within noise"
        return "better" if sign * self.mean < 0 else "worse"
