"""Gradient-boosted trees on histograms. The columns are binned once for all folds and groups.

A histogram has a cell for each bin of each column, which holds the sum over that bin and those below it.
The cells are not stored in their order, but in the places that `running_sums` asks for.
"""

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._kernels.dense import decay
from faircf._kernels.scans import RUNS, WORD, flagged, running_sums
from faircf._kernels.simd import aligned
from faircf._util.arrays import Bools, Floats, Ints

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
    padding = [(0, 0), (0, -users % WORD)]
    columns = np.pad(_binned(features, bins), padding)
    # `running_sums` adds up RUNS equal runs of cells side by side, so the runs are stored interleaved.
    n_cells = width * bins
    padded_cells = np.arange(n_cells + -n_cells % RUNS, dtype=np.int32)
    runs = padded_cells.reshape(RUNS, -1)
    cell_at = runs.T.ravel()
    place_of = np.argsort(cell_at).astype(np.uint32)
    places = np.ascontiguousarray(place_of[columns.T + bins * np.arange(width)])
    histograms = aligned((leaves + 1) * len(cell_at), np.int64).reshape(leaves + 1, -1)
    histograms[-1] = 0
    # A gradient and its curvature are rounded and packed into one integer, so one addition sums both.
    unit, packed = 2.0**30 / users, np.zeros(len(places), np.int64)

    scores = np.empty((len(train), targets.shape[1], len(places)), np.float32)
    for fold, known in enumerate(train):
        for target, score in zip(np.ascontiguousarray(targets.T), scores[fold], strict=True):
            share = (target[known].sum() + 0.5) / (known.sum() + 1)
            score[:] = np.log(share / (1 - share))
            least = _MIN_LEAF_USERS * subsample * share * (1 - share) * unit / 2
            draws = rng.bit_generator.random_raw((trees, len(places) // 4)).view(np.uint16)
            for drawn in np.pad(known, padding[1]) & (draws < round(subsample * 2**16)):
                _gradients(target, score, unit, packed)
                _grow(
                    columns,
                    places,
                    bins,
                    cell_at,
                    place_of,
                    packed,
                    drawn,
                    histograms,
                    least,
                    unit,
                    rate,
                    score,
                )
    return scores[..., :users].transpose(0, 2, 1)


def _binned(features: Floats, bins: int) -> Ints:
    """(width, users) bins of about equal size."""
    binned = np.empty(features.shape[::-1], np.uint8)
    ranks = np.arange(1, bins) * (len(features) - 1) // bins
    for column, levels in zip(np.ascontiguousarray(features.T), binned, strict=True):
        order = np.argsort(column)
        levels[order] = np.searchsorted(column[order[ranks]], column[order])
    return binned


@compiled
def _gradients(target: Bools, score: Floats, unit: float, packed: Ints) -> None:
    single = np.float32
    for user in range(len(target)):
        odds = decay(abs(score[user]))
        rare = odds / (single(1) + odds)
        chance = single(1) - rare if score[user] > 0 else rare
        gradient = np.int32((single(target[user]) - chance) * single(unit))
        packed[user] = (np.int64(gradient) << 32) + np.int32(rare * (single(1) - rare) * single(unit))


@compiled
def _grow(
    columns: Ints,
    places: Ints,
    bins: int,
    cell_at: Ints,
    place_of: Ints,
    packed: Ints,
    drawn: Bools,
    histograms: Ints,
    least: float,
    ridge: float,
    rate: float,
    score: Floats,
) -> None:
    """Fit one tree to the `drawn` users, and add `rate` times its prediction to every user's `score`.

    `columns` holds the users' bins, and `places` (users, width) where they are in a histogram. There is a
    histogram for each leaf, and a last one of zeros to count in.
    """
    most, counts = len(histograms) - 1, histograms[-1]
    gains, rows = np.empty(len(counts), np.int32), np.empty(len(score) + 1, np.uint32)
    leaf_of, moved = np.zeros(len(score), np.uint8), np.empty(len(score), np.bool_)
    totals = np.zeros(most, np.int64)
    best, best_cell = np.zeros(most), np.zeros(most, np.int64)  # each leaf's best split
    totals[0] = _count(places, packed, flagged(drawn, rows), bins, place_of, counts)
    running_sums(counts, histograms[0], histograms[1])  # the second is not in use yet
    best[0], best_cell[0] = _best_split(histograms[0], totals[0], least, ridge, cell_at, gains)
    for new in range(1, most):
        old = 0
        for leaf in range(new):
            if best[leaf] > best[old]:
                old = leaf
        if best[old] <= 0:
            break
        whole, part = histograms[old], histograms[new]
        column, cut = columns[best_cell[old] // bins], np.uint8(best_cell[old] % bins)
        # The lighter side becomes the new leaf and is counted. The other is what remains.
        left = whole[place_of[best_cell[old]]]
        right_is_new = 2 * np.int32(left) > np.int32(totals[old])
        for user in range(len(score)):
            moves = (leaf_of[user] == np.uint8(old)) & ((column[user] > cut) == right_is_new)
            leaf_of[user] ^= np.uint8(old ^ new) if moves else np.uint8(0)
            moved[user] = moves & drawn[user]
        totals[new] = totals[old] - left if right_is_new else left
        totals[old] -= totals[new]
        if new < most - 1:
            _count(places, packed, flagged(moved, rows), bins, place_of, counts)
            running_sums(counts, part, whole)
            best[old], best_cell[old] = _best_split(whole, totals[old], least, ridge, cell_at, gains)
            best[new], best_cell[new] = _best_split(part, totals[new], least, ridge, cell_at, gains)
    values = np.empty(most, np.float32)
    for leaf in range(most):
        values[leaf] = rate * (totals[leaf] >> 32) / (np.int32(totals[leaf]) + ridge)
    for user in range(len(score)):
        score[user] += values[leaf_of[user]]


@compiled
def _count(places: Ints, packed: Ints, rows: Ints, bins: int, place_of: Ints, counts: Ints) -> int:
    """Add each row to its bin of each column, two rows at a time. Returns their sum."""
    total = 0
    for i in range(0, len(rows), 2):
        first, second = rows[i], rows[min(i + 1, len(rows) - 1)]
        one, other = packed[first], packed[second] * (i + 1 < len(rows))
        total += one + other
        for column in range(places.shape[1]):
            counts[places[first, column]] += one
            counts[places[second, column]] += other
    for cell in range(bins, len(counts), bins):  # so that the running sum starts each column at 0
        counts[place_of[cell]] -= total
    return total


@compiled
def _best_split(
    histogram: Ints, total: int, least: float, ridge: float, cell_at: Ints, gains: Ints
) -> tuple[float, int]:
    """The gain and cell of the first best split that leaves `least` curvature on each side."""
    single = np.float32
    gradient, curvature, extra = single(total >> 32), single(np.int32(total)), single(ridge)
    if curvature < 2 * least:
        return 0.0, 0
    # Floats of one sign are ordered as their bits are, and only the integers' maximum is vectorised.
    highest = np.int32(0)
    for i in range(len(histogram)):
        pull, left = single(np.int32(histogram[i] >> 32)), single(np.int32(histogram[i])) + extra
        rest, right = gradient - pull, (curvature + extra + extra) - left
        gain = (pull * pull * right + rest * rest * left) / (left * right)
        bits = single(gain if min(left, right) >= single(least + ridge) else single(0)).view(np.int32)
        gains[i], highest = bits, max(highest, bits)
    first = none = np.int32(len(histogram))
    for i in range(len(histogram)):
        first = min(first, cell_at[i] if gains[i] == highest else none)
    return float(np.int32(highest).view(single) - gradient * gradient / (curvature + extra)), int(first)
