"""A discriminator together with its labels and the way it is fed, under each of the two recipes."""

import math

import torch
from torch import Tensor

from faircf.training.discriminator import Criterion, Discriminator
from faircf.training.standardise import standardise

NOISE = 0.6
WARM_UP_STEPS = 30
_NOISE_ROWS = 16_384
# The first hidden layer gains a block of units for each so many rows times pairs of columns.
_UNITS_PER_BLOCK, _INPUT_PER_BLOCK, _MOST_BLOCKS = 8, 870_000, 12


class SmoothedAdversary:
    """The tuned recipe's adversary, which sees samples of standardised rows under Gaussian noise.

    The noise makes the discriminator smooth. Without it the embeddings learn to slip between its decision
    boundaries, which fools it and no fresh attacker.
    """

    def __init__(
        self, rows: Tensor, targets: Tensor, width: int, criterion: Criterion, generator: torch.Generator
    ) -> None:
        """rows: (n,) the rows that have a target; targets: (n, groups); width: the input's."""
        self._rows, self._targets, self._generator = rows, targets, generator
        # Too narrow a discriminator leaves leaks that it cannot see. Too wide a one learns its rows by heart,
        # and the embeddings over-correct. What it has to watch grows as the pairs of columns do.
        blocks = round(len(rows) * width**2 / _INPUT_PER_BLOCK)
        hidden = _UNITS_PER_BLOCK * min(max(blocks, 1), _MOST_BLOCKS)
        self._network = Discriminator(
            width, targets.shape[1], criterion, generator, hidden=hidden, rate=0.015, betas=(0.5, 0.99)
        )
        # Drawing noise costs more than a step, so steps take windows of one table.
        self._noise = NOISE * torch.randn(2 * _NOISE_ROWS * width, generator=generator, device=rows.device)
        self._warm_up_steps = WARM_UP_STEPS

    def play(self, x: Tensor, steps: int) -> Tensor:
        """Train the discriminator on x, (all rows, width). Returns its loss, differentiable in x."""
        count, noise = len(self._rows), self._noise
        z = standardise(x if count == x.shape[0] else x.index_select(0, self._rows))
        steps, self._warm_up_steps = steps + self._warm_up_steps, 0
        batch_size = min(count, max(1024, count // 64))
        batches = self._draw_batches(count, batch_size, steps)
        self._network.learn_under_noise(z, self._targets, batches, noise, self._draw_noise_starts(steps))
        starts = self._draw_noise_starts(math.ceil(count / _NOISE_ROWS))
        return self._network.loss_under_noise(z, self._targets, noise, starts, _NOISE_ROWS)

    def _draw_batches(self, count: int, size: int, steps: int) -> Tensor:
        """Draw batches of rows, (steps, size), from one shuffle after another, without the remainders."""
        per_shuffle, device = count // size, self._rows.device
        shuffles = [
            torch.randperm(count, generator=self._generator, device=device)
            for _ in range(0, steps, per_shuffle)
        ]
        batches = torch.stack(shuffles)[:, : per_shuffle * size].reshape(-1, size)
        return batches[:steps].contiguous()

    def _draw_noise_starts(self, windows: int) -> Tensor:
        noise = self._noise
        return torch.randint(noise.shape[0] // 2, (windows,), generator=self._generator, device=noise.device)


class BatchAdversary:
    """The paper recipe's adversary, which sees raw rows, each weighted by its ratings in the mini-batch."""

    def __init__(
        self, rows: Tensor, targets: Tensor, width: int, criterion: Criterion, generator: torch.Generator
    ) -> None:
        self._rows, self._targets = rows, targets
        self._network = Discriminator(
            width, targets.shape[1], criterion, generator, hidden=32, rate=0.005, betas=(0.9, 0.999)
        )

    def play(self, x: Tensor, steps: int, batch: Tensor) -> Tensor:
        """As `SmoothedAdversary.play`, on the rows that `batch`, (ratings,), names."""
        # A row that occurs n times is computed once and counted n times, which is the same loss.
        counts = torch.bincount(batch, minlength=len(x))[self._rows]
        present = counts.nonzero()[:, 0]
        x, targets = x.index_select(0, self._rows[present]), self._targets[present]
        weight = (counts[present] / counts.sum())[:, None]
        for _ in range(steps if len(present) else 0):
            self._network.learn(x, targets, weight)
        return self._network.loss(x, targets, weight)
