"""Parquet: one file, or a folder of parts as Spark and Dask write it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from faircf.data.column_names import UNNAMED_INDEX
from faircf.data.io.rows import HEAD_ROWS, ExpectedColumns, column_name
from faircf.data.io.table import Table
from faircf.data.limits import check_size
from faircf.errors import InputError


def read_parquet(path: Path, expected: ExpectedColumns) -> Table:
    if path.is_dir():
        check_folder(path)
    schema = ds.dataset(path, format="parquet").schema
    texts = [column.name for column in schema if column.type in (pa.string(), pa.large_string())]
    parquet = ds.ParquetFileFormat(dictionary_columns=texts)
    parts = ds.dataset(path, format=parquet, partitioning="hive" if path.is_dir() else None)
    rows, names = parts.count_rows(), parts.schema.names
    check_size(path.name, rows)
    head = parts.head(HEAD_ROWS, batch_size=HEAD_ROWS).to_pydict() if rows and expected.only else {}
    data = parts.to_table([name for name in names if expected.reads(name, head.get(name, ()))])
    columns = dict.fromkeys(names) | dict(zip(data.column_names, data.columns, strict=True))
    columns = _range_index(schema, rows, expected) | columns
    return Table(path.name, list(map(column_name, columns)), list(columns.values()), np.arange(1, rows + 1))


def check_folder(folder: Path) -> None:
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, whose folder keeps deleted rows. Export it as Parquet.")
    files = ds.dataset(folder, format="parquet", schema=pa.schema([])).files
    if not files or not all(file.endswith((".parquet", ".parq", ".pq")) for file in files):
        raise InputError(f"{folder} is not a file, nor a folder of Parquet parts alone. Name one file.")
    if len({tuple(ds.dataset(file, format="parquet").schema.names) for file in files}) > 1:
        raise InputError(f"The files in {folder} have different columns, so they are no table. Name one.")


def _range_index(schema: pa.Schema, rows: int, expected: ExpectedColumns) -> dict[str, pa.ChunkedArray]:
    """An index of evenly spaced ids, of which pandas stores only the start, the stop and the step."""
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if (
            isinstance(index, dict)
            and len(ids := range(index["start"], index["stop"], index["step"])) == rows
        ):
            name = UNNAMED_INDEX if index["name"] is None else str(index["name"])
            if index["name"] is not None or (ids != range(rows) and expected.known([name])):
                return {name: pa.chunked_array([np.arange(ids.start, ids.stop, ids.step)])}
    return {}
