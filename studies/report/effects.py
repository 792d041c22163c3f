"""What a hyperparameter buys in a metric that no objective shows, such as γ in `auc_items`."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

from studies.choosing.selection import repeats_a_model
from studies.core.domain import Effect
from studies.core.records import Record
from studies.core.study import Study

_BANDS = 3


class Band(NamedTuple):
    """The trials in one range of the hyperparameter, and their median in each metric."""

    low: float
    high: float
    trials: int
    medians: dict[str, float]


def effects(study: Study) -> dict[Effect, list[Band]]:
    """The domain's effects that this study can show: it varied the hyperparameter and logged the metric."""
    found = {effect: _bands(study, effect) for effect in study.domain.effects}
    return {effect: bands for effect, bands in found.items() if len(bands) > 1}


def _bands(study: Study, effect: Effect) -> list[Band]:
    """One band where the hyperparameter is switched off, and a few that share out its other values."""
    name = effect.hyperparameter
    records = [r for r in study.searched if name in r.params and effect.metric in r.metrics]
    records = [record for record in records if not repeats_a_model(study, record)]
    values = sorted({record.params[name] for record in records} - {0})
    cuts = [len(values) * band // _BANDS for band in range(_BANDS + 1)]
    ranges = [[0], *(values[start:end] for start, end in pairwise(cuts))]
    groups = [[record for record in records if record.params[name] in among] for among in ranges]
    metrics = list(dict.fromkeys([effect.metric, study.unfairness, study.accuracy]))
    return [_band(group, name, metrics) for group in groups if group]


def _band(records: list[Record], name: str, metrics: list[str]) -> Band:
    values = [record.params[name] for record in records]
    medians = {metric: median(record.metrics[metric] for record in records) for metric in metrics}
    return Band(min(values), max(values), len(records), medians)
