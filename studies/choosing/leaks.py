"""Whether a point hides what it must: a clear leak, the aim that a choice prefers, and a refit's guards."""

from dataclasses import replace

from faircf.metrics.bounds import Bound
from studies.choosing.points import Point
from studies.core.study import Study

_Z_95 = 1.96
_MOST_NOISE = 0.15  # above chance. However few the users, an attacker who does better has found a leak.
_ROOM_IN_ERRORS = 3  # between a chosen value and its guard, so that an audit's noise refuses no refit
_LEAST_ROOM = 0.02
_LEAST_SHARE_OF_ROOM = 0.05  # of the base's quality


def worst(point: Point, metric: str) -> float | None:
    """The higher of the searched and the confirmed value. None if neither was measured."""
    return max(
        (each[metric] for each in (point.record.metrics, point.confirmed) if metric in each), default=None
    )


def noise_ceiling(study: Study, point: Point, metric: str) -> float:
    """The highest value that is within noise of what shuffled labels give."""
    chance, known = study.domain.metric(metric).chance or 0.0, {**point.confirmed_base, **point.metrics}
    ceiling = known.get(f"{metric}_floor", chance) + _Z_95 * known.get(f"{metric}_se", 0.0)
    return min(ceiling, chance + _MOST_NOISE)


def is_at_chance(study: Study, point: Point, metric: str) -> bool:
    value = worst(point, metric)
    return value is not None and value <= noise_ceiling(study, point, metric)


def leaks_clearly(study: Study, point: Point, metric: str) -> bool:
    value, limit = worst(point, metric), study.domain.metric(metric).clear_leak
    if value is None or limit is None or _is_proved(study, point, metric):
        return False
    return value >= limit and not is_at_chance(study, point, metric)


def not_cleared(study: Study, point: Point) -> dict[str, str]:
    """What the point must hide and is not known to, in words, by metric. What was not measured counts."""
    found = {}
    for metric in study.domain.must_hide:
        if (value := worst(point, metric)) is None:
            found[metric] = f"{metric} was not measured"
        elif leaks_clearly(study, point, metric):
            found[metric] = f"{metric} {value:.3f} is a clear leak"
    return found


def above_aim(study: Study, point: Point) -> float:
    """How far its worst leak is above the domain's aim, or above noise where that is higher. 0 within."""
    excesses = [0.0]
    for metric, aim in study.domain.must_hide.items():
        value = worst(point, metric)
        if not _is_proved(study, point, metric):
            excesses.append(1.0 if value is None else value - max(aim, noise_ceiling(study, point, metric)))
    return max(excesses)


def guards(study: Study, point: Point, is_named: bool) -> list[Bound]:
    """Bounds that keep a refit about as fair as the point, with room for an audit's noise."""
    if study.domain.must_hide:
        return [_leak_guard(study, point, metric, is_named) for metric in study.domain.must_hide]
    # With no threshold to go by, a refit must keep half of what the point gained on the unfair base.
    spec = study.domain.metric(study.domain.unfairness)
    if spec.direction != "minimize" or (value := worst(point, spec.name)) is None:
        return []
    halfway = (value + study.base_of(point.record).get(spec.name, value)) / 2
    return [Bound(spec.name, True, round(max(halfway, value + _room(point, spec.name)), 3))]


def _leak_guard(study: Study, point: Point, metric: str, is_named: bool) -> Bound:
    """A refit may not leak clearly, unless the point did, or came within noise of it."""
    value, base = worst(point, metric), point.confirmed_base
    if value is None and is_named:  # whoever named it unmeasured has admitted as much as the base leaks
        value = base.get(metric, base.get(study.domain.formerly.get(metric, "")))
    clear = max(study.domain.metric(metric).clear_leak or 0.0, noise_ceiling(study, point, metric))
    limit = max(clear, (value or 0.0) + _room(point, metric))
    return Bound(metric, True, round(min(limit, 1.0), 3))


def quality_guard(point: Point, floor: Bound) -> Bound:
    """The usual floor, lowered to under the point's own share of the base's value by the room for noise."""
    metric, base = floor.metric, point.base[floor.metric]
    measured = (point.record.metrics, point.base), (point.confirmed, point.confirmed_base)
    share = min(own[metric] / of[metric] for own, of in measured if metric in own and of.get(metric))
    room = max(_ROOM_IN_ERRORS * point.metrics.get(f"{metric}_se", 0.0) / base, _LEAST_SHARE_OF_ROOM)
    lowest = max(share - room, share / 2)  # however few the users, losing half is more than noise
    return replace(floor, value=min(floor.value, round(100 * lowest)))


def _room(point: Point, metric: str) -> float:
    error = {**point.confirmed_base, **point.metrics}.get(f"{metric}_se", 0.0)
    return max(_ROOM_IN_ERRORS * error, _LEAST_ROOM)


def _is_proved(study: Study, point: Point, metric: str) -> bool:
    """What a guarantee covers differs from chance by noise alone, however high a few users make it."""
    return point.record.guaranteed and metric == study.domain.unfairness
