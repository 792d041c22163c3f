"""Next week's user table: labels for a refit's new users, in the groups that the study already has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from faircf.data.attributes import Grouping
from faircf.data.intersections import combinations, in_groups
from faircf.data.loading import DataOptions
from faircf.data.own_data.labels import open_users, read_users
from faircf.data.splitting import hidden_users
from faircf.data.types import UNLABELLED, Attribute, Split
from faircf.data.users import grouping_of
from faircf.errors import InputError


def with_new_labels(split: Split, new: DataOptions, hide_labels: float) -> Split:
    """A label in `new.users` replaces the one that a user had. A user that it leaves out keeps theirs."""
    assert new.users is not None
    made = split.record.get("attributes", {})
    parts = {old.name: made.get(old.name, {}).get("parts", {}) for old in split.protected}
    columns = [column for name in parts for column in parts[name] or [name]]
    options = replace(new, attribute=",".join(columns))
    table = open_users(new.users, options)
    given = read_users(table, options)[0]
    if absent := [column for column in columns if column not in given]:
        raise InputError(f"{table.name} has no column {absent[0]}. It has: {', '.join(table.names)}.")
    if not given.index.isin(split.user_ids).any():
        raise InputError(
            f"No id in {table.name}, such as {given.index[0]!r}, is a user with ratings, such as "
            f"{str(split.user_ids[0])!r}."
        )
    given = given.reindex(split.user_ids, fill_value="")
    grouping = grouping_of(split, new)
    protected = tuple(_updated(old, parts[old.name], grouping, given, table.name) for old in split.protected)
    changed = np.any([a.codes != b.codes for a, b in zip(protected, split.protected, strict=True)], axis=0)
    return replace(
        split,
        protected=protected,
        hidden=split.hidden | hidden_users(split.user_ids, hide_labels),
        record={
            **split.record,
            "new_labels": int(changed.sum()),
            "notes": [note for note in split.record.get("notes", ()) if "new user(s) have no" not in note],
        },
    )


def _updated(
    old: Attribute, parts: Mapping[str, Any], grouping: Grouping, given: pd.DataFrame, source: str
) -> Attribute:
    """`parts` are the records of an intersection's parts, and are empty for any other attribute."""
    if parts:
        cells = combinations([_read(name, parts[name]["groups"], grouping, given, source) for name in parts])
        found, is_given = in_groups(old.name, old.groups, cells), (cells != "").to_numpy()
    else:
        found = _read(old.name, old.groups, grouping, given, source)
        is_given = found.labelled
    return replace(old, codes=np.where(is_given, found.codes, old.codes))


def _read(
    name: str, groups: Sequence[str], grouping: Grouping, given: pd.DataFrame, source: str
) -> Attribute:
    found = grouping.attribute(name, given[name])[0]
    codes = {group.casefold(): code for code, group in enumerate(groups)}
    if strange := [group for group in found.groups if group.casefold() not in codes]:
        raise InputError(
            f"{source} has the {name} {strange[0]!r}, and the study's groups are "
            f"{', '.join(groups)}. A new group needs a new study."
        )
    # UNLABELLED is -1, and so reads the last entry.
    lookup = np.array([*(codes[group.casefold()] for group in found.groups), UNLABELLED], np.int32)
    return Attribute(name, tuple(groups), lookup[found.codes])
