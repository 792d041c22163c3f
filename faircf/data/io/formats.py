"""Reading a user's table in any format, and writing CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from faircf._util.files import replacing
from faircf.data import column_names
from faircf.data.io.delimited import read_delimited
from faircf.data.io.downloads import DAMAGED
from faircf.data.io.parquet import read_parquet
from faircf.data.io.rows import HEAD_ROWS, ExpectedColumns, column_name
from faircf.data.io.table import Table
from faircf.data.io.workbook import cell_text, read_workbook
from faircf.data.limits import check_ids, check_size, fewest_ids_refused
from faircf.data.settings import Source
from faircf.errors import InputError

_USUAL_COLUMNS = (
    *column_names.USER,
    *column_names.ITEM,
    *column_names.RATING,
    *column_names.ID,
    *column_names.PART,
)
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an .xls or encrypted workbook. Save it as plain .xlsx or CSV.",
    b"BZh": "compressed with bzip2. Unpack it, or use gzip.",
    b"\xfd7zX": "compressed with xz. Unpack it, or use gzip.",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip.",
    b"ARROW1": "an Arrow or Feather file. Save it as Parquet.",
}
_FORMULA_STARTS = ("=", "+", "-", "@")


def open_table(
    source: str | Path | pd.DataFrame,
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    expect: Iterable[Iterable[str]] = _USUAL_COLUMNS,
    only: bool = False,
    label: str = "The DataFrame",
) -> Table:
    """Read CSV, TSV, `::`, RecBole, JSON lines, gzip, Parquet or Excel, told by content, or a DataFrame.

    Args:
        source: A file, a folder of Parquet parts, or a DataFrame.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook, where several could be meant.
        expect: Groups of column names by which the header is known, in lower case and without punctuation.
        only: Whether to skip the columns that `expect` does not name, apart from those that may mark clicks.
        label: What messages call a DataFrame.

    Returns:
        The table, which gives a column as text, ids, numbers or times, and knows each row's line.

    Raises:
        InputError: The file is missing, damaged, not a table, ambiguous or past a limit.
    """
    expected = ExpectedColumns(frozenset(name for tier in expect for name in tier), only)
    return read_table(source, expected, encoding, sheet, label)


def read_table(
    source: Source, expected: ExpectedColumns, encoding: str, sheet: str | None, label: str
) -> Table:
    table = _read(source, expected, encoding, sheet, label)
    if expected.adjacency and table.unit != "line":
        raise InputError(f"--ratings-format adjacency reads text files, and {table.name} is not one.")
    if len(table) >= fewest_ids_refused():
        for kind, position in expected.id_positions(table.names).items():
            check_ids(table.name, kind, len(table.distinct(position)))
    return table


def _read(source: Source, expected: ExpectedColumns, encoding: str, sheet: str | None, label: str) -> Table:
    if isinstance(source, pd.DataFrame):
        return _from_frame(label, source, expected)
    if not isinstance(source, str | Path):
        raise InputError(f"A table is a path or a pandas DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    try:
        if path.is_dir():
            return read_parquet(path, expected)
        if not path.is_file():
            raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        with path.open("rb") as file:
            magic = file.read(6)
        if magic.startswith(b"PAR1"):
            return read_parquet(path, expected)
        if magic.startswith(b"PK\x03\x04"):
            return read_workbook(path, sheet, expected)
        for start, what in _UNSUPPORTED.items():
            if magic.startswith(start):
                raise InputError(f"{path.name} is {what}")
        return read_delimited(path, encoding, magic.startswith(b"\x1f\x8b"), expected)
    except MemoryError:  # Arrow's is an ArrowException too, and no fault of the file
        raise
    except (*DAMAGED, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _from_frame(label: str, frame: pd.DataFrame, expected: ExpectedColumns) -> Table:
    check_size(label, len(frame))
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    has_header = frame.columns.empty or not all(isinstance(name, int | np.integer) for name in frame.columns)
    names = [column_name(str(name)) if has_header else str(i + 1) for i, name in enumerate(frame.columns)]
    data = [
        _from_series(frame.iloc[:, i])
        if not has_header or expected.reads(name, frame.iloc[:HEAD_ROWS, i].dropna())
        else None
        for i, name in enumerate(names)
    ]
    return Table(label, names, data, np.arange(len(frame)), "position", has_header)


def _from_series(series: pd.Series) -> pa.ChunkedArray:
    labels = series.cat.categories if isinstance(series.dtype, pd.CategoricalDtype) else None
    if isinstance(labels, pd.IntervalIndex):  # what pd.cut yields
        series = series.cat.rename_categories(labels.astype(str))
    try:
        values = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column
        values = pa.array([cell_text(value) for value in series.astype(object).where(series.notna(), None)])
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


def write_csv(frame: pd.DataFrame, target: str | Path | IO[str]) -> None:
    """Write UTF-8 CSV without the index. Text that a spreadsheet would run, such as =1+1, gets a leading '.

    Args:
        frame: The table to write.
        target: An open text stream, or a path. A file is replaced in one step, so a reader never sees
            half of it.

    Raises:
        OSError: The target cannot be written.
    """
    safe = frame.set_axis([_as_text(name) for name in frame.columns], axis=1)
    for position, kind in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            cells = [_as_text(cell) for cell in frame.iloc[:, position]]
            safe.isetitem(position, np.fromiter(cells, dtype=object, count=len(cells)))
    # Before Python 3.13, csv leaves a lone carriage return unquoted, and a spreadsheet starts a row there.
    texts = [*safe.columns, *safe.select_dtypes(exclude="number").to_numpy().flat]
    has_return = any(isinstance(text, str) and "\r" in text for text in texts)
    quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    write = partial(safe.to_csv, index=False, lineterminator="\n", quoting=quoting)
    if not isinstance(target, str | Path):
        write(target)
        return
    path = Path(target)
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        write(path)
        return
    with replacing(path) as draft:
        write(draft, compression=None)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
