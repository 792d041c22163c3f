"""What a choice gives up and gains, and what to beware of. The terminal, report and card all tell this."""

from dataclasses import dataclass, replace
from typing import Any

from studies.choosing import findings, words
from studies.choosing.decision import Decision
from studies.choosing.points import Point, best_of, qualifying
from studies.choosing.request import KNEE, Rule, standing_bounds
from studies.core import text
from studies.core.domain import TEST, MetricSpec
from studies.core.files import read_json
from studies.core.records import AUDIT, confirmation_folder
from studies.core.study import Study
from studies.core.text import listed


@dataclass(frozen=True)
class Line:
    """One metric, for the unfair base and the chosen trial."""

    spec: MetricSpec
    base: float | None
    chosen: float
    searched: float | None = None  # what the search saw, where `chosen` is the confirmed figure
    margin: float | None = None  # the difference from the base that may be noise

    @property
    def better(self) -> bool | None:
        if self.base is None or self.base == self.chosen or self.spec.direction is None:
            return None
        return self.spec.sign * (self.chosen - self.base) < 0

    @property
    def within_noise(self) -> bool:
        if self.base is None or self.margin is None:
            return False
        return abs(self.chosen - self.base) <= self.margin

    @property
    def change(self) -> str | None:
        return None if self.base is None else words.change(self.spec, self.base, self.chosen)

    @property
    def outcome(self) -> str | None:
        if self.within_noise:
            return "within noise"
        return {True: "gained", False: "given up", None: None}[self.better]

    @property
    def in_words(self) -> str:
        said = f"{self.spec.label} is {str(self.change).lstrip('+-')} {'better' if self.better else 'worse'}"
        return f"{said} (within noise)" if self.within_noise else said


def lines(choice: Decision) -> list[Line]:
    """Validation figures first, and then the stored model's on test."""
    study, point, stored = choice.study, choice.point, choice.point.record.metrics
    names = dict.fromkeys([*study.notable, *(bound.metric for bound in choice.rule.bounds), *choice.deciding])
    base = Point.of(study, study.base) if study.base else None
    on_validation = [
        Line(
            study.domain.metric(name),
            point.base_figures.get(name),
            point.figures[name],
            stored.get(name) if point.confirmed else None,
            choice.noise.margin(point, base, name) if base else None,
        )
        for name in names
        if name in point.figures
    ]
    # Test figures have no paired error, and the errors of each alone would hide a real change.
    twins = [TEST + name for name in names if TEST + name in stored]
    return on_validation + [Line(study.domain.metric(n), point.base.get(n), stored[n]) for n in twins]


def headline(choice: Decision) -> str:
    """What it gains on the unfair base, and what that costs."""
    study, found = choice.study, {line.spec.name: line for line in lines(choice) if line.base is not None}
    gains = [found.pop(name) for name in (study.unfairness, study.domain.tie_breaker) if name in found]
    if not gains:
        return ""
    moves = [f"the {line.spec.label} goes from {line.base:.3f} to {line.chosen:.3f}" for line in gains]
    reading = f", where {gains[0].spec.reading}" if gains[0].spec.reading else ""
    costs = [line.in_words for name, line in found.items() if name in study.qualities]
    return f"Against the unfair model, {listed(moves)}{reading}." + (
        f" Its {listed(costs)}." if costs else ""
    )


def alternatives(study: Study) -> list[str]:
    """What each method that was tried once, beside the search, gains and costs."""
    said = []
    for record in study.alternatives:
        name = f"Trial {record.trial}, {record.method} at its defaults,"
        if record.error:
            said.append(f"{name} failed: {record.error}.")
        else:
            place = "on the front" if record.trial in study.on_front else "off the front"
            cost = headline(Decision(study, Point.of(study, record), Rule(KNEE, ()), ""))
            said.append(f"{name} is {'guaranteed and ' * record.guaranteed}{place}. {cost}")
    return said


def warnings(choice: Decision) -> list[str]:
    """That the chosen trial leaks more than its base, or else that others of the study do."""
    return choice.warnings or findings.warnings(choice.study, choice.study.searched)


def origin(choice: Decision) -> list[str]:
    return choice.origin.sentences(choice.point.record.metrics) if choice.origin else []


def basis(choice: Decision) -> str:
    """Where the figures come from."""
    said = []
    if seeds := int(choice.point.confirmed.get("seeds", 0)):
        how = f"the mean of {seeds} new seeds" if seeds > 1 else "from a new seed"
        how += ", audited in full" if full_audit(choice.study, choice.trial) else ""
        said.append(f"The figures are confirmed: {how}.")
    if TEST + choice.study.accuracy in choice.point.record.metrics:
        said.append("Accuracy is on validation data, and the test figures played no part in the choice.")
    return " ".join(said)


def not_measured(choice: Decision) -> list[str]:
    absent = [spec for spec in choice.study.domain.metrics if spec.name not in choice.point.figures]
    return [f"{spec.name} was not measured: it needs {spec.needs}." for spec in absent if spec.needs]


def ties(choice: Decision) -> str:
    on, tied = words.labels(choice.deciding, choice.study), choice.tied
    if choice.noise.tied(choice.point, choice.point, choice.deciding) is None:
        return f"The noise of {on} was not measured, so ties are not known."
    if not tied:
        return f"No other trial within the bounds is tied with it in {on}."
    return f"Tied with it within noise, in {on}: {words.trials(tied)}."


def cautions(choice: Decision) -> list[str]:
    study, point, rule = choice.study, choice.point, choice.rule
    said = []
    standing = standing_bounds(study, [bound.metric for bound in rule.bounds])
    if missed := point.misses(list(dict.fromkeys([*rule.bounds, *standing]))):
        said.append(f"It misses a bound: {listed(missed)}.")
    if failures := study.confirmed.get(point.trial, {}).get("confirmed_failures"):
        said.append(f"Training this setting failed with {failures:g} of the new seeds.")
    if not point.confirmed and study.manifest.is_search:
        run = choice.row.get("run_id") if study.domain.has_full_audit else None
        audit = f" `faircf audit --run {run}` audits it in full." if run else ""
        said.append(
            f"It was not confirmed with new seeds, and the best of many trials flatters itself.{audit}"
        )
    said += _unconfirmed_rival(choice) + _against_references(choice) + _leaks(choice)
    return said + findings.remarks(study, point.record)


def _unconfirmed_rival(choice: Decision) -> list[str]:
    study, rule = choice.study, choice.rule
    if not choice.point.confirmed or choice.request.trial is not None or rule.unconfirmed:
        return []
    # Like against like: on the figures that the search saw of each.
    as_searched = [replace(point, confirmed={}) for point in qualifying(study, rule)]
    points = [point for point in as_searched if rule.goal in (KNEE, *point.figures)]
    rival = best_of(points, study, rule).trial if points else choice.trial
    if rival in (choice.trial, *choice.tied, *study.confirmed):
        return []
    return [f"Trial {rival} looks better, but was not confirmed. --trial {rival} takes it."]


def _against_references(choice: Decision) -> list[str]:
    """A choice should be fairer than the unfair base, and more accurate than the other references."""
    study, point, said = choice.study, choice.point, []
    for record in study.references:
        spec = study.domain.metric(study.unfairness if record is study.base else study.accuracy)
        figures = point.base_figures if record is study.base else record.metrics
        gain = spec.sign * (figures[spec.name] - point.figures[spec.name])
        if gain <= 0 or choice.noise.tied(point, Point.of(study, record), [spec.name]):
            name = study.domain.term(record.method).label
            said.append(f"In {spec.label} it is not clearly better than the reference '{name}'.")
    return said


def _leaks(choice: Decision) -> list[str]:
    figures, domain = choice.point.figures, choice.study.domain
    # What the guarantee covers differs from chance by noise alone, however high a few users make it.
    covered = domain.unfairness if choice.guarantee else None
    attacks = [spec for spec in domain.metrics if spec.name != covered]
    leaking = [spec for spec in attacks if spec.clear_leak and figures.get(spec.name, 0) >= spec.clear_leak]
    told = [f"the {spec.label} is {figures[spec.name]:.3f}" for spec in leaking]
    return [f"It still leaks: {listed(told)}, where {leaking[0].reading}."] if leaking else []


def full_audit(study: Study, trial: int) -> dict[str, Any]:
    """The details of the trial's widest audit: its own if that was full, or its first new seed's."""
    seeds = [again.seed for again in study.confirmations if again.trial == trial]
    for folder in (*(confirmation_folder(study.folder, trial, s) for s in seeds), study.trial_folder(trial)):
        if (folder / AUDIT).is_file() and (details := read_json(folder / AUDIT)).get("full"):
            return details
    return {}


def table(choice: Decision) -> str:
    return text.table(
        ["metric", "unfair base", f"trial {choice.trial}", "change", "", "as searched"],
        [
            [one.spec.name, one.base, one.chosen, one.change, one.outcome, one.searched]
            for one in lines(choice)
        ],
    )


def as_text(choice: Decision) -> str:
    notes = [basis(choice), *not_measured(choice), ties(choice), *(f"Note: {c}" for c in cautions(choice))]
    head = [*(f"WARNING: {warning}" for warning in warnings(choice)), choice.heading, choice.reason]
    return "\n".join([*head, "", table(choice), "", *filter(None, [choice.guarantee, *notes])])


def as_json(choice: Decision) -> dict[str, Any]:
    study, compared = choice.study, ("base", "chosen", "better", "within_noise")
    return {
        "warnings": warnings(choice),
        **{f"confirmed_{spec.name}": None for spec in study.domain.metrics if spec.needs},
        **choice.row,
        **study.about,
        "reason": choice.reason,
        "goal": choice.rule.goal,
        "bounds": [str(bound) for bound in choice.rule.bounds],
        "decided_on": "confirmed" if choice.point.confirmed else "searched",
        "against_base": {
            one.spec.name: {key: getattr(one, key) for key in compared} for one in lines(choice)
        },
        "guarantee": choice.guarantee,
        "tied": choice.tied,
        "notes": [*not_measured(choice), *cautions(choice)],
    }
