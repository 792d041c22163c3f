"""Why each of the other confirmed trials was not chosen."""

from studies.choosing.decision import Choice
from studies.choosing.leaks import above_aim
from studies.choosing.points import Point, candidates
from studies.choosing.request import KNEE
from studies.choosing.selection import best_of, competing, objections, qualifying


def passed_over(choice: Choice) -> dict[int, str]:
    """The reason for each confirmed trial, by number. There are none if the choice came from --trial."""
    if choice.request.trial is not None:
        return {}
    study = choice.study
    _, dropped = competing(study, choice.rule, qualifying(study, choice.rule))
    others = [p for p in candidates(study) if p.trial != choice.trial and p.trial in study.confirmed]
    return {point.trial: dropped.get(point.trial) or _reason(choice, point) for point in others}


def _reason(choice: Choice, point: Point) -> str:
    study, rule, own = choice.study, choice.rule, choice.point
    if rule.guaranteed and not point.record.guaranteed:
        return "it is not guaranteed"
    if missed := objections(study, point, rule):
        return "; ".join(missed)
    if rule.fairness_first and above_aim(study, point) > above_aim(study, own):
        return "it leaks more"

    def against(names: list[str]) -> str:
        return ", ".join(
            f"{name} {point.metrics[name]:.4f} against {own.metrics[name]:.4f}" for name in names
        )

    worse = [name for name in choice.deciding if _is_worse(choice, point, name)]
    breaker = study.domain.tie_breaker
    if point.trial in choice.tied and _is_worse(choice, point, breaker):
        return f"it ties within noise, and has {against([breaker])}"
    if point.trial in choice.tied:
        return "it ties within noise, so it is as good a choice"
    if rule.goal == KNEE and worse:
        return f"it is a poorer balance, with {against(worse)}"
    if best_of([own, point], study, rule) is own:
        return f"it has {against(choice.deciding)}"
    return f"it has {against(choice.deciding)}, but the tie went to the lower {breaker}"


def _is_worse(choice: Choice, point: Point, metric: str) -> bool:
    ours, theirs = choice.point.metrics.get(metric), point.metrics.get(metric)
    if ours is None or theirs is None:
        return False
    return choice.study.domain.metric(metric).sign * (theirs - ours) > 0
