"""Vectors in a table, a row for each id: a column for each number, or one column that holds them all."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from faircf._util.arrays import Floats
from faircf.data import column_names, open_table
from faircf.data.io.table import Table, is_list
from faircf.data.settings import Source
from faircf.errors import InputError
from faircf.model_io.array_keys import bias_file
from faircf.model_io.flags import VectorFlags
from faircf.model_io.ids import ids_in, row_ids
from faircf.model_io.vectors import Vectors, check_width

# A list as Python or a database prints it, or RecBole's float_seq. "1 234,5" and "1,234.5" are one number.
_SEQUENCE = re.compile(r"[\[({].*|(?![-+]?\d{1,3}( \d{3})+([.,]\d+)?$)\S+\s+\S.*|.*\..*,.*\..*", re.DOTALL)
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})([^0-9]*)")
_SAMPLED_ROWS, _SHORTEST_LIST = 1000, 5
_SPARK_VECTOR = {"type", "size", "indices", "values"}
_WORD = re.compile(r"\b(?!nan|inf|none|null)[^\W\d_]{2}", re.IGNORECASE)


def read_vectors(source: Source, flags: VectorFlags) -> Vectors:
    """A table of an id, an optional `bias`, and numbers."""
    kind, options = flags.kind, flags.options
    bias_names = [["bias", f"{kind}bias"]]
    if isinstance(source, pd.DataFrame):
        source = _with_named_index(source)
    expect = [*flags.id_names, *bias_names, [column_names.plain(column_names.UNNAMED_INDEX)]]
    table = open_table(source, encoding=options.encoding, expect=expect, label=f"{kind} vectors")
    key = table.find(flags.id_names, f"--{kind}-column")
    if key is None and flags.ids is None:
        key = _unnamed_id_column(table, flags)
    elif key is not None and flags.ids is not None:
        raise InputError(f"{table.name} has its own ids, in {table.names[key]!r}. Leave out --{kind}-ids.")
    bias_is_file = flags.bias is not None and Path(flags.bias).expanduser().is_file()
    if flags.bias is None or bias_is_file:
        bias = table.find(bias_names, f"--{kind}-bias")
    else:
        bias = _column(table, flags.bias, f"--{kind}-bias")
    numeric = _vector_columns(table, flags, taken=(key, bias))
    if not len(table) or (not numeric and bias is None):
        raise InputError(
            f"{table.name} holds no vectors. It needs a row for each {kind}: an id, then numbers."
        )
    check_width(kind, len(numeric))
    may_be_lists = kind == "user" and flags.key is None
    if may_be_lists and _are_named_as_lists([table.names[position] for position in numeric]):
        raise _lists_error(table)
    ids = row_ids(flags, len(table)) if key is None else ids_in(table, key)
    if ids is None:
        raise InputError(f"{table.name} does not say which {kind} each row is. {flags.ids_advice}")
    blocks = [_numbers(table, position, flags) for position in numeric] or [np.zeros(len(table))]
    if may_be_lists and _are_item_ids(blocks):
        raise _lists_error(table)
    for note in table.notes:
        flags.note(note)
    # pandas writes an unnamed index and numbered columns as the header ",0,1,2", which looks like data.
    first_is_header = not table.has_header and ids[0] == ""
    rows = slice(1 if first_is_header else 0, None)
    if bias_is_file:
        biases = bias_file(flags)
    else:
        biases = None if bias is None else _numbers(table, bias, flags)[rows]
    return flags.checked(ids[rows], np.column_stack(blocks)[rows], biases)


def _are_named_as_lists(names: list[str]) -> bool:
    of_lists = (*column_names.ITEM_LISTS, *column_names.ITEM)
    return any(column_names.plain(name) in tier for name in names for tier in of_lists)


def _are_item_ids(blocks: list[Floats]) -> bool:
    """Whole numbers that recur from row to row, but never within one, as those of a vector would."""
    rows = np.sort(np.column_stack([block[:_SAMPLED_ROWS] for block in blocks]), axis=1)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if min(rows.shape) < _SHORTEST_LIST or (rows % 1).any() or (rows < 0).any():
        return False
    return bool(np.diff(rows, axis=1).all()) and len(np.unique(rows)) < rows.size / 2


def _lists_error(table: Table) -> InputError:
    return InputError(
        f"{table.name} holds lists of items, and not vectors. Pass it as --lists. If one of its columns does "
        "hold vectors, name it with --user-key."
    )


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Name an index that may hold the ids, as Parquet would, since a nameless one is not read."""
    if frame.index.names != [None] or frame.index.equals(pd.RangeIndex(len(frame))):
        return frame
    return frame.rename_axis(column_names.UNNAMED_INDEX)


def _unnamed_id_column(table: Table, flags: VectorFlags) -> int | None:
    """Find ids that no name marks: in the first column, unless it starts the vectors, or in pandas' index."""
    indexes = [at for at, name in enumerate(table.names) if column_names.plain(name) in column_names.INDEX]
    index = next((at for at in indexes if at == 0 or table.names[at]), None)  # not a separator at the end
    first = next((at for at in range(len(table.names)) if at not in indexes), None)
    if first is None or not len(table):
        return index
    try:
        numbers = _numbers(table, first, flags)
    except InputError:  # words, which beside an index in a text file may be titles
        return index if index == 0 and table.names[0] != column_names.UNNAMED_INDEX else first
    if numbers.ndim > 1 or (numbers[np.isfinite(numbers)] % 1).any():
        return index
    return first if index is None or len(np.unique(numbers)) == len(table) else index


def _column(table: Table, name: str, flag: str) -> int:
    if (position := table.find([[column_names.plain(str(name))]], flag)) is None:
        raise table.missing_column_error(repr(str(name)), f"Name one with {flag}.")
    return position


def _vector_columns(table: Table, flags: VectorFlags, taken: tuple[int | None, ...]) -> list[int]:
    if flags.key is not None:
        return [_column(table, flags.key, f"--{flags.kind}-key")]
    # A label or a row number that was saved beside the vectors is no part of them, and would read as a leak.
    labels = (tier for one in flags.options.attributes for tier in column_names.attribute_names(one))
    strays = set(column_names.INDEX).union(*labels)
    others = [position for position in range(len(table.names)) if position not in taken]
    numeric = [position for position in others if column_names.plain(table.names[position]) not in strays]
    # Beside a column of whole vectors, words are a name or a title. Among single numbers they are a fault.
    firsts = {position: _first_cell(table, position) for position in numeric}
    words = [position for position, cell in firsts.items() if _WORD.search(cell)]
    if any(_SEQUENCE.fullmatch(cell) for position, cell in firsts.items() if position not in words):
        numeric = [position for position in numeric if position not in words]
    for position in sorted(set(others) - set(numeric)):
        flags.note(f"{table.name}: the column {table.names[position]!r} was not read as part of the vectors.")
    return _in_numbers_order(table, numeric)


def _in_numbers_order(table: Table, positions: list[int]) -> list[int]:
    """Sort columns such as v2, v10, v1 by their numbers, so that the users' and the items' line up."""
    names = [_NUMBERED.fullmatch(table.names[position]) for position in positions]
    stems = list(dict.fromkeys(name and (name[1], name[3]) for name in names))
    keys = [(stems.index(name and (name[1], name[3])), int(name[2]) if name else 0) for name in names]
    return (
        [position for _, position in sorted(zip(keys, positions, strict=True))] if any(names) else positions
    )


def _first_cell(table: Table, position: int) -> str:
    column = table.columns[position]
    return "" if column is None or not len(column) else str(column[0].as_py())


def _numbers(table: Table, position: int, flags: VectorFlags) -> Floats:
    """(rows,), or (rows, width) where each cell holds a whole vector."""
    column = table.columns[position]
    assert column is not None
    if pa.types.is_floating(column.type):
        return column.to_numpy()
    if isinstance(column.type, pa.BaseExtensionType):  # such as Arrow's tensors
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    if pa.types.is_struct(column.type) and {field.name for field in column.type} == _SPARK_VECTOR:
        column = _from_spark(column, flags.kind)
    if not is_list(column):
        cells = table.text(position)
        if not _SEQUENCE.fullmatch(cells[int(np.argmax(cells != ""))]):
            return table.numbers(position, flags.options.decimal)
        bare = pc.utf8_trim(pa.array(np.asarray(cells), pa.large_string()), "[](){}'\" \r\n")
        bare = pc.if_else(pc.equal(bare, ""), None, bare)
        column = pc.split_pattern_regex(bare, r"""['"]?(\s*,\s*|\s+)['"]?""")
    try:
        values = pc.list_flatten(column)
        values = values if pa.types.is_floating(values.type) else values.cast(pa.float64())
    except pa.ArrowException as error:
        cut = " Print the vectors in full, or save them as Parquet." if "'...'" in str(error) else ""
        raise InputError(
            f"{table.name}: the column {table.names[position]!r} does not hold lists of numbers ({error})."
            f"{cut or f' If the vectors are in another, name it with --{flags.kind}-key.'}"
        ) from error
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    given = lengths > 0
    width = lengths[given.argmax()]
    if (odd := given & (lengths != width)).any():
        row = int(odd.argmax())
        raise InputError(f"{table.where(row)}: the vector has {lengths[row]} numbers, and the first {width}.")
    numbers = values.to_numpy(zero_copy_only=False).reshape(given.sum(), width)
    vectors = np.full((len(table), width), np.nan, numbers.dtype)
    vectors[given] = numbers
    return vectors


def _from_spark(column: pa.ChunkedArray, kind: str) -> pa.ChunkedArray:
    """Turn Spark's VectorUDT into lists. A dense vector has only values, and a sparse one their indices."""

    def dense(cell: dict[str, Any] | None) -> list[float] | None:
        if cell is None or cell["indices"] is None:
            return None if cell is None else cell["values"]
        check_width(kind, cell["size"])
        values = dict(zip(cell["indices"], cell["values"], strict=True))
        return [values.get(index, 0.0) for index in range(cell["size"])]

    return pa.chunked_array([list(map(dense, column.to_pylist()))], pa.list_(pa.float64()))
