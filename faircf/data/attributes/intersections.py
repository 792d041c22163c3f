"""An attribute whose groups are the combinations of others' groups, such as gender_x_age."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from faircf.data.attributes.grouping import MAX_GROUPS, MIN_GROUP, POOLED, Grouping
from faircf.data.column_names import parts_of
from faircf.data.types import UNLABELLED, Attribute
from faircf.errors import InputError


def columns_for(name: str, columns: Collection[str]) -> Sequence[str]:
    """The columns that an attribute is read from. One that has the whole name is no intersection."""
    return [name] if name in columns else parts_of(name)


def combinations(parts: Sequence[Attribute]) -> pd.Series:
    """Name each user's combination of groups, such as F × 18-24. It is empty if they lack any label."""
    first, *others = (pd.Series(np.array([*part.groups, ""], object)[part.codes]) for part in parts)
    has_every_label = np.all([part.labelled for part in parts], axis=0)
    return first.str.cat(others, sep=" × ").where(has_every_label, "")


def in_groups(name: str, groups: Sequence[str], cells: pd.Series) -> Attribute:
    """Code combinations as these groups. One that has no group of its own joins the pooled one, if any."""
    known = pd.Index([group.casefold() for group in groups])
    codes = known.get_indexer(pd.Index(cells.str.casefold()))
    rest = groups.index(POOLED) if POOLED in groups else UNLABELLED
    codes = np.where((codes < 0) & (cells != ""), rest, codes)
    return Attribute(name, tuple(groups), codes.astype(np.int32))


def intersection(
    name: str, columns: Mapping[str, pd.Series], grouping: Grouping
) -> tuple[Attribute, dict[str, Any]]:
    """Build an intersection and its record from its parts' columns. Small combinations are pooled."""
    if len(columns) < len(parts_of(name)):
        raise InputError(f"{name} names an attribute twice.")
    parts = [grouping.attribute(part, cells) for part, cells in columns.items()]
    cells = combinations([part for part, _ in parts])
    sizes = cells[cells != ""].value_counts().sort_index()
    known = cells[~grouping.hidden].value_counts().reindex(sizes.index, fill_value=0)
    small = (known < MIN_GROUP) | (sizes < grouping.pool_below)
    groups = sorted(sizes.index[~small], key=str.casefold)
    if known[small].sum() >= MIN_GROUP:
        groups.append(POOLED)
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"{name} has {len(groups)} groups, and the limit is {MAX_GROUPS}. Pool the small ones with "
            f"--pool-rare {sizes.nlargest(MAX_GROUPS).iloc[-1] + 1}, or cut a part more coarsely with --bins."
        )
    attribute = in_groups(name, groups, cells)
    return attribute, {
        "unlabelled_users": int((~attribute.labelled).sum()),
        "parts": {part.name: {**changes, "groups": list(part.groups)} for part, changes in parts},
        "users_lacking_a_part": int((cells == "").sum()),
        "small_combinations": {cell: int(size) for cell, size in sizes[small].items()},
    }


def intersection_notes(attribute: Attribute, record: Mapping[str, Any]) -> Iterator[str]:
    name, parts = attribute.name, list(record["parts"])
    yield f"{name} has a group for each combination of {' and '.join(parts)}."
    if lacking := record["users_lacking_a_part"]:
        yield f"{name}: {lacking:,} user(s) lack {' or '.join(parts)}, and so have no label."
    if small := record["small_combinations"]:
        fate = f"form the group {POOLED!r}" if POOLED in attribute.groups else "have no label"
        yield (
            f"{name}: {len(small):,} combination(s), such as {next(iter(small))!r}, are too small to audit. "
            f"Their {sum(small.values()):,} user(s) {fate}."
        )
