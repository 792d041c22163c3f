"""Column standardisation inside the graph, so that shrinking a column hides nothing from an adversary."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from faircf._kernels.compiler import compiled
from faircf._util.arrays import Floats
from faircf.training.sparse import as_arrays, has_kernel

_EPSILON = 1e-10
_ROWS = 16  # the kernels take this many rows as one long row, since they could not vectorise a short one


def standardise(x: Tensor) -> Tensor:
    """Give each column of x, (rows, columns), a mean of 0 and a standard deviation of 1."""
    if has_kernel(x):
        return _Standardise.apply(x)
    z = x - x.mean(0)
    return z * (z.square().mean(0) + _EPSILON).rsqrt()


class _Standardise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        z = x.new_empty(x.shape)
        ctx.scale = _forward(*as_arrays(x, z))
        ctx.save_for_backward(z)
        return z

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Tensor:
        gradient = upstream.new_empty(upstream.shape)
        upstream_rows, z, out = as_arrays(upstream, *ctx.saved_tensors, gradient)
        _backward(upstream_rows, z, ctx.scale, out)
        return gradient


@compiled
def _forward(x: Floats, z: Floats) -> Floats:
    """Write `z`, and return what each column was scaled by."""
    mean, square = _means(x, x)
    scale = np.empty_like(mean)
    for j in range(len(mean)):
        variance = max(square[j] - mean[j] * mean[j], 0.0)
        scale[j] = (variance + _EPSILON) ** -0.5
    means, scales = _repeated(mean), _repeated(scale)
    for start in range(0, len(x), _ROWS):
        given, out = x[start : start + _ROWS].reshape(-1), z[start : start + _ROWS].reshape(-1)
        for i in range(len(out)):
            out[i] = (given[i] - means[i]) * scales[i]
    return scales


@compiled
def _backward(upstream: Floats, z: Floats, scales: Floats, gradient: Floats) -> None:
    mean, projection = _means(upstream, z)
    means, projections = _repeated(mean), _repeated(projection)
    for start in range(0, len(z), _ROWS):
        rows = slice(start, start + _ROWS)
        upstream_rows, unit, out = upstream[rows].reshape(-1), z[rows].reshape(-1), gradient[rows].reshape(-1)
        for i in range(len(out)):
            out[i] = (upstream_rows[i] - means[i] - unit[i] * projections[i]) * scales[i]


@compiled
def _means(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Each column's mean of x and of x·y, in double precision."""
    width = x.shape[1]
    sums, products, means = np.zeros(_ROWS * width), np.zeros(_ROWS * width), np.zeros((2, width))
    for start in range(0, len(x), _ROWS):
        left, right = x[start : start + _ROWS].reshape(-1), y[start : start + _ROWS].reshape(-1)
        for i in range(len(left)):
            sums[i] += left[i]
            products[i] += np.float64(left[i]) * right[i]
    for i in range(len(sums)):
        means[0, i % width] += sums[i] / len(x)
        means[1, i % width] += products[i] / len(x)
    return means[0], means[1]


@compiled
def _repeated(row: Floats) -> Floats:
    long = np.empty(_ROWS * len(row), np.float32)
    for i in range(len(long)):
        long[i] = row[i % len(row)]
    return long
