"""The user's own tables, joined into one `RawDataset`."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TypeGuard

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from faircf._util.arrays import Floats, Texts
from faircf.data.attributes.intersections import columns_for
from faircf.data.attributes.labelling import intersection_hint, label_users, match_users
from faircf.data.column_names import attribute_name, attribute_names, parts_of
from faircf.data.id_matching import check_joinable, count_shared
from faircf.data.io.table import Table
from faircf.data.own_data.items import read_items
from faircf.data.own_data.misreadings import check_no_rating_codes, far_ratings_note
from faircf.data.own_data.ratings import RatingRows, read_ratings
from faircf.data.own_data.users import by_id, open_users, read_users
from faircf.data.raw_dataset import RawDataset
from faircf.data.settings import DataSettings, Source
from faircf.data.types import Attribute
from faircf.errors import InputError

_SMALL_BYTES = 2**22


def read_own(options: DataSettings) -> RawDataset:
    """Read the ratings, users and items that the options name."""
    # A small user table comes first, so that a fault in it is reported before the ratings are read. A large
    # one comes last, so that ratings past a limit are refused at once.
    user_table = open_users(options.users, options) if _is_small(options.users) else None
    sources = {name: getattr(options, name) for name in ("ratings", "valid_ratings", "test_ratings")}
    files = [read_ratings(source, options, name) for name, source in sources.items() if source is not None]
    if user_table is None and options.users is not None:
        user_table = open_users(options.users, options)
    for file in files:
        if not len(file.value):
            raise InputError(f"{file.table.name} has no ratings. {' '.join(file.notes)}".strip())
    user, item = union_categoricals([f.user for f in files]), union_categoricals([f.item for f in files])
    value = np.concatenate([file.value for file in files])
    if "rating" not in options.allowed_ranges:
        check_no_rating_codes(value)
    for held_out in files[1:]:
        for kind in ("user", "item"):
            ids = [
                (file.table.name, getattr(file, kind).unique().astype(str)) for file in (files[0], held_out)
            ]
            check_joinable(kind, *ids, may_differ=True)
    tables = [file.table for file in files]
    counts, notes = Counter[str](), [note for file in files for note in file.notes]
    for file in files:
        counts.update(file.counts)

    user_ids = np.array(user.unique().tolist(), dtype=object)
    users = pd.DataFrame(index=pd.Index(user_ids, dtype=str))
    if user_table is not None:
        users, user_counts, user_notes = read_users(user_table, options, files[0].chosen["user"])
        if options.user_column is None and not files[0].table.has_header:
            _check_user_comes_first(files[0].table.name, user_ids, item, users.index)
        listed = users.index
        users, unmatched = match_users(users, user_ids)
        check_joinable("user", (files[0].table.name, user_ids), (user_table.name, listed))
        counts.update({**user_counts, **unmatched})
        notes += user_notes
        tables.append(user_table)
    _add_from_ratings(users, files, options.named_attributes, user_table)

    titles = providers = None
    if options.items is not None:
        rated = pd.Index(item.unique().astype(str))
        items = read_items(options.items, options, files[0].chosen["item"], rated)
        check_joinable("item", (files[0].table.name, rated), (items.table.name, items.ids))
        titles, providers = items.titles, items.providers
        tables.append(items.table)
        notes += items.notes
    for table in tables:
        counts.update(table.counts)
        notes += table.notes
    part = files[0].part
    if len(files) > 1:
        given = [position for position, source in enumerate(sources.values()) if source is not None]
        part = np.repeat(np.array(given, np.int8), [len(file.value) for file in files])
    return RawDataset(
        name=_name(options.ratings),
        user=user,
        item=item,
        value=value,
        users=users,
        time=_times(files),
        part=part,
        titles=titles,
        counts=counts,
        notes=[*notes, *far_ratings_note(value)],
        columns=files[0].chosen,
        where=partial(_where, user_table),
        providers=providers,
    )


def load_attributes(
    options: DataSettings, user_ids: Texts
) -> tuple[tuple[Attribute, ...], tuple[Attribute, ...]]:
    """Read some users' attributes from a user table, with no ratings.

    Args:
        options: A `DataOptions` with `users`. Its `attribute`, `bins` and `missing_labels` apply.
        user_ids: The users' own ids, as text.

    Returns:
        The protected attributes, and the other columns that can be audited, each in the order of
        `user_ids`. A user whom the table lacks is unlabelled.

    Raises:
        InputError: There is no user table, its ids do not match, or a protected attribute is missing or
            cannot be audited.
    """
    if options.users is None:
        raise InputError("Pass the user table as --users.")
    table = open_users(options.users, options)
    users = read_users(table, options)[0]
    for name in options.named_attributes:
        for column in columns_for(attribute_name(name), users.columns):
            if column not in users:
                raise _lacking(table, name, column, "Pass --attribute.")
    matched, _ = match_users(users, user_ids)
    none_hidden = np.zeros(len(user_ids), dtype=bool)
    protected, unprotected, _, _ = label_users(
        table.name, matched, none_hidden, options, {}, partial(_where, table)
    )
    return protected, unprotected


def _check_user_comes_first(name: str, first: Texts, second: pd.Categorical, listed: pd.Index) -> None:
    """Ask where the second column of ratings without a header has the user table's ids, and not the first."""

    def likeness(ids: Texts) -> float:
        return count_shared(listed, ids) / max(len(listed), len(ids))

    if likeness(second.unique().astype(str)) > max(0.98, likeness(first)):
        raise InputError(
            f"{name} has no header, and its second column fits the user table better than its first. "
            "If the item comes first, pass --user-column 2 --item-column 1. Otherwise pass --user-column 1."
        )


def _is_small(source: Source | None) -> TypeGuard[Source]:
    if not isinstance(source, str | Path):
        return source is not None
    path = Path(source).expanduser()
    return not path.is_file() or path.stat().st_size < _SMALL_BYTES


def _add_from_ratings(
    users: pd.DataFrame, files: Sequence[RatingRows], attributes: Sequence[str], user_table: Table | None
) -> None:
    """Give `users` each of these attributes that it lacks, or else its parts."""

    def has(name: str) -> bool:
        column = attribute_name(name)
        if column not in users and (labels := _from_ratings(files, name)) is not None:
            users[column] = labels.reindex(users.index, fill_value="")
        return column in users

    for name in attributes:
        if not has(name) and (absent := [part for part in parts_of(name) if not has(part)]):
            fix = "Pass --attribute." if user_table else "Pass --attribute, or the user table as --users."
            raise _lacking(files[0].table if user_table is None else user_table, name, absent[0], fix)


def _lacking(table: Table, name: str, column: str, fix: str) -> InputError:
    what = repr(name) if column == attribute_name(name) else f"{name!r}, nor its part {column!r}"
    return table.missing_column_error(what, fix + intersection_hint(name))


def _from_ratings(files: Sequence[RatingRows], name: str) -> pd.Series | None:
    found = []
    for file in files:
        if (position := file.table.find(attribute_names(name), "--attribute")) is not None:
            found.append(by_id(file.table, position, file.user, file.kept))
    if not found:
        return None
    labels = pd.concat(found).sort_values()
    if (differ := labels.str.casefold().groupby(level=0).nunique() > 1).any():
        raise InputError(
            f"User {differ.idxmax()!r} has one {name} in one ratings file, and another in another."
        )
    return labels[~labels.index.duplicated()]


def _where(table: Table | None, attribute: str, text: str) -> str:
    if table is None or (position := table.find(attribute_names(attribute), "--attribute")) is None:
        return ""
    return f"{table.first_place(position, text)}: "


def _times(files: Sequence[RatingRows]) -> Floats | None:
    if all(file.time is None for file in files):
        return None
    return np.concatenate([np.full(len(f.value), np.nan) if f.time is None else f.time for f in files])


def _name(source: Source | None) -> str:
    stem = Path(source).name.split(".")[0] if isinstance(source, str | Path) else ""
    return attribute_name(stem)[:60] or "data"
