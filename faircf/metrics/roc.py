"""The area under the ROC curve, and the curve. A tie counts as half."""

import numpy as np

from faircf._kernels.compiler import compiled_with
from faircf._util.arrays import Bools, Floats, Ints

CURVE_FALSE_POSITIVE_RATES = np.round(np.linspace(0, 1, 51), 2)


def centred_ranks(scores: Floats) -> Floats:
    """Each score's mid-rank less the mean rank. A group's sum of them, over its pairs, is its AUC - 0.5."""
    order = np.argsort(scores)
    rising, ranks = scores[order], np.empty(len(scores))
    bounds = np.flatnonzero(np.concatenate([[True], rising[1:] != rising[:-1], [True]]))
    ranks[order] = np.repeat(bounds[1:] + bounds[:-1] - len(scores), bounds[1:] - bounds[:-1]) / 2
    return ranks


def auc(scores: Floats, positive: Bools) -> float:
    return float(0.5 + centred_ranks(scores)[positive].sum() / (positive.sum() * (~positive).sum()))


def weighted_aucs(scores: Floats, positive: Bools, weights: Floats, rows: Ints | None = None) -> Floats:
    """(resamples,) AUCs, for (users, resamples) weights. `rows` picks each score's row of the weights."""
    order = np.argsort(scores)
    return _weighted(
        scores[order].astype(float), positive[order], weights, order if rows is None else rows[order]
    )


@compiled_with(error_model="numpy")
def _weighted(rising: Floats, positive: Bools, weights: Floats, rows: Ints) -> Floats:
    resamples = weights.shape[1]
    won, members, below = np.zeros(resamples), np.zeros(resamples), np.zeros(resamples)
    start = 0
    while start < len(rising):
        end = start + 1
        while end < len(rising) and rising[end] == rising[start]:
            end += 1
        # Half of a tie is counted before the others in it are passed, and half after.
        is_tie = end > start + 1
        share = 0.5 if is_tie else 1.0
        for turn in range(2 + is_tie):
            for i in range(start, end):
                row = rows[i]
                if positive[i] and turn != 1:
                    for j in range(resamples):
                        weight = share * weights[row, j]
                        won[j] += weight * below[j]
                        members[j] += weight
                elif turn == 1 and not positive[i]:
                    for j in range(resamples):
                        below[j] += weights[row, j]
        start = end
    for j in range(resamples):
        won[j] /= members[j] * below[j]
    return won


def curve(scores: Floats, positive: Bools) -> Floats:
    """The true positive rate at each of CURVE_FALSE_POSITIVE_RATES."""
    _, position = np.unique(-scores, return_inverse=True)
    false, true = (np.append(0, np.cumsum(np.bincount(position, side))) for side in (~positive, positive))
    return np.interp(CURVE_FALSE_POSITIVE_RATES, false / false[-1], true / true[-1])
