"""How far lists lean towards popular items. An item's popularity is its number of training ratings.

`listed` and `histories` are (users, items), with 1 for each item in a user's list or training ratings.
"""

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from faircf._util.arrays import Floats, Ints
from faircf.metrics.accuracy import Mean

_HEAD_SHARE = _TAIL_SHARE = 0.2  # of all training ratings


def popularity_lift(listed: sparse.csr_array, histories: sparse.csr_array) -> Mean:
    """How much more popular users' listed items are than their rated ones, as a share of the latter."""
    popularity, counted = _popularity(histories)[:, None], _has_both(listed, histories)
    in_list, in_history = (_row_means(rows, popularity)[:, 0] * counted for rows in (listed, histories))
    return Mean(in_list, in_history, offset=-1.0)


def miscalibration(listed: sparse.csr_array, histories: sparse.csr_array) -> Mean:
    """The Jensen-Shannon divergence, in bits, between a list's and a history's mix of head, mid and tail."""
    bands = np.eye(3)[_popularity_bands(_popularity(histories))]
    in_list, in_history = _row_means(listed, bands), _row_means(histories, bands)
    middle = (in_list + in_history) / 2
    divergence = (rel_entr(in_list, middle) + rel_entr(in_history, middle)).sum(axis=1) / (2 * np.log(2))
    counted = _has_both(listed, histories)
    return Mean(divergence * counted, counted)


def gini(exposures: Floats) -> Floats:
    """The Gini index of how often each item is listed, over the first axis. NaN where none ever is."""
    n_items = len(exposures)
    rising = np.sort(np.ascontiguousarray(np.moveaxis(exposures, 0, -1)))
    weights = (2 * np.arange(1, n_items + 1) - n_items - 1) / n_items
    with np.errstate(invalid="ignore"):
        return np.asarray(rising @ weights / rising.sum(axis=-1))


def _popularity(histories: sparse.csr_array) -> Floats:
    return np.bincount(histories.indices, minlength=histories.shape[1]).astype(np.float64)


def _popularity_bands(popularity: Floats) -> Ints:
    """0 for the head, 1 for the middle and 2 for the tail. Equally popular items share a band."""
    falling = np.sort(popularity)[::-1]
    more_popular = np.searchsorted(-falling, -popularity)
    share_ahead = np.append(0, np.cumsum(falling))[more_popular] / falling.sum()
    return np.digitize(share_ahead, [_HEAD_SHARE, 1 - _TAIL_SHARE])


def _row_means(rows: sparse.csr_array, by_item: Floats) -> Floats:
    """Each user's mean of `by_item`, (items, columns), over their items. 0 for a user who has none."""
    return np.asarray(rows @ by_item / np.diff(rows.indptr).clip(1)[:, None])


def _has_both(listed: sparse.csr_array, histories: sparse.csr_array) -> Floats:
    return ((np.diff(listed.indptr) > 0) & (np.diff(histories.indptr) > 0)).astype(np.float64)
