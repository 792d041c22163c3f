"""A support vector machine with an RBF kernel. All folds and groups share one kernel matrix."""

import numpy as np

from faircf.arrays import Bools, Floats, Ints
from faircf.compiling import compiled
from faircf.training.dense import decay, product
from faircf.training.vectors import add_scaled, lanes_of, load, store

MAX_KERNEL_USERS = 8000  # their kernel matrix takes 128 MB
_ROWS_PER_BLOCK = 16  # few enough to stay in the cache
_LEVELS = 65_535  # the matrix is kept in 16 bits, since reading it is most of the work
_TILE = 32
_LANES = lanes_of(_TILE)
_MAX_SWEEPS = 60
_USERS_PER_BLOCK, _PASSES = 384, 3
_TOLERANCE = 0.02
_SMALLEST_STEP = 1e-3
_BALANCE = 0.05


def kernel_svm(
    features: Floats, targets: Bools, train: Bools, seed: int, *, c: float = 1.0, sharpness: float = 1.0
) -> Floats:
    """The soft-margin SVM with kernel `exp(-sharpness · |x - y|² / width)`.

    Above MAX_KERNEL_USERS it learns from a sample of that many, and still scores everyone.
    """
    rng = np.random.default_rng(seed)
    points = features * np.float32(np.sqrt(2 * sharpness / features.shape[1]))
    known = rng.permutation(np.flatnonzero(train.any(axis=0)))[:MAX_KERNEL_USERS]
    # (folds · groups, known): +1 in the group, -1 in the rest, 0 outside the fold's training users
    signs = np.where(targets[known].T, 1, -1) * train[:, None, known]
    signs = np.ascontiguousarray(signs.reshape(-1, len(known)), dtype=np.float32)

    duals, fitted, intercepts = _solve(points[known], signs, c, rng)

    scores = np.empty((len(signs), len(points)), np.float32)
    scores[:, known] = fitted
    others = np.setdiff1d(np.arange(len(points)), known)
    for start in range(0, len(others), _USERS_PER_BLOCK):
        rows = others[start : start + _USERS_PER_BLOCK]
        scores[:, rows] = duals @ _kernel(*_sides(points[known], points[rows]))
    scores += intercepts[:, None]
    return scores.reshape(len(train), -1, len(points)).transpose(0, 2, 1)


def _solve(
    points: Floats, signs: Floats, c: float, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Dual coordinate descent (Hsieh et al. 2008): the signed duals, `duals @ kernel`, and the intercepts.

    Users come in random blocks. A block is settled within the cache before the others hear of it, which
    halves the passes over the whole matrix, and a pass leaves out the users who would not move. The intercept
    is the multiplier of the constraint that the duals sum to zero, which an augmented Lagrangian enforces.
    """
    left, right = _sides(points, points)
    width = -(-len(points) // _TILE) * _TILE
    kernel, columns = (
        np.empty((len(points), width), np.uint16),
        np.pad(right, [(0, 0), (0, width - len(points))]),
    )
    for start in range(0, len(points), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        _quantise(_kernel(left[rows], columns), kernel[rows])
    duals, fitted = np.zeros_like(signs), np.zeros((len(signs), width), np.float32)
    intercepts, totals = np.zeros((2, len(signs)))
    for _ in range(_MAX_SWEEPS):
        largest, order = 0.0, rng.permutation(_unsettled(signs, duals, fitted, intercepts, totals, c))
        for users in np.array_split(order, len(order) // _USERS_PER_BLOCK + 1) if len(order) else ():
            among = _kernel(left[users], right.take(users, axis=1))
            before = duals[:, users]
            largest = max(largest, _settle(among, users, signs, duals, fitted, intercepts, totals, c))
            steps = (duals[:, users] - before).T / np.float32(_LEVELS)
            moved = np.flatnonzero(steps.any(axis=1))
            in_fours = np.zeros((len(moved) + -len(moved) % 4, len(signs)), np.float32)
            in_fours[: len(moved)] = steps[moved]
            _spread(kernel, np.resize(users[moved], len(in_fours)), in_fours, fitted)
        intercepts += _BALANCE * totals
        if largest < _TOLERANCE:
            break
    return duals, fitted[:, : len(points)], intercepts


def _sides(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Two matrices whose product holds |x - y|² / 2."""
    rows = np.column_stack([-left, (left**2).sum(axis=1) / 2, np.ones_like(left[:, 0])])
    columns = np.vstack([right.T, np.ones_like(right[:, 0]), (right**2).sum(axis=1) / 2])
    return np.ascontiguousarray(rows, np.float32), np.ascontiguousarray(columns, np.float32)


@compiled
def _kernel(left: Floats, right: Floats) -> Floats:
    values = np.empty((len(left), right.shape[1]), np.float32)
    product(left, right, values)
    flat = values.reshape(-1)
    for i in range(len(flat)):
        flat[i] = decay(flat[i])
    return values


@compiled
def _step(sign: float, dual: float, score: float, c: float) -> np.float32:
    """How far one signed dual moves, or 0 if that is not worth a step."""
    wanted = sign * dual + (1 - sign * score) * (1 / (1 + _BALANCE))
    step = np.float32(sign * min(max(wanted, 0.0), c) - dual)
    return step if abs(step) > _SMALLEST_STEP * min(c, 1.0) else np.float32(0)


@compiled
def _unsettled(
    signs: Floats, duals: Floats, fitted: Floats, intercepts: Floats, totals: Floats, c: float
) -> Ints:
    moves = np.zeros(signs.shape[1], np.bool_)
    for problem in range(len(signs)):
        shift = intercepts[problem] + _BALANCE * totals[problem]
        for user in range(len(moves)):
            moves[user] |= (
                _step(signs[problem, user], duals[problem, user], fitted[problem, user] + shift, c) != 0
            )
    return np.flatnonzero(moves)


@compiled
def _quantise(values: Floats, out: Ints) -> None:
    for i in range(len(values)):
        for j in range(values.shape[1]):
            out[i, j] = np.int32(values[i, j] * np.float32(_LEVELS) + np.float32(0.5))


@compiled
def _settle(
    among: Floats,
    users: Ints,
    signs: Floats,
    duals: Floats,
    fitted: Floats,
    intercepts: Floats,
    totals: Floats,
    c: float,
) -> float:
    """A few passes over these users, whose kernel is `among`. Returns the largest step."""
    largest, own = 0.0, np.empty(len(users), np.float32)
    for problem in range(len(signs)):
        for i in range(len(users)):
            own[i] = fitted[problem, users[i]]
        for _ in range(_PASSES):
            for i in range(len(users)):
                score = own[i] + intercepts[problem] + _BALANCE * totals[problem]
                step = _step(signs[problem, users[i]], duals[problem, users[i]], score, c)
                if step:
                    largest = max(largest, abs(float(step)))
                    duals[problem, users[i]] += step
                    totals[problem] += step
                    for other in range(len(users)):
                        own[other] += step * among[i, other]
    return largest


@compiled
def _spread(kernel: Ints, users: Ints, steps: Floats, fitted: Floats) -> None:
    """`fitted += steps.T @ kernel[users]`, on tiles of _TILE columns. Users come four at a time."""
    tiles = kernel.shape[1] // _TILE
    for i in range(0, len(users), 4):
        first, second, third, fourth = users[i], users[i + 1], users[i + 2], users[i + 3]
        for tile in range(tiles):
            a, b = load(kernel, first * tiles + tile, _LANES), load(kernel, second * tiles + tile, _LANES)
            c, d = load(kernel, third * tiles + tile, _LANES), load(kernel, fourth * tiles + tile, _LANES)
            for problem in range(len(fitted)):
                total = load(fitted, problem * tiles + tile, _LANES)
                total = add_scaled(add_scaled(total, steps[i, problem], a), steps[i + 1, problem], b)
                total = add_scaled(add_scaled(total, steps[i + 2, problem], c), steps[i + 3, problem], d)
                store(fitted, problem * tiles + tile, total)
