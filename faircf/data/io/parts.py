"""Reading a table a part at a time, for a log whose text would not fit in memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import csv

from faircf.data.column_names import plain
from faircf.data.io.delimited import plain_layout
from faircf.data.io.downloads import DAMAGED
from faircf.data.io.formats import read_table
from faircf.data.io.parquet import check_folder
from faircf.data.io.rows import ExpectedColumns, FirstRow, column_name
from faircf.data.io.table import Table
from faircf.data.settings import DataSettings, Source
from faircf.errors import InputError

LARGE_BYTES = 2**25  # a smaller file is read whole, by the readers that put up with untidy rows
_ROWS_A_PART, _LISTS_A_PART = 2**21, 2**14
_TEXT_BYTES_A_PART = 2**23


def read_in_parts(
    source: Source, expected: ExpectedColumns, options: DataSettings, label: str
) -> Iterator[Table]:
    """Yield the table's rows in order, in parts that have the same columns."""
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    try:
        if path and (batches := _large_file(path, expected, options.encoding)):
            yield from batches
            return
    except MemoryError:
        raise
    except (*DAMAGED, pa.ArrowException, UnicodeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    yield read_table(source, expected, options.encoding, options.sheet, label)


def _large_file(path: Path, expected: ExpectedColumns, encoding: str) -> Iterator[Table] | None:
    files = [file for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()]
    if sum(file.stat().st_size for file in files) < LARGE_BYTES:
        return None
    if path.is_dir():
        check_folder(path)
        return _parquet_parts(path, expected)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return _parquet_parts(path, expected)
    gzipped = magic.startswith(b"\x1f\x8b")
    layout = None if magic == b"PK\x03\x04" else plain_layout(path, encoding, gzipped, expected)
    return layout and _text_parts(path, encoding, gzipped, expected, *layout)


def _parquet_parts(path: Path, expected: ExpectedColumns) -> Iterator[Table]:
    streamed = ds.ParquetFragmentScanOptions(pre_buffer=False, use_buffered_stream=True)
    parquet = ds.ParquetFileFormat(default_fragment_scan_options=streamed)
    data = ds.dataset(path, format=parquet, partitioning="hive" if path.is_dir() else None)
    names = data.schema.names
    wanted = [name for name in names if plain(column_name(name)) in expected.names]
    has_lists = any(pa.types.is_nested(data.schema.field(name).type) for name in wanted)
    size = _LISTS_A_PART if has_lists else _ROWS_A_PART
    batches = data.to_batches(wanted, batch_size=size, batch_readahead=0, fragment_readahead=0)
    return _tables(path, names, batches, ".")


def _text_parts(
    path: Path, encoding: str, gzipped: bool, expected: ExpectedColumns, separator: str, start: FirstRow
) -> Iterator[Table]:
    wanted = [name for name in start.names if plain(name) in expected.names]
    reading = csv.ReadOptions(
        column_names=start.names,
        skip_rows=start.line,
        encoding=encoding,
        block_size=_TEXT_BYTES_A_PART,
        use_threads=False,
    )
    parsing = csv.ParseOptions(delimiter=separator, newlines_in_values=True)
    converting = csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted)
    with pa.input_stream(path, "gzip" if gzipped else None) as stream:
        batches = csv.open_csv(stream, reading, parsing, converting)
        yield from _tables(path, start.names, batches, "." if separator == "," else None)


def _tables(
    path: Path, names: list[str], batches: Iterator[pa.RecordBatch], decimal: str | None
) -> Iterator[Table]:
    first = 1
    for batch in filter(len, batches):
        columns = [pa.chunked_array([batch[name]]) if name in batch.schema.names else None for name in names]
        rows = np.arange(first, first := first + len(batch))
        yield Table(path.name, list(map(column_name, names)), columns, rows, decimal=decimal)
