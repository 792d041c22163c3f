"""Differentiable operations on a fixed sparse matrix: our kernels on a CPU, torch's anywhere else."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from faircf.training import kernels
from faircf.training.vectors import LANE, lanes_of

_ENTRIES_PER_THREAD = 200_000
_WIDEST = 128


class SparseMatrix:
    """A CSR matrix that takes no gradient itself. `matrix @ x` is differentiable in x."""

    def __init__(self, matrix: sparse.csr_array, *, symmetric: bool = False) -> None:
        self.csr = matrix.astype(np.float32, copy=False)
        self._symmetric = symmetric
        self._on_device: dict[torch.device, Tensor] = {}

    def __matmul__(self, x: Tensor) -> Tensor:
        return _Product.apply(self, x)

    @cached_property
    def _transposed(self) -> "SparseMatrix":
        return SparseMatrix(self.csr.T.tocsr())

    def multiply(self, x: Tensor, *, transposed: bool = False) -> Tensor:
        if transposed and not self._symmetric:
            return self._transposed.multiply(x)
        if not has_kernel(x):
            return self._tensor(x) @ x
        padded = _in_whole_lanes(x)
        out = x.new_empty(self.csr.shape[0], padded.shape[1])
        self._run(kernels.multiply, padded, out)
        return _as_wide_as(x, out)

    def residuals(self, x: Tensor, bias: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Over a symmetric matrix of targets, each pair counted once: Σ error², and its two gradients."""
        if has_kernel(x):
            padded = _in_whole_lanes(x)
            x_gradient = x.new_empty(padded.shape)
            bias_gradient, squares = x.new_empty(len(x)), x.new_empty(len(x))
            self._run(kernels.residuals, padded, bias, x_gradient, bias_gradient, squares)
            return squares.sum() / 2, _as_wide_as(x, x_gradient), bias_gradient
        # Two more columns carry the biases through the same products.
        ones = x.new_ones(len(x), 1)
        left, right = torch.cat([x, bias[:, None], ones], 1), torch.cat([x, ones, bias[:, None]], 1)
        errors = torch.sparse.sampled_addmm(self._tensor(x), left, right.T, beta=-1)
        gradient = 2 * (errors @ right)
        return errors.values().square().sum() / 2, gradient[:, :-2].contiguous(), gradient[:, -2].contiguous()

    def _tensor(self, like: Tensor) -> Tensor:
        if like.device not in self._on_device:
            starts, columns, values = map(torch.tensor, (self.csr.indptr, self.csr.indices, self.csr.data))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
                matrix = torch.sparse_csr_tensor(
                    starts, columns, values, self.csr.shape, check_invariants=False
                )
            self._on_device[like.device] = matrix.to(like.device)
        return self._on_device[like.device]

    def _run(self, kernel: Callable[..., None], x: Tensor, *tensors: Tensor) -> None:
        csr = self.csr
        if len(x) != csr.shape[1]:
            raise ValueError(f"a matrix of shape {csr.shape} cannot take {len(x)} rows")
        arrays = [
            csr.indptr,
            csr.indices,
            csr.data,
            lanes_of(x.shape[1]),
            *(t.detach().contiguous().numpy() for t in (x, *tensors)),
        ]
        threads = min(torch.get_num_threads(), csr.nnz // _ENTRIES_PER_THREAD)
        if threads <= 1:
            return kernel(0, csr.shape[0], *arrays)
        # More pieces than threads, since users' rows and items' rows differ in speed.
        cuts = np.searchsorted(
            csr.indptr, np.linspace(0, csr.nnz, 4 * threads, endpoint=False, dtype=csr.indptr.dtype)
        )
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda rows: kernel(*rows, *arrays), pairwise([*cuts.tolist(), csr.shape[0]])))


def has_kernel(x: Tensor) -> bool:
    return x.device.type == "cpu" and x.dtype == torch.float32 and x.shape[1] <= _WIDEST


def _in_whole_lanes(x: Tensor) -> Tensor:
    missing = -x.shape[1] % LANE
    return torch.nn.functional.pad(x, (0, missing)) if missing else x


def _as_wide_as(x: Tensor, padded: Tensor) -> Tensor:
    return padded if padded.shape[1] == x.shape[1] else padded[:, : x.shape[1]].clone()


def squared_error(targets: SparseMatrix, x: Tensor, bias: Tensor) -> Tensor:
    """Σ (x_u·x_v + b_u + b_v − target)² over the pairs of a symmetric matrix. x: (nodes, dim)."""
    return _SquaredError.apply(targets, x, bias)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.multiply(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.multiply(gradient, transposed=True)


class _SquaredError(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, targets: SparseMatrix, x: Tensor, bias: Tensor) -> Tensor:
        loss, *gradients = targets.residuals(x, bias)
        ctx.save_for_backward(*gradients)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[None, Tensor, Tensor]:
        x_gradient, bias_gradient = ctx.saved_tensors
        if scale == 1:  # the usual case, and a pass over every vector saved
            return None, x_gradient, bias_gradient
        return None, x_gradient * scale, bias_gradient * scale
