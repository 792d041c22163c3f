"""What a reproduction yields, and the files that hold that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from faircf._util.outputs import Output
from faircf.data import write_csv
from faircf.plots.panels import Plot
from studies.papers.measured_rows import Measured
from studies.papers.paper import Paper
from studies.papers.tables import Table


@dataclass(frozen=True, repr=False)
class Reproduction:
    """Tables and figures are by number or name. A table has `rows`, a figure `points`, and both `notes`."""

    paper: Paper
    folder: Path
    about: Mapping[str, Any]  # the data, or how the rows were measured
    tables: Mapping[str, Table]
    figures: Mapping[str, Plot]
    measured: Sequence[Measured]
    notes: Sequence[str] = ()  # those that hold for every table

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in _file_names(self.tables, self.figures)]

    def write(self, overwrite: bool = False) -> None:
        with _output(self.folder, overwrite).files(keep_earlier=True) as draft:
            for name, table in self.tables.items():
                (draft / _name("table", name, "md")).write_bytes(table.markdown(self.notes).encode())
                sheet = pd.DataFrame([line.cells for line in table.lines], dtype=object)
                write_csv(sheet, draft / _name("table", name, "csv"))
            for name, plot in self.figures.items():
                (draft / _name("figure", name, "png")).write_bytes(plot.png())
                write_csv(plot.points, draft / _name("figure", name, "csv"))


def check_writable(folder: Path, tables: Iterable[str], figures: Iterable[str], overwrite: bool) -> None:
    """Refuse, before anything is measured, to replace a table or a figure that the user has changed."""
    _output(folder, overwrite).check(_file_names(tables, figures))


def _output(folder: Path, overwrite: bool) -> Output:
    return Output(folder / "reproduction", overwrite)  # no file has this name, which only the receipt takes


def _file_names(tables: Iterable[str], figures: Iterable[str]) -> list[str]:
    of_tables = [_name("table", name, kind) for name in tables for kind in ("md", "csv")]
    return of_tables + [_name("figure", name, kind) for name in figures for kind in ("png", "csv")]


def _name(what: str, name: str, kind: str) -> str:
    return f"{what}-{name}.{kind}" if name.isdigit() else f"{name}.{kind}"
