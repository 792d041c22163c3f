"""Gradient-boosted trees on histograms. The columns are binned once for all folds and groups."""

import numpy as np

from faircf.arrays import Bools, Floats, Ints
from faircf.compiling import compiled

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
    histograms = np.empty((leaves, width, bins), np.int64)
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


@compiled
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


@compiled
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
    most = len(histograms)
    gains = np.empty(histograms[0].size, np.float32)
    leaf_of = np.zeros(len(score), np.uint8)
    spare = np.empty_like(rows)
    starts, ends = np.zeros(most, np.int64), np.zeros(most, np.int64)
    best = np.zeros((most, 3))  # each leaf's best split: gain, column, last bin on the left
    ends[0] = len(rows)
    _count(binned, packed, rows, histograms[0])
    _best_split(histograms[0], least, ridge, gains, best[0])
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
        for j in range(len(whole)):
            for level in range(whole.shape[1]):
                whole[j, level] -= part[j, level]
        _best_split(whole, least, ridge, gains, best[old])
        _best_split(part, least, ridge, gains, best[new])
        grown += 1
    values = np.zeros(grown)
    for leaf in range(grown):
        total = histograms[leaf, 0, -1]
        values[leaf] = rate * (total >> 32) / (np.int32(total) + ridge)
    for user in range(len(score)):
        score[user] += values[leaf_of[user]]


@compiled
def _count(binned: Ints, packed: Ints, rows: Ints, histogram: Ints) -> None:
    """`histogram`, (width, bins), gets the sum over the rows in each bin and in those below it."""
    width, bins = histogram.shape
    for j in range(width):
        for level in range(bins):
            histogram[j, level] = 0
    for row in rows:
        value = packed[row]
        for j in range(width):
            histogram[j, binned[row, j]] += value
    for j in range(width):
        running = 0
        for level in range(bins):
            running += histogram[j, level]
            histogram[j, level] = running


@compiled
def _best_split(histogram: Ints, least: float, ridge: float, gains: Floats, best: Floats) -> None:
    """Write the gain, column and bin of the best split that leaves `least` curvature on each side."""
    single, total, sums = np.float32, histogram[0, -1], histogram.reshape(-1)
    gradient, curvature, extra = single(total >> 32), single(np.int32(total)), single(ridge)
    best[0] = 0
    if curvature < 2 * least:
        return
    for i in range(len(sums)):
        pull, left = single(np.int32(sums[i] >> 32)), single(np.int32(sums[i]))
        rest, right = gradient - pull, curvature - left
        gain = pull * pull / (left + extra) + rest * rest / (right + extra)
        gains[i] = gain if min(left, right) >= single(least) else single(0)
    # Floats of one sign are ordered as their bits are, and only the integers' maximum is vectorised.
    bits, highest = gains.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        highest = max(highest, bits[i])
    first = 0
    while bits[first] != highest:
        first += 1
    best[0] = gains[first] - gradient * gradient / (curvature + extra)
    best[1], best[2] = divmod(first, histogram.shape[1])
