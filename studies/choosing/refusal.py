"""When no trial qualifies: what was wanted, how the nearest trials miss it, and the commands to try."""

from collections.abc import Sequence

from studies.choosing import study_notes
from studies.choosing.leaks import above_aim, not_cleared
from studies.choosing.points import Point, candidates
from studies.choosing.remedies import command_for_more_trials, command_for_trial, cost_in_words
from studies.choosing.request import Rule, bound_in_words
from studies.choosing.selection import by_nearness, gives_way_to_twin, has_unasked_own_labels, objections
from studies.core.errors import StudyError
from studies.core.study import Study
from studies.core.text import listed, printable

_NEAREST = 3


class NoChoiceError(StudyError):
    """No trial is clear of leaks and within the bounds.

    `nearest` holds those that miss by least, as rows of trials.csv, with `misses` and the `command` that
    takes each all the same.
    """

    def __init__(self, study: Study, rule: Rule, among: Sequence[Point] = ()) -> None:
        self.name, self.warnings = study.name, study_notes.warnings(study)
        self.bounds = [str(bound) for bound in rule.bounds]
        nearest = _nearest(study, rule, among or candidates(study, rule.guaranteed))
        self.nearest = [
            study.row(point.record)
            | {
                "misses": objections(study, point, rule),
                "command": command_for_trial(study, point, rule.bounds),
            }
            for point in nearest
        ]
        if not nearest:
            super().__init__(printable(_no_candidate(study, rule)))
            return
        lines = [_what_is_missing(study, rule, nearest, are_all=not among)]
        for point, row in zip(nearest, self.nearest, strict=True):
            about = f"trial {point.trial}, {point.record.method}: {'; '.join(row['misses'])}."
            lines += [f"  {about} {cost_in_words(study, point)}".rstrip(), f"    {row['command']}"]
        super().__init__("\n".join(map(printable, lines + _what_to_try(study, rule, nearest))))


def _nearest(study: Study, rule: Rule, points: Sequence[Point]) -> list[Point]:
    """Those that miss the bounds by least, and of those the least leaking. Own labels come last.

    A point whose lists need the re-ranker is offered in that form, where the study has it.
    """
    points = [point for point in points if not gives_way_to_twin(study, point, points)[0]]
    in_order = by_nearness(study, rule, sorted(points, key=lambda point: _leak(study, point)))
    return sorted(in_order, key=lambda point: has_unasked_own_labels(study, point))[:_NEAREST]


def _leak(study: Study, point: Point) -> tuple[float, float]:
    return above_aim(study, point), point.metrics.get(study.domain.unfairness, 0.0)


def _what_is_missing(study: Study, rule: Rule, nearest: Sequence[Point], are_all: bool) -> str:
    wanted = []
    leaking = {name for point in nearest for name in not_cleared(study, point) if name not in rule.capped}
    if leaking and not rule.guaranteed:
        gated = [name for name in study.domain.must_hide if name not in rule.capped]
        wanted.append(f"is clear of leaks in {'both ' * (len(gated) == 2)}{listed(gated)}")
    wanted += [f"has {bound_in_words(bound, study)}" for bound in rule.bounds]
    if any(study.excess_leaks(point.record) for point in nearest):
        wanted.append("has no more leak than the unfair base")
    title, needs = study.manifest.title, listed(wanted or ["can be chosen unasked"])
    if not are_all:
        return f"A model of {title} ships unasked only if it {needs}. This command takes it all the same:"
    kind = "guaranteed trial" if rule.guaranteed else "trial"
    return f"No {kind} of {title} {needs}. The nearest, each with the command that takes it all the same:"


def _what_to_try(study: Study, rule: Rule, nearest: Sequence[Point]) -> list[str]:
    if study_notes.has_former_metrics(study):
        return [study_notes.FORMER_METRICS]
    is_tight = any(miss.value is not None for point in nearest for miss in point.misses(rule.bounds))
    loosen = ["Or loosen a bound."] if is_tight else []
    command = command_for_more_trials(study)
    return loosen + (["Or search further:", f"    {command}"] if command else [])


def _no_candidate(study: Study, rule: Rule) -> str:
    """Why the study has no trial of the kind that was asked for, whatever the bounds."""
    title, guarantee = study.manifest.title, study.domain.guarantee
    if not rule.guaranteed:
        return f"{title} has no finished trial to choose, its references aside."
    if not guarantee:
        return f"{title} has no guaranteed trial: no method for {study.domain.name} has a guarantee."
    if command := command_for_more_trials(study, guarantee.method, more=1):
        return f"{title} has no guaranteed trial. `{command}` adds one."
    return f"{title} has no guaranteed trial. Run a study with --method {guarantee.method}."
