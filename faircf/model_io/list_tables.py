"""The rows of a log of lists: a row for each item, or a row for each user with a column of lists."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from faircf._util.arrays import Floats, Ints
from faircf.data import column_names
from faircf.data.column_names import Names, given_names, plain
from faircf.data.io.parts import read_in_parts
from faircf.data.io.rows import ExpectedColumns
from faircf.data.io.table import Table, is_list
from faircf.data.settings import DataSettings, Source
from faircf.errors import InputError

LAYOUTS = "Lists have the columns user and item, with rank, score or both, or the columns user and items."
_BRACKETS = "[](){}'\" \r\n"
_MARKS = ",", ";", r"\|"  # between the entries of a list that is written as text; failing these, spaces
_SAMPLED_CELLS = 1000


@dataclass(frozen=True, eq=False)
class Entries:
    """A part of the log, with an entry for each listed item. The ids are as they were read."""

    table: Table
    user: int  # the position of the users' column
    item: int
    owners: Ints | None  # each entry's row in `table`, if a row has several
    items: pa.ChunkedArray
    rank: Floats | None
    score: Floats | None

    @property
    def lines(self) -> Ints:
        return self.table.lines if self.owners is None else self.table.lines[self.owners]


def read_entries(source: Source, options: DataSettings) -> Iterator[Entries]:
    users = [*given_names(options.user_column, column_names.USER), *column_names.ID]
    items = given_names(options.item_column, [*column_names.ITEM_LISTS, *column_names.ITEM])
    known = (*users, *items, *column_names.RANK, *column_names.SCORE)
    expected = ExpectedColumns(frozenset(name for tier in known for name in tier), only=True)
    for table in read_in_parts(source, expected, options, "lists"):
        yield _entries(table, *_id_columns(table, users, items), options.decimal)


def _id_columns(table: Table, users: Names, items: Names) -> tuple[int, int]:
    if not len(table):
        raise InputError(f"{table.name} has no lists.")
    if not table.has_header:
        if len(table.names) != 2:
            raise InputError(f"{table.name} has no header to tell a rank from a score. Add one. {LAYOUTS}")
        return 0, 1
    user, item = table.find(users, "--user-column"), table.find(items, "--item-column")
    if user is None or item is None or user == item:
        role = "user" if user is None else "item"
        raise table.missing_column_error(f"for the {role}", f"{LAYOUTS} --{role}-column names another.")
    return user, item


def _entries(table: Table, user: int, item: int, decimal: str | None) -> Entries:
    rank, score = (table.find(names, "a new name") for names in (column_names.RANK, column_names.SCORE))
    if (lists := _as_lists(table, item, has_order=rank is not None or score is not None)) is None:
        others = [name for name in table.names if plain(name) not in column_names.INDEX]
        if rank is None and score is None and len(others) > 2:
            fix = "Call the column that orders the items rank or score, or keep only the user and the item."
            raise table.missing_column_error("for the rank or the score", fix)
        ranks, scores = (None if at is None else _numbers(table, at, decimal) for at in (rank, score))
        return Entries(table, user, item, None, table.columns[item], ranks, scores)

    lengths = _lengths(lists)
    owners = np.repeat(np.arange(len(table)), lengths)
    places = np.arange(1, len(owners) + 1) - (np.cumsum(lengths) - lengths)[owners]
    items, values = pc.list_flatten(lists), None
    if pa.types.is_struct(items.type):  # as Spark's recommendForAllUsers writes them
        fields = Table(table.name, [field.name for field in items.type], items.flatten(), table.lines[owners])
        within = fields.find([*column_names.ITEM, *column_names.ID], "a new name")
        if within is None:
            raise fields.missing_column_error(f"for the item within {table.names[item]!r}", LAYOUTS)
        items, at = fields.columns[within], fields.find(column_names.SCORE, "a new name")
        values = None if at is None else _numbers(fields, at, ".")
    elif score is not None and (beside := _as_lists(table, score, has_order=False, always=True)) is not None:
        if (differ := _lengths(beside) != lengths).any():
            row = int(differ.argmax())
            raise InputError(f"{table.where(row)}: {lengths[row]} items have {_lengths(beside)[row]} scores.")
        flat = Table(table.name, [table.names[score]], [pc.list_flatten(beside)], table.lines[owners])
        values = _numbers(replace(flat, unit=table.unit), 0, ".")
    return Entries(table, user, item, owners, items, places, values)


def _lengths(lists: pa.ChunkedArray) -> Ints:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _as_lists(table: Table, position: int, has_order: bool, always: bool = False) -> pa.ChunkedArray | None:
    """The column as lists, or None if each cell is one value. An id may hold spaces and commas too."""
    column = undictionaried(table.columns[position])
    if is_list(column):
        return column
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return None
    cells = pd.Series(column[:_SAMPLED_CELLS].to_pylist(), dtype=str).fillna("").str.strip()
    cells = cells[cells != ""]
    is_named = any(plain(table.names[position]) in tier for tier in column_names.ITEM_LISTS)
    are_several = (cells.str.contains("[ ,;|]").mean() > 0.5) if len(cells) else False
    is_bracketed = len(cells) and cells.str.fullmatch(r"(?s)[\[({].*[\])}]").all()
    are_numbers = not has_order and are_several and cells.str.fullmatch("[0-9 ,;|]+").all()
    if not (always or is_bracketed or are_numbers or (is_named and are_several)):
        return None
    for pattern, cause in (
        (r"(^|[\s,])\.\.\.([\s,]|$)", "is cut short. Print the lists in full, or save them as Parquet"),
        (
            r"^\s*[\[(]\s*[\[({]|^\s*\{[^}]*:",
            "holds pairs. Give each item its own row, or save it as Parquet",
        ),
    ):
        if (row := pc.index(pc.match_substring_regex(column, pattern), True).as_py()) >= 0:
            raise InputError(f"{table.where(row)}: the list in the column {table.names[position]!r} {cause}.")
    # NumPy prints a list's numbers with their type, and puts only spaces between its quoted texts.
    if cells.str.contains("np.", regex=False).any():
        column = pc.replace_substring_regex(column, r"np\.\w+\(([^)]*)\)", r"\1")
    bare = pc.utf8_trim(column, _BRACKETS)
    bare = pc.if_else(pc.equal(bare, ""), None, bare)
    if cells.str.contains(r"""['"]\s*[,;]?\s*['"]""").any():
        return pc.split_pattern_regex(bare, r"""['"]\s*[,;]?\s*['"]""")
    mark = next((mark for mark in _MARKS if cells.str.contains(mark).any()), None)
    return pc.split_pattern(bare, mark[-1]) if mark else pc.utf8_split_whitespace(bare)


def undictionaried(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _numbers(table: Table, position: int, decimal: str | None) -> Floats:
    """NaN for an empty cell. Plain numbers are cast at once, as a log has too many to parse one by one."""
    column = undictionaried(table.columns[position])
    is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    # Where the decimal mark is unknown, a number such as 0.25 or 1.2345 shows that it is a point.
    if is_number or (decimal or table.decimal) == "." or (decimal is None and _shows_point(column)):
        try:
            return column.cast(pa.float64(), safe=False).to_numpy()
        except pa.ArrowException:
            pass
    return table.numbers(position, decimal)


def _shows_point(column: pa.ChunkedArray) -> bool:
    cells = pd.Series(column[:_SAMPLED_CELLS].to_pylist(), dtype=str).dropna()
    return not cells.str.fullmatch(r"-?[1-9][0-9]{0,2}\.[0-9]{3}|[^.]*").all()
