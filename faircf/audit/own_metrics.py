"""Measuring the user's own metrics."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from faircf.audit.interfaces import Served, measured
from faircf.audit.recorder import Estimate, Recorder
from faircf.data.pairs import select
from faircf.data.types import Split
from faircf.metrics import accuracy
from faircf.ranking.top_k import Lists
from faircf.recommender import Recommender


def measure_own(model: Recommender, split: Split, lists: Lists, device: str, recorder: Recorder) -> None:
    """Only a figure whose name starts with `test_` is given the test ratings."""
    for metric in recorder.additions.metrics:
        parts = {"": split.valid, "test_": split.test}
        parts = {prefix: part for prefix, part in parts.items() if len(part)}
        length = min(metric.list_length, lists.items.shape[1])
        for prefix, held_out in (
            parts if metric.held_out else {"": select(split.valid, np.arange(0))}
        ).items():
            items = accuracy.lists_for_test(model, split, lists, length, device) if prefix else lists.items
            protected = tuple(map(_read_only, split.protected))
            served = Served(
                _read_only(model), items[:, :length], _read_only(split.train), _read_only(held_out), protected
            )
            values = measured(metric, _read_only(served))
            if not values.ndim:
                recorder.record(prefix + metric.spec.name, Estimate(float(values)))
            elif mean := accuracy.Mean(np.where(np.isnan(values), 0, values), ~np.isnan(values) * 1.0):
                figure = Estimate(mean.value, mean.resampled(), bounds=(-np.inf, np.inf))
                recorder.record(prefix + metric.spec.name, figure)


def _read_only(value: Any) -> Any:
    """The dataclass with views of its arrays, which later trials and the other figures share."""
    arrays = {each.name: getattr(value, each.name) for each in fields(value)}
    views = {name: array.view() for name, array in arrays.items() if isinstance(array, np.ndarray)}
    for view in views.values():
        view.flags.writeable = False
    return replace(value, **views)
