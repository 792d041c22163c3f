"""The values that the report's plots and sliders work from. The browser does the drawing."""

import math
from typing import Any

from studies.choosing import words
from studies.choosing.account import FURTHER_ATTACKS
from studies.choosing.points import Point, candidates
from studies.choosing.request import (
    NDCG,
    Bound,
    Request,
    accuracy_and_leak,
    base_figures,
    is_minimised,
    logged_metrics,
    standing_bounds,
)
from studies.core.figures import COLOURS
from studies.core.records import COMPLETE, method_label
from studies.core.study import Study

_STEPS = 200


def explorer(study: Study, request: Request) -> dict[str, Any]:
    """`request` sets where the sliders start."""
    manifest, points = study.manifest, candidates(study)
    accuracy, leak = accuracy_and_leak(study)
    sliders = _sliders(study, request, points)
    standing = standing_bounds(study, ndcg=False)
    floor = standing_bounds(study, ndcg=True)[len(standing) :]
    goals = [*manifest.objectives, *(name for name in (NDCG, request.best) if name in logged_metrics(study))]
    shown = dict.fromkeys([*goals, *(slider["metric"] for slider in sliders), *(b.metric for b in standing)])

    def only_shown(figures: Any) -> dict[str, float]:
        return {name: figures[name] for name in shown if name in figures}

    def described(point: Point) -> dict[str, Any]:
        return {
            "trial": point.trial,
            "name": manifest.run_name(point.record),
            "method": method_label(point.record.method),
            "params": point.record.params,
            "onFront": point.trial in study.on_front,
            "searched": only_shown(point.record.metrics),
            "confirmed": only_shown(point.confirmed) if point.confirmed else None,
        }

    return {
        "name": study.name,
        "objectives": list(manifest.objectives),
        "accuracy": accuracy,
        "leak": leak,
        "goals": {name: is_minimised(name, study) for name in goals},
        "labels": {name: words.label(name) for name in shown},
        "span": study.scale.span.tolist(),
        "base": only_shown(base_figures(study)),
        "confirmedBase": only_shown(base_figures(study, confirmed=True)),
        "points": list(map(described, points)),
        "references": [described(Point.of(study, record)) for record in study.references],
        "standing": list(map(_bound, standing)),
        "ndcgFloor": _bound(floor[0]) if floor else None,
        "sliders": sliders,
        "best": request.best or "",
        "unconfirmed": request.unconfirmed,
        "knobs": [k for k in manifest.knobs if len({p.record.params.get(k) for p in points} - {None}) > 1],
        "growth": growth(study),
        "colours": COLOURS,
    }


def growth(study: Study) -> list[tuple[int, float]]:
    """The hypervolume of all that had been tried, after each trial."""
    so_far, volumes = [], []
    for record in study.searched:
        if record.state == COMPLETE and study.is_feasible(record):
            so_far.append(record)
        volumes.append((record.trial, study.scale.hypervolume(study.costs(so_far))))
    return volumes


def _bound(bound: Bound) -> dict[str, Any]:
    return {"metric": bound.metric, "atMost": bound.at_most, "value": bound.value, "relative": bound.relative}


def _sliders(study: Study, request: Request, points: list[Point]) -> list[dict[str, Any]]:
    """One for each bound that was asked for, and one, switched off, for each other metric of note."""
    base, logged, asked = base_figures(study), logged_metrics(study), request.bounds()
    accuracy = accuracy_and_leak(study)[0]
    sliders = []
    for metric in dict.fromkeys(
        [*study.manifest.objectives, NDCG, *FURTHER_ATTACKS, *(b.metric for b in asked)]
    ):
        if metric not in logged or metric.startswith("test_"):
            continue
        own = [bound for bound in asked if bound.metric == metric]
        relative = metric in (accuracy, NDCG) and bool(base.get(metric))
        for bound in own or [Bound(metric, is_minimised(metric, study), math.nan, relative)]:
            sliders.append(_slider(bound, points))
    return sliders


def _slider(bound: Bound, points: list[Point]) -> dict[str, Any]:
    """It reaches a step past every trial's figure. One that is off starts where all of them pass."""
    on = not math.isnan(bound.value)
    values = [
        figures[bound.metric] * (100 / base[bound.metric] if bound.relative else 1)
        for point in points
        for figures, base in ((point.record.metrics, point.base), (point.confirmed, point.confirmed_base))
        if bound.metric in figures and (base.get(bound.metric) or not bound.relative)
    ] or [0.0]
    values += [bound.value] if on else []
    spread = max(values) - min(values) or abs(values[0]) / 10 or 1.0
    digits = max(0, -math.floor(math.log10(spread / _STEPS)))
    low, high = (round(end, digits) for end in (min(values) - 10**-digits, max(values) + 10**-digits))
    start = bound.value if on else high if bound.at_most else low
    return _bound(bound) | {"value": start, "on": on, "low": low, "high": high, "digits": digits}
