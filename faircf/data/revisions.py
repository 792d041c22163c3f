"""Later states of one data set: leaving users out, joining two states, and holding ratings out again."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faircf._util.arrays import Bools, Ints, Texts
from faircf.data.pairs import select
from faircf.data.refit import all_ratings
from faircf.data.reindex import part_of_split, reindexed
from faircf.data.splitting import PARTS, random_parts
from faircf.data.summary import fingerprint
from faircf.data.types import Attribute, Ratings, Split


def without_users(split: Split, users: Bools) -> Split:
    """The split without these users' ids, labels and ratings. Every item keeps its row."""
    return part_of_split(split, np.flatnonzero(~users), np.arange(split.n_items))


def with_held_out(whole: Split, first: Split | None) -> Split:
    """Divide all ratings again. A pair keeps the part that it has in `first`, and a hash places the others.

    So accuracy is measured as it was on `first`, and on nearly the same ratings from one week to the next.
    """
    ratings, part = whole.train, np.full(len(whole.train), -1, np.int8)
    if first and len(first.valid):
        first = reindexed(first, whole.user_ids, whole.item_ids)
        for position, name in enumerate(PARTS):
            part[np.isin(_keys(ratings), _keys(getattr(first, name)))] = position
    if (new := part < 0).any():
        part[new] = random_parts(whole.user_ids, whole.item_ids, ratings.user[new], ratings.item[new], 0)
    train, valid, test = (select(ratings, part == position) for position in range(len(PARTS)))
    return replace(whole, train=train, valid=valid, test=test)


def with_ratings_of(newest: Split, older: Split) -> Split:
    """The older state's ratings, users and items, with the newest labels, so that none comes back."""
    older = all_ratings(older)
    labels = reindexed(newest, older.user_ids, older.item_ids)
    return replace(older, protected=labels.protected, unprotected=labels.unprotected)


def grew_from(later: Split, earlier: Split) -> bool:
    """Whether `later` has a rating of every pair that `earlier` has."""
    earlier = all_ratings(earlier)
    shared = reindexed(earlier, later.user_ids, later.item_ids).train
    is_whole = len(shared) == len(earlier.train)
    return is_whole and bool(np.isin(_keys(shared), _keys(all_ratings(later).train)).all())


def is_same(one: Split, other: Split) -> bool:
    """Whether both have the same ratings and labels, in whatever order of users and items."""
    is_as_large = (one.n_users, one.n_items) == (other.n_users, other.n_items)
    return is_as_large and fingerprint(reindexed(one, other.user_ids, other.item_ids)) == fingerprint(other)


def with_changes(newest: Split, before: Split, after: Split) -> Split:
    """Add to `newest` the ratings and labels in which `after` differs from `before`."""
    user_ids, item_ids = _union(newest.user_ids, after.user_ids), _union(newest.item_ids, after.item_ids)
    newest, before, after = (
        reindexed(all_ratings(split), user_ids, item_ids) for split in (newest, before, after)
    )
    earlier_values = pd.Series(before.train.value, _keys(before.train)).reindex(_keys(after.train))
    is_changed = after.train.value != earlier_values.to_numpy()
    is_missing = ~np.isin(_keys(after.train), _keys(newest.train))
    # Of two ratings of a pair, `all_ratings` keeps the one in the earlier part.
    both = replace(newest, train=select(after.train, is_changed | is_missing), valid=newest.train)

    def relabelled(kind: str) -> tuple[Attribute, ...]:
        states = zip(*(getattr(split, kind) for split in (newest, before, after)), strict=True)
        return tuple(
            replace(own, codes=np.where(new.codes != old.codes, new.codes, own.codes))
            for own, old, new in states
        )

    return replace(
        all_ratings(both),
        protected=relabelled("protected"),
        unprotected=relabelled("unprotected"),
        hidden=newest.hidden | after.hidden,
    )


def _keys(ratings: Ratings) -> Ints:
    return ratings.user.astype(np.int64) << 32 | ratings.item


def _union(first: Texts, second: Texts) -> Texts:
    return np.concatenate([first, second[~pd.Index(second).isin(first)]])
