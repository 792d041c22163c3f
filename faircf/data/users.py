"""Joining the user table to the ratings, and choosing the columns that are audited."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from faircf.arrays import Bools, Texts
from faircf.data.attributes import SMALL_GROUP, Grouping, attribute_name, group_sizes, parse_bins
from faircf.data.dataset import Where
from faircf.data.settings import DataSettings
from faircf.data.types import Attribute
from faircf.errors import InputError

MAX_UNPROTECTED = 10
# users.parquet has columns of these names beside the attributes.
_RESERVED = ("user", "hidden")


def match_users(users: pd.DataFrame, user_ids: Texts) -> tuple[pd.DataFrame, dict[str, int]]:
    """The user table with a row for each user who has ratings, in their order."""
    rows = users.index.get_indexer(pd.Index(user_ids))
    found = int((rows >= 0).sum())
    counts = {"users_not_in_user_table": len(user_ids) - found, "users_without_ratings": len(users) - found}
    unknown, spare = pd.Index(user_ids[rows < 0], dtype=str), users.index.difference(pd.Index(user_ids))
    loose_unknown, loose_spare = (ids.str.lstrip("0").str.casefold() for ids in (unknown, spare))
    if (alike := loose_unknown.isin(loose_spare)).any():
        twin = spare[loose_spare == loose_unknown[alike][0]][0]
        raise InputError(
            f"The user ids do not match: {alike.sum():,} differ only in case or leading zeros, as "
            f"{unknown[alike][0]!r} in the ratings and {twin!r} in the user table. Ids are compared as text."
        )
    # Either file may cover a part of the other. When most of both is unmatched, the ids are of two kinds.
    if found < max(min(len(users), len(user_ids)) / 2, 1):
        raise InputError(
            f"The user ids do not match: {found:,} of the {len(user_ids):,} users with ratings are among the "
            f"user table's {len(users):,}. The ratings have {unknown[:3].tolist()}, and the user table has "
            f"{spare[:3].tolist()}. If a wrong column was taken for the id, pass --user-column."
        )
    return users.reindex(user_ids, fill_value=""), counts


def label_users(
    source: str,
    table: pd.DataFrame,
    hidden: Bools,
    options: DataSettings,
    usual_bins: Mapping[str, Sequence[float]],
    where: Where,
) -> tuple[tuple[Attribute, ...], tuple[Attribute, ...], dict[str, Any], list[str]]:
    """The protected attributes, the other columns that can be audited, a record of both, and notes."""
    columns = {attribute_name(column): column for column in table.columns}
    wanted = list(dict.fromkeys(attribute_name(name) for name in options.attributes))
    bins = parse_bins(options.bins)
    for flag, names in {"--attribute": wanted, "--bins": bins}.items():
        for name in names:
            if name not in columns:
                have = ", ".join(columns) or "none"
                raise InputError(f"{flag}: {source} has no attribute {name!r}. It has: {have}.")
    missing = frozenset(label.strip().casefold() for label in options.missing_labels.split(","))
    grouping = Grouping({**usual_bins, **bins}, missing, hidden, options.decimal, where)
    found: list[Attribute] = []
    record: dict[str, Any] = {}
    notes = []
    for name in [*wanted, *sorted(columns.keys() - set(wanted))]:
        try:
            if name in _RESERVED or not name:
                raise InputError(f"An attribute cannot be called {columns[name]!r}. Rename the column.")
            if len(found) >= len(wanted) + MAX_UNPROTECTED:
                raise InputError(f"{name} is past the limit of {MAX_UNPROTECTED} unprotected attributes.")
            attribute, changes = grouping.attribute(name, table[columns[name]])
            grouping.check(attribute, protected=name in wanted)
        except InputError as error:
            if name in wanted or name in bins:
                raise
            notes.append(f"Not audited: {str(error).split('. ')[0].rstrip('.')}.")
            continue
        found.append(attribute)
        record[name] = changes
        for group, others in changes.get("merged_spellings", {}).items():
            notes.append(f"{name}: {', '.join(map(repr, others))} was read as {group!r}.")
        if name in wanted and (smallest := min(group_sizes(attribute).values())) < SMALL_GROUP:
            notes.append(f"The smallest group of {name} has {smallest} users, so its AUC is uncertain.")
    return tuple(found[: len(wanted)]), tuple(found[len(wanted) :]), record, notes
