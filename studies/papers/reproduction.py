"""What a reproduction yields, and the files that hold that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from faircf._util.files import write_file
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
        tables = [self._file("table", name, kind) for name in self.tables for kind in ("md", "csv")]
        return tables + [self._file("figure", name, kind) for name in self.figures for kind in ("png", "csv")]

    def write(self) -> None:
        for name, table in self.tables.items():
            write_file(self._file("table", name, "md"), table.markdown(self.notes).encode())
            sheet = pd.DataFrame([line.cells for line in table.lines], dtype=object)
            write_csv(sheet, self._file("table", name, "csv"))
        for name, plot in self.figures.items():
            write_file(self._file("figure", name, "png"), plot.png())
            write_csv(plot.points, self._file("figure", name, "csv"))

    def _file(self, what: str, name: str, kind: str) -> Path:
        return self.folder / (f"{what}-{name}.{kind}" if name.isdigit() else f"{name}.{kind}")
