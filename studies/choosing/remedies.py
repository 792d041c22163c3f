"""What a chosen point still leaks, and what its study offers against that."""

from typing import NamedTuple

from faircf.bounds import Miss
from studies.choosing.decision import Choice
from studies.choosing.points import Point, candidates
from studies.core.domain import Route

_LEAKING = ("leak", "slight leak")  # among a full audit's verdicts


class Leak(NamedTuple):
    metric: str
    value: float
    route: Route
    tighter: Point | None  # a trial that does not clearly leak in this way
    misses: list[Miss]  # the choice's bounds that this other trial does not meet


def remaining(choice: Choice) -> list[Leak]:
    """The clear leaks, and those that the full audit's tests found."""
    study, figures = choice.study, choice.point.figures
    verdicts = study.full_audit(choice.trial).get("verdicts", [])
    found = {one.get("way") for one in verdicts if one["protected"] and one["verdict"] in _LEAKING}
    if choice.guarantee:  # what it covers differs from chance by noise alone
        found.discard(study.domain.unfairness)
    found |= {spec.name for spec in choice.leaks}
    leaks = []
    for metric, route in study.domain.routes.items():
        if metric in found and metric in figures:
            other = None if route.advice else _tighter(choice, metric)
            leaks.append(
                Leak(metric, figures[metric], route, other, other.misses(choice.rule.bounds) if other else [])
            )
    return leaks


def _tighter(choice: Choice, metric: str) -> Point | None:
    """It leaks less beyond noise, and has no clear leak here or in the main metric."""
    study, own = choice.study, choice.point
    limits = {name: study.domain.metric(name).clear_leak or 1.0 for name in (metric, study.domain.unfairness)}
    tighter = [
        point
        for point in candidates(study)
        if all(point.figures.get(name, limit) < limit for name, limit in limits.items())
        and point.figures[metric] < own.figures[metric]
        and not choice.noise.tied(own, point, [metric])
        and not study.excess_leaks(point.record)
    ]
    return min(tighter, key=lambda p: (len(p.misses(choice.rule.bounds)), p.figures[metric]), default=None)
