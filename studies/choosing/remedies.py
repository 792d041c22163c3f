"""What a chosen point still leaks, and what its study offers against that."""

from dataclasses import replace
from typing import NamedTuple

from studies.choosing import verdicts
from studies.choosing.against_base import change_in_words, with_base
from studies.choosing.decision import Choice
from studies.choosing.points import Point, by_nearness, candidates
from studies.core.domain import AttackSurface
from studies.core.study import Study
from studies.core.text import command_line, listed

_MORE_TRIALS = 10


class Leak(NamedTuple):
    """An attack surface that still leaks, and what to do about it."""

    metric: str
    value: float
    surface: str  # the label of the attack surface
    remedy: str
    command: str | None  # that carries the remedy out


def remaining_leaks(choice: Choice) -> list[Leak]:
    """The clear leaks, and those that the full audit's tests found."""
    study, values = choice.study, choice.point.metrics
    audit = study.full_audit(choice.trial)
    found = {one.get("way") for one in verdicts.leaking(audit.get("verdicts", []))}
    if choice.guarantee:  # what it covers differs from chance by noise alone
        found.discard(study.domain.unfairness)
    found |= {spec.name for spec in choice.leaks}
    return [
        Leak(metric, values[metric], surface.label, *_remedy(choice, metric, surface))
        for metric, surface in study.domain.attack_surfaces.items()
        if metric in found and metric in values
    ]


def command_for_more_trials(study: Study, method: str = "", more: int = _MORE_TRIALS) -> str | None:
    """The command that adds some trials, of this method too. None if the study cannot go on."""
    if not study.manifest.can_go_on:
        return None
    adding = ["--method", method] if method and method not in study.manifest.methods else []
    total = str(len(study.searched) + more)
    return command_line(study.out, study.manifest.kind, "--name", study.name, *adding, "--trials", total)


def _remedy(choice: Choice, metric: str, surface: AttackSurface) -> tuple[str, str | None]:
    study = choice.study
    if surface.advice:
        return surface.advice, None
    if (other := _nearest_without(choice, metric)) is None:
        how = f"Search {surface.method}, which protects them" if surface.method else "Search further"
        command = command_for_more_trials(study, surface.method)
        return f"{how}:" if command else f"{how}, in a study.", command
    command = command_line(study.out, "choose", study.name, "--trial", str(other.trial))
    return _offer(replace(choice, point=other), metric), command


def _offer(other: Choice, metric: str) -> str:
    """Sentences that offer another trial, which lacks the leak in this metric, and say what it costs."""
    point = other.point
    unconfirmed = "" if point.confirmed else " (not confirmed)"
    sentences = [
        f"The nearest point without this leak is trial {point.trial}, {point.record.method}, with {metric} "
        f"{point.metrics[metric]:.3f}{unconfirmed}."
    ]
    if costs := with_base(other.comparisons, other.study.qualities):
        sentences.append(f"Against the unfair model, its {listed([change_in_words(one) for one in costs])}.")
    if other.missed:
        sentences.append(f"It misses a bound: {listed(other.missed)}.")
    return " ".join([*sentences, "To take it:"])


def _nearest_without(choice: Choice, metric: str) -> Point | None:
    """The nearest trial that leaks less beyond noise, with no clear leak in this or the main metric.

    Those within the metric's usual bound come first, then the confirmed, then those that miss the choice's
    bounds by least, then the most accurate.
    """
    study, own = choice.study, choice.point
    limits = {name: study.domain.metric(name).clear_leak or 1.0 for name in (metric, study.domain.unfairness)}
    tighter = [
        point
        for point in candidates(study)
        if all(point.metrics.get(name, limit) < limit for name, limit in limits.items())
        and point.metrics[metric] < own.metrics[metric]
        and not choice.noise.tied(own, point, [metric])
        and not study.excess_leaks(point.record)
    ]
    if not tighter:
        return None
    sign, usual = study.domain.metric(study.accuracy).sign, study.domain.metric(metric).usual_bound or 1.0
    tighter.sort(key=lambda point: sign * point.metrics[study.accuracy])
    nearest = by_nearness(study, choice.rule, tighter)
    return min(nearest, key=lambda point: (point.metrics[metric] > usual, not point.confirmed))
