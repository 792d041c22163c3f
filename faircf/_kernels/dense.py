"""Arithmetic for the small networks' kernels, whose matrices fit the first cache.

BLAS would spend longer on repacking such a matrix than on multiplying it. All arrays are float32.
"""

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._kernels.simd import add_scaled, lanes_of, load, store, summed, zeros
from faircf._util.arrays import Floats

STRIP = 16  # columns that are worked on together
_LANES = lanes_of(STRIP)


@compiled
def product(left: Floats, right: Floats, out: Floats) -> None:
    """`out = left @ right`. Only `left` may be a transposed view."""
    rows, columns = out.shape
    if columns < STRIP:
        np.dot(left, right, out)
        return
    for top in range(0, rows, 4):
        # At an edge some of the work is done twice, which is quicker than a loop for what is left.
        i, j, k, m = np.uintp(top), _within(top + 1, rows), _within(top + 2, rows), _within(top + 3, rows)
        for start in range(0, columns, STRIP):
            column = _within(start, columns - STRIP + 1)
            a = b = c = d = zeros(_LANES)
            for n in range(np.uintp(len(right))):
                strip = load(right, (n, column), _LANES)
                a, b = add_scaled(a, left[i, n], strip), add_scaled(b, left[j, n], strip)
                c, d = add_scaled(c, left[k, n], strip), add_scaled(d, left[m, n], strip)
            store(out, (i, column), a)
            store(out, (j, column), b)
            store(out, (k, column), c)
            store(out, (m, column), d)


@compiled
def inner_products(left: Floats, right: Floats, out: Floats) -> None:
    """`out = left @ right.T`."""
    if left.shape[1] % STRIP:
        np.dot(left, right.T, out)
        return
    for top in range(0, len(left), 2):
        i, j = np.uintp(top), _within(top + 1, len(left))
        for side in range(0, len(right), 2):
            k, m = np.uintp(side), _within(side + 1, len(right))
            a = b = c = d = zeros(_LANES)
            for start in range(0, left.shape[1], STRIP):
                n = np.uintp(start)
                upper, lower = load(left, (i, n), _LANES), load(left, (j, n), _LANES)
                first, second = load(right, (k, n), _LANES), load(right, (m, n), _LANES)
                a, b = add_scaled(a, upper, first), add_scaled(b, upper, second)
                c, d = add_scaled(c, lower, first), add_scaled(d, lower, second)
            out[i, k], out[i, m], out[j, k], out[j, m] = summed(a), summed(b), summed(c), summed(d)


@compiled
def decay(distance: np.float32) -> np.float32:
    """exp(−distance), to within 6e-6, for a distance of at least 0. Unlike NumPy's, it is vectorised.

    It is a series for the 32nd root, squared five times.
    """
    single = np.float32
    x = min(max(distance, single(0)), single(24)) * single(-1 / 32)
    y = single(1) + x * (single(1) + x * (single(1 / 2) + x * (single(1 / 6) + x * single(1 / 24))))
    for _ in range(5):
        y *= y
    return y


@compiled
def _within(index: int, size: int) -> np.uintp:
    return np.uintp(min(index, size - 1))
