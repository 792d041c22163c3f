"""What a choice gives up and gains, and what to beware of. The terminal, report and card all tell this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from faircf.errors import InputError
from studies.choosing import words
from studies.choosing.choice import Choice, is_recorded
from studies.choosing.points import Point, best_of, qualifying
from studies.choosing.request import NDCG, accuracy_and_leak, is_minimised, standing_bounds
from studies.core.files import read_json
from studies.core.records import AUDIT, confirmation_folder, method_label
from studies.core.study import Study

FURTHER_ATTACKS = ("auc_lists", "auc_hidden")
_BESIDE = (NDCG, *FURTHER_ATTACKS, "mrr", "er_at_10", "provider_attacker_auc")
_CLEAR_LEAK = 0.6
_MOST_LISTED = 8


@dataclass(frozen=True)
class Line:
    """One metric, for the unfair base and the chosen trial."""

    metric: str
    base: float | None
    chosen: float
    searched: float | None  # what the search saw, where `chosen` is the confirmed figure
    better: bool | None
    within_noise: bool = False

    @property
    def change(self) -> str:
        return "" if self.base is None else words.change(self.metric, self.base, self.chosen)

    @property
    def outcome(self) -> str:
        if self.within_noise:
            return "within noise"
        return {True: "gained", False: "given up", None: ""}[self.better]


def lines(choice: Choice) -> list[Line]:
    """Validation figures first, and then the stored model's on test."""
    study, point = choice.study, choice.point
    bounded = [bound.metric for bound in choice.rule.bounds]
    names = dict.fromkeys([*study.manifest.objectives, *_BESIDE, *bounded, *choice.deciding])
    found = []
    for name in (name for name in names if name in point.figures):
        searched = point.record.metrics.get(name) if point.confirmed else None
        found.append(_line(name, point.base_figures.get(name), point.figures[name], searched, study))
    for base in (Point.of(study, r) for r in study.references if r.method == study.manifest.references[0]):
        for place, line in enumerate(found):
            margin = choice.noise.margin(point, base, line.metric)
            if line.base is not None and margin is not None:
                found[place] = replace(line, within_noise=abs(line.chosen - line.base) <= margin)
    # Test figures have no paired error, and the errors of each alone would hide a real change.
    for name in (f"test_{name}" for name in names if f"test_{name}" in point.record.metrics):
        found.append(_line(name, point.base.get(name), point.record.metrics[name], None, study))
    return found


def _line(metric: str, base: float | None, value: float, searched: float | None, study: Study) -> Line:
    try:
        lower = is_minimised(metric.removeprefix("test_"), study)
    except InputError:  # neither direction is better
        return Line(metric, base, value, searched, None)
    return Line(
        metric, base, value, searched, None if base in (None, value) else (value < (base or 0)) == lower
    )


def basis(choice: Choice) -> str:
    """Where the figures come from."""
    held_out = "Accuracy is on validation data, and the test figures played no part in the choice."
    if not any(name.startswith("test_") for name in choice.point.record.metrics):
        held_out = ""
    if seeds := int(choice.point.confirmed.get("seeds", 0)):
        how = f"the mean of {seeds} new seeds" if seeds > 1 else "from a new seed"
        how += ", audited in full" * ("auc_p_value" in choice.point.confirmed)
        return f"The figures are confirmed: {how}. {held_out}".strip()
    return held_out


def not_measured(choice: Choice) -> list[str]:
    figures = choice.point.figures
    why = {
        "auc_lists": "only the full audit attacks the lists",
        "auc_hidden": "only the full audit attacks those users"
        if choice.study.manifest.data.get("hidden_users")
        else "no labels were hidden from training (--hide-labels)",
    }
    return [
        f"{name} was not measured: {why[name]}." for name in why if "auc" in figures and name not in figures
    ]


def ties(choice: Choice) -> str:
    on = words.listed([words.label(name) for name in choice.deciding])
    if choice.noise.tied(choice.point, choice.point, choice.deciding) is None:
        return f"The noise of {on} was not measured, so ties are not known."
    if not choice.tied:
        return f"No other trial within the bounds is tied with it in {on}."
    more = len(choice.tied) - _MOST_LISTED
    shown: list[object] = [*choice.tied[:_MOST_LISTED], *([f"{more} more"] if more > 0 else [])]
    return f"Tied with it within noise, in {on}: trial{'s' * (len(shown) > 1)} {words.listed(shown)}."


def cautions(choice: Choice) -> list[str]:
    study, point, rule = choice.study, choice.point, choice.rule
    said = []
    standing = standing_bounds(study, ndcg=all(bound.metric != NDCG for bound in rule.bounds))
    if missed := point.misses(list(dict.fromkeys([*rule.bounds, *standing]))):
        said.append(f"It misses a bound: {words.listed(missed)}.")
    if failures := study.confirmed.get(point.trial, {}).get("confirmed_failures"):
        said.append(f"Training this setting failed with {failures:g} of the new seeds.")
    if study.manifest.kind == "train":
        return said + _against_references(choice) + _leaks(point)
    if not point.confirmed:
        audit = f" `faircf audit --run {run}` audits it in full." if (run := choice.row.get("run_id")) else ""
        said.append(
            "It was not confirmed with new seeds, and the best of many trials flatters itself."
            + audit * ("auc" in point.figures)
        )
    elif choice.request.trial is None and not rule.unconfirmed and (points := qualifying(study, rule)):
        # Like against like: on the figures that the search saw of each.
        rival = best_of([replace(each, confirmed={}) for each in points], study, rule).trial
        if rival not in (point.trial, *choice.tied, *study.confirmed):
            said.append(f"Trial {rival} looks better, but was not confirmed. --trial {rival} takes it.")
    return said + _against_references(choice) + _leaks(point)


def _against_references(choice: Choice) -> list[str]:
    study, point, said = choice.study, choice.point, []
    accuracy, leak = accuracy_and_leak(study)
    for record in study.references:
        reference, is_base = Point.of(study, record), record.method == study.manifest.references[0]
        metric = leak if is_base else accuracy
        figures = point.base_figures if is_base else record.metrics
        gain = (figures[metric] - point.figures[metric]) * (1 if is_minimised(metric, study) else -1)
        if gain <= 0 or choice.noise.tied(point, reference, [metric]):
            name = method_label(record.method)
            said.append(f"In {words.label(metric)} it is not clearly better than the reference '{name}'.")
    return said


def _leaks(point: Point) -> list[str]:
    leaking = [name for name in ("auc", *FURTHER_ATTACKS) if point.figures.get(name, 0) >= _CLEAR_LEAK]
    figures = [f"the {words.label(name)} is {point.figures[name]:.3f}" for name in leaking]
    return [f"It still leaks: {words.listed(figures)}, where 0.5 is chance."] if figures else []


def unchosen(choice: Choice) -> list[str]:
    """For the commands that go ahead with the knee when `choose` has not been run."""
    study = choice.study
    if choice.request.trial is not None or study.manifest.kind == "train" or is_recorded(study):
        return []
    return [
        f"Nothing has been chosen, so this is what `faircf choose {study.name}` suggests. {choice.reason}"
    ]


def full_audit(study: Study, trial: int) -> dict[str, Any]:
    """The details of the trial's widest audit: its own if that was full, or its first new seed's."""
    seeds = [again.seed for again in study.confirmations if again.trial == trial]
    for folder in (*(confirmation_folder(study.folder, trial, s) for s in seeds), study.trial_folder(trial)):
        if (folder / AUDIT).is_file() and (details := read_json(folder / AUDIT)).get("full"):
            return details
    return {}


def table(choice: Choice) -> tuple[list[str], list[list[str]]]:
    """The lines as a header and rows of text, without the columns that would be empty."""
    header = ["metric", "unfair base", f"trial {choice.trial}", "change", "", "as searched"]
    rows = [
        [one.metric, _figure(one.base), _figure(one.chosen), one.change, one.outcome, _figure(one.searched)]
        for one in lines(choice)
    ]
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    return [header[column] for column in used], [[row[column] for column in used] for row in rows]


def as_text(choice: Choice) -> str:
    manifest = choice.study.manifest
    header, rows = table(choice)
    notes = [basis(choice), *not_measured(choice), ties(choice), *(f"Note: {c}" for c in cautions(choice))]
    head = [f"{manifest.title}: trial {manifest.run_name(choice.point.record)}", choice.reason]
    return "\n".join([*head, "", *aligned([header, *rows]), "", *filter(None, notes)])


def as_json(choice: Choice) -> dict[str, Any]:
    study = choice.study
    return (
        dict.fromkeys(f"confirmed_{name}" for name in FURTHER_ATTACKS if "auc" in choice.point.figures)
        | choice.row
        | {
            "name": study.name,
            "dataset": study.manifest.dataset,
            "caveat": study.manifest.caveat,
            "reason": choice.reason,
            "goal": choice.rule.goal,
            "bounds": [str(bound) for bound in choice.rule.bounds],
            "decided_on": "confirmed" if choice.point.confirmed else "searched",
            "against_base": {
                one.metric: {
                    name: getattr(one, name) for name in ("base", "chosen", "better", "within_noise")
                }
                for one in lines(choice)
            },
            "tied": choice.tied,
            "notes": [*not_measured(choice), *cautions(choice)],
        }
    )


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A header and its rows as lines, with figures to the right and words to the left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    left = [title in ("metric", "", "attribute", "from", "verdict") for title in rows[0]]
    return [
        "  ".join(
            c.ljust(w) if on else c.rjust(w) for c, w, on in zip(row, widths, left, strict=True)
        ).rstrip()
        for row in rows
    ]
