"""Many random permutations at once. Drawing their bits together is several times quicker than one by one."""

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._kernels.simd import LANE, add_scaled, lanes_of, load, store, zeros
from faircf._util.arrays import Floats, Ints

_DRAWS_TOGETHER = 100_000  # few enough to stay in the cache
_LANES = lanes_of(LANE)


def arrangements(values: Ints, times: int, length: int, rng: np.random.Generator) -> Ints:
    """Draw the first `length` of `values` after each of `times` shuffles, as (times, length) uint32."""
    bits = rng.bit_generator.random_raw((times * length + 1) // 2).view(np.uint32)
    randoms = bits[: times * length].reshape(times, length)
    _draw(values.astype(np.uint32), randoms)
    return randoms


def permuted_sums(parts: Floats, sizes: Ints, times: int, rng: np.random.Generator) -> Floats:
    """Sum the users' `parts`, (groups, users, columns), under `times` random permutations of the labels.

    The groups have these `sizes`, and users who are left over add nothing. The result is (times, columns).
    """
    _, users, columns = parts.shape
    parts = np.pad(parts, [(0, 1), (0, 0), (0, -columns % LANE)])
    sizes = np.append(sizes, users - sizes.sum())
    # The largest group need not be drawn: everyone starts in it, and the others are moved out.
    largest = sizes.argmax()
    start = parts[largest].sum(axis=0, dtype=np.float64)
    sizes[largest] = 0
    changes = np.ascontiguousarray(parts - parts[largest], np.float32)
    drawn = int(sizes.sum())
    together = max(1, _DRAWS_TOGETHER // max(drawn, 1))
    sums = np.empty((times, len(start)), np.float32)
    for first in range(0, times, together):
        some = sums[first : first + together]
        _add_up(changes, sizes, arrangements(np.arange(users), len(some), drawn, rng), some)
    return (start + sums)[:, :columns]


@compiled
def _add_up(parts: Floats, sizes: Ints, orders: Ints, sums: Floats) -> None:
    for draw in range(len(orders)):
        for column in range(0, sums.shape[1], LANE):
            total, at, lane = zeros(_LANES), np.uintp(0), np.uintp(column)
            for group in range(np.uintp(len(sizes))):
                for _ in range(sizes[group]):
                    user = np.uintp(orders[draw, at])
                    total = add_scaled(total, np.float32(1), load(parts, (group, user, lane), _LANES))
                    at += np.uintp(1)
            store(sums, (draw, column), total)


@compiled
def _draw(values: Ints, randoms: Ints) -> None:
    """Run Fisher and Yates's shuffle, replacing each 32 random bits by the value that they draw."""
    for row in randoms:
        for drawn in range(np.uintp(len(row))):
            remaining = np.uintp(len(values)) - drawn
            at = drawn + (row[drawn] * remaining >> np.uintp(32))
            row[drawn] = values[at]
            values[at], values[drawn] = values[drawn], row[drawn]
