"""The principal axes that fair vectors are trained and served in.

Regularisation leaves many of a base's directions almost unused. They add little to a score, so nothing holds
a vector back there, and an adversary's gradients would write each user's label into them. So a fair model
keeps only the strongest. These become its columns, which are standardised, so a discriminator sees them all
alike.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import orthogonal_procrustes

from faircf._util.arrays import Floats
from faircf.recommender import Recommender


def principal_axes(model: Recommender, rank: int) -> Floats:
    """Find the user vectors' principal axes, (dim, rank), strongest first. Rank 0 gives a column of zeros."""
    if not rank:
        return np.zeros((model.user_factors.shape[1], 1), np.float32)
    _, axes = np.linalg.eigh((model.user_factors.T @ model.user_factors).astype(np.float64))
    return axes[:, ::-1][:, :rank].astype(np.float32)


def in_space_of(model: Recommender, earlier: Recommender) -> Recommender:
    """Rotate the vectors so that the items lie nearest to those of `earlier`. No score changes."""
    _, new, old = np.intersect1d(model.item_ids, earlier.item_ids, return_indices=True)
    if model.item_factors.shape[1] != earlier.item_factors.shape[1] or not len(new):
        return model
    rotation = orthogonal_procrustes(model.item_factors[new], earlier.item_factors[old])[0]
    return replace(
        model, user_factors=model.user_factors @ rotation, item_factors=model.item_factors @ rotation
    )


def truncated(model: Recommender, rank: int) -> Recommender:
    """Project the user and item vectors on the `rank` strongest principal axes."""
    axes = principal_axes(model, rank)
    return replace(model, user_factors=model.user_factors @ axes, item_factors=model.item_factors @ axes)
