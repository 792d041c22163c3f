"""A discriminator's steps as compiled loops. On a CPU, torch would spend more on calls than on arithmetic.

`weights` holds each layer as (inputs + 1, outputs), with the offsets last, and `sizes` the layers' widths.
Activations are (width + 1, rows), with a last row of ones, so that every loop runs along the rows.
"""

import numpy as np

from faircf._kernels.compiler import compiled
from faircf._kernels.dense import STRIP, decay, inner_products, product
from faircf._util.arrays import Floats, Ints

SLOPE = 0.1
_TILE = 13 * STRIP  # rows whose activations stay in the cache; a power of two would crowd a few of its lines


@compiled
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
    """Run the network forwards and backwards on `x[rows] + noise`, and return `scale` times its summed loss.

    The loss is cross-entropy with `softmax`, and otherwise the mean squared error.
    Of the two gradients, pass an empty array for the one that is not wanted. The weights' is added to, and
    costs no logarithms: the loss is then 0.
    """
    depth, width, groups = len(sizes) - 1, sizes[0], sizes[-1]
    # Where each layer starts: among the rows of the activations, and in the flat weights.
    tops, offsets = np.zeros(depth + 2, np.int64), np.zeros(depth + 1, np.int64)
    for layer in range(depth + 1):
        tops[layer + 1] = tops[layer] + sizes[layer] + 1
    for layer in range(depth):
        offsets[layer + 1] = offsets[layer] + (sizes[layer] + 1) * sizes[layer + 1]
    memory, part = np.empty((2, tops[-1] * _TILE), np.float32), np.empty(len(weights), np.float32)
    loss, slope, one = 0.0, np.float32(SLOPE), np.float32(1)

    for start in range(0, len(rows), _TILE):
        tile = rows[start : start + _TILE]
        n = len(tile) + -len(tile) % STRIP  # rounded up to whole strips
        values = memory[0, : tops[-1] * n].reshape(-1, n)
        deltas = memory[1, : tops[-1] * n].reshape(-1, n)
        _gather(x, tile, noise[start * width :], values)
        _gather(targets, tile, None, deltas[tops[depth] :])

        for layer in range(depth):
            top, end = tops[layer], tops[layer + 1]
            for i in range(n):
                values[end - 1, i] = one
            matrix = weights[offsets[layer] : offsets[layer + 1]].reshape(end - top, -1)
            outputs = values[end : end + sizes[layer + 1]]
            product(matrix.T, values[top:end], outputs)
            if layer < depth - 1:
                flat = outputs.reshape(-1)
                for i in range(len(flat)):
                    flat[i] = max(flat[i], slope * flat[i])

        last = slice(tops[depth], tops[depth] + groups)
        loss += _criterion(values[last], deltas[last], len(tile), softmax, scale, len(x_gradient) > 0)

        for layer in range(depth - 1, -1, -1):
            top, end = tops[layer], tops[layer + 1]
            block, upstream = slice(offsets[layer], offsets[layer + 1]), deltas[end : end + sizes[layer + 1]]
            if len(weight_gradient):
                inner_products(values[top:end], upstream, part[block].reshape(end - top, -1))
            if layer or len(x_gradient):
                product(weights[block].reshape(end - top, -1)[:-1], upstream, deltas[top : end - 1])
            if layer:
                flat, signs = deltas[top : end - 1].reshape(-1), values[top : end - 1].reshape(-1)
                for i in range(len(flat)):
                    flat[i] *= one if signs[i] > 0 else slope
        for i in range(len(weight_gradient)):
            weight_gradient[i] += part[i]
        if len(x_gradient):
            for i in range(len(tile)):
                row = np.uintp(tile[i])
                for j in range(width):
                    x_gradient[row, j] = deltas[j, i]
    return scale * loss


@compiled
def _gather(table: Floats, rows: Ints, noise: Floats | None, out: Floats) -> None:
    """Write `table[rows] + noise` as the first columns of `out`, and zeros after them."""
    width = table.shape[1]
    for j in range(width):
        for i in range(len(rows)):
            value = table[np.uintp(rows[i]), j]
            out[j, i] = value if noise is None else value + noise[np.uintp(i * width + j)]
        out[j, len(rows) :] = 0


@compiled
def _criterion(output: Floats, delta: Floats, n: int, softmax: bool, scale: float, summed: bool) -> float:
    """Replace the targets in `delta`, (groups, rows), by the gradient for `output`, in the first `n` rows.

    Returns the summed loss if that is asked for.
    """
    groups, weight = len(output), np.float32(scale)
    losses, total, mass = np.zeros(n, np.float32), np.zeros(n, np.float32), np.zeros(n, np.float32)
    if not softmax:
        for group in range(groups):
            for i in range(n):
                error = output[group, i] - delta[group, i]
                delta[group, i] = error * (weight * np.float32(2 / groups))
                losses[i] += error * error
        return float(losses.sum()) / groups if summed else 0.0
    highest = output[0].copy()
    for group in range(1, groups):
        for i in range(n):
            highest[i] = max(highest[i], output[group, i])
    for group in range(groups):
        for i in range(n):
            below = highest[i] - output[group, i]
            losses[i] += delta[group, i] * below
            output[group, i] = decay(below)
            total[i] += output[group, i]
            mass[i] += delta[group, i]
    for group in range(groups):
        for i in range(n):
            delta[group, i] = (output[group, i] / total[i] - delta[group, i]) * weight
    return float((losses + mass * np.log(total)).sum()) if summed else 0.0


@compiled
def adam_step(state: Floats, rate: float, first: float, second: float, steps: int) -> None:
    """Take an Adam step, and clear the gradient. The rows of `state` are weights, gradient and moments."""
    single = np.float32
    size, correction = single(rate / (1 - first**steps)), single(1 / (1 - second**steps))
    for i in range(state.shape[1]):
        gradient, state[1, i] = state[1, i], 0
        state[2, i] += single(1 - first) * (gradient - state[2, i])
        state[3, i] += single(1 - second) * (gradient * gradient - state[3, i])
        state[0, i] -= size * state[2, i] / (np.sqrt(state[3, i] * correction) + single(1e-8))
