"""A quick pass over a text file, which refuses one that is past a limit before it is read with care."""

import gzip
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from faircf.data.limits import check_count, check_size

_BLOCK_BYTES = 2**24


def count_rows(path: Path, gzipped: bool, rows_per_line: float) -> int:
    """About how many rows the file has. `rows_per_line` allows for blank lines and breaks within cells."""
    lines = 0
    with (gzip.open if gzipped else open)(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            lines += block.count(b"\n")
            check_size(path.name, int((lines - 1) * rows_per_line))
    return int(lines * rows_per_line)


def count_ids(
    path: Path, gzipped: bool, reading: csv.ReadOptions, separator: str, columns: dict[str, str]
) -> None:
    """`columns` says, for `users` and `items`, which of the columns that `reading` names holds their ids."""
    parsing = csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, invalid_row_handler=lambda _: "skip"
    )
    wanted = list(set(columns.values()))
    converting = csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.binary()), include_columns=wanted)
    seen: dict[str, list[pa.Array]] = {kind: [] for kind in columns}

    def merge(kind: str) -> None:
        seen[kind] = [pa.chunked_array(seen[kind], pa.binary()).unique()]
        check_count(path.name, kind, len(seen[kind][0]))

    # What Arrow cannot parse is left to the careful reading, which names the line.
    with suppress(pa.ArrowInvalid), pa.input_stream(path, "gzip" if gzipped else None) as stream:
        for batch in csv.open_csv(stream, reading, parsing, converting):
            for kind, column in columns.items():
                seen[kind].append(batch[column].unique())
                # Merging only once the new ids outnumber the merged ones keeps the whole pass linear.
                if sum(map(len, seen[kind][1:])) > len(seen[kind][0]):
                    merge(kind)
        for kind in columns:
            merge(kind)
