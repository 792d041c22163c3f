"""Bounds on metrics, and how a value misses one."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from faircf.errors import InputError


@dataclass(frozen=True)
class Constraint:
    """A bound on a logged metric, such as `auc<=0.55`."""

    metric: str
    at_most: bool
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Constraint":
        found = re.fullmatch(
            r"\s*([^<>=\s]+)\s*([<>])=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", text
        )
        if not found or not math.isfinite(float(found[3])):
            raise InputError(
                f"Cannot read the constraint {text!r}. Write it as 'auc<=0.55' or 'ndcg_at_10>=0.1', "
                "in quotes so that the shell leaves it alone."
            )
        return cls(found[1], found[2] == "<", float(found[3]))

    def __str__(self) -> str:
        return f"{self.metric}{'<=' if self.at_most else '>='}{self.bound}"

    def excess(self, metrics: Mapping[str, float]) -> float:
        """How far the metric is past the bound: 0 or less where the constraint is met."""
        return (metrics[self.metric] - self.bound) * (1 if self.at_most else -1)


@dataclass(frozen=True)
class Bound:
    """A limit on a metric. A relative one is a percentage of the unfair base's value."""

    metric: str
    at_most: bool
    value: float
    relative: bool = False

    @classmethod
    def parse(cls, text: str) -> "Bound":
        bare = text.strip().removesuffix("%")
        found = Constraint.parse(bare)
        return cls(found.metric, found.at_most, found.bound, bare != text.strip())

    def __str__(self) -> str:
        return f"{self.metric}{'<=' if self.at_most else '>='}{self.value:.10g}{'%' * self.relative}"

    def against(self, base: Mapping[str, float]) -> Constraint:
        limit = base[self.metric] * self.value / 100 if self.relative else self.value
        return Constraint(self.metric, self.at_most, limit)


@dataclass(frozen=True)
class Miss:
    """A bound that a point does not meet."""

    limit: Constraint
    value: float | None  # None where the metric was not measured
    confirmed: bool = False

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.limit.metric} was not measured"
        side = "above" if self.limit.at_most else "below"
        name = "confirmed " * self.confirmed + self.limit.metric
        # As many digits as it takes to tell the two apart.
        digits = next((n for n in range(4, 17) if round(self.value, n) != round(self.limit.bound, n)), 17)
        return f"{name} {self.value:.{digits}f} is {side} {self.limit.bound:.{digits}f}"
