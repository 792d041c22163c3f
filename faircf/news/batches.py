"""Training batches. Each lists its distinct items once, and everything else points into that list."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from torch import Tensor

from faircf._util.arrays import Ints
from faircf.news.data.split import Impressions
from faircf.news.models.features import Features
from faircf.news.sizes import Sizes


class Batch(NamedTuple):
    items: Tensor  # (distinct,)
    history: Tensor  # (impressions, slots) rows of `items`
    mask: Tensor  # (impressions, slots)
    users: Tensor  # (impressions,) rows of the user table
    impression: Tensor  # (clicks,)
    candidates: Tensor  # (clicks, 1 + negatives) rows of `items`, the clicked one first


def batches(
    train: Impressions, features: Features, sizes: Sizes, rng: np.random.Generator
) -> Iterator[Batch]:
    for _ in range(sizes.epochs_for(len(train))):
        for rows in np.array_split(rng.permutation(len(train)), -(-len(train) // sizes.batch_size)):
            some = train[rows]
            history, mask = features.histories(some.history, sizes.history)
            impression, candidates = with_negatives(some, sizes.negatives, features.blank, rng)
            items, where = np.unique(np.append(history, candidates), return_inverse=True)
            parts = (
                items,
                where[: history.size].reshape(history.shape),
                mask,
                features.user_rows[some.user],
                impression,
                where[history.size :].reshape(candidates.shape),
            )
            yield Batch(*map(features.tensor, parts))


def with_negatives(some: Impressions, count: int, items: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each click's impression, and its item followed by `count` that were shown with it and not clicked.

    Where an impression has no such item, they come from the whole catalogue.
    """
    shown, clicked, owner = some.shown.flat(), some.labels(), some.shown.owners()
    impression = owner[clicked]
    passed = np.bincount(owner[~clicked], minlength=len(some))
    first, available = (np.cumsum(passed) - passed)[impression, None], passed[impression, None]
    draws = rng.random((len(impression), count))
    beside = np.append(shown[~clicked], 0)[first + (draws * available).astype(np.int64)]
    negatives = np.where(available > 0, beside, (draws * items).astype(np.int64))
    return impression, np.column_stack([shown[clicked], negatives])
