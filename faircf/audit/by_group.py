"""Recording a metric within each protected group, the gap between the groups, and a verdict on that gap."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from faircf._util.arrays import Bools, Floats
from faircf.audit.recorder import Estimate, Recorder
from faircf.audit.verdicts import gap_verdict
from faircf.data.types import Attribute, Split
from faircf.metrics import parity
from faircf.metrics.accuracy import Mean
from faircf.metrics.descriptions import other_metric
from faircf.metrics.names import for_groups, gap_of
from faircf.metrics.resampling import user_weights
from faircf.metrics.worst_group import worst_groups

_RESAMPLES = 50
_PERMUTATIONS = 20
_CELLS = 200_000  # in the draws that are measured together
_FEWEST_USERS = 5  # in a group whose interval is shown


def estimate_of(mean: Mean) -> Estimate:
    return Estimate(mean.value, mean.resampled(), bounds=(mean.offset, np.inf))


def wants_groups(name: str, attribute: Attribute, recorder: Recorder, prefix: str = "") -> bool:
    return recorder.wants(gap_of(name)) or not recorder.extra.isdisjoint(for_groups(prefix + name, attribute))


def record_means(
    means: Mapping[str, Mean], split: Split, recorder: Recorder, prefix: str = "", judged: bool = True
) -> None:
    """Record each mean within each group, and its gap, where wanted. A full audit gives `judged` verdicts."""
    for attribute in split.protected:
        for name, mean in means.items():
            for code in (
                range(len(attribute.groups)) if wants_groups(name, attribute, recorder, prefix) else ()
            ):
                if within := mean.among(attribute.codes == code):
                    counted = int(np.count_nonzero(within.counts))
                    record_group(prefix + name, attribute, code, estimate_of(within), counted, recorder)

    with_gap = {name: mean for name, mean in means.items() if recorder.wants(gap_of(name))}
    p_values: dict[str, dict[str, float]] = {name: {} for name in with_gap}
    for attribute in split.protected if judged and recorder.full else ():
        for name, p_value in _judge(with_gap, attribute, recorder, prefix).items():
            p_values[name][attribute.name] = p_value
    for name, mean in with_gap.items():
        (estimates,) = _gap_estimates(parity.accuracy_gap(mean), 1, split, recorder)
        tested = {key: replace(one, p_value=p_values[name].get(key)) for key, one in estimates.items()}
        recorder.record_worst(prefix + gap_of(name), tested)


def record_group(
    name: str, attribute: Attribute, code: int, estimate: Estimate, counted: int, recorder: Recorder
) -> None:
    """Record one group's value, which rests on `counted` of its users."""
    recorder.record(for_groups(name, attribute)[code], estimate)
    group, users = attribute.groups[code], int((attribute.codes == code).sum())
    table = recorder.details["groups"].setdefault(attribute.name, {})
    table.setdefault(group, {"users": users})[name] = estimate.value
    if recorder.full and counted >= _FEWEST_USERS and estimate.error:
        intervals = recorder.details["group_intervals"].setdefault(attribute.name, {})
        intervals.setdefault(group, {})[name] = estimate.interval


def record_gaps(
    names: Sequence[str], gap: parity.Gap, split: Split, recorder: Recorder, prefix: str = ""
) -> None:
    """Record the wanted ones of the metrics that `gap` measures together, for each protected attribute."""
    for name, by_attribute in zip(names, _gap_estimates(gap, len(names), split, recorder), strict=True):
        if recorder.wants(name):
            recorder.record_worst(prefix + name, by_attribute)


def resampled(gap: parity.Gap, members: Floats, n_items: int) -> Floats:
    """The gap for each resample of the users, along the last axis."""
    rows, batch = np.arange(len(members)), _batch(members, n_items)
    gaps = []
    for start in range(0, _RESAMPLES, batch):
        weights = user_weights(rows, slice(start, min(start + batch, _RESAMPLES)))
        gaps.append(gap(members[:, :, None] * weights[:, None]))
    return np.concatenate(gaps, axis=-1)


def _shuffled(gap: parity.Gap, members: Floats, labelled: Bools, n_items: int, seed: int) -> Floats:
    """The gap for each permutation of the labels, along the last axis."""
    rng, known, rows = np.random.default_rng(seed), np.flatnonzero(labelled), np.arange(len(members))
    gaps, batch = [], _batch(members, n_items)
    for start in range(0, _PERMUTATIONS, batch):
        permuted = []
        for _ in range(min(batch, _PERMUTATIONS - start)):
            rows[known] = rows[rng.permutation(known)]
            permuted.append(members.take(rows, axis=0))
        gaps.append(gap(np.stack(permuted, axis=2)))
    return np.concatenate(gaps, axis=-1)


def _batch(members: Floats, n_items: int) -> int:
    return int(max(1, _CELLS // (max(len(members), n_items) * members.shape[1])))


def _gap_estimates(
    gap: parity.Gap, n_metrics: int, split: Split, recorder: Recorder
) -> list[dict[str, Estimate]]:
    """For each of the metrics that `gap` measures, its estimate by attribute."""
    estimates: list[dict[str, Estimate]] = [{} for _ in range(n_metrics)]
    for attribute in split.protected:
        members = parity.membership(attribute.codes)
        values = np.atleast_1d(gap(members))
        found = [Estimate(value) for value in values.tolist()]
        if recorder.full and np.isfinite(values).any():
            resamples = np.atleast_2d(resampled(gap, members, split.n_items))
            floors = np.atleast_2d(_shuffled(gap, members, attribute.labelled, split.n_items, recorder.seed))
            found = list(map(Estimate, values.tolist(), resamples, map(_mean_if_any, floors)))
        for by_attribute, estimate in zip(estimates, found, strict=True):
            by_attribute[attribute.name] = estimate
    return estimates


def _mean_if_any(values: Floats) -> float | None:
    return float(np.nanmean(values)) if np.isfinite(values).any() else None


def _judge(
    means: Mapping[str, Mean], attribute: Attribute, recorder: Recorder, prefix: str
) -> dict[str, float]:
    """Record a verdict on each mean that two groups have a value of, and return its p-value."""
    codes, labelled = attribute.codes, attribute.labelled
    means = {
        name: mean for name, mean in means.items() if len(np.unique(codes[labelled & (mean.counts > 0)])) > 1
    }
    if not means:
        return {}
    costs = [(mean, other_metric(name).sign) for name, mean in means.items()]
    p_values = {}
    for (name, mean), worst in zip(means.items(), worst_groups(costs, codes, recorder.seed), strict=True):
        members = codes == worst.code
        own, others = (mean.among(users).value for users in (members, labelled & ~members))
        verdict = gap_verdict(prefix + name, attribute, worst, own, others)
        recorder.details["gap_verdicts"].append(verdict)
        p_values[name] = worst.p_value
    return p_values
