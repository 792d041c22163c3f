"""Many small positive definite systems, solved side by side. LAPACK would spend its time on the calls."""

import numpy as np

from faircf.arrays import Floats
from faircf.compiling import compiled

_TOGETHER = 32  # systems, along the last axis, where the processor's vectors run


def solve_each(matrices: Floats, right_sides: Floats) -> Floats:
    """(n, width) solutions, found in float64. `matrices`, (n, width, width), are symmetric."""
    width, solutions = right_sides.shape[1], np.empty_like(right_sides, order="C")
    work = np.empty((width, width + 1, _TOGETHER))
    _eliminate(np.ascontiguousarray(matrices), np.ascontiguousarray(right_sides), work, solutions)
    return solutions


@compiled
def _eliminate(matrices: Floats, right_sides: Floats, work: Floats, solutions: Floats) -> None:
    """Gauss's method on the upper triangles, with the right sides as a last column. It needs no pivots."""
    width, _, together = work.shape
    factors = np.empty(together)
    for first in range(0, len(matrices), together):
        count = min(together, len(matrices) - first)
        for s in range(count):
            for i in range(width):
                work[i, width, s] = right_sides[first + s, i]
                for j in range(i, width):
                    work[i, j, s] = matrices[first + s, i, j]
        for pivot in range(width):
            for i in range(pivot + 1, width):
                for s in range(count):
                    factors[s] = work[pivot, i, s] / work[pivot, pivot, s]
                for j in range(i, width + 1):
                    for s in range(count):
                        work[i, j, s] -= factors[s] * work[pivot, j, s]
        for i in range(width - 1, -1, -1):
            for j in range(i + 1, width):
                for s in range(count):
                    work[i, width, s] -= work[i, j, s] * work[j, width, s]
            for s in range(count):
                work[i, width, s] /= work[i, i, s]
                solutions[first + s, i] = work[i, width, s]
