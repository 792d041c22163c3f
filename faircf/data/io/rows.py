"""Turning rows of cells into a table: finding the header, and leaving out the rows that are not data."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from faircf.data.column_names import Names, is_event_time, is_outcome, plain
from faircf.data.io.cells import are_flags
from faircf.data.io.table import Table
from faircf.data.limits import check_size
from faircf.errors import InputError

Row = tuple[int, list[str]]  # its line, and its cells

HEAD_ROWS = 200
_BLOCK = 500_000  # cells held as Python objects at a time
_LONGEST_OUTCOME = 16  # characters; an id or a review has more
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_TOTALS = ("total", "totals", "grandtotal", "sum", "average", "summe", "gesamt", "gesamtergebnis")
_NUMBER = re.compile(r"\s*[+-]?[0-9][0-9.,]*([eE][+-][0-9]+)?\s*")
_FRACTION = re.compile(r"\s*[+-]?[0-9]*[.,][0-9]*[1-9][0-9]*([eE][+-][0-9]+)?\s*")


class LongRowError(InputError):
    """A row has more cells than the table has columns."""


@dataclass(frozen=True)
class ExpectedColumns:
    """The columns that the caller expects, by which the header is found and other columns are skipped."""

    names: frozenset[str]  # plain names that mark a row as the header
    only: bool = False  # whether to skip the other columns, which may be long texts
    ids: Mapping[str, Names] = field(default_factory=dict)  # the columns whose ids have a limit, by its name
    adjacency: bool = False  # whether a line is a user and all their items
    one_column: bool = False  # whether the table may be a plain list, with a cell a line

    def known(self, cells: Sequence[str]) -> int:
        """Count the cells that are an expected column's name."""
        found = {plain(column_name(cell)) for cell in cells} & self.names
        # A number is a column's position, which counts from 1. With a 0 they are pandas' numbered header.
        return sum(1 for name in found if not name.isdigit() or "0" in self.names)

    def reads(self, name: str, first_cells: Iterable[object]) -> bool:
        """Whether a column is read: it is expected, or it may say which rows are clicks, or when."""
        if not self.only or plain(column_name(name)) in self.names or is_event_time(name):
            return True
        texts = set(map(str, first_cells))
        is_prose = any(len(text) > _LONGEST_OUTCOME and not text.startswith("[") for text in texts)
        return are_flags(texts) or (is_outcome(name) and not is_prose)

    def id_positions(self, names: Sequence[str]) -> dict[str, int]:
        plains = [plain(column_name(name)) for name in names]
        found = {kind: [n for tier in tiers for n in tier if n in plains] for kind, tiers in self.ids.items()}
        return {kind: plains.index(matches[0]) for kind, matches in found.items() if matches}


@dataclass(frozen=True)
class FirstRow:
    """The first row of the table proper, which is its header if it has one."""

    line: int
    cells: list[str]
    is_header: bool
    known: int  # how many of the expected names it has
    agreeing: int  # how many of the rows after it are as wide

    @property
    def names(self) -> list[str]:
        return [column_name(cell) if self.is_header else str(i + 1) for i, cell in enumerate(self.cells)]


def column_name(cell: str) -> str:
    return _RECBOLE_TYPE.sub("", " ".join(cell.replace("\ufeff", "").split()))


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_first_row(head: Sequence[Row], expected: ExpectedColumns) -> FirstRow | None:
    """Find where the table starts: at the row with the most known names, or else at the first full row."""
    rows = [row for row in head if filled(row[1]) > 1]
    if expected.one_column and not any(expected.known(cells) for _, cells in rows):
        return _first_of_a_list(head, expected)
    if not rows:
        return None
    usual = Counter(filled(cells) for _, cells in rows).most_common(1)[0][0]
    above = []
    for line, cells in rows:
        above.append((expected.known(cells), filled(cells), line, cells))
        if _NUMBER.fullmatch(cells[0]) and filled(cells) >= usual and not above[-1][0]:
            break
    known, _, line, cells = max(above, key=lambda row: row[:2])
    if known < 2:
        # One known word is weak evidence: "User,alice" may be a title, and "artist" an occupation.
        known, _, line, cells = next((row for row in above if _is_full(row[3], row[0], usual)), above[-1])
    is_header = known > 0 or not _is_data(cells, [row[1] for row in rows if row[1] != cells])
    agreeing = sum(len(row[1]) == len(cells) for row in rows if row[0] > line)
    return FirstRow(line, cells, is_header, known, agreeing)


def _first_of_a_list(head: Sequence[Row], expected: ExpectedColumns) -> FirstRow | None:
    """Only its first row can be a list's header, since any word further down may be an entry."""
    rows = [row for row in head if filled(row[1])]
    if not rows:
        return None
    line, cells = rows[0]
    known = expected.known(cells[:1])
    entries = [row for _, row in rows if filled(row) == 1]
    ends_in_separator = any(len(row) > 1 for row in entries)  # which is then no part of the entry
    return FirstRow(line, cells[:1], known > 0, known, len(entries) + ends_in_separator)


def _is_full(cells: list[str], known: int, usual: int) -> bool:
    """A header may leave one column unnamed, as pandas does its index, and a row of data one cell empty."""
    may_lack_one = known > 0 or not cells[0].strip() or _NUMBER.fullmatch(cells[0]) is not None
    return len(cells) >= usual and filled(cells) >= usual - may_lack_one


def _is_data(cells: list[str], others: Sequence[list[str]]) -> bool:
    """Whether a row looks like data rather than a header: it has a number, or a value that recurs."""
    if _numbers_the_columns(cells, others):
        return False
    recurs = any(cell == other != "" for row in others for cell, other in zip(cells, row, strict=False))
    return recurs or any(_NUMBER.fullmatch(cell) for cell in cells)


def _numbers_the_columns(cells: list[str], others: Sequence[list[str]]) -> bool:
    """Whether a row numbers the columns, as pandas heads a matrix with 0, 1, 2..., and cannot be data."""
    numbers = [re.sub(r"[.,]0+$", "", cell.strip()) for cell in cells]
    has_index = not numbers[0]
    for first in (0, 1):
        counting = [str(first + place) for place in range(len(numbers) - has_index)]
        if numbers[has_index:] == counting and (has_index or len(numbers) >= 4 + first):
            return True
    # Different whole numbers above fractions. The first column may hold ids, and a rating's second does too.
    heads = [number for number in numbers[1:] if number]
    are_whole = len(set(heads)) == len(heads) and all(number.isdigit() for number in heads)
    fractions = sum(all(map(_FRACTION.fullmatch, row[1:3])) for row in others)
    return are_whole and (len(heads) > 1 or numbers[:2] == ["0", "1"]) and fractions > len(others) / 2


def build_table(
    name: str, unit: str, rows: Iterable[Row], start: FirstRow, expected: ExpectedColumns, decimal: str | None
) -> Table:
    """Gather the rows from `start` on into columns, and count the rows that are left out."""
    width, names = len(start.cells), start.names
    chunks: dict[int, list[pa.Array]] = {position: [] for position in range(width)}
    lines, flat = array("q"), list[str]()
    counts, first = Counter[str](), dict[str, int]()

    def count(kind: str, line: int) -> None:
        counts[kind] += 1
        first.setdefault(kind, line)

    def flush() -> None:
        for position in list(chunks):
            cells = flat[position::width]
            if start.is_header and not expected.reads(names[position], cells[:HEAD_ROWS]):
                del chunks[position]
            else:
                chunks[position].append(pa.array(cells, pa.large_string()).dictionary_encode())
        flat.clear()
        check_size(name, len(lines))

    header = start.cells if start.is_header else None
    for line, cells in rows:
        if line <= start.line and (line < start.line or header):
            if line < start.line and filled(cells):
                count("rows_above_header", line)
            continue
        if len(cells) != width or not cells[0].strip() or cells[0][0] == "#":
            if filled(cells[width:]):
                raise LongRowError(
                    f"{name}, {unit} {line}: the row has {len(cells)} cells, and {unit} {start.line} has "
                    f"{width}. A cell that holds the separator, such as a decimal comma, must be in quotes."
                )
            if not _fit_row(cells, width, line, count):
                continue
        if header and cells[1:] == header[1:] and cells[0].lstrip("\ufeff") == header[0]:
            count("repeated_headers", line)
            continue
        if len(flat) >= _BLOCK:
            flush()
        flat += cells
        lines.append(line)
    if flat and width > 1 and _is_total(flat[-width:]) and not _is_total(flat[-2 * width : -width]):
        del flat[-width:]
        count("total_rows", lines.pop())
    flush()
    columns = [pa.chunked_array(chunks[i]) if i in chunks else None for i in range(width)]
    notes = [
        f"{name}: {counts[kind]:,} {_COUNT_DESCRIPTIONS[kind]}, from {unit} {line}."
        for kind, line in first.items()
        if kind in _COUNT_DESCRIPTIONS
    ]
    return Table(name, names, columns, np.asarray(lines), unit, start.is_header, decimal, dict(counts), notes)


_COUNT_DESCRIPTIONS = {
    "rows_above_header": "row(s) above the table left out",
    "total_rows": "row of totals left out",
    "comment_rows": "comment(s) left out",
    "short_rows": "short row(s) read as ending in empty cells",
}


def _is_total(cells: Sequence[str]) -> bool:
    return plain(next((cell for cell in cells if cell.strip()), "")) in _TOTALS


def _fit_row(cells: list[str], width: int, line: int, count: Callable[[str, int], None]) -> bool:
    """Pad or cut a row to the table's width, in place. Return False if the row is not data."""
    if not filled(cells):
        count("blank_rows", line)
        return False
    if width > 1 and cells[0].startswith(("#", "```")) and filled(cells) == 1:
        count("comment_rows", line)
        return False
    if len(cells) < width:
        count("short_rows", line)
    cells[:] = cells[:width] + [""] * (width - len(cells))
    return True
