"""Why each of the other confirmed trials was not chosen."""

from studies.choosing.decision import Choice
from studies.choosing.points import Point, best_of, candidates, objections
from studies.choosing.request import KNEE


def passed_over(choice: Choice) -> dict[int, str]:
    """The reason for each confirmed trial, by number. There are none if the choice came from --trial."""
    if choice.request.trial is not None:
        return {}
    others = [point for point in candidates(choice.study) if point.trial != choice.trial]
    return {p.trial: _reason(choice, p) for p in others if p.trial in choice.study.confirmed}


def _reason(choice: Choice, point: Point) -> str:
    study, rule, own = choice.study, choice.rule, choice.point
    if rule.guaranteed and not point.record.guaranteed:
        return "it is not guaranteed"
    if missed := objections(study, point, rule):
        return "; ".join(missed)
    if not point.confirmed:
        return "it failed on every new seed"
    if rule.goal not in (KNEE, *point.metrics):
        return f"{rule.goal} was not measured"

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
