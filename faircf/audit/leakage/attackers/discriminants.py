"""Two closed-form attackers that whiten the features, so that no direction is too faint to read."""

import numpy as np

from faircf._util.arrays import Bools, Floats


def least_squares(features: Floats, targets: Bools, train: Bools, seed: int) -> Floats:
    """Regression of each group's ±1 indicator, unpenalised. For two groups it ranks as Fisher's does."""
    design = np.column_stack([_whitened(features), np.ones(len(features))])
    ridge = 1e-3 * np.eye(design.shape[1])
    signs = np.where(targets, 1.0, -1.0)
    weights = [np.linalg.solve(design[r].T @ design[r] + ridge, design[r].T @ signs[r]) for r in train]
    return design @ np.array(weights)


def quadratic(features: Floats, targets: Bools, train: Bools, seed: int) -> Floats:
    """The log ratio of two Gaussians, each with its own covariance: it finds leaks in the spread."""
    points = _whitened(features)
    scores = np.empty((len(train), *targets.shape))
    for fold, known in enumerate(train):
        for group, target in enumerate(targets.T):
            scores[fold, :, group] = _log_density(points, known & target) - _log_density(
                points, known & ~target
            )
    return scores


def _log_density(points: Floats, members: Bools) -> Floats:
    # Both are drawn towards the whole population's, which is 0 and the identity after whitening.
    count, prior = members.sum(), 10 * points.shape[1]
    centred = points - points[members].sum(axis=0) / (count + 1)
    covariance = (centred[members].T @ centred[members] + prior * np.eye(points.shape[1])) / (count + prior)
    root = np.linalg.cholesky(covariance)
    distance = ((centred @ np.linalg.inv(root).T) ** 2).sum(axis=1)
    return np.log(count + 0.5) - distance / 2 - np.log(np.diag(root)).sum()


def _whitened(features: Floats) -> Floats:
    points = features.astype(np.float64)
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    # Below this, a direction holds only float32's rounding.
    kept = variances > 1e-12
    return points @ (axes[:, kept] / np.sqrt(variances[kept]))
