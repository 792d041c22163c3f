"""Bounds, goals and changes as someone who has not read the paper would say them."""

from collections.abc import Iterable, Sequence

from studies.choosing.request import KNEE, Bound
from studies.core.domain import MetricSpec
from studies.core.study import Study
from studies.core.text import listed

_MOST_LISTED = 8


def trials(numbers: Sequence[int]) -> str:
    """As in "trial 3" or "trials 3, 4 and 7"."""
    return f"{'trials' if len(numbers) > 1 else 'trial'} {listed(numbers, _MOST_LISTED)}"


def labels(metrics: Iterable[str], study: Study) -> str:
    return listed([study.domain.metric(name).label for name in metrics])


def bound_in_words(bound: Bound, study: Study) -> str:
    label, side = study.domain.metric(bound.metric).label, "at most" if bound.at_most else "at least"
    if not bound.relative:
        return f"{label} {side} {bound.value:.10g}"
    if bound.at_most and bound.value >= 100:
        return f"{label} within {bound.value - 100:.6g} % of the unfair base's"
    return f"{label} {side} {bound.value:.6g} % of the unfair base's"


def goal_in_words(goal: str, study: Study) -> str:
    if goal == KNEE:
        return f"the knee (the best balance of {labels(study.manifest.objectives, study)})"
    if goal == study.accuracy:
        return "the most accurate"
    spec = study.domain.metric(goal)
    return f"the one with the {'lowest' if spec.sign > 0 else 'highest'} {spec.label}"


def change(spec: MetricSpec, before: float, after: float) -> str:
    if spec.chance is not None or not before:
        return f"{after - before:+.3f}"
    percent = 100 * (after - before) / abs(before)
    return f"{percent:+.{2 if abs(percent) < 10 else 0}f} %"
