"""Reading the user table: a row for each id, however often the table repeats it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from faircf._util.arrays import Bools
from faircf.data import column_names
from faircf.data.column_names import Names, attribute_name, attribute_names, given_names, parts_of, plain
from faircf.data.io.formats import open_table
from faircf.data.io.table import Table, is_list
from faircf.data.settings import DataSettings, Source
from faircf.errors import InputError

# MovieLens' user files have no header, and many other data sets copy their layout.
_MOVIELENS_HEADERS = (
    ("user", "gender", "age", "occupation", "zip"),
    ("user", "age", "gender", "occupation", "zip"),
)


def open_users(source: Source, options: DataSettings) -> Table:
    expect = [*given_names(options.user_column, column_names.USER), *column_names.ID]
    expect += [tier for name in options.attribute_columns for tier in attribute_names(name)]
    table = open_table(source, encoding=options.encoding, sheet=options.sheet, expect=expect, label="users")
    if not len(table):
        raise InputError(f"{table.name} has no users.")
    if options.users_header is None:
        names = None if table.has_header else _guess_header(table, options.attributes)
    elif table.has_header:
        raise InputError(
            f"{table.name} has a header ({', '.join(table.names)}), so leave out --users-header."
        )
    elif len(names := options.users_header.split(",")) != len(table.names):
        raise InputError(
            f"--users-header has {len(names)} names, and {table.name} has {len(table.names)} columns."
        )
    if names is None:
        return table
    note = f"{table.name} has no header. Its columns were read as {', '.join(names)}."
    return replace(table, names=[name.strip() for name in names], has_header=True, notes=[*table.notes, note])


def _guess_header(table: Table, attributes: Sequence[str]) -> Sequence[str]:
    if len(table.names) == 2 and len(attributes) == 1:
        return ("user", *attributes)
    for names in _MOVIELENS_HEADERS if len(table.names) == 5 else ():
        if set(table.text(names.index("gender")).categories.str.upper()) <= {"F", "M", ""}:
            return names
    raise table.missing_column_error("with a name", "Name them all, as in --users-header user,gender,age.")


def find_attributes(table: Table, attributes: Sequence[str]) -> dict[str, int]:
    """The positions of those attributes that the table has, and of the parts of an intersection."""

    def find(name: str) -> int | None:
        return table.find(attribute_names(name), "--attribute")

    found = {attribute_name(name): find(name) for name in attributes}
    found |= {part: find(part) for name in found if found[name] is None for part in parts_of(name)}
    return {name: position for name, position in found.items() if position is not None}


def id_column(table: Table, role: str, names: Names) -> int:
    if (position := table.find([*names, *column_names.ID], f"--{role}-column")) is None:
        fix = f"Name it with --{role}-column; if the ratings call it otherwise, give both names, as in A,B."
        raise table.missing_column_error(f"for the {role}", fix)
    return position


def read_users(
    table: Table, options: DataSettings, in_ratings: str = ""
) -> tuple[pd.DataFrame, Counter[str], list[str]]:
    """Read every column by user, with counts and notes of what was left out.

    `in_ratings` is the name that the column of ids has in the ratings.
    """
    key = id_column(
        table,
        "user",
        given_names(options.user_column, [[plain(in_ratings)] if in_ratings else [], *column_names.USER]),
    )
    protected = find_attributes(table, options.named_attributes)
    if key in protected.values():
        raise InputError(f"{table.names[key]!r} is the id in {table.name}, not an attribute.")
    ids = table.ids(key)
    kept = np.asarray(ids != "")
    others = {
        attribute_name(name): i for i, name in enumerate(table.names) if i not in (key, *protected.values())
    }
    for usual, synonyms in column_names.SYNONYMS.items():
        for synonym in synonyms:
            if synonym in others and usual not in others | protected:
                others[usual] = others.pop(synonym)
    columns = [
        _joined(column) if is_list(column) and at in protected.values() else column
        for at, column in enumerate(table.columns)
    ]
    table = replace(table, columns=columns)
    labels, notes = {}, []
    for name, position in (others | protected).items():
        try:
            if name:
                labels[name] = by_id(table, position, ids[kept], kept)
        except InputError:
            if name in protected:
                raise
            notes.append(f"Not audited: {name} does not hold one plain value for each user.")
    index = pd.Index(ids[kept].unique().astype(str))
    counts = Counter(repeated_user_rows=int(kept.sum()) - len(index), user_rows_without_id=int((~kept).sum()))
    frame = pd.DataFrame(
        {name: cells.reindex(index, fill_value="") for name, cells in labels.items()}, index=index
    )
    return frame, +counts, notes


def by_id(table: Table, position: int, ids: pd.Categorical, rows: Bools, kind: str = "user") -> pd.Series:
    """Reduce a column to one value for each id, and refuse an id that has two.

    `ids` are those of the table's `rows`.
    """
    cells = table.text(position)[rows]
    pairs = pd.DataFrame({"id": ids, "text": cells}, index=np.flatnonzero(rows)).drop_duplicates().astype(str)
    pairs = pairs[pairs.text != ""].sort_values("text", kind="stable")
    pairs = pairs[~pairs.assign(text=pairs.text.str.casefold()).duplicated()].sort_index()
    if (again := pairs.id.duplicated()).any():
        both = pairs[pairs.id == pairs.id[again].iloc[0]]
        raise InputError(
            f"{table.where(both.index[1])}: {kind} {both.id.iloc[0]!r} has the {table.names[position]} "
            f"{both.text.iloc[1]!r}, but {both.text.iloc[0]!r} in {table.unit} {table.lines[both.index[0]]}."
        )
    return pairs.set_index("id").text


def _joined(lists: pa.ChunkedArray) -> pa.ChunkedArray:
    """Write each list of labels as a text file would have it: `de|en`."""
    labels = ({str(one) for one in cell or () if one is not None} for cell in lists.to_pylist())
    return pa.chunked_array([["|".join(sorted(each)) for each in labels]], pa.large_string())
