"""Shuffles in bulk. Random bits are drawn all at once, which is several times quicker than one by one."""

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._kernels.simd import LANE, add_scaled, lanes_of, load, store, zeros
from faircf._util.arrays import Floats, Ints

_DRAWS_TOGETHER = 100_000  # few enough to stay in the cache
_LANES = lanes_of(LANE)


def arrangements(values: Ints, times: int, length: int, rng: np.random.Generator) -> Ints:
    """(times, length) uint32, where each row is the start of another shuffle of `values`."""
    bits = rng.bit_generator.random_raw((times * length + 1) // 2).view(np.uint32)
    lots = bits[: times * length].reshape(times, length)
    _draw(values.astype(np.uint32), lots)
    return lots


def permuted_sums(parts: Floats, sizes: Ints, times: int, rng: np.random.Generator) -> Floats:
    """(times, columns) sums of the users' `parts`, (groups, users, columns), each in a group drawn at random.

    The groups have these `sizes`. Users who are left over add nothing.
    """
    _, users, columns = parts.shape
    parts = np.pad(parts, [(0, 1), (0, 0), (0, -columns % LANE)])
    sizes = np.append(sizes, users - sizes.sum())
    # The largest group need not be drawn: everyone starts in it, and the others are moved out.
    largest = sizes.argmax()
    start, sizes[largest] = parts[largest].sum(axis=0, dtype=np.float64), 0
    moves, drawn = np.ascontiguousarray(parts - parts[largest], np.float32), int(sizes.sum())
    sums, together = np.empty((times, len(start)), np.float32), max(1, _DRAWS_TOGETHER // max(drawn, 1))
    for first in range(0, times, together):
        some = sums[first : first + together]
        _add_up(moves, sizes, arrangements(np.arange(users), len(some), drawn, rng), some)
    return (start + sums)[:, :columns]


@compiled
def _add_up(parts: Floats, sizes: Ints, permutations: Ints, sums: Floats) -> None:
    for turn in range(len(permutations)):
        for column in range(0, sums.shape[1], LANE):
            total, at, lane = zeros(_LANES), np.uintp(0), np.uintp(column)
            for group in range(np.uintp(len(sizes))):
                for _ in range(sizes[group]):
                    total = add_scaled(
                        total,
                        np.float32(1),
                        load(parts, (group, np.uintp(permutations[turn, at]), lane), _LANES),
                    )
                    at += np.uintp(1)
            store(sums, (turn, column), total)


@compiled
def _draw(values: Ints, lots: Ints) -> None:
    """Fisher and Yates's shuffle. Each lot, of 32 random bits, is replaced by the value that it draws."""
    for row in lots:
        for drawn in range(np.uintp(len(row))):
            at = drawn + (row[drawn] * (np.uintp(len(values)) - drawn) >> np.uintp(32))
            row[drawn] = values[at]
            values[at], values[drawn] = values[drawn], row[drawn]
