"""A discriminator together with its labels and the way it is fed, under each of the two recipes."""

import torch
from torch import Tensor

from faircf.training.discriminator import Criterion, Discriminator
from faircf.training.standardise import standardise

NOISE = 0.6
WARM_UP_STEPS = 30
_NOISE_ROWS = 16_384


class SmoothedAdversary:
    """The tuned recipe's: standardised inputs under Gaussian noise, and a sample of the rows in each step.

    The noise makes the discriminator smooth. Without it the embeddings learn to slip between its
    decision boundaries, which fools it and no fresh attacker.
    """

    def __init__(
        self, rows: Tensor, targets: Tensor, width: int, criterion: Criterion, generator: torch.Generator
    ) -> None:
        """rows: (n,) the rows that have a target; targets: (n, groups); width: the input's."""
        self._rows, self._targets, self._generator = rows, targets, generator
        # Too narrow a discriminator leaves leaks that it cannot see. Too wide a one learns its rows by heart,
        # and the embeddings over-correct. What it has to watch grows as the pairs of columns do.
        hidden = 8 * min(max(round(len(rows) * width**2 / 870_000), 1), 12)
        self._network = Discriminator(
            width, targets.shape[1], criterion, generator, hidden=hidden, rate=0.015, betas=(0.5, 0.99)
        )
        # Drawing noise costs more than a step, so steps take windows of one table.
        self._noise = NOISE * torch.randn(2 * _NOISE_ROWS * width, generator=generator, device=rows.device)
        self._pending = WARM_UP_STEPS

    def play(self, x: Tensor, steps: int) -> Tensor:
        """Train the discriminator on x, (all rows, width). Returns its loss, differentiable in x."""
        z = standardise(x if len(self._rows) == len(x) else x.index_select(0, self._rows))
        steps, self._pending = steps + self._pending, 0
        size = min(len(z), max(1024, len(z) // 64))
        draws = self._draws(len(z), size, steps)
        batches = list(zip(draws, self._windows([size * z.shape[1]] * steps), strict=True))
        self._network.learn_under_noise(z, self._targets, batches)
        parts = z.split(_NOISE_ROWS) if len(z) > _NOISE_ROWS else [z]
        noises = self._windows([part.numel() for part in parts])
        pieces = zip(parts, self._targets.split(_NOISE_ROWS), noises, strict=True)
        return torch.stack([self._network.loss_under_noise(*piece, 1 / len(z)) for piece in pieces]).sum()

    def _draws(self, count: int, size: int, steps: int) -> list[Tensor]:
        draws: list[Tensor] = []
        while len(draws) < steps:
            order = torch.randperm(count, generator=self._generator, device=self._rows.device)
            draws += order[: count - count % size].split(size)
        return draws[:steps]

    def _windows(self, lengths: list[int]) -> list[Tensor]:
        noise = self._noise
        starts = torch.randint(
            len(noise) // 2, (len(lengths),), generator=self._generator, device=noise.device
        )
        return [noise[start : start + length] for start, length in zip(starts.tolist(), lengths, strict=True)]


class BatchAdversary:
    """The paper recipe's: raw inputs, and every row of a mini-batch weighted by its ratings there."""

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
