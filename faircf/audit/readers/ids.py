"""Which user or item each row of an array is: from a file of ids, an array of them, or the row numbers."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from faircf.arrays import Texts
from faircf.audit.readers.side import Side
from faircf.audit.readers.tensors import open_tensors
from faircf.data import columns, open_table
from faircf.errors import InputError
from faircf.sides import as_ids

_ROW = r"row|index|idx|position|code|(remap|inner|internal|new)id|unnamed0|"
_RAW = (("orgid", "rawid", "originalid", "externalid", "token", "ids"),)


def row_ids(side: Side, rows: int, stored: np.ndarray | None = None) -> Texts | None:
    """(rows,) ids, or None if nothing gives them. `stored` are those in the model's own file."""
    if stored is not None:
        return as_ids(side.kind, stored)
    if side.ids is None:
        return None if side.first_id is None else (np.arange(rows) + side.first_id).astype(str)
    path = Path(side.ids).expanduser()
    if (arrays := open_tensors(path)) is not None:
        if len(arrays.arrays) != 1:
            raise InputError(f"--{side.kind}-ids takes a file of one array, unlike {path}. {arrays.contents}")
        ids = as_ids(side.kind, arrays[next(iter(arrays.arrays))])
    elif path.suffix.lower() == ".json":
        ids = _from_json(path, side)
    else:
        ids = _from_table(path, side, rows)
    if len(ids) != rows:
        padding = " If the first row is padding, add a line for it." if len(ids) == rows - 1 else ""
        raise InputError(f"{path.name} has {len(ids):,} ids, for {rows:,} {side.kind} vectors.{padding}")
    return ids


def _from_json(path: Path, side: Side) -> Texts:
    """A list of ids, or an object from ids to rows or from rows to ids."""
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}.") from error
    values = list(stored.values()) if isinstance(stored, dict) else stored
    if not isinstance(values, list) or not all(isinstance(one, str | int | float) for one in values):
        raise InputError(f"{path.name} must hold a list of ids, or one object that maps ids to rows.")
    ids = as_ids(side.kind, values)
    return _in_row_order(path.name, np.array(list(stored), str), ids) if isinstance(stored, dict) else ids


def _from_table(path: Path, side: Side, rows: int) -> Texts:
    """An id on each line, or a table with a column of ids and perhaps one of row numbers."""
    names = [*side.id_names, *_RAW]
    table = open_table(path, encoding=side.options.encoding, expect=names, label=f"{side.kind} ids")

    def ids(position: int) -> Texts:
        return np.array(table.ids(position).astype(str), dtype=np.str_)

    if len(table.names) == 1:
        found = ids(0)
        # Only the count tells a header with an unusual name from an id, and the other way round.
        if table.has_header and len(found) == rows - 1 and table.find(names, "") is None:
            return np.append(table.names[0], found)
        is_header = not table.has_header and len(found) == rows + 1 and _is_heading(found)
        return found[1:] if is_header else found
    key = table.find(names, f"--{side.kind}-column")
    plain = [columns.plain(name) for name in table.names]
    numbers = [
        at for at, name in enumerate(plain) if re.fullmatch(f"({side.kind})?({_ROW})", name) and at != key
    ]
    if key is None and len(table.names) == 2:
        if not numbers:
            first = int(ids(0)[:1].tolist() == [""])  # the header ",0" that pandas gives a Series
            return _in_row_order(table.name, ids(0)[first:], ids(1)[first:])
        key = 1 - numbers.pop()
        numbers = [1 - key]
    if key is None:
        raise table.lacks(f"of {side.kind} ids", f"Name it with --{side.kind}-column.")
    # A column that the user named outranks the index that pandas wrote beside it.
    for position in sorted(numbers, key=lambda at: plain[at] in ("", "unnamed0")):
        if (order := _order(ids(position))) is not None:
            return ids(key)[order]
        if plain[position] not in ("", "unnamed0", "index"):
            raise InputError(f"{table.name}: {table.names[position]!r} does not count the rows from 0.")
    return ids(key)


def _is_heading(cells: Texts) -> bool:
    """Whether the first cell is a word above numbers, or the 0 that pandas calls a nameless column."""
    return cells[0] == "0" or (not cells[0].isdigit() and bool(np.char.isdigit(cells[1:]).all()))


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
    """What sorts these cells, if they are the numbers from 0 up, once each."""
    order = pd.Index(numbers).get_indexer_for(np.arange(len(numbers)).astype(str))
    return order if len(order) == len(numbers) and (order >= 0).all() else None
