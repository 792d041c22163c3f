"""A small network that takes from fold-ins the leak that a linear erasure leaves."""

import numpy as np
import torch

from faircf._util.arrays import Floats
from faircf._util.threads import limit_threads
from faircf.methods.kernel import squared_mmd
from faircf.training.standardise import standardise

_HIDDEN, _STEPS, _RATE, _BANDWIDTH = 32, 200, 0.01, 0.8
_WEIGHT = 15.0  # of the kernel discrepancy, against the squared change in standardised scores
_ENOUGH_USERS = 3000  # with fewer, more of the discrepancy is chance, so it weighs less
_MOST_USERS = 8000


@limit_threads(1)
def fit_network(
    z: Floats, labels: list[Floats], erasure: Floats, cost: Floats, seed: int
) -> tuple[Floats, Floats]:
    """Fit the network's two layers, which are stored as `FoldIn.bend_in` and `bend_out`.

    Args:
        z: (users, rank) plain fold-ins.
        labels: For each attribute, (users, groups), one-hot.
        erasure: (rank, rank), which is applied after the network.
        cost: (rank, rank). A move by d costs dᵀ cost d.
        seed: The seed of the network and of the kernel's features.
    """
    generator, rank = torch.Generator().manual_seed(seed), z.shape[1]
    centre, spread = z.mean(axis=0), z.std(axis=0).clip(1e-9)
    left = np.eye(rank) - erasure
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((z @ left).T)))
    used = variances > 1e-6 * variances.max()
    kept = left @ axes[:, used] / np.sqrt(variances[used])  # what the erasure leaves, whitened

    def tensor(array: Floats) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32)

    inputs = tensor(np.column_stack([(z - centre) / spread, np.ones(len(z))])[:_MOST_USERS])
    seen, price = tensor(spread[:, None] * kept), tensor(spread[:, None] * left @ cost @ left.T * spread)
    targets = [tensor(each[:_MOST_USERS]) for each in labels]
    first = (torch.randn(rank + 1, _HIDDEN, generator=generator) / (3 * rank) ** 0.5).requires_grad_()
    second = torch.zeros(_HIDDEN, rank, requires_grad=True)
    optimiser, weight = (
        torch.optim.Adam([first, second], _RATE),
        _WEIGHT * min(1, len(z) / _ENOUGH_USERS) ** 2,
    )
    for _ in range(_STEPS if used.any() else 0):
        move = (inputs @ first).tanh() @ second
        served = standardise((inputs[:, :-1] + move) @ seen)
        loss = (move @ price * move).sum(1).mean()
        for target in targets:
            loss = loss + weight * squared_mmd(served, target, _BANDWIDTH, generator)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    slopes, offsets = np.vsplit(first.detach().double().numpy(), [rank])
    slopes = slopes / spread[:, None]
    return np.vstack([slopes, offsets - centre @ slopes]), second.detach().double().numpy() * spread
