"""Logistic regression, on dense features and on a sparse matrix of users by items."""

import numpy as np
from scipy import sparse

from faircf._kernels.sparse_logistic import SparseLogistic
from faircf._util.arrays import Bools, Floats

_MAX_STEPS = 30


def logistic(features: Floats, targets: Bools, train: Bools, seed: int, *, c: float = 1.0) -> Floats:
    """Minimise `c · log loss + |w|² / 2` by Newton's method, which correlated columns do not slow down."""
    design = np.column_stack([features, np.ones(len(features))])
    penalty = np.append(np.full(features.shape[1], 1 / c), 1e-6)
    weights = np.zeros((len(train), design.shape[1], targets.shape[1]))
    for fold, rows in enumerate(train):
        known = np.ascontiguousarray(design[rows].T)
        for group, target in enumerate(targets[rows].T):
            weights[fold, :, group] = _newton(known, target, penalty)
    return design @ weights


def sparse_logistic(
    features: sparse.csr_array, targets: Bools, train: Bools, seed: int, *, c: float
) -> Floats:
    """The same objective. All folds and groups share each pass over the matrix."""
    users, groups = targets.shape
    wanted, known = np.tile(targets.T, (len(train), 1)), np.repeat(train, groups, axis=0)
    scores = SparseLogistic(features).scores(wanted, np.float32(c) * known)
    return scores.reshape(len(train), groups, users).transpose(0, 2, 1)


def _newton(columns: Floats, target: Bools, penalty: Floats) -> Floats:
    """`columns` is (width, users), and its last row holds ones."""
    signs = np.where(target, 1.0, -1.0)

    def measure(weights: Floats) -> tuple[float, Floats]:
        """The loss, and each user's chance of being in the group."""
        margin = weights @ columns
        odds = np.exp(-np.abs(margin))
        errors = np.maximum(-signs * margin, 0) + np.log(1 + odds)
        return float(errors.sum() + penalty @ weights**2 / 2), np.exp(np.minimum(margin, 0)) / (1 + odds)

    weights = np.zeros(len(columns))
    weights[-1] = np.log((target.sum() + 0.5) / ((~target).sum() + 0.5))
    current, chance = measure(weights)
    for _ in range(_MAX_STEPS):
        gradient = columns @ (chance - target) + penalty * weights
        scaled = columns * np.sqrt(chance * (1 - chance))
        step = np.linalg.solve(scaled @ scaled.T + np.diag(penalty), gradient)
        if gradient @ step < 1e-4:
            break
        # A full step can overshoot where the groups are all but separable.
        while (reached := measure(weights - step))[0] > current:
            step /= 2
        weights, (current, chance) = weights - step, reached
    return weights
