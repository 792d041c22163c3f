"""A model that faircf did not train."""

import numpy as np

from faircf import Recommender


def als(split, dim=8, seed=0):
    """Alternating least squares on the training ratings, in float64, with item biases and no user's."""
    train, rng = split.train, np.random.default_rng(seed)
    mu = float(train.value.mean())
    bias = np.bincount(train.item, train.value - mu, split.n_items) / (
        np.bincount(train.item, None, split.n_items) + 5
    )
    rest = train.value - mu - bias[train.item]

    def solve(rows, count, others):
        grams, pulls = np.tile(4 * np.eye(dim), (count, 1, 1)), np.zeros((count, dim))
        np.add.at(grams, rows, others[:, :, None] * others[:, None, :])
        np.add.at(pulls, rows, others * rest[:, None])
        return np.linalg.solve(grams, pulls[..., None])[..., 0]

    items = rng.standard_normal((split.n_items, dim))
    for _ in range(6):
        users = solve(train.user, split.n_users, items[train.item])
        items = solve(train.item, split.n_items, users[train.user])
    ids = {"user_ids": split.user_ids, "item_ids": split.item_ids}
    return Recommender.from_arrays(users, items, **ids, item_bias=bias, mu=mu, rating_range=(1, 5))
