"""Bounds and goals as someone who has not read the paper would say them."""

from faircf.metrics.bounds import Bound
from studies.choosing.request import KNEE
from studies.core.study import Study


def bound_in_words(bound: Bound, study: Study) -> str:
    label, side = study.domain.metric(bound.metric).label, "at most" if bound.at_most else "at least"
    if not bound.relative:
        return f"{label} {side} {bound.value:.10g}"
    if bound.at_most and bound.value >= 100:
        return f"{label} within {bound.value - 100:.6g} % of the unfair base's"
    return f"{label} {side} {bound.value:.6g} % of the unfair base's"


def goal_in_words(goal: str, study: Study) -> str:
    if goal == KNEE:
        return f"the knee (the best balance of {study.domain.labels(study.manifest.objectives)})"
    if goal == study.accuracy:
        return "the most accurate"
    spec = study.domain.metric(goal)
    return f"the one with the {'lowest' if spec.sign > 0 else 'highest'} {spec.label}"
