"""The filter F of Eq. 7: a two-layer MLP for each protected attribute, averaged as in Eq. 15."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from faircf._kernels.compiler import compiled
from faircf._kernels.dense import product
from faircf._kernels.discriminator import SLOPE
from faircf._util.arrays import Floats
from faircf.training.sparse import has_kernel

_TILE = 64


class Filter(nn.Module):
    """A residual filter starts as the identity, so training starts from the base's accuracy."""

    def __init__(
        self, dim: int, hidden: int, attributes: int, generator: torch.Generator, *, residual: bool
    ) -> None:
        super().__init__()
        self._residual, self._attributes = residual, attributes

        def uniform(rows: int, columns: int, fan_in: int) -> nn.Parameter:
            draws = torch.rand(rows, columns, generator=generator, device=generator.device)
            return nn.Parameter((2 * draws - 1) / math.sqrt(fan_in))

        # The attributes' filters stand side by side in one hidden layer, so that their sum is one product.
        width = hidden * attributes
        self.inner, self.inner_offset = uniform(dim, width, dim), uniform(1, width, dim)
        self.outer, self.outer_offset = uniform(width, dim, hidden), uniform(1, dim, hidden)
        if residual:
            nn.init.zeros_(self.outer)
            nn.init.zeros_(self.outer_offset)

    def forward(self, e: Tensor) -> Tensor:
        outer = self.outer / self._attributes
        if has_kernel(e):
            filtered = _Tiled.apply(e.contiguous(), self.inner, self.inner_offset, outer, self.outer_offset)
        else:
            hidden = functional.leaky_relu_(torch.addmm(self.inner_offset, e, self.inner), SLOPE)
            filtered = torch.addmm(self.outer_offset, hidden, outer)
        return filtered.add_(e) if self._residual else filtered


class _Tiled(torch.autograd.Function):
    """Runs both layers on a few rows at a time, so that the hidden layer stays in the processor's cache."""

    @staticmethod
    def forward(ctx: Any, e: Tensor, *weights: Tensor) -> Tensor:
        ctx.save_for_backward(e, *weights)
        out = torch.empty_like(e)
        _forward(*(each.detach().numpy() for each in (e, *weights, out)))
        return out

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, ...]:
        e, *weights = ctx.saved_tensors
        gradients = (torch.empty_like(e), *map(torch.zeros_like, weights))
        _backward(*(each.detach().numpy() for each in (e, *weights[:3], upstream.contiguous(), *gradients)))
        return gradients


@compiled
def _hidden(rows: Floats, inner: Floats, offset: Floats, out: Floats) -> None:
    product(rows, inner, out)
    for i in range(len(out)):
        for j in range(out.shape[1]):
            value = out[i, j] + offset[0, j]
            out[i, j] = max(value, np.float32(SLOPE) * value)


@compiled
def _forward(
    e: Floats, inner: Floats, inner_offset: Floats, outer: Floats, offset: Floats, out: Floats
) -> None:
    memory = np.empty((_TILE, len(outer)), np.float32)
    for start in range(0, len(e), _TILE):
        out_rows = out[start : start + _TILE]
        _hidden(e[start : start + _TILE], inner, inner_offset, memory[: len(out_rows)])
        product(memory[: len(out_rows)], outer, out_rows)
        for i in range(len(out_rows)):
            for j in range(out_rows.shape[1]):
                out_rows[i, j] += offset[0, j]


@compiled
def _backward(
    e: Floats,
    inner: Floats,
    inner_offset: Floats,
    outer: Floats,
    upstream: Floats,
    e_gradient: Floats,
    inner_gradient: Floats,
    inner_offset_gradient: Floats,
    outer_gradient: Floats,
    outer_offset_gradient: Floats,
) -> None:
    memory, part = np.empty((2, _TILE, len(outer)), np.float32), np.empty_like(inner)
    from_inner, from_outer = np.ascontiguousarray(inner.T), np.ascontiguousarray(outer.T)
    for start in range(0, len(e), _TILE):
        rows, upstream_rows = e[start : start + _TILE], upstream[start : start + _TILE]
        hidden, hidden_gradient = memory[0, : len(rows)], memory[1, : len(rows)]
        _hidden(rows, inner, inner_offset, hidden)
        product(upstream_rows, from_outer, hidden_gradient)
        flat, signs = hidden_gradient.reshape(-1), hidden.reshape(-1)
        for i in range(len(flat)):
            flat[i] *= np.float32(1) if signs[i] > 0 else np.float32(SLOPE)
        product(hidden_gradient, from_inner, e_gradient[start : start + _TILE])
        product(rows.T, hidden_gradient, part)
        inner_gradient += part
        product(upstream_rows.T, hidden, part)
        outer_gradient += part.T
        _add_rows(inner_offset_gradient, hidden_gradient)
        _add_rows(outer_offset_gradient, upstream_rows)


@compiled
def _add_rows(total: Floats, rows: Floats) -> None:
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            total[0, j] += rows[i, j]
