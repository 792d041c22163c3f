"""The rows of a user's ratings table: ids, value, time and part, and a count of the rows left out."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from faircf.arrays import Bools, Floats, Ints
from faircf.data import columns
from faircf.data.columns import Names, given_names
from faircf.data.formats import open_table
from faircf.data.limits import MAX_RATING
from faircf.data.settings import DataSettings, Source
from faircf.data.table import Table
from faircf.errors import InputError

_PART_NAMES = {"train": 0, "training": 0, "valid": 1, "validation": 1, "val": 1, "dev": 1, "test": 2}


@dataclass(frozen=True, eq=False)
class RatingRows:
    table: Table
    kept: Bools  # (table's rows,)
    user: pd.Categorical  # (kept rows,)
    item: pd.Categorical
    value: Floats
    time: Floats | None
    part: Ints | None
    chosen: dict[str, str]  # the column that each role was read from
    counts: Counter[str]
    notes: list[str]


def find_column(
    table: Table, role: str, given: str | None, usual: Names, place: int | None = None
) -> int | None:
    """The column that --ROLE-column names, else one with a usual name, else its usual place if headerless."""
    flag = f"--{role}-column"
    if given == "":
        return None
    if given is not None:
        if (position := table.find(given_names(given, ()), flag)) is None:
            raise table.lacks(repr(given), f"Correct {flag}.")
        return position
    if not table.has_header:
        return place if place is not None and place < len(table.names) else None
    return table.find(usual, flag)


def read_ratings(source: Source, options: DataSettings, label: str) -> RatingRows:
    implicit = options.feedback == "implicit"
    roles = {
        "user": (options.user_column, columns.USER),
        "item": (options.item_column, columns.ITEM),
        "rating": (options.rating_column, [*columns.CLICKS, *columns.RATING] if implicit else columns.RATING),
        "time": (options.time_column, columns.TIME),
    }
    expect = [tier for role in roles.values() for tier in given_names(*role)]
    expect += [tier for name in options.attributes for tier in columns.attribute_names(name)]
    table = open_table(
        source,
        encoding=options.encoding,
        sheet=options.sheet,
        expect=[*expect, *columns.PART],
        only=True,
        label=label,
    )
    found = {role: find_column(table, role, *roles[role], place) for place, role in enumerate(roles)}
    needed = {"user": True, "item": True, "rating": not implicit, "time": options.split_by == "time"}
    at = _settle(table, found, needed)

    user, item = table.ids(at["user"]), table.ids(at["item"])
    kept = np.asarray((user != "") & (item != ""))
    counts, notes = Counter(rows_read=len(table), empty_ratings=0), list[str]()

    def leave_out(kind: str, rows: Bools, words: str) -> None:
        if rows.any():
            counts[kind] = int(rows.sum())
            first = f"{table.unit} {table.lines[np.argmax(rows)]}"
            notes.append(f"{table.name}: {counts[kind]:,} row(s) {words} left out, from {first}.")
            kept[rows] = False

    leave_out("rows_without_id", ~kept, "without a user or an item")
    value = np.ones(len(table))
    if "rating" in at:
        value[kept] = table.numbers(at["rating"], options.decimal, kept)
    if implicit:
        leave_out("rows_not_clicked", value <= 0, "with a value of 0 or less")
        value[:] = 1
    else:
        leave_out("empty_ratings", np.isnan(value), "without a rating")
        if (huge := np.abs(value) > MAX_RATING).any():
            cause = f"is past the limit of {MAX_RATING:g}"
            raise table.cell_error(at["rating"], table.text(at["rating"]), huge, cause)
    user, item, value = user[kept], item[kept], value[kept].astype(np.float32)

    time = None
    # Times are read only where they decide something, so that an odd date stops no other study.
    if "time" in at and (needed["time"] or _has_conflicts(user, item, value)):
        time = _times(table, at["time"], kept, options)
    else:
        at.pop("time", None)
    part = _parts(table, kept) if options.split_by == "column" else None
    chosen = {role: table.names[position] for role, position in at.items()}
    if not table.has_header:
        places = ", ".join(f"{name} as the {role}" for role, name in chosen.items())
        notes.append(f"{table.name} has no header. Its columns were read by position: {places}.")
    return RatingRows(table, kept, user, item, value, time, part, chosen, counts, notes)


def _settle(table: Table, found: dict[str, int | None], needed: dict[str, bool]) -> dict[str, int]:
    at: dict[str, int] = {}
    for role, position in found.items():
        if position is not None and position not in at.values():
            at[role] = position
        elif needed[role]:
            clicks = " For clicks or plays, pass --feedback implicit." if role == "rating" else ""
            raise table.lacks(f"for the {role}", f"Name it with --{role}-column.{clicks}")
    return at


def _has_conflicts(user: pd.Categorical, item: pd.Categorical, value: Floats) -> bool:
    key = user.codes.astype(np.int64) << 32 | item.codes
    order = np.argsort(key)
    return bool(((np.diff(key[order]) == 0) & (np.diff(value[order]) != 0)).any())


def _times(table: Table, position: int, kept: Bools, options: DataSettings) -> Floats:
    time = table.times(position, options.time_format, options.decimal, kept)
    if options.split_by == "time" and np.isnan(time).any():
        row = np.flatnonzero(kept)[np.argmax(np.isnan(time))]
        raise InputError(
            f"{table.where(row)}: the time is empty, and --split-by time needs one in every row."
        )
    return time


def _parts(table: Table, kept: Bools) -> Ints:
    if (position := table.find(columns.PART, "a new name")) is None:
        raise table.lacks(
            "named part or split", "--split-by column needs one that says train, valid or test."
        )
    column = table.text(position)
    part = np.array([_PART_NAMES.get(text.casefold(), -1) for text in column.categories], dtype=np.int8)[
        column.codes
    ]
    if (wrong := kept & (part < 0)).any():
        raise table.cell_error(position, column, wrong, "is not train, valid or test")
    return part[kept]
