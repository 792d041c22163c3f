"""Gradient-boosted trees on histograms. The columns are binned once for all folds and groups."""

import numpy as np
from numba import njit

from faircf.arrays import Bools, Floats, Ints

_MIN_LEAF_USERS = 20


def boosted_trees(
    features: Floats,
    targets: Bools,
    train: Bools,
    seed: int,
    *,
    trees: int = 100,
    leaves: int = 31,
    rate: float = 0.1,
    subsample: float = 0.7,
) -> Floats:
    """Log-loss boosting. Each tree is grown best leaf first, on a sample of the training users."""
    rng = np.random.default_rng(seed)
    users, width = features.shape
    bins = int(np.clip(2048 // width, 32, 255))
    cuts = np.quantile(features, np.arange(1, bins) / bins, axis=0)
    binned = np.column_stack([np.searchsorted(*pair) for pair in zip(cuts.T, features.T, strict=True)])
    binned = binned.astype(np.uint8)
    columns = np.ascontiguousarray(binned.T)
    histograms = np.empty((leaves, bins, width), np.int64)
    # A gradient and its curvature are rounded and packed into one integer, so one addition sums both.
    unit, packed = 2.0**30 / users, np.zeros(users, np.int64)

    scores = np.empty((len(train), targets.shape[1], users))
    for fold, known in enumerate(np.ascontiguousarray(train)):
        for target, score in zip(np.ascontiguousarray(targets.T), scores[fold], strict=True):
            share = (target[known].sum() + 0.5) / (known.sum() + 1)
            score[:] = np.log(share / (1 - share))
            least = _MIN_LEAF_USERS * subsample * share * (1 - share) * unit / 2
            for _ in range(trees):
                drawn = known & (rng.random(users, np.float32) < subsample)
                rows = _gradients(drawn, target, score, unit, packed)
                _grow(binned, columns, packed, rows, histograms, least, unit, rate, score)
    return scores.transpose(0, 2, 1)


@njit(cache=True, nogil=True, error_model="numpy")
def _gradients(drawn: Bools, target: Bools, score: Floats, unit: float, packed: Ints) -> Ints:
    """The rows that one tree learns from. Their gradients and curvatures are written to `packed`."""
    rows, count = np.empty(len(drawn), np.uint32), 0
    for user in range(len(drawn)):
        rows[count] = user
        count += drawn[user]
    for user in rows[:count]:
        chance = 1 / (1 + np.exp(np.float32(-score[user])))
        packed[user] = (np.int64((target[user] - chance) * unit) << 32) + np.int64(
            chance * (1 - chance) * unit
        )
    return rows[:count]


@njit(cache=True, nogil=True)
def _grow(
    binned: Ints,
    columns: Ints,
    packed: Ints,
    rows: Ints,
    histograms: Ints,
    least: float,
    ridge: float,
    rate: float,
    score: Floats,
) -> None:
    """Fit one tree to `rows`, and add `rate` times its prediction to every user's `score`."""
    most, bins, width = histograms.shape
    leaf_of = np.zeros(len(score), np.uint8)
    spare = np.empty_like(rows)
    starts, ends = np.zeros(most, np.int64), np.zeros(most, np.int64)
    best = np.zeros((most, 3))  # each leaf's best split: gain, column, last bin on the left
    ends[0] = len(rows)
    _count(binned, packed, rows, histograms[0])
    _best_split(histograms[0], least, ridge, best[0])
    grown = 1
    for new in range(1, most):
        old = 0
        for leaf in range(new):
            if best[leaf, 0] > best[old, 0]:
                old = leaf
        if best[old, 0] <= 0:
            break
        column, cut = columns[int(best[old, 1])], np.uint8(best[old, 2])
        start, end = starts[old], ends[old]
        left, right = start, 0
        for i in range(start, end):
            row = rows[i]
            rows[left] = spare[right] = row
            left += column[row] <= cut
            right += column[row] > cut
        for i in range(right):
            rows[left + i] = spare[i]
        # The smaller side becomes the new leaf and is counted. The larger is what remains.
        right_is_new = right < left - start
        if right_is_new:
            starts[new], ends[new], ends[old] = left, end, left
        else:
            starts[new], ends[new], starts[old] = start, left, left
        for user in range(len(score)):
            moves = (leaf_of[user] == np.uint8(old)) & ((column[user] > cut) == right_is_new)
            leaf_of[user] = np.uint8(new) if moves else leaf_of[user]
        _count(binned, packed, rows[starts[new] : ends[new]], histograms[new])
        whole, part = histograms[old], histograms[new]
        for level in range(bins):
            for j in range(width):
                whole[level, j] -= part[level, j]
        _best_split(whole, least, ridge, best[old])
        _best_split(part, least, ridge, best[new])
        grown += 1
    values = np.zeros(grown)
    for leaf in range(grown):
        total = 0
        for level in range(bins):
            total += histograms[leaf, level, 0]
        values[leaf] = rate * (total >> 32) / (np.int32(total) + ridge)
    for user in range(len(score)):
        score[user] += values[leaf_of[user]]


@njit(cache=True, nogil=True)
def _count(binned: Ints, packed: Ints, rows: Ints, histogram: Ints) -> None:
    bins, width = histogram.shape
    for level in range(bins):
        for j in range(width):
            histogram[level, j] = 0
    for row in rows:
        value = packed[row]
        for j in range(width):
            histogram[binned[row, j], j] += value


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _best_split(histogram: Ints, least: float, ridge: float, best: Floats) -> None:
    """Write the gain, column and bin of the best split that leaves `least` curvature on each side."""
    bins, width = histogram.shape
    single = np.float32
    total = 0
    for level in range(bins):
        total += histogram[level, 0]
    gradient, curvature, extra = single(total >> 32), single(np.int32(total)), single(ridge)
    best[0] = 0
    if curvature < 2 * least:
        return
    running, gains, cuts = np.zeros(width, np.int64), np.zeros(width, single), np.zeros(width, np.int32)
    for level in range(bins - 1):
        for j in range(width):
            running[j] += histogram[level, j]
            pull, left = single(np.int32(running[j] >> 32)), single(np.int32(running[j]))
            right = curvature - left
            gain = pull * pull / (left + extra) + (gradient - pull) * (gradient - pull) / (right + extra)
            better = (gain > gains[j]) & (min(left, right) >= single(least))
            gains[j] = gain if better else gains[j]
            cuts[j] = np.int32(level) if better else cuts[j]
    for j in range(width):
        gain = gains[j] - gradient * gradient / (curvature + extra)
        if gain > best[0]:
            best[0], best[1], best[2] = gain, j, cuts[j]
