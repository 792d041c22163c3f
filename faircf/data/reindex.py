"""A split on the rows of a model that was trained elsewhere."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faircf.arrays import Texts
from faircf.data.pairs import select
from faircf.data.types import UNLABELLED, Attribute, Ratings, Split


def reindexed(split: Split, user_ids: Texts, item_ids: Texts) -> Split:
    """With exactly these users and items, in this order. Those that it lacked have no rating and no label."""
    old_users = pd.Index(split.user_ids).get_indexer(pd.Index(user_ids))
    old_items = pd.Index(split.item_ids).get_indexer(pd.Index(item_ids))
    new_users = pd.Index(user_ids).get_indexer(pd.Index(split.user_ids)).astype(np.int32)
    new_items = pd.Index(item_ids).get_indexer(pd.Index(split.item_ids)).astype(np.int32)

    def renumbered(ratings: Ratings) -> Ratings:
        user, item = new_users[ratings.user], new_items[ratings.item]
        order = np.lexsort([item, user])
        return select(Ratings(user, item, ratings.value), order[(user[order] >= 0) & (item[order] >= 0)])

    def relabelled(attributes: tuple[Attribute, ...]) -> tuple[Attribute, ...]:
        return tuple(
            replace(one, codes=np.where(old_users >= 0, one.codes[old_users], UNLABELLED))
            for one in attributes
        )

    marks = split.protected_items
    return replace(
        split,
        user_ids=user_ids,
        item_ids=item_ids,
        train=renumbered(split.train),
        valid=renumbered(split.valid),
        test=renumbered(split.test),
        protected=relabelled(split.protected),
        unprotected=relabelled(split.unprotected),
        hidden=(old_users >= 0) & split.hidden[old_users],
        titles=None if split.titles is None else np.where(old_items >= 0, split.titles[old_items], ""),
        protected_items=None if marks is None else (old_items >= 0) & marks[old_items],
    )
