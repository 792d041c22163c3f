"""A row's figures over its seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import NamedTuple

from studies.papers.faircf.plan import Row


class Spread(NamedTuple):
    mean: float
    sd: float | None  # over seeds; None for one seed


def spread(values: Sequence[float]) -> Spread | None:
    return Spread(fmean(values), stdev(values) if len(values) > 1 else None) if values else None


@dataclass(frozen=True)
class Measured:
    row: Row
    caveat: str  # "sample" where the files hold only a part of the data set
    setting: Mapping[str, float]
    seeds: Mapping[int, Mapping[str, float]]  # the metrics of each seed that finished
    curves: Sequence[Mapping[str, Sequence[Sequence[float]]]] = field(default_factory=list)  # Figure 4's
    errors: Sequence[str] = field(default_factory=list)
    study: str = ""
    trial: int = 0
    run_id: str | None = None

    def get(self, metric: str) -> Spread | None:
        return spread([metrics[metric] for metrics in self.seeds.values() if metric in metrics])
