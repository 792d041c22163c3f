"""Logistic regression."""

import numpy as np
from scipy.special import expit

from faircf.arrays import Bools, Floats

_MAX_STEPS = 30


def logistic(features: Floats, targets: Bools, train: Bools, seed: int, *, c: float = 1.0) -> Floats:
    """Minimise `c · log loss + |w|² / 2` by Newton's method, which correlated columns do not slow down."""
    design = np.column_stack([features, np.ones(len(features))])
    penalty = np.append(np.full(features.shape[1], 1 / c), 1e-6)
    weights = np.zeros((len(train), design.shape[1], targets.shape[1]))
    for fold, rows in enumerate(train):
        known = design[rows]
        for group, target in enumerate(targets[rows].T):
            weights[fold, :, group] = _newton(known, target, penalty)
    return design @ weights


def _newton(design: Floats, target: Bools, penalty: Floats) -> Floats:
    def loss(weights: Floats) -> float:
        margin = design @ weights
        return float(np.logaddexp(0, np.where(target, -margin, margin)).sum() + penalty @ weights**2 / 2)

    weights = np.zeros(design.shape[1])
    current = loss(weights)
    for _ in range(_MAX_STEPS):
        chance = expit(design @ weights)
        gradient = design.T @ (chance - target) + penalty * weights
        scaled = design * np.sqrt(chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty), gradient)
        if gradient @ step < 1e-4:
            break
        # A full step can overshoot where the groups are all but separable.
        while (reached := loss(weights - step)) > current:
            step /= 2
        weights, current = weights - step, reached
    return weights
