"""Logistic regression on a users × items matrix. Many problems share each pass over it."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from faircf._kernels.csr import compact, multiply
from faircf._kernels.simd import LANE, lanes_of, padded_width
from faircf._util.arrays import Bools, Floats, Ints

_TOGETHER = 4 * LANE  # problems
_MAX_STEPS, _MAX_INNER_STEPS, _HALVINGS = 30, 100, 20
_TOLERANCE = 1e-3  # of the gradient's length, as a share of what it is with no weights but the intercept
_INNER_TOLERANCE = 0.1


class SparseLogistic:
    """Minimises `cost · log loss + |w|² / 2` by Newton's method, with conjugate gradients for each step.

    `wanted` and `cost` are (problems, users). A user whose cost is 0 takes no part in that problem.
    """

    def __init__(self, features: sparse.csr_array) -> None:
        self._design = _Design(features)

    def scores(self, wanted: Bools, cost: Floats) -> Floats:
        """(problems, users) logits."""
        return np.vstack([margins for _, margins in self._solve(wanted, cost)])

    def weights(self, wanted: Bools, cost: Floats) -> Floats:
        """(problems, columns), without the intercept."""
        fitted = np.zeros((len(wanted), len(self._design.is_used)), np.float32)
        fitted[:, self._design.is_used] = np.vstack([each[:, :-1] for each, _ in self._solve(wanted, cost)])
        return fitted

    def _solve(self, wanted: Bools, cost: Floats) -> Iterator[tuple[Floats, Floats]]:
        for start in range(0, len(wanted), _TOGETHER):
            yield _newton(self._design, wanted[start : start + _TOGETHER], cost[start : start + _TOGETHER])


class _Design:
    """The used columns, centred so that the intercept does not pull against them, and a column of ones."""

    def __init__(self, features: sparse.csr_array) -> None:
        self.is_used = is_used = np.zeros(features.shape[1], bool)
        is_used[features.indices] = True
        columns = (np.cumsum(is_used, dtype=features.indices.dtype) - 1).take(features.indices)
        users, values = features.shape[0], features.data.astype(np.float32, copy=False)
        used = sparse.csr_array((values, columns, features.indptr), (users, is_used.sum()))
        by_column = used.T.tocsr()
        self._rows, self._columns = compact(used), compact(by_column)
        self._means, squares = (
            np.add.reduceat(each, by_column.indptr[:-1]) / np.float32(users)
            for each in (by_column.data, by_column.data**2)
        )
        self.squares = np.append(squares - self._means**2, np.float32(1))

    def times(self, weights: Floats) -> Floats:
        """From (problems, columns + 1) to (problems, users)."""
        offsets = weights[:, -1] - weights[:, :-1] @ self._means
        return _product(self._rows, weights[:, :-1]) + offsets[:, None]

    def transposed_times(self, values: Floats) -> Floats:
        """From (problems, users) to (problems, columns + 1)."""
        totals = values.sum(axis=1, keepdims=True)
        return np.hstack([_product(self._columns, values) - totals * self._means, totals])


def _product(matrix: tuple[Ints, Ints, Floats | None], vectors: Floats) -> Floats:
    rows, width = len(matrix[0]) - 1, padded_width(len(vectors))
    x, out = np.zeros((vectors.shape[1], width), np.float32), np.empty((rows, width), np.float32)
    x[:, : len(vectors)] = vectors.T
    multiply(0, rows, *matrix, False, lanes_of(width), x, out)
    return np.ascontiguousarray(out[:, : len(vectors)].T)


def _newton(design: _Design, wanted: Bools, cost: Floats) -> tuple[Floats, Floats]:
    """The weights, (problems, used columns + 1), and the margins, (problems, users)."""
    signs, cost = np.ascontiguousarray(np.where(wanted, 1, -1), np.float32), np.ascontiguousarray(cost)
    penalty = np.append(np.ones(len(design.squares) - 1, np.float32), np.float32(1e-6))
    weights: Floats = np.zeros((len(signs), len(penalty)), np.float32)
    members, others = ((cost * (signs == side)).sum(axis=1) + 1e-3 * cost.max() for side in (1, -1))
    weights[:, -1] = np.log(members / others)
    margins = np.repeat(weights[:, -1:], signs.shape[1], axis=1)

    def loss(weights: Floats, margins: Floats) -> Floats:
        errors = np.maximum(-signs * margins, 0) + np.log1p(np.exp(-np.abs(margins)))
        return (cost * errors).sum(axis=1, dtype=np.float64) + (penalty * weights**2).sum(axis=1) / 2

    current, enough = loss(weights, margins), None
    for _ in range(_MAX_STEPS):
        missed = 1 / (1 + np.exp(np.clip(signs * margins, -30, 30)))
        gradient = penalty * weights - design.transposed_times(cost * signs * missed)
        length = np.linalg.norm(gradient, axis=1)
        enough = _TOLERANCE * length if enough is None else enough
        if not (going := length > enough).any():
            break
        step, moves = _newton_step(design, cost * missed * (1 - missed), penalty, gradient * going[:, None])
        share = np.ones((len(signs), 1), np.float32)
        for _ in range(_HALVINGS):  # a full step can overshoot where the groups are all but separable
            reached = loss(weights - share * step, margins - share * moves)
            if not (worse := reached > current * (1 + 1e-6)).any():
                break
            share[worse] /= 2
        weights, margins = weights - share * step, margins - share * moves
        if not (reached < current).any():
            break
        current = reached
    return weights, margins


def _newton_step(
    design: _Design, curvature: Floats, penalty: Floats, gradient: Floats
) -> tuple[Floats, Floats]:
    """The Hessian's inverse times the gradient, nearly, and how far that step moves the margins."""

    def dot(left: Floats, right: Floats) -> Floats:
        return np.einsum("ij,ij->i", left, right)[:, None]

    diagonal = penalty + curvature.sum(axis=1, keepdims=True) * design.squares.clip(0).astype(np.float32)
    step, rest, direction = np.zeros_like(gradient), gradient.copy(), gradient / diagonal
    moves, size = np.zeros_like(curvature), dot(rest, direction)
    enough, tiny = _INNER_TOLERANCE**2 * size, np.float32(1e-30)
    for _ in range(_MAX_INNER_STEPS):
        if not (going := size > enough).any():
            break
        moved = design.times(direction)
        bent = penalty * direction + design.transposed_times(curvature * moved)
        length = going * size / np.maximum(dot(direction, bent), tiny)
        step += length * direction
        moves += length * moved
        rest -= length * bent
        before, size = size, dot(rest, rest / diagonal)
        direction = going * (rest / diagonal + size / np.maximum(before, tiny) * direction)
    return step, moves
