"""One-to-one matching at nearly the least total cost."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from faircf._kernels.selection import HIGHEST
from faircf._util.arrays import Floats, Ints

# The least bid starts as a share of the mean of all costs, and falls to a share of the given matching's.
_FIRST_INCREMENT, _LAST_INCREMENT, _SHRINKAGE = 0.03, 0.001, 6.0
# Rows that are all alike can outbid each other for very long, and gain next to nothing by it.
_BIDS_PER_ROW = 25
_NEGLIGIBLE = 1e-6  # of a typical cost: float32 cannot tell less from nothing
_ROWS_FOR_AN_AXIS = 2000


def cheapest(cost: Floats) -> Ints:
    """Each row's column in `cost`, (n, n) float32. It never costs more than the diagonal does."""
    rows = np.arange(len(cost))
    before = cost[rows, rows].mean()
    if len(cost) < 2 or not before > _NEGLIGIBLE * cost[0].mean():
        return rows
    price, increment, best = -cost.min(axis=0), _FIRST_INCREMENT * float(cost[::8].mean()), rows
    while increment > _LAST_INCREMENT * before / 2:
        owner = np.full(len(cost), -1)
        _auction(cost, price, np.float32(increment), owner, rows.copy(), np.empty(len(cost), np.int32))
        if (owner < 0).any():
            break
        best, increment = np.argsort(owner), increment / _SHRINKAGE
    return best if cost[rows, best].mean() < before else rows


@njit(cache=True, nogil=True)
def _auction(
    cost: Floats, price: Floats, increment: np.float32, owner: Ints, waiting: Ints, totals: Ints
) -> None:
    """A round of Bertsekas's auction, which raises `price`. `owner` gets each column's row while bids last.

    The mean cost of a full matching is within `increment` of the least possible. No total is negative, so
    `totals` holds their bits, which sort alike: the least of integers is found in vectors.
    """
    n = left = len(cost)
    for _ in range(_BIDS_PER_ROW * n):
        row = waiting[left - 1]
        best = second = wanted = HIGHEST
        for column in range(n):
            total = totals[column] = np.float32(cost[row, column] + price[column]).view(np.int32)
            best = min(best, total)
        for column in range(n):
            wanted = min(wanted, np.int32(column) if totals[column] == best else HIGHEST)
        totals[wanted] = HIGHEST
        for column in range(n):
            second = min(second, totals[column])
        price[wanted] += np.int32(second).view(np.float32) - np.int32(best).view(np.float32) + increment
        outbid, owner[wanted] = owner[wanted], row
        if outbid >= 0:
            waiting[left - 1] = outbid
        elif (left := left - 1) == 0:
            break


def neighbourhoods(
    first: Floats, second: Floats, largest: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints]]:
    """Cut two clouds of n points, (n, width) each, into pairs of equal parts that lie near each other."""
    parts = [(np.arange(len(first)), np.arange(len(second)))]
    while parts:
        one, other = parts.pop()
        if len(one) <= largest:
            yield one, other
            continue
        axis = _long_axis(first[rng.choice(one, _ROWS_FOR_AN_AXIS)], rng)
        one = one[np.argsort(first[one] @ axis, kind="stable")]
        other = other[np.argsort(second[other] @ axis, kind="stable")]
        parts += zip(np.array_split(one, 2), np.array_split(other, 2), strict=True)


def _long_axis(points: Floats, rng: np.random.Generator) -> Floats:
    """A random direction that leans to where the points spread most, so that no two passes cut alike."""
    covariance = np.atleast_2d(np.cov(points.T))
    return (covariance @ covariance @ rng.standard_normal(len(covariance))).astype(np.float32)
