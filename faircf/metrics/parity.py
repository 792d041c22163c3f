"""Differences between groups in what they are recommended and in how well they are served.

Each metric is a `Gap`: a function of who belongs to which group. So the same function gives the value,
its resamples (members weighted) and its floor (members shuffled). Users without a label are in no group.
With more than two groups, an item counts its largest difference between any two.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from faircf._kernels.pair_products import pair_products
from faircf._util.arrays import Floats, Ints
from faircf.data.types import UNLABELLED, Ratings
from faircf.metrics.accuracy import Mean
from faircf.metrics.popularity import gini
from faircf.ranking.top_k import Lists
from faircf.recommender import Recommender

# From (users, groups) weights to a value, or from (users, groups, draws) to a value for each draw.
# One that measures several things at once puts them along a first axis.
Gap = Callable[[Floats], Floats]
ERROR_GAPS = (
    "value_unfairness",
    "absolute_unfairness",
    "underestimation_unfairness",
    "overestimation_unfairness",
)


def membership(codes: Ints) -> Floats:
    """(users, groups that have a user): 1 in the user's own group."""
    return (codes[:, None] == np.unique(codes[codes != UNLABELLED])).astype(np.float64)


def fairness_at_k(lists: Lists, n_items: int) -> Gap:
    """Fairness@K (Eq. 14): the mean gap between groups in an item's score, or 0 where it is not listed."""
    scores = lists.matrix(n_items, lists.scores)
    return lambda members: _mean_gap(_sums(scores, members) / members.sum(axis=0))


def paper_fairness_at_k(lists: Lists, n_items: int, mu: float) -> Gap:
    """Fairness@K as the authors' code has it: a group's mean score, less μ, over those who got the item."""
    scores, listed = lists.matrix(n_items, lists.scores - mu), lists.matrix(n_items)
    return lambda members: _mean_gap(np.nan_to_num(_means(scores, listed, members)))


def fairness_at_all(model: Recommender, train: Ratings) -> Gap:
    """The gap in an item's mean score among the users who have not rated it in training."""
    shape = len(model.user_ids), len(model.item_ids)
    users = np.column_stack([model.user_factors, model.user_bias, np.ones(shape[0])])
    items = np.column_stack([model.item_factors, np.ones(shape[1]), model.item_bias.astype(float) + model.mu])
    rated = _matrix(train, np.ones(len(train)), shape)
    rated_scores = _matrix(train, pair_products(users, items, rated.indptr, rated.indices), shape)

    def gap(members: Floats) -> Floats:
        totals = _sums(items.T, _sums(users, members)) - _sums(rated_scores, members)
        counts = members.sum(axis=0) - _sums(rated, members)
        return _mean_gap(_ratio(totals, np.where(counts > 1e-7, counts, 0)))

    return gap


def error_unfairness(held_out: Ratings, predicted: Floats, shape: tuple[int, int]) -> Gap:
    """Yao and Huang's (2017) ERROR_GAPS, from each group's mean signed error on each item that both rated."""
    errors = _matrix(held_out, predicted - held_out.value, shape)
    rated = _matrix(held_out, np.ones(len(held_out)), shape)

    def gaps(members: Floats) -> Floats:
        error = _means(errors, rated, members)
        parts = error, np.abs(error), np.maximum(-error, 0), np.maximum(error, 0)
        return np.array([_mean_gap(part) for part in parts])

    return gaps


def accuracy_gap(mean: Mean) -> Gap:
    """The best served group's value against the worst served group's."""
    totals, counts = mean.totals[:, None], mean.counts[:, None]
    return lambda members: _mean_gap(_means(totals, counts, members) ** mean.power)


def gini_by_group(listed: sparse.csr_array) -> Gap:
    """Each group's Gini index of the items in its lists, along the first axis."""
    return lambda members: gini(_sums(listed, members))


def gini_gap(listed: sparse.csr_array) -> Gap:
    """The highest group's Gini index against the lowest group's."""
    by_group = gini_by_group(listed)
    return lambda members: _mean_gap(by_group(members)[None])


def _matrix(ratings: Ratings, values: Floats, shape: tuple[int, int]) -> sparse.csr_array:
    return replace(ratings, value=values).matrix(*shape)


def _sums(matrix: Floats | sparse.csr_array, members: Floats) -> Floats:
    """`matrix.T @ members`, whether or not they come in several draws."""
    return (matrix.T @ members.reshape(len(members), -1)).reshape(-1, *members.shape[1:])


def _means(totals: Floats | sparse.csr_array, counts: Floats | sparse.csr_array, members: Floats) -> Floats:
    return _ratio(_sums(totals, members), _sums(counts, members))


def _ratio(totals: Floats, counts: Floats) -> Floats:
    """NaN where there is nothing to average."""
    return np.divide(totals, counts, out=np.full(totals.shape, np.nan), where=counts > 0)


def _mean_gap(values: Floats) -> Floats:
    """The mean over rows of the largest gap between groups. Rows known for one group only are left out."""
    groups = np.ascontiguousarray(values.swapaxes(0, 1))
    comparable = (~np.isnan(groups)).sum(axis=0) >= 2
    gaps = np.where(comparable, np.fmax.reduce(groups) - np.fmin.reduce(groups), 0)
    return _ratio(np.asarray(gaps.sum(axis=0)), comparable.sum(axis=0))[()]
