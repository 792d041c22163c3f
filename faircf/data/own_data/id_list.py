"""Reading a list of users: a file with an id a line, any table with a column of users, or the ids."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from faircf.data import column_names
from faircf.data.column_names import given_names
from faircf.data.io.formats import read_table
from faircf.data.io.rows import ExpectedColumns
from faircf.data.own_data.users import id_column
from faircf.data.settings import DataSettings
from faircf.errors import InputError

Ids: TypeAlias = str | PathLike[str] | pd.DataFrame | Iterable[object]
_SEPARATORS = (",", ";", "|")
_LONGEST_BLANK_FILE = 64  # bytes


def read_user_ids(
    source: Ids, options: DataSettings, is_known: Callable[[str], bool]
) -> tuple[list[str], list[str]]:
    """The distinct ids, and notes on what was read. An empty file lists nobody.

    Raises:
        InputError: The list cannot be read, or none of its ids `is_known`, which suggests a wrong file.
    """
    if isinstance(source, str | PathLike):
        source = Path(source).expanduser()
        if _is_blank(source):
            return [], []
    elif not isinstance(source, pd.DataFrame):
        source = pd.DataFrame({"user": list(source)})
    users = given_names(options.user_column, column_names.USER)
    names = frozenset(name for tier in (*users, *column_names.ID) for name in tier)
    table = read_table(source, ExpectedColumns(names, one_column=True), options.encoding, None, "The list")
    if not len(table) and not (table.has_header and is_known(table.names[0])):
        return [], []
    position = id_column(table, "user", users) if len(table.names) > 1 else 0
    ids = [one for one in table.ids(position).unique().tolist() if one] if len(table) else []
    if len(table.names) == 1 and table.has_header and isinstance(source, Path) and is_known(table.names[0]):
        ids.insert(0, table.names[0])  # a user who is called "user"
    if not ids and len(table.names) > 1:
        raise InputError(f"{table.name}: the column {table.names[position]!r} is empty.")
    unknown = [one for one in ids if not is_known(one)]
    if joined := [one for one in unknown if any(mark in one for mark in _SEPARATORS)]:
        raise InputError(
            f"{table.name}: {joined[0][:60]!r} is no user's id. Write one id a line, or head the column of "
            "ids with `user`."
        )
    if unknown and len(unknown) == len(ids):
        raise InputError(f"No id in {table.name}, such as {unknown[0][:60]!r}, is that of a known user.")
    notes = list(table.notes)
    if unknown:
        notes.append(f"{table.name}: {len(unknown):,} id(s), such as {unknown[0][:60]!r}, are of no user.")
    return ids, notes


def _is_blank(path: Path) -> bool:
    is_short = path.is_file() and path.stat().st_size <= _LONGEST_BLANK_FILE
    return is_short and not path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
