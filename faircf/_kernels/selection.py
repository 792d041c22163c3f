"""Selecting the k-th largest of a few hundred floats, from inside a kernel.

Floats are compared as integers. The compiler may vectorise sums and extremes of integers, since their order
changes no rounding.
"""

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._util.arrays import Ints

LOWEST, HIGHEST = np.int32(-(2**31)), np.int32(2**31 - 1)
_OCTAVE = 2**23  # how many float32s lie between a number and its double


@compiled
def rank_of(value: np.float32) -> np.int32:
    """Map a float to an integer that sorts as the float does."""
    bits = np.float32(value).view(np.int32)
    return bits if bits >= 0 else np.int32(LOWEST - bits)


@compiled
def value_of(rank: int) -> np.float32:
    """Undo `rank_of`."""
    return np.int32(rank if rank >= 0 else LOWEST - rank).view(np.float32)


@compiled
def bar_for(ranks: Ints, k: int) -> np.int32:
    """Find a threshold that only the k largest of `ranks`, int32, and any ties with the k-th reach.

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
