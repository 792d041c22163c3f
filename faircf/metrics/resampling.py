"""How much a value would move with other users: a bootstrap that every audit of a data set shares."""

from functools import lru_cache

import numpy as np

from faircf._util.arrays import Floats, Ints

RESAMPLES = 200
_MAX_CLUSTERS = 8192
_Z_95 = 1.96


@lru_cache(maxsize=1)
def _cluster_weights() -> Floats:
    return np.random.default_rng(0).standard_exponential((_MAX_CLUSTERS, RESAMPLES), np.float32)


def user_weights(users: Ints, resamples: slice) -> Floats:
    """(users, resamples) weights of the Bayesian bootstrap (Rubin 1981), which never empties a small group.

    A user's weights depend on the row number alone, so two models' resamples are paired. Rows 8,192
    apart share theirs, which bounds the memory and leaves the variance as it is.
    """
    weights, rows = shared_weights(users)
    return weights[rows, resamples]


def shared_weights(users: Ints) -> tuple[Floats, Ints]:
    """`user_weights` without the copy: a table, and each user's row of it."""
    return _cluster_weights(), users % _MAX_CLUSTERS


def resampled_sums(users: Ints, values: Floats) -> Floats:
    """(resamples,) sums of `values`, each of which belongs to the user beside it."""
    return np.bincount(users % _MAX_CLUSTERS, values, _MAX_CLUSTERS).astype(np.float32) @ _cluster_weights()


def mean_and_resamples(users: Ints, values: Floats) -> Floats:
    """The mean, followed by the mean in each resample of the users."""
    return np.append(
        values.mean(), resampled_sums(users, values) / resampled_sums(users, np.ones(len(users)))
    )


def interval(value: float, error: float, low: float = 0.0, high: float = np.inf) -> list[float]:
    """The 95 % interval for a value with this standard error, within what the value can be."""
    return [float(max(low, value - _Z_95 * error)), float(min(high, value + _Z_95 * error))]
