"""The four-layer classifier of Eq. 4 and 12, with its own optimiser."""

import math
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from faircf._kernels import discriminator
from faircf._kernels.discriminator import SLOPE
from faircf._util.arrays import Floats, Ints
from faircf.training.adam import Adam
from faircf.training.sparse import as_arrays, has_kernel

_NO_GRADIENT = np.empty((0, 0), np.float32)


class Criterion(Protocol):
    """A weighted mean over rows. output, target: (rows, groups); weight: (rows, 1)."""

    def loss(self, output: Tensor, target: Tensor, weight: Tensor) -> Tensor: ...


class CrossEntropy:
    """The user discriminator's loss (Eq. 5). A target may be a soft label."""

    def loss(self, output: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        # Softmax over a short last axis is slow in torch, and over the first it is vectorised.
        return -((weight * target).T * output.T.log_softmax(0)).sum()


class SquaredError:
    """The item discriminator's loss (Eq. 13), averaged over the groups."""

    def loss(self, output: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        return (weight * (output - target).square()).sum() / output.shape[1]


class RootSquaredError(SquaredError):
    """The root of Eq. 13, which the paper's recipe uses."""

    def loss(self, output: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        return super().loss(output, target, weight).sqrt()


class Discriminator:
    """A classifier whose weights are constants to `loss`, so that its gradient moves only the inputs.

    The weights lie in one flat vector, which the compiled kernels train. Where there is no kernel, autograd
    trains views of the same memory.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        criterion: Criterion,
        generator: torch.Generator,
        *,
        hidden: int,
        rate: float,
        betas: tuple[float, float],
    ) -> None:
        self.criterion = criterion
        self._rate, self._betas, self._steps = rate, betas, 0
        self._sizes = np.array([inputs, hidden, 16, 8, outputs])
        shapes = list(pairwise(self._sizes.tolist()))
        sizes = [(fan_in + 1) * fan_out for fan_in, fan_out in shapes]
        self._state = torch.zeros(4, sum(sizes), device=generator.device)  # as `adam_step` takes it
        self._weights = self._state[0]
        blocks = [
            block.view(-1, fan_out)
            for block, (_, fan_out) in zip(self._weights.split(sizes), shapes, strict=True)
        ]
        self.layers = [(block[:-1], block[-1]) for block in blocks]
        for matrix, _ in self.layers:
            bound = math.sqrt(3 / len(matrix))
            matrix.uniform_(-bound, bound, generator=generator)
        self._trainable = [
            (matrix.detach().requires_grad_(), offset.detach().requires_grad_())
            for matrix, offset in self.layers
        ]
        self._optimiser = Adam([([part for layer in self._trainable for part in layer], rate)], betas)

    def loss(self, x: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        return self.criterion.loss(_forward(x, self.layers), target, weight)

    def learn(self, x: Tensor, target: Tensor, weight: Tensor) -> None:
        """Take one Adam step that lowers the loss on these rows."""
        with torch.enable_grad():
            self.criterion.loss(_forward(x.detach(), self._trainable), target, weight).backward()
        self._optimiser.step()

    def learn_under_noise(
        self, x: Tensor, target: Tensor, batches: Tensor, noise: Tensor, starts: Tensor
    ) -> None:
        """Take a step for each batch of rows, adding to them the window of `noise` at the batch's start."""
        size, width = batches.shape[1], x.shape[1]
        if not self._has_kernel(x):
            for rows, start in zip(batches, starts.tolist(), strict=True):
                noisy = x.detach()[rows] + noise[start : start + size * width].view(size, width)
                self.learn(noisy, target[rows], x.new_full((1, 1), 1 / size))
            return
        state, given, table = self._state.numpy(), self._for_kernel(x, target), noise.numpy()
        state[1] = 0
        for rows, start in zip(batches.numpy(), starts.tolist(), strict=True):
            discriminator.propagate(*given, rows, table[start:], 1 / size, state[1], _NO_GRADIENT)
            self._steps += 1
            discriminator.adam_step(state, self._rate, *self._betas, self._steps)

    def loss_under_noise(self, x: Tensor, target: Tensor, noise: Tensor, starts: Tensor, size: int) -> Tensor:
        """Return the mean loss, differentiable in x. Each `size` rows get the next window of `noise`."""
        count, width = x.shape
        windows = list(zip(range(0, count, size), starts.tolist(), strict=True))
        if not self._has_kernel(x):
            added = torch.cat(
                [noise[start : start + min(size, count - top) * width] for top, start in windows]
            )
            return self.loss(x + added.view_as(x), target, x.new_full((1, 1), 1 / count))
        gradient, given, loss = x.new_empty(x.shape), self._for_kernel(x, target), 0.0
        for top, start in windows:
            rows, window = np.arange(top, min(top + size, count)), noise.numpy()[start:]
            loss += discriminator.propagate(
                *given, rows, window, 1 / count, _NO_GRADIENT.ravel(), gradient.numpy()
            )
        return _LossWithGradient.apply(x, x.new_tensor(loss), gradient)

    def _has_kernel(self, x: Tensor) -> bool:
        return has_kernel(x) and type(self.criterion) in (CrossEntropy, SquaredError)

    def _for_kernel(self, x: Tensor, target: Tensor) -> tuple[Floats, Ints, bool, Floats, Floats]:
        rows, targets = as_arrays(x, target)
        return self._weights.numpy(), self._sizes, isinstance(self.criterion, CrossEntropy), rows, targets


def _forward(x: Tensor, layers: list[tuple[Tensor, Tensor]]) -> Tensor:
    for matrix, offset in layers[:-1]:
        x = functional.leaky_relu_(torch.addmm(offset, x, matrix), SLOPE)
    matrix, offset = layers[-1]
    return torch.addmm(offset, x, matrix)


class _LossWithGradient(torch.autograd.Function):
    """A loss whose gradient in x has been worked out with it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, loss: Tensor, gradient: Tensor) -> Tensor:
        ctx.save_for_backward(gradient)
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * scale, None, None
