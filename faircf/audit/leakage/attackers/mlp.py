"""A perceptron with one hidden layer."""

from itertools import pairwise

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._kernels.dense import STRIP, decay, inner_products, product
from faircf._kernels.permutations import arrangements
from faircf._kernels.simd import LANE, add_scaled, aligned, lanes_of, load, store, where_positive, zeros
from faircf._util.arrays import Bools, Floats, Ints

_BATCH = 128
_SNAPSHOTS = 4
_LANE, _STRIP = lanes_of(LANE), lanes_of(STRIP)


def mlp(
    features: Floats,
    targets: Bools,
    train: Bools,
    seed: int,
    *,
    hidden: int = 64,
    epochs: int = 16,
    rate: float = 0.01,
    shrink: float = 1.0,
) -> Floats:
    """ReLU units trained by Adam, with scores averaged over snapshots from the last part of training.

    The first layer is shrunk towards zero after each step. That silences the columns which carry only
    noise, so a leak in a few columns is found in a tenth of the epochs that a plain network needs.
    """
    rng = np.random.default_rng(seed)
    folds, width, (users, groups) = len(train), features.shape[1] + 1, targets.shape
    hidden += -hidden % STRIP
    wanted = targets.astype(np.float32)
    # A user's features, a 1 and the targets lie together, and are fetched by whole vectors.
    table = np.column_stack([features, np.ones(users, np.float32), wanted])
    table = np.pad(table, [(0, -users % _BATCH), (0, -table.shape[1] % LANE)])
    units = aligned(_BATCH * hidden, np.float32).reshape(_BATCH, hidden)
    known = [np.flatnonzero(rows) for rows in train]
    steps = max(200, epochs * max(map(len, known)) // _BATCH)
    batches = [_batches(rows, steps, rng) for rows in known]

    share = (train @ wanted + 0.5) / (train.sum(axis=1, keepdims=True) + 1)
    # By chance alone, a weight's mean gradient is this share of one batch's noise.
    chance = min(0.3, (_BATCH / max(map(len, known))) ** 0.5)
    firsts = rng.normal(0, width**-0.5, (folds, width, hidden))
    seconds = rng.normal(0, 0.3 * hidden**-0.5, (folds, hidden, groups)).transpose(0, 2, 1)
    offsets = np.log(share / (1 - share))[:, None, :]

    scores = np.zeros((folds, groups, len(table)), np.float32)
    snapshots = np.linspace(0.4 * steps, steps, _SNAPSHOTS).astype(int).tolist()
    for fold in range(folds):
        first, second, offset = (_with_moments(each[fold]) for each in (firsts, seconds, offsets))
        for begin, end in pairwise([0, *snapshots]):
            _train(table, batches[fold], begin, end, first, second, offset, rate, shrink * chance, units)
            _add_scores(table, first, second, offset, units, scores[fold])
    return scores[..., :users].transpose(0, 2, 1) / _SNAPSHOTS


def _batches(rows: Ints, steps: int, rng: np.random.Generator) -> Ints:
    """(steps, batch) row numbers: one shuffle of `rows` after another."""
    passes = -(-steps * _BATCH // len(rows))
    return arrangements(rows, passes, len(rows), rng).ravel()[: steps * _BATCH].reshape(steps, _BATCH)


def _with_moments(values: Floats) -> Floats:
    """(4, …): the values, room for their gradient, and Adam's two running means."""
    state: Floats = aligned(4 * values.size, np.float32).reshape(4, *values.shape)
    state[0], state[1:] = values, 0
    return state


@compiled
def _forward(batch: Floats, first: Floats, second: Floats, units: Floats, scores: Floats) -> None:
    """Write the hidden `units`, and the `scores`, (groups, batch), without their offsets."""
    product(batch, first[0], units)
    for tile in range(units.size // STRIP):
        values = load(units, tile, _STRIP)
        store(units, tile, where_positive(values, values))
    inner_products(second[0], units, scores)


@compiled
def _add_scores(
    table: Floats, first: Floats, second: Floats, offset: Floats, units: Floats, totals: Floats
) -> None:
    scores = np.empty((len(totals), _BATCH), np.float32)
    for start in range(0, len(table), _BATCH):
        _forward(table[start : start + _BATCH], first, second, units, scores)
        for group in range(len(totals)):
            for i in range(_BATCH):
                totals[group, np.uintp(start + i)] += scores[group, i] + offset[0, 0, group]


@compiled
def _backward(errors: Floats, second: Floats, units: Floats) -> None:
    """Write the second layer's gradient, and replace `units` by the gradient of their inputs."""
    groups, tiles = len(errors), units.shape[1] // STRIP
    for tile in range(groups * tiles):
        store(second, groups * tiles + tile, zeros(_STRIP))
    for i in range(np.uintp(0), np.uintp(_BATCH), np.uintp(4)):
        j, k, m = i + np.uintp(1), i + np.uintp(2), i + np.uintp(3)
        for tile in range(tiles):
            start = np.uintp(tile * STRIP)
            p, q = load(units, (i, start), _STRIP), load(units, (j, start), _STRIP)
            r, s = load(units, (k, start), _STRIP), load(units, (m, start), _STRIP)
            a = b = c = d = zeros(_STRIP)
            for group in range(groups):
                at = group * tiles + tile
                weights, total = load(second, at, _STRIP), load(second, groups * tiles + at, _STRIP)
                w, x, y, z = errors[group, i], errors[group, j], errors[group, k], errors[group, m]
                a, b = add_scaled(a, w, weights), add_scaled(b, x, weights)
                c, d = add_scaled(c, y, weights), add_scaled(d, z, weights)
                total = add_scaled(add_scaled(add_scaled(add_scaled(total, w, p), x, q), y, r), z, s)
                store(second, groups * tiles + at, total)
            store(units, (i, start), where_positive(p, a))
            store(units, (j, start), where_positive(q, b))
            store(units, (k, start), where_positive(r, c))
            store(units, (m, start), where_positive(s, d))


@compiled
def _train(
    table: Floats,
    batches: Ints,
    begin: int,
    end: int,
    first: Floats,
    second: Floats,
    offset: Floats,
    rate: float,
    shrink: float,
    units: Floats,
) -> None:
    """Take the steps from `begin` to `end`. first: (4, width, hidden); second: (4, groups, hidden)."""
    single, width, groups, tiles = np.float32, first.shape[1], second.shape[1], table.shape[1] // LANE
    batch, errors = np.empty((_BATCH, table.shape[1]), single), np.empty((groups, _BATCH), single)
    for step in range(begin + 1, end + 1):
        rows = batches[step - 1]
        for tile in range(tiles):
            for i in range(_BATCH):
                store(batch, i * tiles + tile, load(table, rows[i] * tiles + tile, _LANE))
        _forward(batch, first, second, units, errors)
        for group in range(groups):
            total, target = single(0), np.uintp(width + group)
            for i in range(_BATCH):
                score = errors[group, i] + offset[0, 0, group]
                odds = decay(abs(score))
                errors[group, i] = (single(1) if score > 0 else odds) / (single(1) + odds)
            for i in range(_BATCH):
                errors[group, i] -= batch[i, target]
                total += errors[group, i]
            offset[1, 0, group] = total
        _backward(errors, second, units)
        product(batch.T, units, first[1])

        now = rate * min(1.0, 2.1 - 2 * step / len(batches))
        size = now * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        _adam(first.reshape(4, -1), size, now * shrink)
        _adam(second.reshape(4, -1), size, 0.0)
        _adam(offset.reshape(4, -1), size, 0.0)


@compiled
def _adam(state: Floats, size: float, shrink: float) -> None:
    single = np.float32
    values, gradient, mean, square = state[0], state[1], state[2], state[3]
    for i in range(len(values)):
        # The tiny terms keep the moments of dead units from decaying into slow denormal numbers.
        mean[i] = single(0.9) * mean[i] + single(0.1) * (gradient[i] + single(1e-20))
        square[i] = single(0.99) * square[i] + single(0.01) * (gradient[i] * gradient[i] + single(1e-12))
        moved = values[i] - single(size) * mean[i] / np.sqrt(square[i])
        values[i] = moved - min(max(moved, -single(shrink)), single(shrink))
