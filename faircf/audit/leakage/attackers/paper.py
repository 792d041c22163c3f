"""The FairCF paper's own attacker, kept only for comparing with its tables."""

from itertools import pairwise

import numpy as np

from faircf._util.arrays import Bools, Floats

_HIDDEN = (32, 16, 8)
_STEPS = 200


def paper_mlp(features: Floats, targets: Bools, train: Bools, seed: int) -> Floats:
    """The user discriminator's four-layer network, trained afresh for 200 full-batch steps."""
    import torch
    from torch.nn import functional

    from faircf.training.adam import Adam

    generator = torch.Generator().manual_seed(seed)
    inputs = torch.tensor(features, dtype=torch.float32)
    groups = targets.shape[1]
    # The last class is "none of these": the other of two groups, or the groups too small to score.
    labels = torch.tensor(np.where(targets.any(axis=1), targets.argmax(axis=1), groups))

    def uniform(fan_in: int, *shape: int) -> torch.Tensor:
        return ((torch.rand(*shape, generator=generator) * 2 - 1) * fan_in**-0.5).requires_grad_()

    def forward(layers: list[tuple[torch.Tensor, torch.Tensor]], x: torch.Tensor) -> torch.Tensor:
        for matrix, offset in layers[:-1]:
            x = functional.leaky_relu(x @ matrix + offset, 0.1)
        return x @ layers[-1][0] + layers[-1][1]

    scores = []
    for known in torch.tensor(train):
        sizes = pairwise((features.shape[1], *_HIDDEN, groups + 1))
        layers = [(uniform(before, before, after), uniform(before, after)) for before, after in sizes]
        optimiser = Adam([([part for layer in layers for part in layer], 0.005)])
        x, y = inputs[known], labels[known][None]
        with torch.enable_grad():
            for _ in range(_STEPS):
                functional.cross_entropy(forward(layers, x).T[None], y).backward()
                optimiser.step()
        logits = forward(layers, inputs).detach().double()
        rest = [logits[:, torch.arange(groups + 1) != group].logsumexp(dim=1) for group in range(groups)]
        scores.append((logits[:, :groups] - torch.stack(rest, dim=1)).numpy())
    return np.array(scores)
