"""Text tables: comma, semicolon, tab, bar, space or `::` between the cells, gzipped or not."""

import csv
import gzip
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from faircf.data.io import line_formats, size_check
from faircf.data.io.rows import HEAD_ROWS, ExpectedColumns, FirstRow, Row, build_table, find_first_row
from faircf.data.io.table import Table
from faircf.data.limits import check_size, fewest_ids_refused
from faircf.errors import InputError

# In order of preference: a comma may be a decimal mark or part of a title, which a tab seldom is.
_SEPARATORS = ("\t", "::", ";", ",", "|", " ")
_MAX_LINE = 1_000_000

Quotes = Literal["strict", "loose", "text"]


class _StrayQuoteError(Exception):
    """The file's quotes do not follow the CSV rules."""


def read_delimited(path: Path, encoding: str, gzipped: bool, expected: ExpectedColumns) -> Table:
    with closing(_lines(path, encoding, gzipped)) as lines:
        head = list(islice(lines, HEAD_ROWS))
    if any("\0" in line for line in head):
        raise InputError(
            f"{path.name} is not {encoding} text. If it is a table, pass its --encoding, such as utf-16."
        )
    if not any(line.strip() for line in head):
        raise InputError(f"{path.name} is empty.")
    if expected.adjacency or line_formats.is_json(head):
        return _read_lines(path, encoding, gzipped, head, expected)
    separator, start = _layout(path.name, head, expected)
    if _may_have_too_many_ids(path, encoding, gzipped, head, start) and (
        ids := expected.id_positions(start.names)
    ):
        if separator == "::":
            patterns = {kind: f"^(?:.*?::){{{at}}}(?P<id>.*?)(?:::|$)" for kind, at in ids.items()}
            size_check.count_line_ids(path, gzipped, encoding, start, patterns)
        else:
            size_check.count_cell_ids(path, gzipped, encoding, start, separator, ids)

    def read(quotes: Quotes) -> Table:
        spanning: list[int] = []
        with closing(_lines(path, encoding, gzipped)) as lines:
            rows = _rows(path.name, lines, separator, quotes, spanning)
            table = build_table(
                path.name, "line", rows, start, expected, "." if separator in (",", "::") else None
            )
        if not spanning:
            return table
        note = f"{path.name}: {len(spanning):,} row(s) have line breaks in quotes, from line {spanning[0]}."
        return replace(table, notes=[*table.notes, note])

    try:
        return read("strict")
    except _StrayQuoteError:
        # Most programs that write tabs or bars quote nothing, so there a quote is part of the text.
        if separator in "\t|":
            table = read("text")
            return replace(table, notes=[*table.notes, f"{path.name}: quotes were read as part of the text."])
        return read("loose")


def plain_layout(
    path: Path, encoding: str, gzipped: bool, expected: ExpectedColumns
) -> tuple[str, FirstRow] | None:
    """The separator and the header of a file that any CSV parser can read. None for another layout."""
    with closing(_lines(path, encoding, gzipped)) as lines:
        head = list(islice(lines, HEAD_ROWS))
    if any("\0" in line for line in head) or line_formats.is_json(head):
        return None
    separator, start = _layout(path.name, head, expected)
    return (separator, start) if start.known and separator not in ("::", " ") else None


def _read_lines(
    path: Path, encoding: str, gzipped: bool, head: list[str], expected: ExpectedColumns
) -> Table:
    with closing(_lines(path, encoding, gzipped)) as lines:
        if expected.adjacency:
            start, rows = line_formats.adjacency_first_row(head), line_formats.adjacency_rows(lines, expected)
            patterns = {"users": line_formats.ADJACENCY_USER}
        else:
            start = line_formats.json_first_row(path.name, head)
            rows = line_formats.json_rows(path.name, lines, start.cells)
            keys = {kind: start.cells[at] for kind, at in expected.id_positions(start.names).items()}
            patterns = {kind: line_formats.json_value(key) for kind, key in keys.items()}
        if _may_have_too_many_ids(path, encoding, gzipped, head, start) and patterns:
            size_check.count_line_ids(path, gzipped, encoding, start, patterns)
        return build_table(path.name, "line", rows, start, expected, ".")


def _may_have_too_many_ids(
    path: Path, encoding: str, gzipped: bool, head: list[str], start: FirstRow
) -> bool:
    """Whether the file has so many rows that its ids could pass a limit. Too many rows are refused here."""
    if len(head) < HEAD_ROWS:
        return False
    if not gzipped:
        # Later lines may be longer, so only half of the rows that the file's size suggests are counted.
        line_bytes = len("".join(head).encode(encoding)) / len(head)
        check_size(path.name, int(path.stat().st_size / line_bytes / 2))
    rows_per_line = start.agreeing / max(len(head) - start.line, 1)
    return size_check.count_rows(path, gzipped, rows_per_line) >= fewest_ids_refused()


def _lines(path: Path, encoding: str, gzipped: bool) -> Generator[str, None, None]:
    count = 0
    try:
        with (gzip.open if gzipped else open)(path, "rt", encoding=encoding, newline="") as file:
            while line := file.readline(_MAX_LINE):
                count += 1
                if len(line) == _MAX_LINE:
                    raise InputError(
                        f"{path.name}, line {count}: a line may have {_MAX_LINE:,} characters at most."
                    )
                yield line if count > 1 else line.removeprefix("\ufeff")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            count += error.object[: error.start].count(b"\n")
        raise InputError(
            f"{path.name}, line {count + 1}: this is not {encoding} text. Pass the file's --encoding: "
            "Excel on Windows writes cp1252, or utf-16 for 'Unicode Text'."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not a known text encoding.") from error


def _layout(name: str, head: list[str], expected: ExpectedColumns) -> tuple[str, FirstRow]:
    """Choose the separator under which the header has the most known names, and most rows agree with it."""
    declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0])
    layouts: list[tuple[str, FirstRow]] = []
    for separator in [declared[1]] if declared else _SEPARATORS:
        if separator == " " and layouts and max(start.agreeing for _, start in layouts):
            break
        # Line by line, so that a stray quote hides no row.
        rows = [(i + 1, _cells(line, separator)) for i, line in enumerate(head)]
        if start := find_first_row(rows[1:] if declared else rows, expected):
            layouts.append((separator, start))
    if not layouts:
        raise InputError(f"{name} has one column: no comma, semicolon, tab, bar or :: separates its cells.")
    return max(layouts, key=lambda layout: (layout[1].known, layout[1].agreeing))


def _cells(line: str, separator: str) -> list[str]:
    line = line.rstrip("\r\n")
    try:
        return line.split("::") if separator == "::" else next(_reader([line], separator, "loose"))
    except csv.Error:
        return []


def _reader(lines: Iterable[str], separator: str, quotes: Quotes) -> Any:
    if separator == " ":
        lines = (line.strip() for line in lines)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if quotes == "text" else csv.QUOTE_MINIMAL
    return csv.reader(
        lines, delimiter=separator, skipinitialspace=True, quoting=quoting, strict=quotes == "strict"
    )


def _rows(
    name: str, lines: Iterable[str], separator: str, quotes: Quotes, spanning: list[int]
) -> Iterator[Row]:
    """Yield each row with its line. The first line of each row that has several is added to `spanning`."""
    if separator == "::":
        yield from enumerate((line.rstrip("\r\n").split("::") for line in lines), start=1)
        return
    reader, line = _reader(lines, separator, quotes), 1
    try:
        for cells in reader:
            if reader.line_num > line:
                _check_breaks(name, line, cells, separator, quotes)
                spanning.append(line)
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if quotes == "strict":
            raise _StrayQuoteError from error
        raise InputError(
            f"{name}, line {line}: a quote is not closed, or a cell is too long ({error})."
        ) from error


def _check_breaks(name: str, line: int, cells: list[str], separator: str, quotes: Quotes) -> None:
    """A quoted cell may hold line breaks, but a stray quote must not swallow the rows after it."""
    if quotes == "strict" and separator in "\t|" and any(separator in cell for cell in cells):
        raise _StrayQuoteError
    if quotes == "loose":
        raise InputError(f"{name}, line {line}: a quote opens a cell and is not closed on that line.")
