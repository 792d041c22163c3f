"""Approximate minimum-cost matching, by an auction on blocks of nearby points."""

from collections.abc import Iterator

import numpy as np

from faircf._kernels.compiler import compiled_strictly
from faircf._kernels.selection import HIGHEST
from faircf._util.arrays import Floats, Ints

# The smallest bid starts as a share of the mean of all costs, and shrinks to a share of the diagonal's.
_FIRST_INCREMENT, _LAST_INCREMENT, _SHRINKAGE = 0.03, 0.001, 6.0
# Rows that are all alike can outbid each other for very long, and gain next to nothing by it.
_BIDS_PER_ROW = 25
_NEGLIGIBLE = 1e-6  # of a typical cost: float32 cannot tell less from nothing
_ROWS_FOR_AN_AXIS = 2000


def cheapest(cost: Floats) -> Ints:
    """Match each row of `cost`, (n, n) float32, to a column, at a total that is at most the diagonal's."""
    n = len(cost)
    rows = np.arange(n)
    diagonal_cost = cost[rows, rows].mean()
    if n < 2 or not diagonal_cost > _NEGLIGIBLE * cost[0].mean():
        return rows
    columns = rows
    price = -cost.min(axis=0)
    increment = _FIRST_INCREMENT * float(cost[::8].mean())
    while increment > _LAST_INCREMENT * diagonal_cost / 2:
        owner = np.full(n, -1)
        _auction(cost, price, np.float32(increment), owner, rows.copy(), np.empty(n, np.int32))
        if (owner < 0).any():  # the bids ran out, so the last complete matching stands
            break
        columns = np.argsort(owner)
        increment /= _SHRINKAGE
    return columns if cost[rows, columns].mean() < diagonal_cost else rows


@compiled_strictly
def _auction(
    cost: Floats, price: Floats, increment: np.float32, owner: Ints, waiting: Ints, totals: Ints
) -> None:
    """Run one round of Bertsekas's auction, which raises `price` and writes each column's row to `owner`.

    The mean cost of a complete matching is within `increment` of the least possible. `totals` is scratch
    space for a row's cost plus price. These are never negative, so their bits sort as integers do, and the
    compiler can vectorise a minimum of integers.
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
    """Draw a direction that leans to where the points spread most, so that no two passes cut alike."""
    covariance = np.atleast_2d(np.cov(points.T))
    return (covariance @ covariance @ rng.standard_normal(len(covariance))).astype(np.float32)
