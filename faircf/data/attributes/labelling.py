"""Joining the user table to the ratings, and choosing the columns that are audited."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from faircf._util.arrays import Bools, Texts
from faircf.data.attributes.grouping import (
    MIN_GROUP,
    POOLED,
    POSSIBLE_AGES,
    SMALL_GROUP,
    Grouping,
    group_sizes,
    parse_bins,
    parse_contains,
    without_tiny_pool,
)
from faircf.data.attributes.intersections import columns_for, intersection, intersection_notes
from faircf.data.column_names import attribute_name, is_age
from faircf.data.raw_dataset import Locator, no_location
from faircf.data.settings import USUAL_MISSING, DataSettings, labels_in
from faircf.data.types import Attribute, Split
from faircf.errors import InputError

MAX_UNPROTECTED = 10
_MOST_UNLIKELY = 0.02  # of the labelled users
# users.parquet has columns of these names beside the attributes.
_RESERVED = ("user", "hidden")


def match_users(users: pd.DataFrame, user_ids: Texts) -> tuple[pd.DataFrame, dict[str, int]]:
    """The user table with a row for each user who has ratings, in their order."""
    rows = users.index.get_indexer(pd.Index(user_ids))
    found = int((rows >= 0).sum())
    counts = {"users_not_in_user_table": len(user_ids) - found, "users_without_ratings": len(users) - found}
    if found == len(user_ids) > 0:
        return users.iloc[rows], counts
    unknown, unmatched = pd.Index(user_ids[rows < 0], dtype=str), users.index.difference(pd.Index(user_ids))
    loose_unknown, loose_unmatched = (ids.str.lstrip("0").str.casefold() for ids in (unknown, unmatched))
    # Index.isin would turn every id into an object of its own, which takes minutes for millions.
    if (alike := loose_unmatched.unique().get_indexer(loose_unknown) >= 0).any():
        similar = unmatched[loose_unmatched == loose_unknown[alike][0]][0]
        raise InputError(
            f"The user ids do not match: {alike.sum():,} differ only in case or leading zeros, as "
            f"{unknown[alike][0]!r} in the ratings and {similar!r} in the user table. "
            "Ids are compared as text."
        )
    # Either file may cover a part of the other. When most of both is unmatched, the ids are of two kinds.
    if found < max(min(len(users), len(user_ids)) / 2, 1):
        raise InputError(
            f"The user ids do not match: {found:,} of the {len(user_ids):,} users with ratings are among the "
            f"user table's {len(users):,}. The ratings have {unknown[:3].tolist()}, and the user table has "
            f"{unmatched[:3].tolist()}. If a wrong column was taken for the id, pass --user-column."
        )
    return users.reindex(user_ids, fill_value=""), counts


def label_users(
    source: str,
    table: pd.DataFrame,
    hidden: Bools,
    options: DataSettings,
    usual_bins: Mapping[str, Sequence[float]],
    where: Locator,
) -> tuple[tuple[Attribute, ...], tuple[Attribute, ...], dict[str, Any], list[str]]:
    """Turn the user table's columns into attributes.

    The result is the protected attributes, the other columns that can be audited, a record of both, and notes
    for the user.
    """
    columns = {attribute_name(column): column for column in table.columns}
    protected = list(dict.fromkeys(map(attribute_name, options.attributes)))
    named = list(dict.fromkeys(map(attribute_name, options.named_attributes)))
    bins, contains = parse_bins(options.bins), parse_contains(options.contains)
    ranges = {name: ends for name, ends in options.allowed_ranges.items() if name != "rating"}
    asked = [
        ("--attribute" if name in options.attributes else "--also-audit", column, intersection_hint(name))
        for name in options.named_attributes
        for column in columns_for(attribute_name(name), columns)
    ]
    asked += [("--bins", name, "") for name in bins] + [("--allowed-range", name, "") for name in ranges]
    asked += [("--contains", name, "") for name in contains]
    for flag, name, hint in asked:
        if name not in columns:
            have = ", ".join(columns) or "none"
            raise InputError(f"{flag}: {source} has no attribute {name!r}. It has: {have}.{hint}")
    grouping = Grouping(
        {**usual_bins, **bins},
        options.no_label,
        hidden,
        options.decimal,
        where,
        ranges,
        options.pool_rare or 0,
        contains=contains,
    )
    found: list[Attribute] = []
    record: dict[str, Any] = {}
    notes = []
    # An intersection's AUC is a mean over its groups, which can be low while one of its parts leaks.
    parts = [column for name in protected for column in columns_for(name, columns)]
    always_audited = list(dict.fromkeys([*named, *parts]))
    for name in [*always_audited, *sorted(columns.keys() - set(always_audited))]:
        try:
            if name in _RESERVED or not name:
                raise InputError(f"An attribute cannot be called {columns[name]!r}. Rename the column.")
            if len(found) >= len(always_audited) + MAX_UNPROTECTED:
                raise InputError(f"{name} is past the limit of {MAX_UNPROTECTED} unprotected attributes.")
            cells = {column: table[columns[column]] for column in columns_for(name, columns)}
            attribute, changes = (
                grouping.attribute(name, cells[name])
                if name in cells
                else intersection(name, cells, grouping)
            )
            if "pooled_values" in changes:
                attribute = without_tiny_pool(attribute)
                changes["unlabelled_users"] = int((~attribute.labelled).sum())
            grouping.check(attribute, protected=name in protected)
            if name in protected:
                _check_few_are_unlikely(attribute, changes.get("unlikely_values", {}))
        except InputError as error:
            if name in named or name in bins or name in ranges or name in contains:
                raise
            notes.append(f"Not audited: {str(error).split('. ')[0].rstrip('.')}.")
            continue
        found.append(attribute)
        record[name] = changes | ({"also_audited": True} if name in always_audited[len(protected) :] else {})
        notes += _notes(attribute, changes, options)
        if name in named and (smallest := min(group_sizes(attribute).values())) < SMALL_GROUP:
            notes.append(f"The smallest group of {name} has {smallest} users, so its AUC is uncertain.")
    if unprotected := [part for part in dict.fromkeys(parts) if part not in protected]:
        notes.append(
            f"An intersection's auc is a mean, so {' or '.join(unprotected)} alone can leak more. "
            "To bound a part too, add it to --attribute."
        )
    return tuple(found[: len(protected)]), tuple(found[len(protected) :]), record, notes


def intersection_hint(name: str) -> str:
    """A hint on how to write an intersection, for a name such as gender+age."""
    parts = [attribute_name(part) for part in re.split(r"[+*&:×]", name)]
    return f" An intersection is written {'_x_'.join(parts)}." if len(parts) > 1 and all(parts) else ""


def grouping_of(split: Split, options: DataSettings) -> Grouping:
    """The rules that put further labels, read as `options` says, into the groups that a split has."""
    records = split.record.get("attributes", {})
    parts = {name: part for record in records.values() for name, part in record.get("parts", {}).items()}
    records = parts | records
    in_use = {name: part["groups"] for name, part in parts.items()}
    in_use |= {each.name: each.groups for each in split.protected}
    bins = {name: record.get("bins", ()) for name, record in records.items()}
    ranges = {name: record["allowed_range"] for name, record in records.items() if "allowed_range" in record}
    ranges |= options.allowed_ranges
    pooled = [name for name in in_use if "pooled_values" in records.get(name, ())]
    unpooled = {name: in_use[name] for name in pooled if POOLED in in_use[name]}
    # A value such as NA that is one of the split's groups stays one.
    groups = {group.casefold() for each in in_use.values() for group in each}
    missing = options.no_label - (groups & labels_in(USUAL_MISSING))
    contains = {name: record["contains"] for name, record in records.items() if "contains" in record}
    return Grouping(
        bins,
        missing,
        split.hidden,
        options.decimal,
        no_location,
        ranges,
        unpooled=unpooled,
        contains=contains,
    )


def _check_few_are_unlikely(attribute: Attribute, unlikely: Mapping[str, int]) -> None:
    """Ask where so many users have a code such as -1 that it would blur a group, and so hide a leak."""
    if sum(unlikely.values()) >= max(MIN_GROUP, _MOST_UNLIKELY * attribute.labelled.sum()):
        name = attribute.name
        ends = ":".join(map(str, POSSIBLE_AGES)) if is_age(name) else "LOW:HIGH"
        raise InputError(
            f"{name} has unlikely values: {_commonest(unlikely)}. To read them as no label, pass "
            f"--allowed-range '{name}={ends}'. If they are right, pass a range that holds them."
        )


def _notes(attribute: Attribute, changes: Mapping[str, Any], options: DataSettings) -> Iterator[str]:
    """What was done to an attribute's values, and what the user may want done."""
    name = attribute.name
    if "parts" in changes:
        yield from intersection_notes(attribute, changes)
    for group, others in changes.get("merged_spellings", {}).items():
        yield f"{name}: {', '.join(map(repr, others))} was read as {group!r}."
    if unlabelled := changes.get("read_as_no_label"):
        keep = "" if "allowed_range" in changes else " If a value names a group, pass it as --keep-labels."
        yield f"{name}: read as no label: {_commonest(unlabelled)}.{keep}"
    markers = labels_in(USUAL_MISSING) - labels_in(options.keep_labels or "")
    if groups := {group: n for group, n in group_sizes(attribute).items() if group.casefold() in markers}:
        yield f"{name}: read as groups, as --missing-labels leaves them out: {_commonest(groups)}."
    if unlikely := changes.get("unlikely_values"):
        ends = ":".join(map(str, POSSIBLE_AGES)) if is_age(name) else "LOW:HIGH"
        yield (
            f"{name}: unlikely values are in the outer groups: {_commonest(unlikely)}. "
            f"To read them as no label, pass --allowed-range '{name}={ends}'."
        )
    if pooled := changes.get("pooled_values"):
        fate = f"form the group {POOLED!r}" if POOLED in attribute.groups else "are too few for a group"
        yield f"{name}: the users of {pooled:,} rare value(s) {fate}."


def _commonest(users: Mapping[str, int], most: int = 6) -> str:
    commonest = sorted(users, key=users.__getitem__, reverse=True)[:most]
    more = f" and {len(users) - most:,} more" if len(users) > most else ""
    return ", ".join(f"{text[:40]!r} ({users[text]:,} users)" for text in commonest) + more
