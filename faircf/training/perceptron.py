"""A discriminator's steps as compiled loops. On a CPU, torch would spend more on calls than on arithmetic.

`weights` holds each layer as (inputs + 1, outputs), with the offsets last, and `sizes` the layers' widths.
Activations are (width + 1, rows), with a last row of ones, so that every loop runs along the rows.
"""

import numpy as np
from numba import njit

from faircf.arrays import Floats, Ints

SLOPE = 0.1
_TILE = 256  # rows whose activations stay in the cache
_FAST = {"reassoc", "contract", "arcp"}


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def propagate(
    weights: Floats,
    sizes: Ints,
    softmax: bool,
    x: Floats,
    targets: Floats,
    rows: Ints,
    noise: Floats,
    scale: float,
    weight_gradient: Floats,
    x_gradient: Floats,
) -> float:
    """`scale` times the summed loss on `x[rows] + noise`: cross-entropy, or else the mean squared error.

    Of the two gradients, pass an empty array for the one that is not wanted. The weights' is added to, and
    costs no logarithms: the loss is then 0.
    """
    depth, width, groups = len(sizes) - 1, sizes[0], sizes[-1]
    tops, offsets = np.zeros(depth + 2, np.int64), np.zeros(depth + 1, np.int64)
    for layer in range(depth + 1):
        tops[layer + 1] = tops[layer] + sizes[layer] + 1
    for layer in range(depth):
        offsets[layer + 1] = offsets[layer] + (sizes[layer] + 1) * sizes[layer + 1]
    memory, part = np.empty((2, tops[-1] * _TILE), np.float32), np.empty(len(weights), np.float32)
    loss, slope, one = 0.0, np.float32(SLOPE), np.float32(1)

    for start in range(0, len(rows), _TILE):
        n = min(_TILE, len(rows) - start)
        values = memory[0, : tops[-1] * n].reshape(-1, n)
        deltas = memory[1, : tops[-1] * n].reshape(-1, n)
        for i in range(n):
            row, added = x[rows[start + i]], noise[(start + i) * width :]
            for j in range(width):
                values[j, i] = row[j] + added[j]

        for layer in range(depth):
            top, end = tops[layer], tops[layer + 1]
            for i in range(n):
                values[end - 1, i] = one
            matrix = weights[offsets[layer] : offsets[layer + 1]].reshape(end - top, -1)
            made = values[end : end + sizes[layer + 1]]
            np.dot(matrix.T, values[top:end], made)
            if layer < depth - 1:
                flat = made.reshape(-1)
                for i in range(len(flat)):
                    flat[i] = max(flat[i], slope * flat[i])

        last = slice(tops[depth], tops[depth] + groups)
        wanted = rows[start : start + n]
        loss += _criterion(values[last], targets, wanted, softmax, scale, len(x_gradient) > 0, deltas[last])

        for layer in range(depth - 1, -1, -1):
            top, end = tops[layer], tops[layer + 1]
            block, above = slice(offsets[layer], offsets[layer + 1]), deltas[end : end + sizes[layer + 1]]
            if len(weight_gradient):
                np.dot(values[top:end], above.T, part[block].reshape(end - top, -1))
            if layer or len(x_gradient):
                np.dot(weights[block].reshape(end - top, -1)[:-1], above, deltas[top : end - 1])
            if layer:
                flat, signs = deltas[top : end - 1].reshape(-1), values[top : end - 1].reshape(-1)
                for i in range(len(flat)):
                    flat[i] *= one if signs[i] > 0 else slope
        for i in range(len(weight_gradient)):
            weight_gradient[i] += part[i]
        if len(x_gradient):
            for i in range(n):
                for j in range(width):
                    x_gradient[rows[start + i], j] = deltas[j, i]
    return scale * loss


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _criterion(
    output: Floats, targets: Floats, rows: Ints, softmax: bool, scale: float, summed: bool, delta: Floats
) -> float:
    """Write the gradient for `output`, (groups, rows), and return the summed loss if that is asked for."""
    groups, loss, weight = len(output), 0.0, np.float32(scale)
    for i in range(len(rows)):
        target = targets[rows[i]]
        if not softmax:
            for group in range(groups):
                error = output[group, i] - target[group]
                delta[group, i] = error * (weight * np.float32(2) / np.float32(groups))
                loss += error * error / groups
            continue
        highest, total = output[0, i], np.float32(0)
        for group in range(1, groups):
            highest = max(highest, output[group, i])
        for group in range(groups):
            delta[group, i] = np.exp(output[group, i] - highest)
            total += delta[group, i]
        normaliser = highest + np.log(total) if summed else highest
        for group in range(groups):
            delta[group, i] = (delta[group, i] / total - target[group]) * weight
            loss += target[group] * (normaliser - output[group, i])
    return loss if summed else 0.0


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def adam_step(state: Floats, rate: float, first: float, second: float, steps: int) -> None:
    """`state` is (4, weights): the weights, their gradient, which is cleared, and its two running means."""
    single = np.float32
    size, correction = single(rate / (1 - first**steps)), single(1 / (1 - second**steps))
    for i in range(state.shape[1]):
        gradient, state[1, i] = state[1, i], 0
        state[2, i] += single(1 - first) * (gradient - state[2, i])
        state[3, i] += single(1 - second) * (gradient * gradient - state[3, i])
        state[0, i] -= size * state[2, i] / (np.sqrt(state[3, i] * correction) + single(1e-8))
