"""The k-th largest of a few hundred floats, for kernels.

Floats are compared as integers, whose sums and extremes the compiler may put in vectors without leave to
reorder any rounding.
"""

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._util.arrays import Ints

LOWEST, HIGHEST = np.int32(-(2**31)), np.int32(2**31 - 1)
_OCTAVE = 2**23  # how many float32s lie between a number and its double


@compiled
def rank_of(value: np.float32) -> np.int32:
    """An integer that sorts as the float does."""
    bits = np.float32(value).view(np.int32)
    return bits if bits >= 0 else np.int32(LOWEST - bits)


@compiled
def value_of(rank: int) -> np.float32:
    return np.int32(rank if rank >= 0 else LOWEST - rank).view(np.float32)


@compiled
def bar_for(ranks: Ints, k: int) -> np.int32:
    """A value that the k largest of `ranks`, int32, reach, and no other unless it ties with the k-th.

    It bisects, since counting in vectors is several times quicker than the branches of a quickselect. Most
    of the integers stand for floats near 0, so the first steps keep near the largest instead.
    """
    most = LOWEST
    for j in range(len(ranks)):
        most = max(most, ranks[j])
    low, high, step = np.int64(LOWEST), np.int64(most), _OCTAVE
    while low < high:
        middle, count = max((low + high + 1) >> 1, high - step), np.int32(0)
        for j in range(len(ranks)):
            count = np.int32(count + (ranks[j] >= np.int32(middle)))
        if count == k:
            return np.int32(middle)
        low, high = (middle, high) if count > k else (low, middle - 1)
        step *= 2
    return np.int32(low)
