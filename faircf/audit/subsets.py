"""A recommender or a split cut down to some of its users and items."""

from dataclasses import replace

import numpy as np

from faircf.arrays import Ints
from faircf.data.types import Ratings, Split
from faircf.recommender import Recommender

PAPER_SAMPLE = 10_000, 2_500  # the users and items on which the paper measured fairness on Last.fm
_ALL = slice(None)


def part_of_model(model: Recommender, users: Ints | slice = _ALL, items: Ints | slice = _ALL) -> Recommender:
    """These rows, in the order given."""
    return replace(
        model,
        user_ids=model.user_ids[users],
        user_factors=model.user_factors[users],
        user_bias=model.user_bias[users],
        item_ids=model.item_ids[items],
        item_factors=model.item_factors[items],
        item_bias=model.item_bias[items],
    )


def part_of_split(split: Split, users: Ints, items: Ints) -> Split:
    """These rows, which must be rising, with the ratings among them."""
    user_rows, item_rows = np.full(split.n_users, -1, np.int32), np.full(split.n_items, -1, np.int32)
    user_rows[users], item_rows[items] = np.arange(len(users)), np.arange(len(items))

    def among(ratings: Ratings) -> Ratings:
        user, item = user_rows[ratings.user], item_rows[ratings.item]
        kept = (user >= 0) & (item >= 0)
        return Ratings(user[kept], item[kept], ratings.value[kept])

    return replace(
        split,
        user_ids=split.user_ids[users],
        item_ids=split.item_ids[items],
        train=among(split.train),
        valid=among(split.valid),
        test=among(split.test),
        protected=tuple(replace(one, codes=one.codes[users]) for one in split.protected),
        unprotected=tuple(replace(one, codes=one.codes[users]) for one in split.unprotected),
        hidden=split.hidden[users],
        titles=None if split.titles is None else split.titles[items],
        protected_items=None if split.protected_items is None else split.protected_items[items],
    )


def paper_sample(model: Recommender, split: Split) -> tuple[Recommender, Split]:
    """A uniform sample of PAPER_SAMPLE users and items, the same for every model and seed."""
    rng = np.random.default_rng(0)
    users, items = (
        np.sort(rng.permutation(count)[:wanted])
        for count, wanted in zip((split.n_users, split.n_items), PAPER_SAMPLE, strict=True)
    )
    return part_of_model(model, users, items), part_of_split(split, users, items)
