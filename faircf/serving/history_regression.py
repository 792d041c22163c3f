"""Learning a model's own map from a history to a vector, from the users that it was trained on.

A tower or a model with a ranking loss does not fit its scores to the ratings, so a ridge regression on the
ratings would not find its vectors.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from faircf._util.arrays import Floats

_ITERATIONS, _TOLERANCE = 30, 1e-3


def history_features(ratings: sparse.csr_array, typical: Floats | None, power: float) -> sparse.csr_array:
    """(users, kinds · items), as `FoldIn.pooled` weighs them.

    The first kind is 1 for a rated item. Unless these are clicks, the second is the rating less the item's
    `typical` score. Each row is divided by its number of ratings to this `power`.
    """
    kinds = [np.ones(ratings.nnz)] + ([] if typical is None else [ratings.data - typical[ratings.indices]])
    tables = [sparse.csr_array((each, ratings.indices, ratings.indptr), ratings.shape) for each in kinds]
    scales = np.diff(ratings.indptr).clip(1) ** -power
    return sparse.csr_array(sparse.diags_array(scales) @ sparse.hstack(tables), dtype=np.float32)


def fit_weights(features: sparse.csr_array, items: Floats, targets: Floats, penalty: float) -> Floats:
    """(kinds · items + 1, rank) weights, with the offsets last, which predict `targets`, (users, rank).

    An item's weights are a linear function of its vector in `items`, which serves rare items too, plus a
    correction of its own. `penalty` shrinks that correction, in units of a user's squared features.
    """
    pooling = np.kron(np.eye(features.shape[1] // len(items)), items).astype(np.float32)
    pooled = np.column_stack([features @ pooling, np.ones(len(targets))])
    shared = np.linalg.lstsq(pooled, targets, rcond=1e-6)[0]

    mean, rest = np.asarray(features.mean(axis=0)), (targets - pooled @ shared).astype(np.float32)
    ridge, shape = penalty * np.square(features.data).sum() / len(targets), (len(mean), targets.shape[1])

    def normal_equations(flat: Floats) -> Floats:
        weights = flat.reshape(shape)
        return (features.T @ (features @ weights - mean @ weights) + ridge * weights).ravel()

    system = LinearOperator((np.prod(shape),) * 2, normal_equations, dtype=np.float32)
    own = cg(system, (features.T @ rest).ravel(), rtol=_TOLERANCE, maxiter=_ITERATIONS)[0].reshape(shape)
    return np.vstack([pooling @ shared[:-1] + own, shared[-1] - mean @ own]).astype(np.float32)
