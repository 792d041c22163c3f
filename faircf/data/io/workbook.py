"""Excel workbooks: the sheet that holds the wanted table, cell by cell as text."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from faircf.data.io.rows import HEAD_ROWS, ExpectedColumns, Row, build_table, find_first_row
from faircf.data.io.table import Table
from faircf.errors import InputError


def read_workbook(path: Path, sheet: str | None, expected: ExpectedColumns) -> Table:
    import openpyxl

    # openpyxl warns of styles and extensions that it skips, none of which is data.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return _read(path.name, book.worksheets, sheet, expected)
        except (KeyError, ParseError) as error:
            raise InputError(
                f"{path.name} is a zip archive, but not a whole .xlsx workbook. Unpack or convert it."
            ) from error


def _read(name: str, sheets: list[Any], chosen: str | None, expected: ExpectedColumns) -> Table:
    titles = [title.strip().casefold() for title in (chosen or "").split(",")]
    named = [sheet for sheet in sheets if sheet.title.strip().casefold() in titles]
    if chosen and not named and len(sheets) > 1:
        raise InputError(
            f"{name} has no sheet {chosen!r}. It has: {', '.join(sheet.title for sheet in sheets)}."
        )
    starts = {
        sheet: find_first_row(list(islice(_rows(sheet), HEAD_ROWS)), expected) for sheet in named or sheets
    }
    tables = {sheet: start for sheet, start in starts.items() if start}
    if not tables:
        raise InputError(f"{name} has no table of two columns or more.")
    most = max(start.known for start in tables.values())
    best, *rivals = (sheet for sheet, start in tables.items() if start.known == most)
    if rivals:
        listed = ", ".join(sheet.title for sheet in (best, *rivals))
        raise InputError(f"{name} has several sheets that could be meant: {listed}. Choose with --sheet.")
    start = tables[best]
    # A sheet stores no empty cells at a row's end, and a remark beside the table belongs to no column.
    width = len(start.cells)
    rows = ((line, (cells + [""] * width)[:width]) for line, cells in _rows(best))
    return build_table(
        f"{name} [{best.title}]" if len(sheets) > 1 else name, "row", rows, start, expected, "."
    )


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut the table short
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        yield line, [_text(cell) for cell in cells]


def _text(cell: Any) -> str:
    if type(cell.value) is int and set(cell.number_format or "") == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))  # 7 shown as 007
    return cell_text(cell.value)


def cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return "" if value is None else str(value)
