"""A comparison's tables as plain text, before they are written as Markdown or LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass

from studies.comparing import notes
from studies.comparing.measures import HYPERVOLUME, Measure, Question
from studies.comparing.results import Results, Row


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    alignments: str  # "l" for a column of text, and "r" for one of numbers
    sections: Sequence[Sequence[Sequence[str]]]  # the rows of each base
    notes: Sequence[str]


def tables_of(results: Results, question: Question, others: int) -> list[Table]:
    """The table of results, and that of differences if any. `others` counts the blocks on other data."""
    labels, measures = list(results.rows[0].group.labels), results.measures
    values = Table(
        notes.results_caption(results, question),
        [*labels, "method", "seeds", "trials", *(measure.heading for measure in measures)],
        "l" * (len(labels) + 1) + "r" * (len(measures) + 2),
        [[_cells(row, measures) for row in rows] for rows in _by_labels(results.rows)],
        notes.results_notes(results, question, others),
    )
    paired = [
        [line for row in rows for line in _differences(row, measures)] for rows in _by_labels(results.rows)
    ]
    differences = Table(
        notes.differences_caption(results),
        [*labels, "method", "against", "in", "seeds", "difference", "95% interval", "verdict"],
        "l" * (len(labels) + 3) + "rrrl",
        [lines for lines in paired if lines],
        notes.DIFFERENCE_NOTES,
    )
    return [values, differences] if differences.sections else [values]


def _by_labels(rows: Sequence[Row]) -> list[list[Row]]:
    sections: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        sections.setdefault(tuple(row.group.labels.values()), []).append(row)
    return list(sections.values())


def _cells(row: Row, measures: Sequence[Measure]) -> list[str]:
    group, fewest, most = row.group, min(row.trials), max(row.trials)
    trials = "" if group.is_reference else str(most) if fewest == most else f"{fewest}–{most}"
    cells = [_pooled(row, measure) for measure in measures]
    return [*group.labels.values(), group.method_label, str(len(group.studies)), trials, *cells]


def _pooled(row: Row, measure: Measure) -> str:
    pooled, seeds, digits = row.pooled(measure), len(row.group.studies), measure.digits
    if pooled.mean is None:
        return "" if measure.name == HYPERVOLUME else "not reached"
    spread = "" if pooled.sd is None else f" ± {pooled.sd:.{digits}f}"
    reached = f" ({pooled.seeds}/{seeds})" if pooled.seeds < seeds else ""
    return f"{pooled.mean:.{digits}f}{spread}{reached}"


def _differences(row: Row, measures: Sequence[Measure]) -> list[list[str]]:
    if not row.baseline:
        return []
    group, other, lines = row.group, row.baseline.group, []
    against = other.method_label if other.labels == group.labels else other.label
    for measure in measures:
        if found := row.difference(measure):
            signed = f"{{:+z.{measure.digits}f}}".format
            interval = "" if found.low is None else f"{signed(found.low)} to {signed(found.high)}"
            cells = [str(found.seeds), signed(found.mean), interval, found.verdict(measure.sign)]
            lines.append([*group.labels.values(), group.method_label, against, measure.heading, *cells])
    return lines
