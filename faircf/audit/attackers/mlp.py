"""A perceptron with one hidden layer."""

from itertools import pairwise

import numpy as np

from faircf.arrays import Bools, Floats, Ints
from faircf.compiling import compiled
from faircf.training.dense import decay, inner_products, product

_BATCH = 128
_SNAPSHOTS = 4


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
    inputs = np.column_stack([features, np.ones_like(features[:, 0])])
    wanted = targets.astype(np.float32)
    folds, width, groups = len(train), inputs.shape[1], targets.shape[1]
    known = [np.flatnonzero(rows) for rows in train]
    steps = max(200, epochs * max(map(len, known)) // _BATCH)
    batches = [_batches(rows, steps, rng) for rows in known]

    share = (train @ wanted + 0.5) / (train.sum(axis=1, keepdims=True) + 1)
    # By chance alone, a weight's mean gradient is this share of one batch's noise.
    chance = min(0.3, (_BATCH / max(map(len, known))) ** 0.5)
    firsts = rng.normal(0, width**-0.5, (folds, width, hidden))
    seconds = rng.normal(0, 0.3 * hidden**-0.5, (folds, hidden, groups)).transpose(0, 2, 1)
    offsets = np.log(share / (1 - share))[:, None, :]

    scores = np.zeros((folds, *targets.shape), np.float32)
    snapshots = np.linspace(0.4 * steps, steps, _SNAPSHOTS).astype(int).tolist()
    for fold in range(folds):
        first, second, offset = (_with_moments(each[fold]) for each in (firsts, seconds, offsets))
        for begin, end in pairwise([0, *snapshots]):
            _train(inputs, wanted, batches[fold], begin, end, first, second, offset, rate, shrink * chance)
            units = inputs @ first[0]
            scores[fold] += np.maximum(units, 0, out=units) @ second[0].T + offset[0]
    return scores / _SNAPSHOTS


def _batches(rows: Ints, steps: int, rng: np.random.Generator) -> Ints:
    """(steps, batch) row numbers: one shuffle of `rows` after another."""
    passes = -(-steps * _BATCH // len(rows))
    shuffled = rng.permuted(np.tile(rows.astype(np.int32), (passes, 1)), axis=1)
    return shuffled.ravel()[: steps * _BATCH].reshape(steps, _BATCH)


def _with_moments(values: Floats) -> Floats:
    """(4, …): the values, room for their gradient, and Adam's two running means."""
    state = np.zeros((4, *values.shape), np.float32)
    state[0] = values
    return state


@compiled
def _train(
    inputs: Floats,
    wanted: Floats,
    batches: Ints,
    begin: int,
    end: int,
    first: Floats,
    second: Floats,
    offset: Floats,
    rate: float,
    shrink: float,
) -> None:
    """Take the steps from `begin` to `end`. first: (4, width, hidden); second: (4, groups, hidden)."""
    single, width, (_, groups, hidden) = np.float32, inputs.shape[1], second.shape
    batch, errors = np.empty((_BATCH, width), single), np.empty((groups, _BATCH), single)
    units, back = np.empty((_BATCH, hidden), single), np.empty((_BATCH, hidden), single)
    for step in range(begin + 1, end + 1):
        rows = batches[step - 1]
        for i in range(_BATCH):
            for j in range(width):
                batch[i, j] = inputs[np.uintp(rows[i]), j]
        product(batch, first[0], units)
        flat_units, flat_back = units.reshape(-1), back.reshape(-1)
        for i in range(len(flat_units)):
            flat_units[i] = max(flat_units[i], single(0))
        inner_products(second[0], units, errors)
        for group in range(groups):
            total = single(0)
            for i in range(_BATCH):
                score = errors[group, i] + offset[0, 0, group]
                odds = decay(abs(score))
                errors[group, i] = (single(1) if score > 0 else odds) / (single(1) + odds)
            for i in range(_BATCH):
                errors[group, i] -= wanted[np.uintp(rows[i]), group]
                total += errors[group, i]
            offset[1, 0, group] = total
        product(errors.T, second[0], back)
        for i in range(len(flat_back)):
            flat_back[i] = flat_back[i] if flat_units[i] > 0 else single(0)
        product(batch.T, back, first[1])
        product(errors, units, second[1])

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
