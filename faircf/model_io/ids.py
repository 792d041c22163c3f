"""Which user or item each row of an array is: from a file of ids, an array of them, or the row numbers."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from faircf._util.arrays import Texts
from faircf.data import column_names, open_table
from faircf.data.io.table import Table
from faircf.data.limits import MAX_ID_LENGTH
from faircf.errors import InputError
from faircf.model_io.flags import VectorFlags
from faircf.model_io.tensor_files import open_tensors
from faircf.model_io.vectors import as_ids

_ROW = "|".join(["row|idx|position|code|(remap|inner|internal|new)id", *column_names.INDEX])
_SEPARATORS = (",", ";", "\t", r"\|", "::", r"^\S+ +\d+$", r"^\d+ +\S+$")
_QUOTED = re.compile(r'"([^"]|"")*"')
_RAW = (("orgid", "rawid", "originalid", "externalid", "token", "ids"),)


def row_ids(flags: VectorFlags, rows: int, stored: np.ndarray | None = None) -> Texts | None:
    """Find the id of each row, or None if nothing gives them. `stored` are the ids in the model's file."""
    if stored is not None:
        return as_ids(flags.kind, stored)
    if flags.ids is None:
        return None if flags.first_id is None else (np.arange(rows) + flags.first_id).astype(str)
    path = Path(flags.ids).expanduser()
    if (arrays := open_tensors(path)) is not None:
        if len(arrays.arrays) != 1:
            raise InputError(
                f"--{flags.kind}-ids takes a file of one array, unlike {path}. {arrays.contents}"
            )
        ids = as_ids(flags.kind, arrays[next(iter(arrays.arrays))])
    elif path.suffix.lower() == ".json":
        ids = _from_json(path, flags)
    elif (lines := _single_column(path, flags)) is not None:
        ids = _from_lines(path.name, lines, flags, rows)
    else:
        ids = _from_table(path, flags)
    if len(ids) != rows:
        padding = " If the first row is padding, add a line for it." if len(ids) == rows - 1 else ""
        raise InputError(f"{path.name} has {len(ids):,} ids, for {rows:,} {flags.kind} vectors.{padding}")
    return ids


def _from_json(path: Path, flags: VectorFlags) -> Texts:
    """A list of ids, or an object from ids to rows or from rows to ids."""
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}.") from error
    values = list(stored.values()) if isinstance(stored, dict) else stored
    if not isinstance(values, list) or not all(isinstance(one, str | int | float) for one in values):
        raise InputError(f"{path.name} must hold a list of ids, or one object that maps ids to rows.")
    ids = as_ids(flags.kind, values)
    return _in_row_order(path.name, np.array(list(stored), str), ids) if isinstance(stored, dict) else ids


def _single_column(path: Path, flags: VectorFlags) -> list[str] | None:
    """The lines of a text file that has one cell on each. None for any other table."""
    try:
        lines = path.read_text(flags.options.encoding).lstrip("\ufeff").splitlines()
    except (OSError, ValueError, LookupError):
        return None  # `open_table` reads it, or says why not
    lines = [line.strip() for line in lines if line.strip()]
    cells = [line[1:-1].replace('""', '"') if _QUOTED.fullmatch(line) else None for line in lines]
    bare = [line for line, cell in zip(lines[1:], cells[1:], strict=True) if cell is None]
    if not lines or (bare and any(all(re.search(mark, line) for line in bare) for mark in _SEPARATORS)):
        return None
    return [line if cell is None else cell for line, cell in zip(lines, cells, strict=True)]


def _from_lines(name: str, lines: list[str], flags: VectorFlags, rows: int) -> Texts:
    first, rest = lines[0], lines[1:]
    is_usual = any(column_names.plain(first) in tier for tier in (*flags.id_names, *_RAW))
    # Only the count tells any other heading from an id. pandas heads a nameless column with 0.
    if is_usual or (len(rest) == rows and (first == "0" or not first.isdigit())):
        lines = rest
        if not is_usual:
            flags.note(f"{name}: the first line, {first[:40]!r}, was read as a heading.")
    if all(re.fullmatch(r"\d\.\d{18}e\+\d\d", line) for line in lines):  # numpy.savetxt, which loses no digit
        return as_ids(flags.kind, np.array(lines, float))
    return ids_in(open_table(pd.DataFrame({"id": lines}), label=name), 0)


def _from_table(path: Path, flags: VectorFlags) -> Texts:
    """A column of ids, and perhaps one of their row numbers."""
    names, flag = [*flags.id_names, *_RAW], f"--{flags.kind}-column"
    table = open_table(path, encoding=flags.options.encoding, expect=names, label=f"{flags.kind} ids")
    plain = [column_names.plain(name) for name in table.names]
    numbering = [at for at, name in enumerate(plain) if re.fullmatch(f"({flags.kind})?({_ROW})", name)]
    key = table.find(names, flag)
    if key is None:
        others = [at for at in range(len(plain)) if at not in numbering]
        if len(others) == len(plain) == 2:
            return _in_row_order(table.name, ids_in(table, 0), ids_in(table, 1))
        if len(others) != 1:
            raise table.missing_column_error(f"of {flags.kind} ids", f"Name it with {flag}.")
        key = others[0]
    # A column that the user named outranks the index that pandas wrote beside it.
    for position in sorted(set(numbering) - {key}, key=lambda at: plain[at] in column_names.INDEX):
        if (order := _order(ids_in(table, position))) is not None:
            return ids_in(table, key)[order]
        if plain[position] not in column_names.INDEX:
            raise InputError(f"{table.name}: {table.names[position]!r} does not count the rows from 0.")
    return ids_in(table, key)


def ids_in(table: Table, position: int) -> Texts:
    column = table.ids(position)
    # In an array of text, every id takes the room of the longest.
    if (long := np.asarray(column.categories.str.len() > MAX_ID_LENGTH)).any():
        cause = f"is past an id's limit of {MAX_ID_LENGTH} characters"
        raise table.cell_error(position, column, long[column.codes], cause)
    return np.array(column.astype(str), dtype=np.str_)


def _in_row_order(name: str, first: Texts, second: Texts) -> Texts:
    """Of two columns, one has the ids and the other their row numbers."""
    pairs = ((first, _order(second)), (second, _order(first)))
    readings = [ids[order] for ids, order in pairs if order is not None]
    if not readings:
        raise InputError(f"{name} must pair each id with its row, but nothing in it counts the rows from 0.")
    if not np.array_equal(readings[0], readings[-1]):
        raise InputError(f"{name} could map ids to rows or rows to ids. Give the ids alone, in row order.")
    return readings[0]


def _order(numbers: Texts) -> np.ndarray | None:
    """The order that sorts these cells if they are 0, 1, 2... once each, and otherwise None."""
    order = pd.Index(numbers).get_indexer_for(np.arange(len(numbers)).astype(str))
    return order if len(order) == len(numbers) and (order >= 0).all() else None
