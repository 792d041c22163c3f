"""A support vector machine with an RBF kernel. All folds and groups share one kernel matrix."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._kernels.dense import decay, product
from faircf._kernels.simd import add_scaled, aligned, lanes_of, load, store
from faircf._util.arrays import Bools, Floats, Ints

MAX_KERNEL_USERS = 8000  # their kernel matrix takes 128 MB
_LEVELS = 65_535  # the matrix is kept in 16 bits, since reading it is most of the work
_TILE = 16
_LANES = lanes_of(_TILE)
_ROWS_TOGETHER, _PROBLEMS_TOGETHER = 8, 5
_MAX_SWEEPS = 60
_USERS_PER_BLOCK, _PASSES = 384, 8
_TOLERANCE = 0.02
_SMALLEST_STEP = 1e-3
_WORTH_A_STEP = 0.05  # as a share of the largest step that anyone would take
_OVERSHOOT = 1.4
_BALANCE = 0.05

# The last matrix's memory is kept, since fresh pages can take longer to get than to fill.
_spare: deque[Ints] = deque(maxlen=1)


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

    left, right = _sides(points[known], points[known])
    with _matrix(left, right) as kernel:
        duals, fitted, intercepts = _solve(kernel, left, right, signs, c, rng)

    scores = np.empty((len(signs), len(points)), np.float32)
    scores[:, known] = fitted
    others = np.setdiff1d(np.arange(len(points)), known)
    for start in range(0, len(others), _USERS_PER_BLOCK):
        rows = others[start : start + _USERS_PER_BLOCK]
        scores[:, rows] = duals @ _kernel(*_sides(points[known], points[rows]))
    scores += intercepts[:, None]
    return scores.reshape(len(train), -1, len(points)).transpose(0, 2, 1)


@contextmanager
def _matrix(left: Floats, right: Floats) -> Iterator[Ints]:
    """The kernel in _LEVELS steps, with its rows padded to whole tiles."""
    columns = np.pad(right, [(0, 0), (0, -len(left) % _TILE)])
    size = len(left) * columns.shape[1]
    try:
        memory = _spare.pop()
    except IndexError:
        memory = aligned(size, np.uint16)
    if len(memory) < size:
        memory = aligned(size, np.uint16)
    kernel = memory[:size].reshape(len(left), -1)
    _fill(left, columns, kernel)
    yield kernel
    _spare.append(memory)


def _solve(
    kernel: Ints, left: Floats, right: Floats, signs: Floats, c: float, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Dual coordinate descent (Hsieh et al. 2008): the signed duals, `duals @ kernel`, and the intercepts.

    Users come in random blocks. A block is settled within the cache before the others hear of it, and a
    sweep leaves out the users who would hardly move: both save reading rows of the matrix. The intercept
    is the multiplier of the constraint that the duals sum to zero, which an augmented Lagrangian enforces.
    """
    problems, known = signs.shape
    padded = problems + -problems % _PROBLEMS_TOGETHER
    duals, fitted = np.zeros_like(signs), aligned(padded * kernel.shape[1], np.float32).reshape(padded, -1)
    fitted[:] = 0
    intercepts, shifts = np.zeros((2, problems), np.float32)  # a shift includes the constraint's penalty
    for _ in range(_MAX_SWEEPS):
        moves = _largest_steps(signs, duals, fitted, shifts, c)
        least = max(_SMALLEST_STEP * min(c, 1), _WORTH_A_STEP * float(moves.max()))
        largest, order = 0.0, rng.permutation(np.flatnonzero(moves > least))
        # Repeats fill the last block's columns, so that every block has whole tiles.
        blocks = np.resize(order, (-(-len(order) // _USERS_PER_BLOCK), _USERS_PER_BLOCK))
        for block, columns in enumerate(right.take(blocks, axis=1).swapaxes(0, 1).copy()):
            users = order[block * _USERS_PER_BLOCK :][:_USERS_PER_BLOCK]
            among, steps = _kernel(left[users], columns), np.zeros((padded, len(users)), np.float32)
            largest = max(largest, _settle(among, users, signs, duals, fitted, shifts, c, least, steps))
            moved = steps.any(axis=0)
            _spread(kernel, users[moved], np.ascontiguousarray(steps.T[moved]) / _LEVELS, fitted)
        intercepts, shifts = shifts, 2 * shifts - intercepts
        if largest < _TOLERANCE:
            break
    return duals, fitted[:problems, :known], intercepts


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
def _fill(left: Floats, right: Floats, kernel: Ints) -> None:
    distances = np.empty((_ROWS_TOGETHER, right.shape[1]), np.float32)
    for start in range(0, len(left), _ROWS_TOGETHER):
        rows = left[start : start + _ROWS_TOGETHER]
        product(rows, right, distances[: len(rows)])
        for i in range(len(rows)):
            source, levels = distances[i], kernel[start + i]
            for j in range(len(levels)):
                levels[j] = np.int32(decay(source[j]) * np.float32(_LEVELS) + np.float32(0.5))


@compiled
def _step(sign: np.float32, dual: np.float32, score: np.float32, c: float, reach: float) -> np.float32:
    """How far a signed dual moves, where a `reach` of 1 takes it to its best value."""
    single = np.float32
    wanted = sign * dual + (single(1) - sign * score) * single(reach / (1 + _BALANCE))
    return sign * min(max(wanted, single(0)), single(c)) - dual


@compiled
def _largest_steps(signs: Floats, duals: Floats, fitted: Floats, shifts: Floats, c: float) -> Floats:
    """(users,) the most that each would move in any problem."""
    moves = np.zeros(signs.shape[1], np.float32)
    for problem in range(len(signs)):
        for user in range(len(moves)):
            score = fitted[problem, user] + shifts[problem]
            moves[user] = max(
                moves[user], abs(_step(signs[problem, user], duals[problem, user], score, c, 1.0))
            )
    return moves


@compiled
def _settle(
    among: Floats,
    users: Ints,
    signs: Floats,
    duals: Floats,
    fitted: Floats,
    shifts: Floats,
    c: float,
    least: float,
    steps: Floats,
) -> float:
    """A few passes over these users, whose kernel is `among`, for the steps longer than `least`.

    Their sums are added to `steps`, (problems, users), and the longest is returned. Each step overshoots,
    as in successive over-relaxation, which takes fewer of them.
    """
    size, tiles, largest = len(users), among.shape[1] // _TILE, 0.0
    sign, dual, wanted = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
    scores, movers = np.zeros(among.shape[1], np.float32), np.empty(size, np.uint32)
    for problem in range(len(signs)):
        shift = shifts[problem]
        for i in range(size):
            user = np.uintp(users[i])
            sign[i], dual[i], scores[i] = signs[problem, user], duals[problem, user], fitted[problem, user]
        for _ in range(_PASSES):
            for i in range(size):
                wanted[i] = abs(_step(sign[i], dual[i], scores[i] + shift, c, 1.0))
            count = 0
            for i in range(size):
                movers[np.uintp(count)] = i
                count += wanted[i] > np.float32(least)
            if not count:
                break
            for i in movers[:count]:
                largest = max(largest, float(abs(_step(sign[i], dual[i], scores[i] + shift, c, 1.0))))
                step = _step(sign[i], dual[i], scores[i] + shift, c, _OVERSHOOT)
                dual[i] += step
                shift += np.float32(_BALANCE) * step
                for tile in range(tiles):
                    row = load(among, i * tiles + tile, _LANES)
                    store(scores, tile, add_scaled(load(scores, tile, _LANES), step, row))
        shifts[problem] = shift
        for i in range(size):
            user = np.uintp(users[i])
            steps[problem, i], duals[problem, user] = dual[i] - duals[problem, user], dual[i]
    return largest


@compiled
def _spread(kernel: Ints, users: Ints, steps: Floats, fitted: Floats) -> None:
    """`fitted += steps.T @ kernel[users]`, with a tile of each of five problems held in registers."""
    tiles = kernel.shape[1] // _TILE
    for start in range(0, len(users), _ROWS_TOGETHER):
        end = min(start + _ROWS_TOGETHER, len(users))
        for problem in range(0, len(fitted), _PROBLEMS_TOGETHER):
            for tile in range(tiles):
                at = problem * tiles + tile
                a, b = load(fitted, at, _LANES), load(fitted, at + tiles, _LANES)
                c, d = load(fitted, at + 2 * tiles, _LANES), load(fitted, at + 3 * tiles, _LANES)
                e = load(fitted, at + 4 * tiles, _LANES)
                for i in range(np.uintp(start), np.uintp(end)):
                    row, step = load(kernel, users[i] * tiles + tile, _LANES), steps[i, problem:]
                    a, b = add_scaled(a, step[0], row), add_scaled(b, step[1], row)
                    c, d = add_scaled(c, step[2], row), add_scaled(d, step[3], row)
                    e = add_scaled(e, step[4], row)
                store(fitted, at, a)
                store(fitted, at + tiles, b)
                store(fitted, at + 2 * tiles, c)
                store(fitted, at + 3 * tiles, d)
                store(fitted, at + 4 * tiles, e)
