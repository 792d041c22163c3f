"""A quick pass over a text file, which refuses one that is past a limit before it is read with care."""

import gzip
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from faircf.data.io.rows import FirstRow
from faircf.data.limits import check_ids, check_size

_BLOCK_BYTES = 2**24
_NO_SEPARATOR = "\x1f"  # a control character, which leaves each line one cell


def count_rows(path: Path, gzipped: bool, rows_per_line: float) -> int:
    """About how many rows the file has. `rows_per_line` allows for blank lines and breaks within cells."""
    lines = 0
    with (gzip.open if gzipped else open)(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            lines += block.count(b"\n")
            check_size(path.name, int((lines - 1) * rows_per_line))
    return int(lines * rows_per_line)


def count_cell_ids(
    path: Path, gzipped: bool, encoding: str, start: FirstRow, separator: str, columns: Mapping[str, int]
) -> None:
    """Refuse a delimited file with too many ids. `columns` gives the position of `users` and `items`."""
    batches = _batches(path, gzipped, encoding, start, len(start.cells), columns.values(), separator, '"')
    _count(path.name, ({kind: batch[str(at)] for kind, at in columns.items()} for batch in batches))


def count_line_ids(
    path: Path, gzipped: bool, encoding: str, start: FirstRow, patterns: Mapping[str, str]
) -> None:
    """Refuse a file with too many ids, found in each line by regular expressions.

    `patterns` has one for `users` and one for `items`, whose group `id` is the id.
    """

    def ids(lines: pa.Array, pattern: str) -> pa.Array:
        return pc.struct_field(pc.extract_regex(lines, pattern), "id").drop_null()

    batches = _batches(path, gzipped, encoding, start, 1, [0], _NO_SEPARATOR, False)
    _count(path.name, ({kind: ids(batch[0], patterns[kind]) for kind in patterns} for batch in batches))


def _batches(
    path: Path,
    gzipped: bool,
    encoding: str,
    start: FirstRow,
    width: int,
    positions: Iterable[int],
    separator: str,
    quote: str | bool,
) -> Iterator[pa.RecordBatch]:
    names, wanted = [str(at) for at in range(width)], [str(at) for at in set(positions)]
    skipped = start.line if start.is_header else start.line - 1
    reading = csv.ReadOptions(column_names=names, skip_rows=skipped, encoding=encoding, use_threads=False)
    parsing = csv.ParseOptions(
        delimiter=separator, quote_char=quote, newlines_in_values=True, invalid_row_handler=lambda _: "skip"
    )
    converting = csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.binary()), include_columns=wanted)
    # What Arrow cannot parse is left to the careful reading, which names the line.
    with suppress(pa.ArrowInvalid), pa.input_stream(path, "gzip" if gzipped else None) as stream:
        yield from csv.open_csv(stream, reading, parsing, converting)


def _count(name: str, batches: Iterable[Mapping[str, pa.Array]]) -> None:
    seen = defaultdict[str, list[pa.Array]](list)

    def merge(kind: str) -> None:
        seen[kind] = [pa.chunked_array(seen[kind], pa.binary()).unique()]
        check_ids(name, kind, len(seen[kind][0]))

    for batch in batches:
        for kind, ids in batch.items():
            seen[kind].append(ids.unique())
            # Merging only once the new ids outnumber the merged ones keeps the whole pass linear.
            if sum(map(len, seen[kind][1:])) > len(seen[kind][0]):
                merge(kind)
    for kind in seen:
        merge(kind)
