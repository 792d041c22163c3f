"""Shuffles in bulk are uniform."""

import numpy as np
import pytest
from scipy.stats import chisquare

from faircf._kernels import permutations
from faircf._kernels.permutations import arrangements, permuted_sums


@pytest.mark.parametrize(("length", "kinds"), [(1, 4), (3, 24), (4, 24)])
def test_every_arrangement_is_as_likely_whatever_came_before(length, kinds):
    drawn = arrangements(np.array([3, 5, 8, 13]), 60_001, length, np.random.default_rng(0))
    found, kind = np.unique(drawn, axis=0, return_inverse=True)
    assert len(found) == kinds
    assert all(len(set(row)) == length and set(row) <= {3, 5, 8, 13} for row in found.tolist())
    kind = kind.ravel()
    assert chisquare(np.bincount(kind[:-1] * kinds + kind[1:], minlength=kinds**2)).pvalue > 0.001


@pytest.mark.parametrize("sizes", [[2], [5], [6], [1, 4], [1, 1], [3, 2, 1]])
def test_a_permutation_keeps_the_groups_sizes_and_favours_no_user(sizes, monkeypatch):
    monkeypatch.setattr(permutations, "_DRAWS_TOGETHER", 1000)
    sizes, users = np.array(sizes), 6
    # A column for each group and user, so that a sum shows the whole permutation.
    parts = np.eye(len(sizes) * users, dtype=np.float32).reshape(len(sizes), users, -1)
    drawn = permuted_sums(parts, sizes, 9999, np.random.default_rng(0)).reshape(9999, len(sizes), users)
    assert set(np.unique(drawn)) <= {0, 1}
    assert (drawn.sum(axis=2) == sizes).all()
    assert drawn.sum(axis=1).max() == 1
    assert np.abs(drawn.mean(axis=0) - sizes[:, None] / users).max() < 0.02
