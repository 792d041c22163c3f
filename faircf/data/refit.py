"""All of a split's ratings as training data, for the model that is shipped."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faircf._util.arrays import Ints, Texts
from faircf.data.limits import check_size
from faircf.data.own_data.ratings import read_ratings
from faircf.data.pairs import merge_repeats, number_ids, select
from faircf.data.settings import DataSettings, Source
from faircf.data.types import UNLABELLED, Attribute, Ratings, Split
from faircf.errors import InputError


def all_ratings(
    split: Split, new_ratings: Source | None = None, options: DataSettings | None = None
) -> Split:
    """Put all of a split's ratings into training, for the model that is shipped.

    Args:
        split: The data that a study ran on.
        new_ratings: A path or a DataFrame of further ratings. Each replaces an old one of the same pair.
        options: A `DataOptions` that says how to read `new_ratings`.

    Returns:
        The split with everything in `train`, and nothing in `valid` and `test`. New users and items come
        after the old ones, which keep their rows. New users are unlabelled.

    Raises:
        InputError: `new_ratings` cannot be read, is empty, or takes the data past a limit.
    """
    parts = [split.train, split.valid, split.test]
    if new_ratings is not None:
        split, new = _extend(split, new_ratings, options or DataSettings())
        parts.insert(0, new)
    ratings = Ratings(
        *(np.concatenate([getattr(p, name) for p in parts]) for name in ("user", "item", "value"))
    )
    # np.unique gives each pair's first row, which is the new one.
    first = np.unique(ratings.user.astype(np.int64) << 32 | ratings.item, return_index=True)[1]
    record = dict(split.record)
    if new_ratings is not None:
        record["new_ratings"] = {**record["new_ratings"], "replaced": len(ratings) - len(first)}
    empty = select(ratings, np.arange(0))
    return replace(split, train=select(ratings, first), valid=empty, test=empty, record=record)


def _extend(split: Split, source: Source, options: DataSettings) -> tuple[Split, Ratings]:
    options = replace(options, feedback=split.feedback, split_by="random")
    rows = read_ratings(source, options, "new_ratings", known=split.train.value)
    if not len(rows.value):
        raise InputError(f"{rows.table.name} has no ratings.")
    user_ids, user = _append(split.user_ids, rows.user, "user")
    item_ids, item = _append(split.item_ids, rows.item, "item")
    total = len(split.train) + len(split.valid) + len(split.test) + len(user)
    check_size(split.name, total, len(user_ids), len(item_ids))
    pairs = merge_repeats(
        user, item, rows.value, "click" if split.feedback == "implicit" else "rating", rows.time
    )
    new_users, new_items = len(user_ids) - split.n_users, len(item_ids) - split.n_items

    def longer(attributes: tuple[Attribute, ...]) -> tuple[Attribute, ...]:
        return tuple(
            replace(a, codes=np.pad(a.codes, (0, new_users), constant_values=UNLABELLED)) for a in attributes
        )

    counts = {
        **rows.counts,
        **rows.table.counts,
        **pairs.counts,
        "new_users": new_users,
        "new_items": new_items,
    }
    notes = [*split.record.get("notes", ()), *rows.notes, *rows.table.notes]
    if new_users:
        notes.append(f"{new_users:,} new user(s) have no label, so the audit does not cover them.")
    if (marks := split.protected_items) is not None and new_items:
        notes.append(f"{new_items:,} new item(s) have no provider, and count as unprotected.")
    extended = replace(
        split,
        user_ids=user_ids,
        item_ids=item_ids,
        protected=longer(split.protected),
        unprotected=longer(split.unprotected),
        hidden=np.pad(split.hidden, (0, new_users)),
        titles=None if split.titles is None else np.pad(split.titles, (0, new_items), constant_values=""),
        protected_items=None if marks is None else np.pad(marks, (0, new_items)),
        record={**split.record, "new_ratings": counts, "notes": notes},
    )
    return extended, pairs.ratings


def _append(known: Texts, column: pd.Categorical, kind: str) -> tuple[Texts, Ints]:
    """The known ids followed by the column's new ones, and each row's position among them."""
    ids, codes = number_ids(column, kind)
    ids_after = np.concatenate([known, ids[pd.Index(known).get_indexer(pd.Index(ids)) < 0]])
    return ids_after, pd.Index(ids_after).get_indexer(pd.Index(ids)).astype(np.int32)[codes]
