"""The trees' vector passes against NumPy's."""

import numpy as np
import pytest

from faircf._kernels.scans import RUNS, WORD, flagged, running_sums


@pytest.mark.parametrize("share", [0, 0.01, 0.1, 0.7, 1])
@pytest.mark.parametrize("words", [0, 1, 30])
def test_flagged_is_flatnonzero(words, share):
    flags = np.random.default_rng(0).random(words * WORD) < share
    places = np.full(len(flags) + 2, 12345, np.uint32)
    assert np.array_equal(flagged(flags, places[:-1]), np.flatnonzero(flags))
    assert places[-1] == 12345


@pytest.mark.parametrize("length", [1, 2, 37])
def test_running_sums_are_the_cumulative_sum(length):
    def laid_out(sequence):
        return sequence.reshape(RUNS, -1).T.flatten()

    values, whole = np.random.default_rng(0).integers(-(2**50), 2**50, (2, RUNS * length))
    counts, sums, remainder = laid_out(values), np.full(len(values), 7), laid_out(whole)
    running_sums(counts, sums, remainder)
    assert np.array_equal(sums, laid_out(values.cumsum()))
    assert np.array_equal(remainder, laid_out(whole - values.cumsum()))
    assert not counts.any()
