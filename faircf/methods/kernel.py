"""A kernel two-sample penalty (Gretton et al. 2012) in place of the adversary."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from faircf.hyperparameters.declaration import fixed, knob
from faircf.methods.interface import Context, Method
from faircf.training.embeddings import Embeddings
from faircf.training.penalty import Penalty, Term
from faircf.training.standardise import standardise

_FEATURES = 256


@dataclass(frozen=True)
class Kernel(Method):
    """The squared maximum mean discrepancy between each group's users and all users."""

    beta: float = knob(5.0, 0.3, 40.0)
    bandwidth: float = knob(1.2, 0.6, 2.5)  # the Gaussian kernel's, as a share of a typical vector's length
    unlabelled: float = fixed(1.0)

    def penalty(self, context: Context) -> Penalty:
        populations = context.populations(self.unlabelled)

        def terms(served: Embeddings, progress: float) -> Iterator[Term]:
            for name, weight, rows, labels in populations:
                z = standardise(served.profiles.index_select(0, rows))
                scheduled_weight = self.beta * weight * context.pressure(served)
                mmd = squared_mmd(z, labels, self.bandwidth, context.generator)
                yield Term(f"mmd_{name}", scheduled_weight, mmd)

        return terms


def squared_mmd(z: Tensor, labels: Tensor, bandwidth: float, generator: torch.Generator) -> Tensor:
    """Estimate the squared MMD between the groups. `z` is (users, width), and `labels` is (users, groups).

    Random Fourier features, drawn anew in each call, stand in for a (users, users) kernel matrix.
    """
    width = z.shape[1]
    length_scale = bandwidth * math.sqrt(width)
    directions = torch.randn(width, _FEATURES, generator=generator, device=z.device) / length_scale
    phases = 2 * math.pi * torch.rand(_FEATURES, generator=generator, device=z.device)
    features = torch.addmm(phases, z, directions).cos()
    shares = labels.mean(0)
    gaps = (labels - shares).T @ features / len(z)
    balance = (shares * (1 - shares)).square().sum()  # makes it the usual MMD where there are two groups
    return 2 * gaps.square().sum() / _FEATURES / balance
