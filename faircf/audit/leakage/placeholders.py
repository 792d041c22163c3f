"""Users whose vector is only a stand-in: zeros, or one default that many share. They dilute a leak."""

import numpy as np
import pandas as pd

from faircf._util.arrays import Bools, Floats

NOTABLE_SHARE = 0.02
_FEWEST_ALIKE = 10
_VANISHING = 1e-4  # of a long vector's length; weight decay leaves an untrained row about this short


def placeholders(factors: Floats, bias: Floats) -> Bools:
    """Which users have a placeholder. Nobody has where all are alike, as in a model that is not personal."""
    if not np.ptp(factors, axis=0).any():
        return (bias == 0) & bias.any()
    # Equal rows have equal sums, and unequal ones almost never do.
    sums = (factors * np.random.default_rng(0).normal(size=factors.shape[1])).sum(axis=1)
    kinds = pd.factorize(sums)[0]
    alike = np.bincount(kinds)[kinds] >= max(_FEWEST_ALIKE, NOTABLE_SHARE * len(factors))
    lengths = np.abs(factors).max(axis=1)
    found = alike | (lengths <= _VANISHING * np.quantile(lengths, 0.99))
    # Vectors that all come from a few prototypes, such as clusters' centres, are the model itself.
    return lengths == 0 if found.all() else found
