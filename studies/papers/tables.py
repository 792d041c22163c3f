"""A table's rows, and how they read as text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from studies.core.templates import render

Cells = dict[str, Any]  # JSON values, by name


class View(NamedTuple):
    """Some of a table's columns, which are shown together."""

    columns: Mapping[str, str]  # the heading, by the column's name in the CSV file
    caption: str = ""
    digits: int = 4


class Line(NamedTuple):
    labels: Mapping[str, str]  # the cells that name the row, by heading
    cells: Cells  # the CSV's. A metric comes with METRIC_sd or _margin, and published_METRIC.
    failed: bool = False
    nested: Cells | None = None  # the row in JSON, where that is not `cells`


@dataclass(frozen=True)
class Table:
    title: str
    views: Sequence[View]
    lines: Sequence[Line]
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[Cells]:
        return [line.nested or line.cells for line in self.lines]

    def text(self, view: View) -> tuple[list[str], list[list[str]]]:
        """The header and the rows. A column of published values is left out where there are none."""
        filled = {name for line in self.lines for name in line.cells}
        names = [name for name in view.columns if name in filled or not name.startswith("published_")]
        rows = [[*line.labels.values(), *(_cell(line, n, view.digits) for n in names)] for line in self.lines]
        return [*self.lines[0].labels, *(view.columns[name] for name in names)], rows

    def markdown(self, more_notes: Sequence[str] = ()) -> str:
        return render("papers/table.md.jinja", table=self, notes=[*self.notes, *more_notes])


def beside(published: Mapping[str, float] | None) -> dict[str, float]:
    """Published values as a line's cells."""
    return {f"published_{metric}": value for metric, value in (published or {}).items()}


def _cell(line: Line, name: str, digits: int) -> str:
    value, spread = line.cells.get(name), line.cells.get(f"{name}_sd", line.cells.get(f"{name}_margin"))
    if value is None:
        return "failed" if line.failed and not name.startswith("published_") else ""
    text = f"{value:,}" if isinstance(value, int) else f"{value:.{digits}f}"
    return text if spread is None else f"{text} ± {spread:.{digits}f}"
