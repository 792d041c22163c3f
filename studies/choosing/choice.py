"""Choosing an operating point, and keeping the choice in the study's folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from faircf._util.checks import flag_of
from faircf._util.files import write_file
from faircf.errors import InputError
from faircf.metrics.bounds import Bound
from studies.choosing import study_notes
from studies.choosing.decision import Choice
from studies.choosing.noise import Noise
from studies.choosing.points import Point, best_of, by_nearness, candidates, competing, objections, qualifying
from studies.choosing.remedies import command_for_more_trials
from studies.choosing.request import Request, Rule, bound_in_words, deciding, floors, goal_in_words
from studies.core.errors import StudyError
from studies.core.files import read_json, to_json
from studies.core.records import COMPLETE
from studies.core.study import Study
from studies.core.text import command_line, listed, printable

CHOICE = "choice.json"
_NEAREST = 3


class NoChoiceError(StudyError):
    """No trial meets the bounds. `nearest` holds those that miss by least, as rows of trials.csv."""

    def __init__(self, study: Study, rule: Rule) -> None:
        self.name, self.warnings = study.name, study_notes.warnings(study)
        self.bounds = [str(bound) for bound in rule.bounds]
        self.nearest = [
            study.row(point.record) | {"misses": objections(study, point, rule)}
            for point in by_nearness(study, rule, candidates(study, rule.guaranteed))[:_NEAREST]
        ]
        lines = _nearest_misses(study, rule, self.nearest) if self.nearest else [_no_candidate(study, rule)]
        super().__init__("\n".join(map(printable, lines)))


def _nearest_misses(study: Study, rule: Rule, nearest: Sequence[Mapping[str, Any]]) -> list[str]:
    """What was asked for, how each of the nearest trials misses it, and what to try."""
    wanted = [bound_in_words(bound, study) for bound in rule.bounds]
    if any(row["leaks_more_than_base"] for row in nearest):
        wanted.append("no more leak than the unfair base")
    advice = "Loosen a bound, run more trials, or take one with --trial."
    floored = [floor.metric for floor in floors(study) if floor in rule.bounds]
    if flags := [flag_of(short.flag) for name, short in study.domain.shorthands.items() if name in floored]:
        advice += f" {listed(flags)} replaces the usual floor."
    kind = "guaranteed trial" if rule.guaranteed else "trial"
    return [
        f"No {kind} of {study.manifest.title} has {listed(wanted or [rule.goal])}. The nearest:",
        *(f"  trial {row['trial']}: {'; '.join(row['misses'])}" for row in nearest),
        advice,
    ]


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


class ChoiceLostError(StudyError):
    """The trial that was chosen is no longer in the folder, and no other may ship in its name."""


def save(choice: Choice) -> None:
    stored = {
        "trial": choice.trial,
        "started": choice.point.record.started,  # tells it from a later trial under the same number
        "reason": choice.reason,
        "goal": choice.rule.goal,
        "bounds": [str(bound) for bound in choice.rule.bounds],
        "request": asdict(choice.request),
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    write_file(choice.study.folder / CHOICE, to_json(stored))


def decide(study: Study, request: Request) -> Choice:
    """The choice for this request. Nothing is written."""
    if request.best and (instead := study.domain.metric(request.best).instead) in study.logged:
        request = replace(request, best=instead)  # as in --objectives
    rule = Rule.of(request, study)
    if request.trial is not None:
        point = _by_number(study, request.trial)
        if request.guaranteed and not point.record.guaranteed:
            raise StudyError(f"Trial {point.trial} of {study.name} is not guaranteed.")
        asked = request.bounds(study)
        if missed := point.misses(asked):
            raise StudyError(f"Trial {point.trial} does not meet the bounds: {listed(missed)}.")
        only_asked = replace(rule, bounds=tuple(asked))
        return Choice(study, point, only_asked, "It was picked by its number.", request)
    if qualifying(study, rule) or request.bounds(study) or request.guaranteed:
        return _best(study, rule, request)
    # Nobody asked for the usual floors, so they do not stand in the way of an answer.
    unmet = floors(study)
    choice = _best(study, replace(rule, bounds=tuple(b for b in rule.bounds if b not in unmet)), request)
    wanted = listed([bound_in_words(floor, study) for floor in unmet])
    return replace(choice, reason=f"{choice.reason} None has {wanted}, which is the usual floor.")


def _best(study: Study, rule: Rule, request: Request) -> Choice:
    if not (points := qualifying(study, rule)):
        raise NoChoiceError(study, rule)
    pool = competing(points, rule)
    best = best_of(pool, study, rule)
    preferred = Noise(study).preferred(best, pool, deciding(rule.goal, study))
    if not preferred:
        return Choice(study, best, rule, f"It is {_standing(pool, study, rule)}.", request)
    reason = (
        f"It ties within noise with trial {best.trial}, which is {_standing(pool, study, rule)}. Among those "
        f"that tie, it is {goal_in_words(study.domain.tie_breaker, study)}."
    )
    return Choice(study, preferred[0], rule, reason, request)


def _standing(pool: Sequence[Point], study: Study, rule: Rule) -> str:
    """What the best of the pool is, as in "the most accurate of the 3 confirmed trials with ..."."""
    kind = "guaranteed trial" if rule.guaranteed else "trial"
    if pool[0].confirmed and not rule.unconfirmed:
        kind = f"confirmed {kind}"
    among = f"{goal_in_words(rule.goal, study)} of the {len(pool)} {kind}s"
    standing = among if len(pool) > 1 else f"the only {kind}"
    bounds = [bound_in_words(bound, study) for bound in rule.bounds]
    return f"{standing} with {listed(bounds)}" if bounds else standing


def is_recorded(study: Study) -> bool:
    return (study.folder / CHOICE).is_file()


def recorded(study: Study) -> Choice | None:
    """The last choice that was made. It stands, even if the study has gone on since."""
    if not is_recorded(study):
        return None
    stored = read_json(study.folder / CHOICE)
    try:
        started = {record.trial: record.started for record in study.records}.get(stored["trial"])
        if started is None or started != stored.get("started", started):
            raise ChoiceLostError(
                f"Trial {stored['trial']} of {study.name} was chosen, and its folder has been deleted since. "
                f"Run `{command_line(study.out, 'choose', study.name)}` again."
            )
        request = Request(**stored["request"])
        bounds = tuple(map(Bound.parse, stored["bounds"]))
        rule = Rule(stored["goal"], bounds, request.unconfirmed, request.guaranteed)
        return Choice(study, _by_number(study, stored["trial"]), rule, stored["reason"], request)
    except (KeyError, TypeError) as error:
        raise InputError(f"Cannot read {study.folder / CHOICE}: {error}. Choose again.") from None


def chosen(study: Study, trial: int | None = None, guaranteed: bool = False) -> Choice:
    """What ships: this trial, or the recorded choice, or what `choose` gives when nothing is asked.

    `guaranteed` passes over a recorded choice that is not.
    """
    if trial is None and (choice := recorded(study)) and (choice.point.record.guaranteed or not guaranteed):
        return choice
    if trial is None and not study.manifest.is_search and (points := candidates(study)):
        last = decide(study, Request(trial=points[-1].trial, guaranteed=guaranteed))
        return replace(last, reason="It was trained last.")
    return decide(study, Request(trial=trial, guaranteed=guaranteed))


def unchosen(choice: Choice) -> list[str]:
    """A note for the commands that go ahead with the suggested trial when `choose` has not been run."""
    study = choice.study
    if choice.request.trial is not None or is_recorded(study):
        return []
    command = command_line(study.out, "choose", study.name)
    return [f"Nothing has been chosen, so this is what `{command}` suggests. {choice.reason}"]


def _by_number(study: Study, trial: int) -> Point:
    record = study.record(trial)
    if record.method in study.manifest.references:
        raise InputError(
            f"Trial {trial} is a reference ({study.domain.term(record.method).label}), not a fair model. "
            f"Its files are in {study.trial_folder(trial)}."
        )
    if record.state != COMPLETE:
        raise InputError(f"Trial {trial} failed, so there is no model: {record.error}")
    return Point.of(study, record)
